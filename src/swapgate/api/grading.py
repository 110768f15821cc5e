"""Grading answers that already exist: those made elsewhere, and those of a stored run."""

from collections.abc import Sequence
from pathlib import Path

from swapgate.api import PathLike
from swapgate.bench.offline.answers import AnswersFile
from swapgate.bench.offline.recording import grade_answers
from swapgate.bench.offline.regrading import Regraded, regrade_run
from swapgate.bench.plans import Pace
from swapgate.bench.results import Results
from swapgate.bench.suites import load_suite, select_cases
from swapgate.core.calling import synchronous
from swapgate.core.spec.bundle import load_bundle
from swapgate.core.spec.suite import Suite
from swapgate.store.database import Store
from swapgate.store.runs import find_run


async def grade_async(
    suite: PathLike | Suite,
    answers: PathLike,
    *,
    groups: Sequence[str] = (),
    cases: Sequence[str] = (),
    concurrency: int = Pace.concurrency,
    store: PathLike | None = None,
) -> Results:
    """Grade answers made elsewhere, as a stored run. A case that is held out counts only if it has an answer."""
    loaded, path = (suite, None) if isinstance(suite, Suite) else (load_suite(suite), Path(suite))
    Pace(concurrency).verify((), loaded, ())
    rows = AnswersFile(Path(answers), loaded)
    wanted = {case_id for _, case_id, _ in rows.keys}.union(cases)
    chosen = select_cases(loaded, groups, cases, holdout=True)
    chosen = [case for case in chosen if case.split != "holdout" or case.id in wanted] or chosen
    return await grade_answers(loaded, path, rows, chosen, concurrency, store)


async def regrade_async(
    run: str = "latest",
    *,
    suite: PathLike | None = None,
    prices: PathLike | Sequence[PathLike] = (),
    skip_changed: bool = False,
    concurrency: int = Pace.concurrency,
    store: PathLike | None = None,
) -> Regraded:
    """Apply today's suite file, and the prices of these bundles, to a run's stored answers, as a new run."""
    priced = [load_bundle(path) for path in ([prices] if isinstance(prices, str | Path) else prices)]
    with Store(store, create=False) as opened:
        path = Path(suite) if suite else None
        return await regrade_run(opened, find_run(opened, run), path, priced, skip_changed, concurrency)


grade = synchronous(grade_async)
regrade = synchronous(regrade_async)
