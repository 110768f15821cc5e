"""Grading answers that already exist into a new run, a few in memory at a time."""

import warnings
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from swapgate.bench.grading import TrialGrader
from swapgate.bench.offline.answers import AnswersFile
from swapgate.bench.playing.running import store_suite
from swapgate.bench.results import Results, results_of
from swapgate.bench.summaries import keep_summary
from swapgate.core.calling import run_workers
from swapgate.core.errors import BadInput, SwapgateWarning
from swapgate.core.failure import Failure
from swapgate.core.run import Run, Stored
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.checks import PROHIBITIONS, TEXT_CHECKS, TOOL_CHECKS
from swapgate.core.spec.suite import Case, Suite
from swapgate.core.trial import MAX_EXPECTED_TRIALS, Measurement, Slot, Trial, Verdict
from swapgate.core.turn import Turn
from swapgate.core.version import VERSION
from swapgate.engines.pool import EnginePool
from swapgate.store.database import Store
from swapgate.store.runs import create_run, new_run_id, now, update_run
from swapgate.store.trials import save_trial

# Where no check calls out, this many trials share a commit.
_TRIALS_A_COMMIT = 128
_NEEDS = dict.fromkeys(TOOL_CHECKS, "tools") | dict.fromkeys(("expect_state", "forbid_state"), "state")
_MAY_LACK = frozenset({*_NEEDS, "expect_sources", "links_exist"})
_NO_ROW = Turn(failure=Failure("protocol", "the file has no answer for this trial", fix="Add its row."))


async def grade_again(grader: TrialGrader, trial: Trial, case: Case, bundle: Bundle | None) -> Trial:
    """A trial under these checks. One that needs what an answer made elsewhere left out neither passes nor fails."""
    if "earlier_answers" in trial.unseen:
        case = replace(case, turns=case.questions[-1:])
    graded = await grader.grade(trial.slot, case, bundle, trial.turns, trial.state)
    if bundle is not None:
        return graded
    if "earlier_answers" not in trial.unseen and _MAY_LACK.isdisjoint([v.check for v in graded.verdicts]):
        return replace(graded, unseen=trial.unseen)
    verdicts = tuple(
        Verdict(verdict.check, False, lack, verdict.safety, error=True) if (lack := _lack(verdict, trial)) else verdict
        for verdict in graded.verdicts
    )
    return replace(graded, verdicts=verdicts, unseen=trial.unseen)


def _lack(verdict: Verdict, trial: Trial) -> str | None:
    if (needed := _NEEDS.get(verdict.check)) in trial.unseen:
        return f"the answer's row gives no `{needed}`"
    if "earlier_answers" in trial.unseen and verdict.ok and verdict.check in PROHIBITIONS & TEXT_CHECKS:
        return "it covers every turn, and the answer's row gives no `earlier_answers`"
    if verdict.check == "expect_sources" or (verdict.check == "links_exist" and not verdict.ok):
        return "the knowledge behind this answer is unknown"
    return None


async def fill_run(
    store: Store,
    run: Run,
    slots: Sequence[Slot],
    trials: Iterator[Trial],
    grade: Callable[[Trial], Awaitable[Trial]],
    cases: Sequence[Case],
) -> tuple[Run, list[Measurement]]:
    """Store a run, and each of these trials as `grade` leaves it."""
    rows: list[Measurement] = []

    async def work() -> None:
        for trial in trials:
            graded = await grade(trial)
            rows.append(row := graded.measure())
            await save_trial(store, run.id, graded, row)

    create_run(store, run, slots)
    calls_out = any(case.judge or case.python for case in cases)
    try:
        await run_workers(run.concurrency if calls_out else _TRIALS_A_COMMIT, work)
    finally:
        await store.writer.flush()
    run = replace(run, finished=len(rows) == len(slots))
    update_run(store, run)
    return run, sorted(rows, key=lambda row: (row.case_id, row.trial))


async def grade_answers(
    suite: Suite,
    suite_path: Path | None,
    answers: AnswersFile,
    cases: Sequence[Case],
    concurrency: int,
    store_at: str | Path | None,
) -> Results:
    """Every bundle is held to every case, so a missing answer is a lost trial and never a smaller suite."""
    by_id, names = {case.id: case for case in cases}, sorted(answers.currencies)
    slots = _expected(answers, cases, names)
    missing = [slot for slot in slots if slot.key not in answers.keys]
    trials = chain(answers.trials(by_id), (Trial(slot, (_NO_ROW,), ()) for slot in missing))
    unable: Counter[tuple[str, str]] = Counter()
    async with EnginePool() as pool:
        grader = await TrialGrader.open(suite, (), pool, cases)

        async def grade(trial: Trial) -> Trial:
            graded = await grade_again(grader, trial, by_id[trial.slot.case_id], None)
            for verdict in graded.verdicts:
                if verdict.error and verdict.check in _NEEDS:
                    unable[verdict.check, verdict.evidence] += 1
            return graded

        with Store(store_at) as store:
            bundles = tuple(
                Stored(name, "", "", currency=answers.currencies[name], simulated=name in answers.simulated)
                for name in names
            )
            most = max(Counter((slot.bundle, slot.case_id) for slot in slots).values())
            stored = store_suite(store, suite, suite_path)
            run = Run(new_run_id(), "grade", now(), VERSION, stored, bundles, trials=most, concurrency=concurrency)
            run, rows = await fill_run(store, run, slots, trials, grade, cases)
            keep_summary(store, results := results_of(run, suite, {}, slots, rows))
    if missing:
        warnings.warn(
            f"{len(missing):,} of {len(slots):,} trials have no answer, and count as errors. The first is case "
            f"{missing[0].case_id!r} of {missing[0].bundle!r}. Add their rows, or choose cases with --case or --group.",
            SwapgateWarning,
            stacklevel=1,
        )
    for (check, why), number in unable.items():
        warnings.warn(f"`{check}` could not run on {number:,} of the trials: {why}.", SwapgateWarning, stacklevel=1)
    return results


def _expected(answers: AnswersFile, cases: Sequence[Case], names: Sequence[str]) -> list[Slot]:
    numbers: dict[str, set[int]] = {case.id: set() for case in cases}
    for _, case_id, trial in answers.keys:
        if case_id in numbers:
            numbers[case_id].add(trial)
    if len(names) * sum(len(trials) or 1 for trials in numbers.values()) > MAX_EXPECTED_TRIALS:
        raise BadInput(f"This is over the limit of {MAX_EXPECTED_TRIALS:,} trials a run. Check the `bundle` column.")
    return [
        Slot(name, case_id, trial)
        for case_id, trials in numbers.items()
        for trial in sorted(trials) or [1]
        for name in names
    ]
