"""Taking a candidate through shadow, canary and rollout, and back."""

from dataclasses import dataclass

from swapgate.api import PathLike
from swapgate.bench.playing.scheduler import Listener
from swapgate.core.calling import synchronous
from swapgate.core.spec.release import ReleasePlan, load_plan
from swapgate.release import moving
from swapgate.release.alerts import announce
from swapgate.release.card import RollbackCard, card_of
from swapgate.release.ledger import note
from swapgate.release.recovery import Recovery, check_recovery
from swapgate.release.rehearsal import Rehearsal, rehearse
from swapgate.release.starting import start
from swapgate.release.status import Status, latest, status_of
from swapgate.store.database import Store
from swapgate.store.effects import Effect, effects_of


@dataclass(frozen=True)
class RolledBack:
    status: Status
    recovery: Recovery


def start_release(
    run: str,
    plan: PathLike | ReleasePlan,
    *,
    why: str | None = None,
    by: str | None = None,
    store: PathLike | None = None,
) -> Status:
    """Put a run's eligible candidate into shadow. Raises Refused if the evidence does not allow it."""
    loaded = plan if isinstance(plan, ReleasePlan) else load_plan(plan)
    with Store(store, create=False) as opened:
        return status_of(opened, start(opened, run, loaded, why, by))


def release_status(*, store: PathLike | None = None) -> Status:
    """The latest release: its stage, its evidence so far and its ledger."""
    with Store(store, create=False) as opened:
        return status_of(opened, latest(opened))


def promote_release(*, why: str | None = None, by: str | None = None, store: PathLike | None = None) -> Status:
    """Move one stage on. Raises Refused, with the evidence that is missing."""
    with Store(store, create=False) as opened:
        return status_of(opened, moving.promote(opened, why, by))


def finish_release(*, why: str | None = None, by: str | None = None, store: PathLike | None = None) -> Status:
    """End a rollout: the candidate becomes the active bundle."""
    with Store(store, create=False) as opened:
        return status_of(opened, moving.finish(opened, why, by))


async def rollback_release_async(
    *, why: str | None = None, by: str | None = None, store: PathLike | None = None, listener: Listener | None = None
) -> RolledBack:
    """Go back to the previous bundle, unless a stop already has, and then run the safety cases on it."""
    with Store(store, create=False) as opened:
        standing, step = moving.roll_back(opened, why, by)
        if step:
            await announce(opened, standing.release, step)
        recovery = await check_recovery(opened, store, standing.release, listener or Listener(), by)
        return RolledBack(status_of(opened, standing), recovery)


async def rehearse_release_async(*, by: str | None = None, store: PathLike | None = None) -> Rehearsal:
    """Play a safety incident on a scratch copy. The real release gets only a line in its ledger."""
    with Store(store, create=False) as opened:
        standing = latest(opened)
        rehearsal = await rehearse(opened, standing)
        why = f"The rehearsal {'passed' if rehearsal.passed else 'failed'}. {rehearsal.incident}"
        note(opened, standing.release, "rehearse", why, {proof.name: proof.ok for proof in rehearsal.proofs}, by)
        return rehearsal


def rollback_card(*, store: PathLike | None = None) -> RollbackCard:
    """The way back from the latest release and, after a rollback, each effect that needs reconciling."""
    with Store(store, create=False) as opened:
        return card_of(opened, latest(opened))


def effects(*, unknown: bool = False, store: PathLike | None = None) -> list[Effect]:
    """The effects ledger, oldest first: every write that a gateway made, or only those of unknown outcome."""
    with Store(store, create=False) as opened:
        return effects_of(opened, unknown=unknown)


rollback_release = synchronous(rollback_release_async)
rehearse_release = synchronous(rehearse_release_async)
