"""What one bundle's trials add up to."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from operator import mul

import msgspec

from swapgate.core.money import total
from swapgate.core.trial import GRADER_ERROR, Measurement

_LONGEST_PASS_K = 20


class Costliest(msgspec.Struct, frozen=True):
    case_id: str
    trial: int
    cost: float


class Figures(msgspec.Struct, frozen=True):
    """What one bundle's trials add up to.

    None is unknown. `known_cost` is what was spent at least, when some trials' cost is unknown.

    Counts and `cost` cover every trial played. Rates and means weigh each trial as its design says, so that the extra
    trials of hard cases do not drag them down.
    """

    trials: int
    successes: int
    errors: int
    pass_rate: float | None
    cost: float | None
    currency: str | None
    cost_per_success: float | None
    p95_latency_ms: float | None
    pass_k: list[float]
    expected_trials: int
    safety_failures: int
    successes_by_trial: list[int]
    known_cost: float
    judge_cost: float | None
    costliest: Costliest | None
    mean_latency_ms: float | None
    mean_answer_chars: float | None
    mean_reasoning_tokens: float | None
    cached_share: float | None
    interventions: int
    flags: dict[str, int]
    models: list[str]
    mean_cost: float | None
    known_cost_per_success: float | None
    notional_cost: bool
    p95_latency_bound_ms: float | None
    answers: int
    guarded_trials: int
    grader_errors: int


def figures_of(
    rows: Sequence[Measurement], expected: int | None, currency: str | None, sequential: bool = False
) -> Figures:
    """In a fixed design the pass rate is over the expected trials, so a trial that never ran is not a success."""
    expected = len(rows) if expected is None else expected
    # Failures are usually the fewer, so successes are counted by taking them away.
    lost = [row for row in rows if not row.success]
    weights = [row.weight for row in rows]
    weight, wins = math.fsum(weights), math.fsum(chain(weights, [-row.weight for row in lost]))
    whole = weight if sequential else expected - weights.count(0.0)
    costs = [row.cost for row in rows]
    cost = total(costs) if rows else None
    known_costs = [row.cost or row.known_cost or 0.0 for row in rows]
    weighted_cost = math.fsum(map(mul, known_costs, weights, strict=True))
    timed = _one_for_each_look(rows) if sequential else rows
    latencies = sorted([row.latency_ms for row in timed if row.latency_ms is not None])
    all_timed = bool(timed) and len(latencies) == len(timed)
    dearest = max(filter(None, costs), default=0.0)
    costliest = min([(row.case_id, row.trial) for row in rows if row.cost == dearest]) if dearest else None
    won_by_trial = Counter(trials := [row.trial for row in rows]) - Counter([row.trial for row in lost])
    numbers = [] if sequential else sorted(set(compress(trials, weights)))
    errors = [row.error for row in lost if row.error is not None]
    answered = [row for row in rows if row.answer_chars is not None]
    metered = [row for row in rows if row.input_tokens is not None]
    input_tokens = sum([row.input_tokens or 0 for row in metered])
    stepped_in = [row.interventions for row in rows if row.interventions]
    return Figures(
        trials=len(rows),
        successes=len(rows) - len(lost),
        errors=len(errors),
        pass_rate=wins / whole if whole else None,
        cost=cost,
        currency=currency,
        cost_per_success=weighted_cost / wins if cost is not None and wins else None,
        p95_latency_ms=nearest_rank(latencies, 95) if all_timed else None,
        pass_k=pass_k(rows, lost) if len(rows) == whole and not sequential else [],
        expected_trials=expected,
        safety_failures=sum([not row.safety_passed for row in lost]),
        successes_by_trial=[won_by_trial[number] for number in numbers],
        known_cost=math.fsum(known_costs),
        judge_cost=total([row.judge_cost for row in rows]),
        costliest=Costliest(*costliest, dearest) if costliest else None,
        mean_latency_ms=_mean([row.latency_ms for row in rows], weights) if all_timed else None,
        mean_answer_chars=_mean([row.answer_chars for row in answered], [row.weight for row in answered]),
        mean_reasoning_tokens=_mean([row.reasoning_tokens for row in metered], [row.weight for row in metered]),
        cached_share=sum([row.cached_tokens or 0 for row in metered]) / input_tokens if input_tokens else None,
        interventions=sum(stepped_in),
        flags=dict(sorted(Counter(flag for row in answered if row.flags for flag in row.flags.split()).items())),
        models=sorted({row.model for row in rows if row.model}),
        mean_cost=weighted_cost / weight if cost is not None and weight else None,
        known_cost_per_success=weighted_cost / wins if wins else None,
        notional_cost=any(row.notional for row in rows),
        p95_latency_bound_ms=p95_bound(latencies) if all_timed else None,
        answers=len(answered),
        guarded_trials=len(stepped_in),
        grader_errors=errors.count(GRADER_ERROR),
    )


def _one_for_each_look(rows: Sequence[Measurement]) -> list[Measurement]:
    """Equally many trials of every case: where a round doubled a case, the first of each two."""
    doubled = sorted([row for row in rows if 0 < row.weight < 1], key=lambda row: row.key)
    return [row for row in rows if row.weight == 1] + doubled[::2]


def nearest_rank(values: Sequence[float], percent: int) -> float:
    return sorted(values)[-(-percent * len(values) // 100) - 1]


def p95_bound(values: Sequence[float]) -> float | None:
    """The least value that is above the true p95 with 95% confidence. Below 59 values not even the largest is."""
    size, rank, chance = len(values), 0, 0.0
    # In logs, since the first terms of the binomial sum are too small for a float when there are many values.
    log_term = size * math.log(0.95)
    while (chance := chance + math.exp(log_term)) <= 0.05:
        rank += 1
        log_term += math.log((size - rank + 1) / rank / 19)
    return sorted(values)[-rank] if rank else None


def pass_k(rows: Sequence[Measurement], lost: Sequence[Measurement]) -> list[float]:
    """For k from 1 up, the chance that k trials of one case all succeed."""
    tried, failed = Counter([row.case_id for row in rows]), Counter([row.case_id for row in lost])
    shapes = Counter([(count - failed.get(case_id, 0), count) for case_id, count in tried.items()])
    return [
        math.fsum(cases * math.comb(wins, k) / math.comb(count, k) for (wins, count), cases in shapes.items())
        / len(tried)
        for k in range(1, min(min(tried.values(), default=0), _LONGEST_PASS_K) + 1)
    ]


def _mean(values: Sequence[float | None], weights: Sequence[float]) -> float | None:
    known = [value for value in values if value is not None]
    if known and len(known) < len(values):
        weights = [weight for value, weight in zip(values, weights, strict=True) if value is not None]
    whole = math.fsum(weights)
    return math.fsum(map(mul, known, weights, strict=True)) / whole if known and whole else None
