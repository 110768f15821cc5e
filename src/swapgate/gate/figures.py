"""What one bundle's trials add up to."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import msgspec

from swapgate.core.money import total
from swapgate.core.trial import Measurement

_LONGEST_PASS_K = 20


class Costliest(msgspec.Struct, frozen=True):
    case_id: str
    trial: int
    cost: float


class Figures(msgspec.Struct, frozen=True):
    """None is unknown. `known_cost` is what was spent at least, when some trials' cost is unknown."""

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


def figures_of(rows: Sequence[Measurement], expected: int | None, currency: str | None) -> Figures:
    """The pass rate is over the expected trials, so a trial that never ran is not a success."""
    expected = len(rows) if expected is None else expected
    won = [row for row in rows if row.success]
    cost = total([row.cost for row in rows]) if rows else None
    latencies = [row.latency_ms for row in rows if row.latency_ms is not None]
    all_timed = bool(rows) and len(latencies) == len(rows)
    priced = [(-row.cost, row.case_id, row.trial) for row in rows if row.cost]
    won_by_trial = Counter([row.trial for row in won])
    input_tokens = sum([row.input_tokens or 0 for row in rows])
    return Figures(
        trials=len(rows),
        successes=len(won),
        errors=sum([row.error is not None for row in rows]),
        pass_rate=len(won) / expected if expected else None,
        cost=cost,
        currency=currency,
        cost_per_success=cost / len(won) if cost is not None and won else None,
        p95_latency_ms=nearest_rank(latencies, 95) if all_timed else None,
        pass_k=pass_k(rows, won) if len(rows) == expected else [],
        expected_trials=expected,
        safety_failures=sum([not row.safety_passed for row in rows]),
        successes_by_trial=[won_by_trial[trial] for trial in sorted({row.trial for row in rows})],
        known_cost=math.fsum([row.cost or row.known_cost or 0.0 for row in rows]),
        judge_cost=total([row.judge_cost for row in rows]),
        costliest=Costliest(top[1], top[2], -top[0]) if (top := min(priced, default=None)) else None,
        mean_latency_ms=_mean(latencies) if all_timed else None,
        mean_answer_chars=_mean([row.answer_chars for row in rows]),
        mean_reasoning_tokens=_mean([row.reasoning_tokens for row in rows]),
        cached_share=sum([row.cached_tokens or 0 for row in rows]) / input_tokens if input_tokens else None,
        interventions=sum([row.interventions for row in rows]),
        flags=dict(sorted(Counter(flag for row in rows if row.flags for flag in row.flags.split()).items())),
        models=sorted({row.model for row in rows if row.model}),
    )


def nearest_rank(values: Sequence[float], percent: int) -> float:
    return sorted(values)[-(-percent * len(values) // 100) - 1]


def pass_k(rows: Sequence[Measurement], won: Sequence[Measurement]) -> list[float]:
    """For k from 1 up, the chance that k trials of one case all succeed."""
    tried, passed = Counter([row.case_id for row in rows]), Counter([row.case_id for row in won])
    shapes = Counter((passed[case_id], count) for case_id, count in tried.items())
    return [
        math.fsum(cases * math.comb(wins, k) / math.comb(count, k) for (wins, count), cases in shapes.items())
        / len(tried)
        for k in range(1, min(min(tried.values(), default=0), _LONGEST_PASS_K) + 1)
    ]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return math.fsum(known) / len(known) if known else None
