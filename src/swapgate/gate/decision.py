"""The gate's verdict on one candidate."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from swapgate.core.errors import BadInput
from swapgate.core.spec.experiment import Gate
from swapgate.gate.figures import Figures
from swapgate.gate.pairs import (
    Interval,
    Pair,
    confirmed_regressions,
    effective_trials,
    pair_up,
    suite_difference,
    with_lost_as_passes,
)
from swapgate.gate.table import Table

Outcome = Literal["eligible", "rejected", "inconclusive"]

# Sums of decimal fractions miss an exact limit by a hair, and limits are inclusive.
TOLERANCE = 1e-9
INCONCLUSIVE_REASONS = frozenset(
    [
        "uncertain",
        "too_few_cases",
        "too_few_trials",
        "baseline_errors",
        "safety_unverified",
        "cost_unknown",
        "latency_unknown",
    ]
)


class Decision(msgspec.Struct, frozen=True):
    """Eligible means that the candidate may go on to shadow, never that it is better."""

    candidate: str
    verdict: Outcome
    eligible_for_next_stage: bool
    reasons: list[str]
    difference: Interval
    cases: int
    unsafe_cases: list[str]
    unverified_cases: list[str]
    suspects: list[str]


def decide(table: Table, figures: dict[str, Figures], candidate: str) -> Decision:
    """Every reason that holds is listed. Any that rejects outweighs those that leave the matter open."""
    gate, rows = table.gate, table.bundles[candidate]
    pairs = pair_up(table.bundles[str(table.baseline)], rows)
    unsafe = sorted({row.case_id for row in rows if not row.safety_passed})
    unverified = sorted(table.safety_cases - {row.case_id for row in rows if row.error is None} - set(unsafe))
    reasons = [
        *(["safety_failure"] if unsafe else []),
        *_floor_and_budgets(gate, figures[candidate]),
        *(_strict(pairs) if gate.regression == "strict" else _statistical(pairs, gate.margin)),
        *(["too_few_cases"] if len(pairs) < (gate.min_cases or 0) else []),
        *(["safety_unverified"] if unverified else []),
    ]
    reasons.sort(key=INCONCLUSIVE_REASONS.__contains__)
    verdict: Outcome = "inconclusive" if reasons else "eligible"
    if not INCONCLUSIVE_REASONS.issuperset(reasons):
        verdict = "rejected"
    suspects = [
        pair.case_id
        for pair in pairs
        if (pair.baseline, pair.candidate) == (pair.trials, 0) and f"case_regression:{pair.case_id}" not in reasons
    ]
    return Decision(
        candidate, verdict, not reasons, reasons, suite_difference(pairs), len(pairs), unsafe, unverified, suspects
    )


def fewest_trials(margin: float) -> int:
    """Below this many trials a bundle, even a flawless comparison cannot rule out a drop of the margin."""
    return math.ceil(3 / margin - TOLERANCE)


def require_one_currency(gate: Gate, currencies: Sequence[str | None]) -> None:
    if gate.max_cost_per_success is not None and len(named := sorted(filter(None, set(currencies)))) > 1:
        raise BadInput(
            f"`max_cost_per_success` cannot apply to bundles priced in {' and '.join(named)}. Use one currency."
        )


def _floor_and_budgets(gate: Gate, figures: Figures) -> Iterator[str]:
    if not figures.successes:
        yield "no_successes"
    if gate.min_pass_rate is not None and (figures.pass_rate or 0.0) < gate.min_pass_rate - TOLERANCE:
        yield "quality_floor"
    if gate.max_p95_latency_ms is not None:
        if figures.p95_latency_ms is None:
            yield "latency_unknown"
        elif figures.p95_latency_ms > gate.max_p95_latency_ms:
            yield "latency_budget"
    if gate.max_cost_per_success is not None:
        # What is known to have been spent can break a budget, but cannot meet one.
        if figures.successes and figures.known_cost / figures.successes > gate.max_cost_per_success * (1 + TOLERANCE):
            yield "cost_budget"
        if figures.cost is None:
            yield "cost_unknown"


def _strict(pairs: Sequence[Pair]) -> Iterator[str]:
    yield from (f"case_regression:{pair.case_id}" for pair in pairs if pair.candidate < pair.baseline)
    if any(pair.baseline <= pair.candidate < pair.baseline + pair.lost for pair in pairs):
        yield "baseline_errors"


def _statistical(pairs: Sequence[Pair], margin: float) -> Iterator[str]:
    """Lost baseline trials count as passes when testing for eligible, and as failures when testing for rejected."""
    broken = confirmed_regressions(pairs)
    yield from (f"case_regression:{case_id}" for case_id in broken)
    enough = effective_trials(pairs) >= fewest_trials(margin)
    as_failed, as_passed = suite_difference(pairs), suite_difference(with_lost_as_passes(pairs))
    if enough and as_passed.low >= -margin - TOLERANCE:
        return
    if as_failed.high < 0:
        yield "regression"
    elif not broken:
        if not enough:
            yield "too_few_trials"
        elif as_failed.low < -margin - TOLERANCE and as_passed.high >= 0:
            yield "uncertain"
        if any(pair.lost for pair in pairs):
            yield "baseline_errors"
