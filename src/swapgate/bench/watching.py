"""Running one bundle again, and testing it against its own past."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from swapgate.bench.plans import Pace, Plan
from swapgate.bench.results import Results
from swapgate.bench.running import RunStopped, resume_run, start_run
from swapgate.bench.scheduler import Watcher
from swapgate.bench.shifts import profile_of, shifts
from swapgate.core.errors import Unfinished
from swapgate.core.failure import POLICIES
from swapgate.core.run import Run
from swapgate.core.trial import GRADER_ERROR, Measurement, Slot
from swapgate.core.watch import Drift, Observation
from swapgate.gate.drift import REFERENCE_RUNS, RUNS_A_BUDGET, monitor
from swapgate.store.database import Store
from swapgate.store.location import exists
from swapgate.store.runs import expect_more, update_run
from swapgate.store.trials import measurements_of, trials_of
from swapgate.store.watches import save_watch, watch_history

# Trials lost to these say nothing about the model's answers.
_LOST = frozenset([GRADER_ERROR, *(kind for kind, policy in POLICIES.items() if policy.stop)])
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


def outcomes_by_trial(rows: Sequence[Measurement]) -> list[dict[str, bool]]:
    """Whether each case succeeded, for each trial number in order. Lost trials are left out."""
    passes: dict[int, dict[str, bool]] = defaultdict(dict)
    for row in rows:
        if row.error not in _LOST:
            passes[row.trial][row.case_id] = row.success
    return [passes[trial] for trial in sorted({row.trial for row in rows})]


async def watch_once(plan: Plan, pace: Pace, store_at: str | Path | None, watcher: Watcher) -> Watched:
    """A plan of several trials takes the reference. A plan of one is tested against the history."""
    is_reference = plan.trials == REFERENCE_RUNS
    hashes = {case.id: plan.suite.case_hash(case) for case in plan.cases}
    earlier, tested = ([], 0) if is_reference else _history(plan, store_at)
    history = [{case: seen.outcomes[key] for case, key in hashes.items() if key in seen.outcomes} for seen in earlier]
    if not is_reference and sum(map(bool, history)) < REFERENCE_RUNS:
        return Watched(Drift("no_reference"))
    try:
        results = await start_run(plan, pace, store_at, watcher)
    except RunStopped as stopped:
        results = stopped.results
    assert results.run
    outage = results.run.stop and results.run.stop.message
    (rows,) = results.table.bundles.values()
    lost = [str(row.error) for row in rows if row.error in _LOST]
    if outage or len(lost) > _MOST_LOST * len(rows):
        if unsafe := _unsafe(rows):
            return Watched(Drift("warning", unsafe=unsafe), results)
        cause = outage or f"{len(lost)} of {len(rows)} trials were lost to faults ({', '.join(sorted(set(lost)))})."
        raise Unfinished(f"{cause}\nRun {results.run.id} is left out of the history. Watch again once that is cured.")
    with Store(store_at) as store:
        passes = outcomes_by_trial(rows)
        observations = [
            Observation(
                {hashes[case]: passed for case, passed in outcomes.items()},
                profile_of(trials_of(store, results.run.id, trial=number)),
            )
            for number, outcomes in enumerate(passes, 1)
        ]
        if is_reference:
            drift = Drift("reference", unsafe=_unsafe(rows))
        else:
            reading = monitor([*history, *passes], tested + 1)
            new = [case for case, passed in passes[0].items() if not passed and _never_failed(case, history)]
            again = await _play_again(store, results.run, new, watcher)
            confirmed = tuple(row.case_id for row in again if not row.success and row.error not in _LOST)
            drift = Drift(
                "drift" if reading.alarm else "warning" if reading.warning or confirmed else "steady",
                len(history),
                reading.p,
                reading.threshold,
                reading.window,
                moved=tuple(reading.moved) if reading.alarm or reading.warning else (),
                confirmed=confirmed,
                unconfirmed=tuple(case for case in new if case not in confirmed),
                unsafe=_unsafe([*rows, *again]),
                shifts=tuple(shifts([seen.profile for seen in earlier], observations[0].profile)),
            )
        save_watch(store, results.run, observations, drift)
    return Watched(drift, results)


def _history(plan: Plan, store_at: str | Path | None) -> tuple[list[Observation], int]:
    if not exists(store_at):
        return [], 0
    with Store(store_at) as store:
        return watch_history(store, plan.suite.name, plan.bundles[0].hash, _RUNS_REMEMBERED)


def _never_failed(case_id: str, history: Sequence[dict[str, bool]]) -> bool:
    seen = [outcomes[case_id] for outcomes in history if case_id in outcomes]
    return bool(seen) and all(seen)


def _unsafe(rows: Sequence[Measurement]) -> tuple[str, ...]:
    return tuple(sorted({row.case_id for row in rows if not row.safety_passed}))


async def _play_again(store: Store, run: Run, cases: Sequence[str], watcher: Watcher) -> list[Measurement]:
    """A second trial, in the same run. It was chosen for having failed, so it stays out of the history."""
    if not cases:
        return []
    update_run(store, msgspec.structs.replace(run, finished=False))
    expect_more(store, run.id, [Slot(run.bundles[0].name, case, 2, weight=0.0) for case in cases])
    try:
        await resume_run(store, run.id, watcher)
    except RunStopped as stopped:
        watcher.note(f"New failures could not all be confirmed. {stopped}")
    return [row for row in measurements_of(store, run.id) if row.trial == 2]
