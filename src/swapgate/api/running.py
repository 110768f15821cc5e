"""Running suites and comparing bundles."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from swapgate.api import PathLike
from swapgate.bench.plans import Pace, Plan, load_experiment, plan_experiment, with_distinct_names
from swapgate.bench.playing.running import resume_run, start_run
from swapgate.bench.playing.scheduler import Listener
from swapgate.bench.results import Results
from swapgate.bench.suites import load_suite, select_cases
from swapgate.core.calling import synchronous
from swapgate.core.errors import BadInput
from swapgate.core.spec.bundle import Bundle, load_bundle
from swapgate.core.spec.experiment import Experiment, Gate, parse_trials
from swapgate.core.spec.suite import Suite
from swapgate.store.database import Store


async def run_async(
    suite: PathLike | Suite,
    *bundles: PathLike | Bundle,
    trials: int = 1,
    groups: Sequence[str] = (),
    cases: Sequence[str] = (),
    holdout: bool = False,
    fallback: bool = False,
    concurrency: int = Pace.concurrency,
    budget: float | None = None,
    max_trials: int | None = None,
    store: PathLike | None = None,
    listener: Listener | None = None,
) -> Results:
    """Answer and grade a suite's cases with each bundle. Raises RunStopped if the run cannot finish."""
    if not bundles:
        raise BadInput("A run needs a bundle. Name one after the suite.")
    loaded, path = (suite, None) if isinstance(suite, Suite) else (load_suite(suite), Path(suite))
    specs = with_distinct_names([bundle if isinstance(bundle, Bundle) else load_bundle(bundle) for bundle in bundles])
    plan = Plan("run", loaded, select_cases(loaded, groups, cases, holdout), specs, trials, path, fallback=fallback)
    return await start_run(plan, Pace(concurrency, budget, max_trials), store, listener or Listener())


async def compare_async(
    experiment_or_suite: PathLike,
    *bundles: PathLike,
    trials: int | str | None = None,
    gate: Gate | None = None,
    same: bool = False,
    concurrency: int = Pace.concurrency,
    budget: float | None = None,
    max_trials: int | None = None,
    store: PathLike | None = None,
    listener: Listener | None = None,
) -> Results:
    """Decide on an experiment, or on a suite, a baseline and candidates. Raises RunStopped if it cannot finish."""
    if len(bundles) == 1:
        raise BadInput(
            "A comparison needs a baseline and a candidate. Give SUITE BASELINE CANDIDATE, or an experiment."
        )
    if bundles:
        experiment = Experiment(str(experiment_or_suite), str(bundles[0]), tuple(map(str, bundles[1:])))
    else:
        experiment = load_experiment(experiment_or_suite)
    try:
        chosen = experiment.trials if trials is None else parse_trials(trials)
    except ValueError as error:
        raise BadInput(f"--trials: {error}") from None
    plan = plan_experiment(msgspec.structs.replace(experiment, trials=chosen, gate=gate or experiment.gate), same)
    return await start_run(plan, Pace(concurrency, budget, max_trials), store, listener or Listener())


async def resume_async(
    run: str = "latest",
    *,
    concurrency: int | None = None,
    budget: float | None = None,
    max_trials: int | None = None,
    store: PathLike | None = None,
    listener: Listener | None = None,
) -> Results:
    """Finish an interrupted run. A limit that stopped it is lifted, unless a new one is given."""
    with Store(store, create=False) as opened:
        return await resume_run(opened, run, listener or Listener(), concurrency, budget, max_trials)


run = synchronous(run_async)
compare = synchronous(compare_async)
resume = synchronous(resume_async)
