"""Starting a run, resuming it, and recording how it ended."""

from pathlib import Path

from msgspec.structs import replace

from swapgate.bench.plans import Pace, Plan
from swapgate.bench.playing.player import Player
from swapgate.bench.playing.rounds import play_rounds
from swapgate.bench.playing.scheduler import Listener, Scheduler
from swapgate.bench.playing.stopping import BUDGET, MAX_TRIALS
from swapgate.bench.preflight.ceiling import describe_ceiling
from swapgate.bench.results import Results, load_results, results_of, stored_bundles, stored_suite
from swapgate.bench.summaries import keep_summary
from swapgate.core.errors import BadInput, Unfinished
from swapgate.core.run import Run, Stored
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.suite import Suite
from swapgate.core.trial import Measurement, Slot
from swapgate.core.version import VERSION
from swapgate.engines.pool import EnginePool
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.documents import put_document
from swapgate.store.locks import try_lock
from swapgate.store.runs import create_run, expected_slots, find_run, list_runs, new_run_id, now, update_run
from swapgate.store.trials import measurements_of, reopen_run


class RunStopped(Unfinished):
    """A run ended early. `results` holds what it stored, and `resume` goes on from there."""

    def __init__(self, run: Run, results: Results, message: str | None = None) -> None:
        reason = run.stop.message if run.stop else "The run is not finished."
        lifts = " (this lifts the limit, unless you give a new one)" if run.stop and _was_limit(run) else ""
        super().__init__(message or f"{reason}\nWhat was done is stored. To go on{lifts}: swapgate resume {run.id}")
        self.results = results


def store_suite(store: Store, suite: Suite, path: Path | str | None) -> Stored:
    return Stored(suite.name, suite.hash, put_document(store, suite), str(Path(path).absolute()) if path else None)


def store_bundle(store: Store, bundle: Bundle) -> Stored:
    simulated = any(engine.simulated for engine in bundle.engines)
    return Stored(bundle.name, bundle.hash, put_document(store, bundle), currency=bundle.currency, simulated=simulated)


async def start_run(plan: Plan, pace: Pace, store_at: str | Path | None, listener: Listener) -> Results:
    pace.verify(plan.tried, plan.suite, plan.cases)
    slots = plan.first_slots()
    async with EnginePool() as pool:
        player = await Player.open(plan.suite, plan.cases if plan.tried else (), plan.tried, pool, plan.fallback)
        with Store(store_at) as store:
            run = Run(
                new_run_id(),
                plan.kind,
                now(),
                VERSION,
                store_suite(store, plan.suite, plan.suite_path),
                tuple(store_bundle(store, bundle) for bundle in plan.bundles),
                trials=plan.trials,
                concurrency=pace.concurrency,
                baseline=plan.bundles[0].name if plan.gate else None,
                gate=plan.gate,
                owner=plan.owner,
                scope=plan.scope,
                admission=plan.admission,
                compared_before=_compared_before(store, plan),
                fallback=plan.fallback,
                parent=plan.parent,
                budget=pace.budget,
                max_trials=pace.max_trials,
                blamed=plan.blamed,
            )
            with try_lock(store, f"run {run.id}"):
                create_run(store, run, slots)
                if plan.gate:
                    listener.note(describe_ceiling(plan, pace))
                specs = {bundle.name: bundle for bundle in plan.bundles}
                return await _finish(store, run, plan.suite, specs, player, slots, [], listener)


def _compared_before(store: Store, plan: Plan) -> dict[str, tuple[str, ...]]:
    """Running a comparison again until it passes voids its error rates, so each says what came before it."""
    if plan.kind != "compare":
        return {}
    earlier: dict[str, list[str]] = {}
    for run in reversed(list_runs(store)):
        if run.kind == "compare" and run.bundles[0].hash == plan.bundles[0].hash:
            tried = {bundle.hash for bundle in run.bundles[1:] if bundle.name not in run.not_admitted}
            for candidate in plan.bundles[1:]:
                if candidate.hash in tried:
                    earlier.setdefault(candidate.name, []).append(run.id)
    return {name: tuple(ids) for name, ids in earlier.items()}


