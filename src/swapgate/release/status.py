"""Where the store's release stands. Nothing here changes anything."""

import msgspec

from swapgate.core.errors import BadInput
from swapgate.core.release import Stage, Standing, Step
from swapgate.release.bundles import bundle_of, changed_code
from swapgate.release.evidence import Evidence, evidence_of, missing_for_promotion
from swapgate.store.database import Store
from swapgate.store.effects import Effect, effects_of
from swapgate.store.releases import latest_standing, ledger_of


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """`active` is the baseline until the release is finished. `missing` says why it cannot be promoted yet."""

    release: str
    stage: Stage
    active: str
    baseline: str
    candidate: str
    share: float
    run: str
    owner: str
    synthetic: bool
    can_promote: bool
    missing: list[str]
    stopped_because: str | None
    warnings: list[str]
    # A stage each, in order.
    evidence: list[Evidence]
    unknown_effects: list[Effect]
    ledger: list[Step]


def required(standing: Standing | None, store: Store) -> Standing:
    if standing is None:
        raise BadInput(f"The store {store.name} has no release. Begin one: swapgate release start RUN --plan FILE")
    return standing


def latest(store: Store) -> Standing:
    return required(latest_standing(store), store)


def current_status(store: Store) -> Status | None:
    """The latest release, if there has been one."""
    standing = latest_standing(store)
    return status_of(store, standing) if standing else None


def status_of(store: Store, standing: Standing) -> Status:
    release, stage, missing = standing.release, standing.stage, missing_for_promotion(standing)
    ledger, sides = ledger_of(store, release.id), (release.baseline, release.candidate)
    return Status(
        release=release.id,
        stage=stage,
        active=release.active_in(stage).name,
        baseline=release.baseline.name,
        candidate=release.candidate.name,
        share=release.share_in(stage),
        run=release.run,
        owner=release.plan.owner,
        synthetic=any(side.simulated for side in sides),
        can_promote=stage in ("shadow", "canary") and not missing,
        missing=missing,
        stopped_because=next((step.why for step in ledger if step.action in ("stop", "rollback")), None),
        warnings=[line for side in sides for line in changed_code(bundle_of(store, side))],
        evidence=[evidence_of(standing, each) for each in standing.tallies],
        unknown_effects=effects_of(store, unknown=True),
        ledger=ledger,
    )
