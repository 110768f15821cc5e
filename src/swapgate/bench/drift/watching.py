"""Running one bundle again, and testing it against its own past."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from swapgate.bench.drift.shifts import profile_of, shifts
from swapgate.bench.plans import Pace, Plan
from swapgate.bench.playing.running import RunStopped, resume_run, start_run
from swapgate.bench.playing.scheduler import Listener
from swapgate.bench.results import Results, load_results
from swapgate.core.failure import POLICIES
from swapgate.core.run import Run
from swapgate.core.spec.suite import Case, Suite
from swapgate.core.trial import GRADER_ERROR, Measurement, Slot
from swapgate.core.watch import Drift, Observation, Profile
from swapgate.gate.drift import REFERENCE_RUNS, RUNS_A_BUDGET, monitor
from swapgate.store.database import Store
from swapgate.store.location import exists
from swapgate.store.runs import expect_more, expected_slots, find_run, update_run
from swapgate.store.trials import trials_of
from swapgate.store.watches import drifts_of, save_watch, watch_history

# Trials lost to these say nothing about the model's answers.
LOST = frozenset([GRADER_ERROR, *(kind for kind, policy in POLICIES.items() if policy.stop)])
_MOST_LOST = 0.25
_RUNS_REMEMBERED = 2 * RUNS_A_BUDGET


@dataclass(frozen=True)
class Watched:
    """Without a reference nothing is run, and there are no `results`."""

    drift: Drift
    results: Results | None = None

    @property
    def exit_code(self) -> int:
        return 1 if self.drift.alarming else 3 if self.drift.status == "no_reference" else 0

    def as_json(self) -> dict[str, Any]:
        content = self.results.as_json() if self.results else {"run": None, "bundles": {}}
        return content | {"drift": msgspec.to_builtins(self.drift)}


def outcomes_by_trial(rows: Sequence[Measurement], left_out: Collection[str] = LOST) -> list[dict[str, bool]]:
    """Whether each case succeeded, for each trial number in order. Trials with these errors are left out."""
    passes: dict[int, dict[str, bool]] = defaultdict(dict)
    for row in rows:
        if row.error not in left_out:
            passes[row.trial][row.case_id] = row.success
    return [passes[trial] for trial in sorted({row.trial for row in rows})]


@dataclass(frozen=True)
class _History:
    """The remembered runs since the reference, oldest first. `tested` counts the runs after it, forgotten or not."""

    outcomes: list[dict[str, bool]]
    profiles: list[Profile]
    broken: list[str]
    tested: int


async def watch_once(plan: Plan, pace: Pace, store_at: str | Path | None, listener: Listener) -> Watched:
    """A plan of several trials takes the reference. A plan of one is tested against the history."""
    if plan.trials != REFERENCE_RUNS and not _has_reference(plan, store_at):
        return Watched(Drift("no_reference"))
    try:
        results = await start_run(plan, pace, store_at, listener)
    except RunStopped as stopped:
        results = stopped.results
    with Store(store_at) as store:
        return await conclude_watch(store, results, listener)


async def conclude_watch(store: Store, results: Results, listener: Listener) -> Watched:
    """Test a run that `watch` began, and add it to the history, once. Raises RunStopped for an outage."""
    run, suite = results.run, results.suite
    assert run and suite
    if drift := drifts_of(store, [run.id]).get(run.id):
        return Watched(drift, results)
    rows = [row for row in _rows(results) if row.weight]
    lost = [row for row in rows if row.error in LOST]
    lost_cases = tuple(sorted({row.case_id for row in lost}))
    if not run.finished or len(lost) > _MOST_LOST * len(rows):
        if unsafe := _unsafe(rows):
            return Watched(Drift("warning", unsafe=unsafe, lost=lost_cases), results)
        raise RunStopped(run, results, _outage_in_words(run, lost, len(rows)))
    keys = _keys(suite, [case for case in suite.cases if case.id in results.table.trials_per_case])
    passes = outcomes_by_trial(rows)
    observations = [
        Observation(
            {keys[case]: passed for case, passed in outcomes.items()},
            profile_of(trials_of(store, run.id, trial=number)),
        )
        for number, outcomes in enumerate(passes, 1)
    ]
    if run.trials == REFERENCE_RUNS:
        save_watch(store, run, observations, drift := Drift("reference", unsafe=_unsafe(rows), lost=lost_cases))
        return Watched(drift, results)
    (now,), (seen,) = passes, observations
    history = _history(store, suite.name, run.bundles[0].hash, keys)
    if new := [case for case, passed in now.items() if not passed and _never_failed(case, history.outcomes)]:
        results = await _play_again(store, run, new, listener)
    drift = _tested(history, now, seen.profile, new, _rows(results))
    named = {*drift.still_failing, *drift.confirmed, *(drift.moved if drift.status == "drift" else ())}
    broken = tuple(key for case, key in keys.items() if case in named and not now.get(case))
    save_watch(store, run, [msgspec.structs.replace(seen, broken=broken)], drift)
    return Watched(drift, results)


def _tested(
    history: _History, now: dict[str, bool], profile: Profile, new: Sequence[str], rows: Sequence[Measurement]
) -> Drift:
    """`new` cases failed for the first time, and `rows` hold their second trials too."""
    reading = monitor([*history.outcomes, now], history.tested + 1)
    confirmed = {row.case_id for row in rows if not (row.weight or row.success or row.error in LOST)}
    cases = {row.case_id for row in rows}
    lost = cases - now.keys()
    # The history absorbs a lasting fall, so the alarm ends while the cases still fail.
    still = tuple(case for case in history.broken if not now.get(case))
    # The cause came with the first run of the window, which is in the history by now.
    before = history.profiles[: len(history.profiles) - (reading.window - 1 if reading.alarm else 0)]
    return Drift(
        "drift" if reading.alarm else "warning" if reading.warning or confirmed or still or lost else "steady",
        len(history.outcomes),
        reading.p,
        reading.threshold,
        reading.window,
        moved=tuple(reading.moved) if reading.alarm or reading.warning else (),
        confirmed=tuple(sorted(confirmed)),
        unconfirmed=tuple(sorted(set(new) - confirmed)),
        unsafe=_unsafe(rows),
        shifts=tuple(shifts(before, profile)),
        still_failing=still,
        lost=tuple(sorted(lost)),
        untested=tuple(sorted(cases.difference(*history.outcomes))),
    )


def _rows(results: Results) -> list[Measurement]:
    (rows,) = results.table.bundles.values()
    return rows


def _outage_in_words(run: Run, lost: Sequence[Measurement], trials: int) -> str:
    left_out = f"Run {run.id} is left out of the history."
    if run.stop:
        return f"{run.stop.message}\n{left_out} Once that is cured, watch again, or go on: swapgate resume {run.id}"
    kinds = ", ".join(sorted({str(row.error) for row in lost}))
    return f"{len(lost)} of {trials} trials were lost to faults ({kinds}).\n{left_out} Watch again once that is cured."


def _keys(suite: Suite, cases: Sequence[Case]) -> dict[str, str]:
    """Two cases can differ in nothing but their ids, and each needs a history of its own."""
    return {case.id: f"{case.id} {suite.case_hash(case)}" for case in cases}


def _has_reference(plan: Plan, store_at: str | Path | None) -> bool:
    if not exists(store_at):
        return False
    with Store(store_at) as store:
        history = _history(store, plan.suite.name, plan.bundles[0].hash, _keys(plan.suite, plan.cases))
    return len(history.outcomes) >= REFERENCE_RUNS


def _history(store: Store, suite: str, bundle_hash: str, keys: dict[str, str]) -> _History:
    earlier: list[Observation] = []
    runs = 0
    for observations in watch_history(store, suite, bundle_hash, set(keys.values())):
        if (runs := runs + 1) <= _RUNS_REMEMBERED:
            earlier[:0] = observations
    return _History(
        [{case: seen.outcomes[key] for case, key in keys.items() if key in seen.outcomes} for seen in earlier],
        [seen.profile for seen in earlier],
        [case for case, key in keys.items() if earlier and key in earlier[-1].broken],
        max(runs - 1, 0),
    )


def _never_failed(case_id: str, history: Sequence[dict[str, bool]]) -> bool:
    seen = [outcomes[case_id] for outcomes in history if case_id in outcomes]
    return bool(seen) and all(seen)


def _unsafe(rows: Sequence[Measurement]) -> tuple[str, ...]:
    return tuple(sorted({row.case_id for row in rows if not row.safety_passed}))


async def _play_again(store: Store, run: Run, cases: Sequence[str], listener: Listener) -> Results:
    """A second trial, in the same run. It was chosen for having failed, so it has no weight and no history."""
    # A run that was interrupted among its second trials has had them by now.
    if any(not slot.weight for slot in expected_slots(store, run.id)):
        return load_results(store, find_run(store, run.id))
    update_run(store, msgspec.structs.replace(run, finished=False))
    expect_more(store, run.id, [Slot(run.bundles[0].name, case, 2, weight=0.0) for case in cases])
    try:
        return await resume_run(store, run.id, listener)
    except RunStopped as stopped:
        listener.note(f"New failures could not all be confirmed. {stopped}")
        return stopped.results
