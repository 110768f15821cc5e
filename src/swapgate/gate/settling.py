"""How large a comparison would settle an inconclusive one."""

import math
from collections.abc import Collection

import msgspec

from swapgate.core.spec.experiment import Gate
from swapgate.gate.figures import Figures
from swapgate.gate.pairs import Z_FIXED, Evidence

# An interval that only just clears the line on average would miss it every other time. This makes it one time in five.
_Z_POWER = 0.84


class Settling(msgspec.Struct, frozen=True):
    """A new comparison of `trials_per_case`, or one with `more_cases` like these and as many trials of each as now.

    `needs_cases` when more trials alone will not do. `trials` and `cost` cover both bundles.
    """

    trials_per_case: int
    more_cases: int
    needs_cases: bool
    trials: int
    cost: float | None
    currency: str | None


def what_would_settle(
    evidence: Evidence, reasons: Collection[str], gate: Gate, baseline: Figures, candidate: Figures
) -> Settling | None:
    """Assumes that the difference and the noise are as measured. None where size is not what is lacking."""
    cases, needs_cases = len(evidence.pairs), "too_few_cases" in reasons
    now, needed = evidence.trials / cases, 0.0
    if "uncertain" in reasons or "too_few_trials" in reasons:
        estimate = evidence.as_failed.estimate
        room = max(estimate + gate.margin, -estimate)
        noise = (Z_FIXED + _Z_POWER) ** 2 * math.fsum(pair.spread / pair.trials for pair in evidence.pairs) / cases
        # The N at which the interval's half-width, sqrt(noise·N + 9) / N, has shrunk to the room.
        needed = (noise + math.sqrt(noise**2 + 36 * room**2)) / (2 * room**2)
        needed = max(needed, 3 / gate.margin, evidence.trials + 1)
    elif not needs_cases:
        return None
    if needs_cases:
        all_cases = gate.min_cases or cases
        each = math.ceil(round(max(now, needed / all_cases), 6))
    else:
        all_cases, each = math.ceil(round(needed / now, 6)), math.ceil(round(needed / cases, 6))
    trials = each * (all_cases if needs_cases else cases)
    cost = None
    if baseline.mean_cost is not None and candidate.mean_cost is not None and baseline.currency == candidate.currency:
        cost = trials * (baseline.mean_cost + candidate.mean_cost)
    return Settling(each, all_cases - cases, needs_cases, 2 * trials, cost, candidate.currency)
