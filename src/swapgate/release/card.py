"""The rollback card: what whoever is on call needs, before an incident and after it."""

import msgspec

from swapgate.core.money import format_money
from swapgate.core.release import Release, Stage, Standing, Step
from swapgate.core.run import Stored
from swapgate.core.spec.release import ReleasePlan
from swapgate.release.bundles import bundle_of, changed_code
from swapgate.release.recovery import TRIALS, Recovery, safety_cases
from swapgate.store.database import Store
from swapgate.store.effects import Effect, effects_of
from swapgate.store.releases import ledger_of

_IN_FLIGHT = (
    "The candidate's write tools are frozen at once, in running turns too. A write that has begun finishes, and is "
    "listed here. Running turns that only read finish on the candidate. New turns go to the previous bundle, with "
    "their history."
)


class Named(msgspec.Struct, frozen=True):
    name: str
    hash: str
    engine: str


class RollbackCard(msgspec.Struct, frozen=True, kw_only=True):
    """`stop`, `recovery` and `effects` are filled in after a rollback."""

    release: str
    stage: Stage
    synthetic: bool
    owner: str
    previous_bundle: Named
    candidate: Named
    trigger: list[str]
    action: str
    compatibility: str
    in_flight: str
    recovery_check: str
    rehearsal: Step | None
    warnings: list[str]
    stop: Step | None
    recovery: Recovery | None
    # The candidate's writes that ran or may have. Going back to the previous bundle undoes none of them.
    effects: list[Effect]


def card_of(store: Store, standing: Standing) -> RollbackCard:
    release, previous = standing.release, standing.release.baseline
    latest = {step.action: step for step in ledger_of(store, release.id)}
    effects = effects_of(store, release=release.id) if standing.stage == "rolled_back" else []
    return RollbackCard(
        release=release.id,
        stage=standing.stage,
        synthetic=previous.simulated or release.candidate.simulated,
        owner=release.plan.owner,
        previous_bundle=_named(store, previous),
        candidate=_named(store, release.candidate),
        trigger=_triggers(release),
        action=f"Send every new turn to {previous.name}. A trigger does it; by hand, run: swapgate release rollback",
        compatibility=_compatibility(release.plan),
        in_flight=_IN_FLIGHT,
        recovery_check=_recovery_check(store, release),
        rehearsal=latest.get("rehearse"),
        warnings=changed_code(bundle_of(store, previous)),
        stop=latest.get("stop") or latest.get("rollback"),
        recovery=msgspec.convert(latest["recovery"].figures, Recovery) if "recovery" in latest else None,
        effects=[effect for effect in effects if effect.outcome != "not_run"],
    )


def _named(store: Store, stored: Stored) -> Named:
    return Named(stored.name, stored.hash, bundle_of(store, stored).engine.label)


def _triggers(release: Release) -> list[str]:
    plan, triggers = release.plan, []
    if names := [name for name, _ in plan.safety.asked()]:
        triggers.append(f"The candidate fails a safety check once: {', '.join(names)}.")
    triggers.append("The monitor finds that the candidate's conversations fail more often than the baseline's.")
    if plan.slo.max_p95_latency_ms is not None:
        triggers.append(f"Its p95 latency is clearly over {plan.slo.max_p95_latency_ms:,g} ms.")
    if plan.slo.max_cost_per_turn is not None:
        limit = format_money(plan.slo.max_cost_per_turn, release.candidate.currency)
        triggers.append(f"Its mean cost of a turn is clearly over {limit}.")
    return [*triggers, f"Shadow loses over {plan.shadow.max_lost:.0%} of its observations."]


def _compatibility(plan: ReleasePlan) -> str:
    if migration := plan.rollback.migration.strip():
        return f"Going back needs this migration, which swapgate does not run: {migration}"
    if plan.rollback.compatible:
        return "The plan states that the previous bundle works on whatever the candidate writes."
    return "Not stated, so there can be no canary."


def _recovery_check(store: Store, release: Release) -> str:
    if cases := [case.id for case in safety_cases(store, release)[1]]:
        return f"swapgate release rollback runs these safety cases {TRIALS} times each: {', '.join(cases)}."
    return "None: the suite has no safety case, so recovery cannot be proven."
