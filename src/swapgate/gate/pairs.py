"""A baseline and a candidate, case by case."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import msgspec

from swapgate.core.trial import Measurement

Z_FIXED = 1.7
Z_NEW_CASES = 2.0
NAMING_LEVEL = 0.01


class Pair(NamedTuple):
    """One case's successes on each side. `lost` counts the baseline's trials that gave no verdict."""

    case_id: str
    trials: int
    baseline: int
    candidate: int
    lost: int

    @property
    def spread(self) -> float:
        """An estimate of the variance of the difference in successes."""
        _, k, base, other, _ = self
        return (base * (k - base) + other * (k - other)) / (k - 1) if k > 1 else (other - base) ** 2


class Interval(msgspec.Struct, frozen=True):
    estimate: float
    low: float
    high: float


class Evidence(NamedTuple):
    """What a design measured. Lost baseline trials are failures in `as_failed`, and passes in `as_passed`.

    `rates` are each case's pass rates, the baseline's first. `broken_if_passed` would be confirmed regressions, had
    the lost trials passed. `unsettled` cases look worse and were not followed to the end.
    """

    pairs: Sequence[Pair]
    rates: dict[str, tuple[float, float]]
    trials: float
    as_failed: Interval
    as_passed: Interval
    broken: Sequence[str]
    broken_if_passed: Sequence[str]
    unsettled: Sequence[str] = ()
    rounds: int | None = None


def fixed_evidence(baseline: Sequence[Measurement], candidate: Sequence[Measurement]) -> Evidence:
    """From a number of trials that was fixed in advance."""
    pairs = pair_up(baseline, candidate)
    as_failed = as_passed = suite_difference(pairs)
    broken = broken_if_passed = confirmed_regressions(pairs)
    if (hopeful := with_lost_as_passes(pairs)) != pairs:
        as_passed, broken_if_passed = suite_difference(hopeful), confirmed_regressions(hopeful)
    rates = {pair.case_id: (pair.baseline / pair.trials, pair.candidate / pair.trials) for pair in pairs}
    return Evidence(pairs, rates, effective_trials(pairs), as_failed, as_passed, broken, broken_if_passed)


def pair_up(baseline: Sequence[Measurement], candidate: Sequence[Measurement]) -> list[Pair]:
    tried = Counter([row.case_id for row in baseline])
    failures = [row for row in baseline if not row.success]
    base = tried - Counter([row.case_id for row in failures])
    lost = Counter([row.case_id for row in failures if row.error is not None])
    other = Counter([row.case_id for row in candidate if row.success])
    return [Pair(case, tried[case], base[case], other[case], lost[case]) for case in sorted(tried)]


def with_lost_as_passes(pairs: Sequence[Pair]) -> list[Pair]:
    return [pair._replace(baseline=pair.baseline + pair.lost, lost=0) if pair.lost else pair for pair in pairs]


def interval(difference: float, variance: float, count: float, z: float) -> Interval:
    """The 9 is the rule of three: with no disagreement at all the half-width is 3/N, never zero."""
    half = math.sqrt(z * z * variance + 9)
    return Interval(difference / count, max(-1.0, (difference - half) / count), min(1.0, (difference + half) / count))


def effective_trials(pairs: Sequence[Pair]) -> float:
    """Cases weigh the same, so unequal numbers of trials count by their harmonic mean."""
    counts = {pair.trials for pair in pairs}
    if len(counts) == 1:
        return len(pairs) * counts.pop()
    return len(pairs) ** 2 / math.fsum(1 / pair.trials for pair in pairs)


def suite_difference(pairs: Sequence[Pair]) -> Interval:
    """The candidate's pass rate minus the baseline's on these very cases, with a 90% interval."""
    count = effective_trials(pairs)
    differences, variances = [], []
    for pair in pairs:
        weight = count / (len(pairs) * pair.trials)
        differences.append(weight * (pair.candidate - pair.baseline))
        variances.append(weight * weight * pair.spread)
    return interval(math.fsum(differences), math.fsum(variances), count, Z_FIXED)


def new_cases_difference(rates: Collection[tuple[float, float]]) -> Interval:
    """The difference on new cases like these, with a 95% interval. A case is the unit, never a trial."""
    differences = [other - base for base, other in rates]
    cases, whole = len(differences), math.fsum(differences)
    squares = math.fsum([(difference - whole / cases) ** 2 for difference in differences])
    return interval(whole, cases * squares / max(cases - 1, 1), cases, Z_NEW_CASES)


def confirmed_regressions(pairs: Sequence[Pair]) -> list[str]:
    """Cases that got worse beyond chance: one-sided Fisher tests, with Tarone's correction for their number."""
    best_possible = Counter(_fisher(p.trials, t := p.baseline + p.candidate, min(t, p.trials)) for p in pairs)
    tests = 1
    while sum(count for p, count in best_possible.items() if p <= NAMING_LEVEL / tests) > tests:
        tests += 1
    level = NAMING_LEVEL / tests
    return [p.case_id for p in pairs if _fisher(p.trials, p.baseline + p.candidate, p.baseline) <= level]


@cache
def _fisher(trials: int, passes: int, baseline: int) -> float:
    """The chance that the baseline gets this many of a case's passes, or more, if the two sides are alike."""
    ways = sum(math.comb(trials, x) * math.comb(trials, passes - x) for x in range(baseline, min(trials, passes) + 1))
    return ways / math.comb(2 * trials, passes)
