"""The steps that a person takes. Each reads the evidence under the lock that a stop takes, so a stop always wins."""

from swapgate.core.errors import Refused
from swapgate.core.release import Stage, Standing, Step
from swapgate.release.bundles import bundle_of, verify_tools
from swapgate.release.evidence import missing_for_promotion
from swapgate.release.ledger import take_step
from swapgate.release.status import latest, required
from swapgate.store.database import Store
from swapgate.store.releases import changing, standing_in

_NEXT: dict[Stage, Stage] = {"shadow": "canary", "canary": "rollout"}
_DEAD_ENDS: dict[Stage, str] = {
    "rollout": "Rollout is the last stage. End it with `swapgate release finish`.",
    "finished": "The release is finished.",
    "rolled_back": "The release was rolled back. See why with `swapgate release status`.",
}


def promote(store: Store, why: str | None, by: str | None) -> Standing:
    # Loading the users' code can take long, so it is done before the lock is taken.
    verify_tools(bundle_of(store, latest(store).release.baseline))
    with changing(store) as connection:
        standing = required(standing_in(connection), store)
        if standing.stage in _DEAD_ENDS:
            raise Refused(_DEAD_ENDS[standing.stage])
        if missing := missing_for_promotion(standing):
            raise Refused("\n- ".join([f"The release stays in {standing.stage}:", *missing]))
        reason = why or f"The evidence of {standing.stage} allows it."
        take_step(connection, standing, "promote", reason, _NEXT[standing.stage], by)
        return standing


def finish(store: Store, why: str | None, by: str | None) -> Standing:
    with changing(store) as connection:
        standing = required(standing_in(connection), store)
        if standing.stage != "rollout":
            early = f"The release is in {standing.stage}, and only a rollout can be finished. Promote it first."
            raise Refused(_DEAD_ENDS.get(standing.stage, early))
        take_step(connection, standing, "finish", why or "Nothing stopped the rollout.", "finished", by)
        return standing


def roll_back(store: Store, why: str | None, by: str | None) -> tuple[Standing, Step | None]:
    """From any stage, a finished release too. There is no step if it was rolled back already."""
    with changing(store) as connection:
        standing = required(standing_in(connection), store)
        if standing.stage == "rolled_back":
            return standing, None
        return standing, take_step(connection, standing, "rollback", why or "Rolled back by hand.", "rolled_back", by)
