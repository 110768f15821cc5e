"""What a stage's sums amount to: its figures, what is missing for the next stage, and what calls for a stop."""

import math
import time
from collections.abc import Iterator

import msgspec

from swapgate.core.money import format_money
from swapgate.core.release import Load, Side, Stage, Standing, Tally
from swapgate.core.spec.release import ReleasePlan, Slo
from swapgate.gate.canary import ROLLOUT_THRESHOLD, THRESHOLD, Monitor
from swapgate.gate.decision import TOLERANCE

_LATENCY_STEP = 1.02
_SLOW_SHARE = 0.05
_UNPRICED_SHARE = 0.05
# No stop rests on fewer turns than this, or on an SLO missed by fewer standard errors.
_FEWEST_TO_STOP = 20
_CLEAR = 4


class SideFigures(msgspec.Struct, frozen=True):
    """Conversations are counted from the canary on. The p95 is rounded up by at most 2%."""

    turns: int
    failed_turns: int
    unsafe_turns: int
    conversations: int
    failed_conversations: int
    p95_latency_ms: float | None
    cost_per_turn: float | None
    currency: str | None


class MonitorFigures(msgspec.Struct, frozen=True):
    """Each weight of evidence, and the weight at which it decides. `ratio` is the failure ratio to be excluded."""

    to_stop: float
    stop_at: float
    to_promote: float
    promote_at: float
    ratio: float


class Evidence(msgspec.Struct, frozen=True):
    """One stage. In shadow a side's turns are the graded pairs, and there is no monitor."""

    stage: Stage
    share: float
    baseline: SideFigures
    candidate: SideFigures
    lost: int
    slices: dict[str, int]
    monitor: MonitorFigures | None


def latency_bucket(latency_ms: float) -> int:
    return math.ceil(math.log(max(latency_ms, 0.01), _LATENCY_STEP))


def monitor_of(standing: Standing, stage: Stage) -> Monitor:
    release, shadowed = standing.release, standing.tallies["shadow"].baseline
    rate = shadowed.failed_turns / max(shadowed.load.turns, 1)
    stop_at = ROLLOUT_THRESHOLD if stage == "rollout" else THRESHOLD
    return Monitor(release.share_in(stage), release.plan.canary.margin, rate, stop_at)


def evidence_of(standing: Standing, stage: Stage) -> Evidence:
    release, tally, figures = standing.release, standing.tallies[stage], None
    if stage != "shadow":
        monitor, sides = monitor_of(standing, stage), (tally.baseline, tally.candidate)
        to_stop, to_promote = monitor.evidence_to_stop(*sides), monitor.evidence_to_promote(*sides)
        figures = MonitorFigures(to_stop, monitor.stop_at, to_promote, THRESHOLD, monitor.ratio(tally.baseline))
    return Evidence(
        stage,
        release.share_in(stage),
        _figures(tally.baseline, release.baseline.currency),
        _figures(tally.candidate, release.candidate.currency),
        tally.lost,
        {each.name: tally.slices.get(each.name, 0) for each in release.plan.canary.slices},
        figures,
    )


def _figures(side: Side, currency: str | None) -> SideFigures:
    counts = (side.load.turns, side.failed_turns, side.unsafe_turns, side.conversations, side.failed_conversations)
    return SideFigures(*counts, _p95(side), _cost_per_turn(side.load), currency)


def _p95(side: Side) -> float | None:
    left = math.ceil(sum(side.latencies.values()) * (1 - _SLOW_SHARE) - TOLERANCE)
    for bucket, turns in sorted(side.latencies.items()):
        if (left := left - turns) <= 0:
            return round(_LATENCY_STEP**bucket, 2)
    return None


def _cost_per_turn(load: Load) -> float | None:
    """Over many turns a few always have an unknown cost, such as those that timed out. They are taken as typical."""
    return load.cost.mean if load.turns - load.cost.count <= _UNPRICED_SHARE * load.turns else None


def shadow_allowance(plan: ReleasePlan, tally: Tally, running: int = 0) -> bool:
    """Whether the budget covers one more turn, with each that is running, abandoned or unpriced taken at the mean."""
    load = tally.candidate.load
    if plan.shadow.budget is None:
        return True
    if load.cost.mean is None:
        return running == 0 and load.turns + tally.abandoned < _FEWEST_TO_STOP
    return load.cost.mean * (load.turns + tally.abandoned + running + 1) <= plan.shadow.budget + TOLERANCE


def missing_for_promotion(standing: Standing) -> list[str]:
    """Why shadow or canary cannot move on yet."""
    if standing.stage not in ("shadow", "canary"):
        return []
    plan, tally = standing.release.plan, standing.tallies[standing.stage]
    own = _missing_in_shadow(plan, tally) if standing.stage == "shadow" else _missing_in_canary(standing, tally)
    return [*own, *_unmet(plan.slo, tally.candidate, standing.release.candidate.currency)]


