"""Adding what a gateway has seen to the store's sums. A stop is decided in the same transaction, so none is missed."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection

from swapgate.core.release import UNDER_WAY, Load, Side, Stage, Standing, Step
from swapgate.core.spec.release import Slo
from swapgate.core.trial import Verdict
from swapgate.core.turn import Turn
from swapgate.release.evidence import latency_bucket, monitor_of, reason_to_stop
from swapgate.release.ledger import GATEWAY, take_step
from swapgate.store import release_turns
from swapgate.store.database import Store
from swapgate.store.release_turns import Placement, Shadowed
from swapgate.store.releases import changing, save_standing, standing_in

_RECENT_TURNS = 1000


class Graded(NamedTuple):
    failed: bool
    unsafe: bool
    latency_ms: float | None
    cost: float | None


def graded(turn: Turn, failed: Sequence[Verdict]) -> Graded:
    unsafe = any(verdict.safety and not verdict.error for verdict in failed)
    return Graded(bool(failed), unsafe, turn.latency_ms, turn.cost)


class Served(msgspec.Struct, frozen=True):
    placement: Placement
    graded: Graded
    slices: Sequence[str] = ()


class Paired(msgspec.Struct, frozen=True):
    turn: str
    baseline: Graded
    pair: Shadowed


class Begun(msgspec.Struct, frozen=True):
    """A shadow turn, which is later `Paired` or `Lost`."""


class Lost(msgspec.Struct, frozen=True):
    """`begun` says that work had started on it, and may have been paid for."""

    stage: Stage
    begun: bool = False


class Heard(msgspec.Struct, frozen=True):
    """Feedback on this turn has been stored."""

    turn: str


class Alarm(msgspec.Struct, frozen=True):
    why: str


Seen = Served | Begun | Paired | Lost | Heard | Alarm


def count(store: Store, release_id: str, seen: Sequence[Seen]) -> tuple[Standing | None, Step | None]:
    """Gives the latest release as it now stands, and the stop, if this call made one."""
    with changing(store) as connection:
        standing = standing_in(connection)
        if standing is None or standing.release.id != release_id:
            return standing, None
        reasons = [each.why for each in seen if isinstance(each, Alarm)]
        _count_turns(connection, standing, seen)
        reasons += _count_conversations(connection, standing, seen)
        if standing.stage in UNDER_WAY:
            reasons += filter(None, [reason_to_stop(standing, standing.stage)])
        for tally in standing.tallies.values():
            for side in (tally.baseline, tally.candidate):
                side.recent = Load() if side.recent.turns >= _RECENT_TURNS else side.recent
        if reasons and standing.stage in UNDER_WAY:
            return standing, take_step(connection, standing, "stop", reasons[0], "rolled_back", GATEWAY)
        save_standing(connection, standing)
        return standing, None


def _count_turns(connection: Connection, standing: Standing, seen: Sequence[Seen]) -> None:
    slo, shadow, pairs = standing.release.plan.slo, standing.tallies["shadow"], {}
    for each in seen:
        if isinstance(each, Served):
            tally = standing.tallies[each.placement.stage]
            _add(tally.candidate if each.placement.on_candidate else tally.baseline, each.graded, slo)
            for name in each.slices:
                tally.slices[name] = tally.slices.get(name, 0) + 1
        elif isinstance(each, Begun):
            shadow.begun += 1
        elif isinstance(each, Paired):
            _add(shadow.baseline, each.baseline, slo)
            _add(shadow.candidate, graded(each.pair.candidate, each.pair.candidate_failed), slo)
            pairs[each.turn] = each.pair
        elif isinstance(each, Lost):
            standing.tallies[each.stage].lost += 1
            standing.tallies[each.stage].abandoned += each.begun
    release_turns.add_pairs(connection, standing.release.id, pairs)


def _add(side: Side, turn: Graded, slo: Slo) -> None:
    side.failed_turns += turn.failed
    side.unsafe_turns += turn.unsafe
    slow = slo.max_p95_latency_ms is not None and (turn.latency_ms is None or turn.latency_ms > slo.max_p95_latency_ms)
    if turn.latency_ms is not None:
        bucket = latency_bucket(turn.latency_ms)
        side.latencies[bucket] = side.latencies.get(bucket, 0) + 1
    for load in (side.load, side.recent):
        load.turns += 1
        load.slow += slow
        if turn.cost is not None:
            load.cost.add(turn.cost)


def _count_conversations(connection: Connection, standing: Standing, seen: Sequence[Seen]) -> list[str]:
    """A conversation has failed while it holds a failed turn or a complaint. The monitor looks at each new failure."""
    changes = [(each.placement, int(each.graded.failed)) for each in seen if isinstance(each, Served)]
    release_turns.add_placements(connection, [placement for placement, _ in changes])
    # Feedback can reach another replica before its turn is counted here.
    turns = {placement.turn for placement, _ in changes} | {each.turn for each in seen if isinstance(each, Heard)}
    for placement in release_turns.take_new_feedback(connection, turns):
        if placement.release == standing.release.id:
            changes.append((placement, 1 if placement.complained else -1))
    before = release_turns.faults_of(connection, {placement.unit for placement, _ in changes})
    faults = dict(before)
    reasons: list[str] = []
    for placement, change in changes:
        tally, had = standing.tallies[placement.stage], faults.get(placement.unit, 0)
        side = tally.candidate if placement.on_candidate else tally.baseline
        side.conversations += placement.unit not in faults
        faults[placement.unit] = had + change
        if turned := bool(had + change) - bool(had):
            side.failed_conversations += turned
            if not reasons and monitor_of(standing, placement.stage).stops(tally.baseline, tally.candidate):
                reasons.append(_monitor_stop(tally.baseline, tally.candidate))
    release_turns.save_faults(connection, standing.release.id, before, faults)
    return reasons


def _monitor_stop(baseline: Side, candidate: Side) -> str:
    return (
        f"The monitor stopped it: {candidate.failed_conversations:,} of the candidate's {candidate.conversations:,} "
        f"conversations failed, against {baseline.failed_conversations:,} of the baseline's {baseline.conversations:,}."
    )
