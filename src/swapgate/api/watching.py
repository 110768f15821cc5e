"""Noticing that a model has changed, and finding out whose change it was."""

import os
from pathlib import Path

from swapgate.api import PathLike
from swapgate.bench.blaming import Blame, find_cause, stored_side
from swapgate.bench.plans import Pace, Plan
from swapgate.bench.scheduler import Watcher
from swapgate.bench.suites import load_suite, select_cases
from swapgate.bench.watching import Watched, watch_once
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
    watcher: Watcher | None = None,
) -> Watched:
    """Run once more and test for drift. `init` takes the reference runs, and so starts the history anew."""
    address = webhook or os.environ.get("SWAPGATE_WEBHOOK")
    hook = Webhook(address) if address else None
    loaded, spec = load_suite(suite), load_bundle(bundle)
    plan = Plan("watch", loaded, select_cases(loaded), [spec], REFERENCE_RUNS if init else 1, Path(suite))
    watched = await watch_once(plan, Pace(concurrency, budget), store, watcher or Watcher())
    if hook and watched.drift.alarming:
        text = " ".join([f"swapgate, {spec.name} on {loaded.name}:", *drift_in_words(watched.drift)])
        await hook.send({"event": "drift", "text": text, "suite": loaded.name, **watched.as_json()})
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
    watcher: Watcher | None = None,
) -> Blame:
    """Run both stored bundles now, and say whether a fall is the change's, the provider's, both, or noise."""
    with Store(store, create=False) as opened:
        old = stored_side(opened, old_run, old_bundle, "--old-bundle")
        new = stored_side(opened, new_run, new_bundle, "--new-bundle")
    return await find_cause(old, new, trials, Pace(concurrency, budget), store, watcher or Watcher())


watch = synchronous(watch_async)
blame = synchronous(blame_async)