def _missing_in_shadow(plan: ReleasePlan, tally: Tally) -> Iterator[str]:
    pairs, failed, base_failed = tally.candidate.load.turns, tally.candidate.failed_turns, tally.baseline.failed_turns
    if pairs < plan.shadow.min_turns:
        spent = not shadow_allowance(plan, tally)
        cure = " The budget allows no more: roll back, and start with a larger `shadow.budget`." * spent
        yield f"Shadow has graded {pairs:,} of the {plan.shadow.min_turns:,} pairs that `min_turns` asks for.{cure}"
    # The pairs alone would flatter a candidate that hangs on some turns.
    elif (ungraded := tally.lost + tally.begun - tally.abandoned - pairs) > plan.shadow.max_lost * (ungraded + pairs):
        yield f"The candidate is still answering, or shadow has lost, {ungraded:,} of {ungraded + pairs:,} turns."
    if failed - base_failed > plan.canary.margin * pairs + TOLERANCE:
        yield (
            f"A regression: the candidate failed {failed:,} of {pairs:,} and the baseline {base_failed:,}, "
            f"which is past the margin of {plan.canary.margin:.1%}."
        )
    if not plan.rollback.is_stated:
        yield (
            "The plan does not say that the previous bundle works on what the candidate writes. Roll back, and start "
            "with `rollback: {compatible: true}` or a `migration`."
        )


def _missing_in_canary(standing: Standing, tally: Tally) -> Iterator[str]:
    plan, monitor, sides = standing.release.plan, monitor_of(standing, "canary"), (tally.baseline, tally.candidate)
    if not monitor.promotes(*sides):
        yield (
            f"The monitor has not ruled out a loss of {plan.canary.margin:.1%}: its evidence is "
            f"{monitor.evidence_to_promote(*sides):.3g} of {THRESHOLD}, after {tally.candidate.conversations:,} of "
            "the candidate's conversations."
        )
    for each in plan.canary.slices:
        if (turns := tally.slices.get(each.name, 0)) < each.min_turns:
            yield f"The slice {each.name!r} has {turns:,} of the {each.min_turns:,} candidate's turns that it needs."
    if (hours := (time.time() - tally.began) / 3600) < plan.canary.min_hours:
        yield f"The canary has run for {hours:.2f} of the {plan.canary.min_hours:g} hours that `min_hours` asks for."
    if tally.lost > plan.shadow.max_lost * (tally.lost + tally.baseline.load.turns + tally.candidate.load.turns):
        yield f"{tally.lost:,} turns could not be graded. See the gateway's log for the check that gave no verdict."


def _unmet(slo: Slo, side: Side, currency: str | None) -> Iterator[str]:
    if slo.max_p95_latency_ms is not None and side.load.slow > _SLOW_SHARE * side.load.turns + TOLERANCE:
        yield f"The latency SLO is not met: {_slowness(slo, side.load)}."
    cost, limit = _cost_per_turn(side.load), slo.max_cost_per_turn
    if limit is not None and side.load.turns and (cost is None or cost > limit + TOLERANCE):
        yield f"The cost SLO is not met: {_dearness(slo, cost, currency)}."


def reason_to_stop(standing: Standing, stage: Stage) -> str | None:
    """Lost observations or a breached SLO. A safety failure and the monitor's stop are found as turns are counted."""
    plan, tally = standing.release.plan, standing.tallies[stage]
    if stage == "shadow":
        sampled = tally.lost + tally.candidate.load.turns
        if tally.lost >= _FEWEST_TO_STOP and tally.lost > plan.shadow.max_lost * sampled:
            return f"Too many observations were lost: {tally.lost:,} of {sampled:,}."
        return None
    for load in (tally.candidate.load, tally.candidate.recent):
        expected = load.turns * _SLOW_SHARE
        if load.turns >= _FEWEST_TO_STOP and load.slow > expected + _CLEAR * math.sqrt(expected * (1 - _SLOW_SHARE)):
            return f"The latency SLO is breached: {_slowness(plan.slo, load)}."
        cost, limit = load.cost, plan.slo.max_cost_per_turn
        if limit is not None and cost.mean is not None and cost.count >= _FEWEST_TO_STOP:
            error = math.sqrt(max(cost.squares / cost.count - cost.mean**2, 0) / (cost.count - 1))
            if cost.mean - _CLEAR * error > limit + TOLERANCE:
                return (
                    f"The cost SLO is breached: {_dearness(plan.slo, cost.mean, standing.release.candidate.currency)}."
                )
    return None


def _slowness(slo: Slo, load: Load) -> str:
    return f"{load.slow:,} of {load.turns:,} turns took over {slo.max_p95_latency_ms:,g} ms"


def _dearness(slo: Slo, cost: float | None, currency: str | None) -> str:
    return f"the cost of a turn is {format_money(cost, currency)}, and the limit {format_money(slo.max_cost_per_turn)}"
