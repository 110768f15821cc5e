"""The record of an experiment: what was measured, by whom and how, so that a reader can judge it or repeat it."""

import msgspec

from swapgate.core.digest import digest
from swapgate.core.run import Finding, Run
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.experiment import Gate, Trials
from swapgate.core.spec.suite import Suite

COST_INCLUDES = "every model call, retry and guard retry, and tools' stated costs, at the bundles' prices; no judging"


class BundleRecord(msgspec.Struct, frozen=True):
    """Answers that were made elsewhere have none of these."""

    hash: str | None = None
    engine: str | None = None
    timeout_s: float | None = None
    retries: int | None = None


class ExperimentRecord(msgspec.Struct, frozen=True):
    """`retries` are of transient failures only. `fallback` says whether fallback engines could answer."""

    date: str
    owner: str | None
    scope: str | None
    suite: str
    suite_hash: str
    checks_hash: str
    bundles: dict[str, BundleRecord]
    version: str
    trials: Trials
    gate: Gate | None
    concurrency: int
    fallback: bool
    cost_includes: str
    admission: dict[str, tuple[Finding, ...]]


def record_of(run: Run, suite: Suite, specs: dict[str, Bundle]) -> ExperimentRecord:
    bundles = {stored.name: BundleRecord() for stored in run.bundles}
    for stored in run.bundles:
        if spec := specs.get(stored.name):
            engine = spec.engine
            bundles[stored.name] = BundleRecord(stored.hash, engine.label, engine.timeout_s, engine.retries)
    return ExperimentRecord(
        date=run.created_at,
        owner=run.owner,
        scope=run.scope,
        suite=run.suite.name,
        suite_hash=run.suite.hash,
        checks_hash=digest([(case.id, case.asked(), case.safety) for case in suite.cases]),
        bundles=bundles,
        version=run.version,
        trials=run.trials,
        gate=run.gate,
        concurrency=run.concurrency,
        fallback=run.fallback,
        cost_includes=COST_INCLUDES,
        admission=run.admission,
    )