async def resume_run(
    store: Store,
    name: str,
    listener: Listener,
    concurrency: int | None = None,
    budget: float | None = None,
    max_trials: int | None = None,
) -> Results:
    """Play what is left, with the stored suite and bundles. A graded trial is never played again."""
    run_id = find_run(store, name).id
    with try_lock(store, f"run {run_id}") as held:
        if not held:
            raise BadInput(f"Run {run_id} is going on in another process. Wait for it, or stop it first.")
        run = find_run(store, run_id)
        if run.finished:
            return load_results(store, run)
        if run.kind in ("grade", "regrade"):
            raise BadInput(f"Run {run_id} called no agent, so there is nothing to resume. Run `{run.kind}` again.")
        suite, bundles, slots = stored_suite(store, run), stored_bundles(store, run), expected_slots(store, run_id)
        cause = run.stop.cause if run.stop else None
        pace = Pace(
            run.concurrency if concurrency is None else concurrency,
            run.budget if budget is None and cause != BUDGET else budget,
            run.max_trials if max_trials is None and cause != MAX_TRIALS else max_trials,
        )
        wanted = {slot.case_id for slot in slots}
        cases = [case for case in suite.cases if case.id in wanted or run.trials == "auto"]
        tried = [bundle for name, bundle in bundles.items() if name not in run.not_admitted]
        pace.verify(tried, suite, cases)
        async with EnginePool() as pool:
            player = await Player.open(suite, cases, tried, pool, run.fallback)
            run, done = _reopen(store, run, pace)
            return await _finish(store, run, suite, bundles, player, slots, done, listener)


def _reopen(store: Store, run: Run, pace: Pace) -> tuple[Run, list[Measurement]]:
    """Clear the trials lost to the fault that stopped the run, keeping count of what they cost."""
    lost, spent = set(run.stop.lost if run.stop else ()), dict(run.spent_on_lost)
    done, cleared = [], []
    for row in measurements_of(store, run.id):
        # A forbidden act stands, even in a trial that an outage then cut short.
        if row.key in lost and row.safety_passed:
            cleared.append(row.key)
            if row.known_cost:
                spent[row.bundle] = spent.get(row.bundle, 0.0) + row.known_cost
        else:
            done.append(row)
    run = replace(
        run,
        stop=None,
        spent_on_lost=spent,
        concurrency=pace.concurrency,
        budget=pace.budget,
        max_trials=pace.max_trials,
    )
    reopen_run(store, run, cleared)
    return run, done


async def _finish(
    store: Store,
    run: Run,
    suite: Suite,
    specs: dict[str, Bundle],
    player: Player,
    slots: list[Slot],
    done: list[Measurement],
    listener: Listener,
) -> Results:
    listener.begin(run)
    scheduler = Scheduler(store, run, player, done, listener)
    try:
        run = await _play(store, run, suite, scheduler, slots)
    except StoreUnavailable as error:
        raise StoreUnavailable(f"{error}\nWhat was done is stored. To go on: swapgate resume {run.id}") from error
    results = results_of(run, suite, specs, slots, scheduler.rows)
    if not run.finished:
        raise RunStopped(run, results)
    keep_summary(store, results)
    return results


async def _play(store: Store, run: Run, suite: Suite, scheduler: Scheduler, slots: list[Slot]) -> Run:
    """The run's record once it has ended, stored however it ends."""
    played, ended = {row.key for row in scheduler.rows}, False
    try:
        if run.trials == "auto":
            await play_rounds(store, run, suite.cases, scheduler, slots)
        else:
            await scheduler.play([slot for slot in slots if slot.key not in played])
        ended = True
    finally:
        run = replace(run, stop=scheduler.stop, finished=ended and not scheduler.stop)
        update_run(store, run)
    return run


def _was_limit(run: Run) -> bool:
    return run.stop is not None and run.stop.cause in (BUDGET, MAX_TRIALS)
