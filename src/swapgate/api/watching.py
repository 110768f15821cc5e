"""Noticing that a model has changed, and finding out whose change it was."""

import os
from pathlib import Path

from swapgate.api import PathLike
from swapgate.bench.drift.blaming import Blame, blame_of, find_cause, stored_sides
from swapgate.bench.drift.watching import Watched, conclude_watch, watch_once
from swapgate.bench.plans import Pace, Plan
from swapgate.bench.playing.scheduler import Listener
from swapgate.bench.results import Results
from swapgate.bench.suites import load_suite, select_cases
from swapgate.core.calling import synchronous
from swapgate.core.spec.bundle import load_bundle
from swapgate.engines.webhook import Webhook
from swapgate.gate.drift import REFERENCE_RUNS
from swapgate.report.drift import drift_in_words
from swapgate.store.database import Store


async def watch_async(
    suite: PathLike,
    bundle: PathLike,
    *,
    init: bool = False,
    webhook: str | None = None,
    concurrency: int = Pace.concurrency,
    budget: float | None = None,
    store: PathLike | None = None,
    listener: Listener | None = None,
) -> Watched:
    """Run once more and test for drift. `init` takes the reference runs, and so starts the history anew."""
    hook = _webhook(webhook)
    loaded, spec = load_suite(suite), load_bundle(bundle)
    plan = Plan("watch", loaded, select_cases(loaded), [spec], REFERENCE_RUNS if init else 1, Path(suite))
    return await _announced(await watch_once(plan, Pace(concurrency, budget), store, listener or Listener()), hook)


def _webhook(address: str | None) -> Webhook | None:
    address = address or os.environ.get("SWAPGATE_WEBHOOK")
    return Webhook(address) if address else None


async def _announced(watched: Watched, hook: Webhook | None) -> Watched:
    if hook and watched.drift.alarming and watched.results and (run := watched.results.run):
        text = " ".join([f"swapgate, {run.bundles[0].name} on {run.suite.name}:", *drift_in_words(watched.drift)])
        await hook.send({"event": "drift", "text": text, "suite": run.suite.name, **watched.as_json()})
    return watched


async def blame_async(
    old_run: str,
    new_run: str,
    *,
    old_bundle: str | None = None,
    new_bundle: str | None = None,
    trials: int | None = None,
    concurrency: int = Pace.concurrency,
    budget: float | None = None,
    store: PathLike | None = None,
    listener: Listener | None = None,
) -> Blame:
    """Run both stored bundles now, and say whether a fall is the change's, the provider's, both, or noise."""
    with Store(store, create=False) as opened:
        old, new = stored_sides(opened, old_run, new_run, old_bundle, new_bundle)
    return await find_cause(old, new, trials, Pace(concurrency, budget), store, listener or Listener())


async def finding_of_async(
    resumed: Results, *, store: PathLike | None = None, listener: Listener | None = None
) -> Watched | Blame:
    """What an interrupted `watch` or `blame` finds, now that `resume` has finished its trials."""
    with Store(store, create=False) as opened:
        if resumed.run and resumed.run.kind == "blame":
            return blame_of(opened, resumed)
        return await _announced(await conclude_watch(opened, resumed, listener or Listener()), _webhook(None))


finding_of = synchronous(finding_of_async)
watch = synchronous(watch_async)
blame = synchronous(blame_async)
