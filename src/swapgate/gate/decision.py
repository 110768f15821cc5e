"""The gate's verdict on one candidate."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec

from swapgate.core.errors import BadInput
from swapgate.core.spec.experiment import Gate
from swapgate.gate.figures import Figures
from swapgate.gate.pairs import Evidence, Interval, Pair, fixed_evidence, new_cases_difference
from swapgate.gate.settling import Settling, what_would_settle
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


class HeldOut(msgspec.Struct, frozen=True):
    """The cases that were kept away from tuning. A case is the unit of the interval."""

    cases: int
    baseline_pass_rate: float
    pass_rate: float
    difference: Interval


class Decision(msgspec.Struct, frozen=True):
    """The gate's verdict on one candidate, with its reasons.

    Eligible means that the candidate may go on to shadow, never that it is better.

    `difference` is on this suite, and `new_cases` on others like it. None where nothing was measured.
    `rounds` counts the whole rounds of a sequential design.
    """

    candidate: str
    verdict: Outcome
    eligible_for_next_stage: bool
    reasons: list[str]
    difference: Interval | None = None
    new_cases: Interval | None = None
    cases: int = 0
    rounds: int | None = None
    unsafe_cases: list[str] = []
    unverified_cases: list[str] = []
    broken: list[str] = []
    suspects: list[str] = []
    fixed: list[str] = []
    flaky: list[str] = []
    holdout: HeldOut | None = None
    to_settle: Settling | None = None


def decide(table: Table, figures: dict[str, Figures], candidate: str) -> Decision:
    """Every reason that holds is listed. Any that rejects outweighs those that leave the matter open."""
    if fields := table.not_admitted.get(candidate):
        return Decision(candidate, "rejected", False, [f"not_admitted:{field}" for field in fields])
    gate, rows, baseline = table.gate, table.bundles[candidate], str(table.baseline)
    evidence = table.rounds.evidence[candidate] if table.rounds else fixed_evidence(table.bundles[baseline], rows)
    pairs = evidence.pairs
    unsafe = sorted({row.case_id for row in rows if not row.safety_passed})
    answered = {row.case_id for row in rows if row.error is None} if table.safety_cases else ()
    unverified = sorted(table.safety_cases.difference(answered, unsafe))
    if evidence.rounds == 0:
        return _cut_short(candidate, evidence, unsafe)
    reasons = [
        *(["safety_failure"] if unsafe else []),
        *_floor_and_budgets(gate, figures[candidate]),
        *(_strict(pairs) if gate.regression == "strict" else _statistical(evidence, gate.margin)),
        *(["too_few_cases"] if len(pairs) < (gate.min_cases or 0) else []),
        *(["safety_unverified"] if unverified else []),
    ]
    reasons.sort(key=INCONCLUSIVE_REASONS.__contains__)
    verdict: Outcome = "inconclusive" if reasons else "eligible"
    if not INCONCLUSIVE_REASONS.issuperset(reasons):
        verdict = "rejected"
    broken = [reason.partition(":")[2] for reason in reasons if reason.startswith("case_regression:")]
    fallen = [pair.case_id for pair in pairs if (pair.baseline, pair.candidate) == (pair.trials, 0)]
    sides = figures[baseline], figures[candidate]
    return Decision(
        candidate,
        verdict,
        not reasons,
        reasons,
        difference=evidence.as_failed,
        new_cases=new_cases_difference(evidence.rates.values()),
        cases=len(evidence.rates),
        rounds=evidence.rounds,
        unsafe_cases=unsafe,
        unverified_cases=unverified,
        broken=broken,
        suspects=sorted({*fallen, *evidence.unsettled}.difference(broken)),
        fixed=[pair.case_id for pair in pairs if (pair.baseline, pair.lost, pair.candidate) == (0, 0, pair.trials)],
        flaky=[p.case_id for p in pairs if 0 < p.baseline < p.trials - p.lost or 0 < p.candidate < p.trials],
        holdout=_held_out([rates for case_id, rates in evidence.rates.items() if case_id in table.holdout]),
        to_settle=what_would_settle(evidence, reasons, gate, *sides) if verdict == "inconclusive" else None,
    )


def _cut_short(candidate: str, evidence: Evidence, unsafe: list[str]) -> Decision:
    """Part of a round is no sample of the suite, so it can show a forbidden act and nothing else."""
    verdict: Outcome = "rejected" if unsafe else "inconclusive"
    reasons = ["safety_failure" if unsafe else "too_few_trials"]
    return Decision(
        candidate, verdict, False, reasons, evidence.as_failed, cases=len(evidence.rates), rounds=0, unsafe_cases=unsafe
    )


def _held_out(rates: Sequence[tuple[float, float]]) -> HeldOut | None:
    if not rates:
        return None
    base, other = (math.fsum(side) / len(rates) for side in zip(*rates, strict=True))
    return HeldOut(len(rates), base, other, new_cases_difference(rates))


def fewest_trials(margin: float) -> int:
    """Below this many trials a bundle, even a flawless comparison cannot rule out a drop of the margin."""
    return math.ceil(3 / margin - TOLERANCE)


def require_one_currency(gate: Gate, currencies: Sequence[str | None]) -> None:
    if gate.max_cost_per_success is not None and len(named := sorted(filter(None, set(currencies)))) > 1:
        raise BadInput(
            f"`max_cost_per_success` cannot apply to bundles priced in {' and '.join(named)}. Use one currency."
        )


def _floor_and_budgets(gate: Gate, figures: Figures) -> Iterator[str]:
    if not figures.pass_rate:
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
        if (figures.known_cost_per_success or 0.0) > gate.max_cost_per_success * (1 + TOLERANCE):
            yield "cost_budget"
        if figures.cost is None:
            yield "cost_unknown"


def _strict(pairs: Sequence[Pair]) -> Iterator[str]:
    yield from (f"case_regression:{pair.case_id}" for pair in pairs if pair.candidate < pair.baseline)
    if any(pair.baseline <= pair.candidate < pair.baseline + pair.lost for pair in pairs):
        yield "baseline_errors"


def _statistical(evidence: Evidence, margin: float) -> Iterator[str]:
    """Lost baseline trials count as passes when testing for eligible, and as failures when testing for rejected."""
    yield from (f"case_regression:{case_id}" for case_id in evidence.broken)
    enough = evidence.trials >= fewest_trials(margin)
    as_failed, as_passed = evidence.as_failed, evidence.as_passed
    cleared = enough and as_passed.low >= -margin - TOLERANCE
    if not cleared and as_failed.high < 0:
        yield "regression"
    elif evidence.broken:
        return
    elif cleared:
        if evidence.broken_if_passed:
            yield "baseline_errors"
        elif evidence.unsettled:
            yield "uncertain"
    else:
        if not enough:
            yield "too_few_trials"
        elif as_failed.low < -margin - TOLERANCE and as_passed.high >= 0:
            yield "uncertain"
        if any(pair.lost for pair in evidence.pairs):
            yield "baseline_errors"
