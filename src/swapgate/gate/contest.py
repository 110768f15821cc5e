"""One candidate against the baseline in a sequential design: what has been seen so far, and what it calls for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from swapgate.core.spec.experiment import Gate
from swapgate.core.trial import Measurement
from swapgate.gate.decision import TOLERANCE, fewest_trials
from swapgate.gate.pairs import NAMING_LEVEL, Evidence, Interval, Pair, interval

# Pocock's constant for ten looks at 90%, rounded up.
Z_SEQUENTIAL = 2.3
# Each outcome multiplies the stake on "this case got worse". If it did not, a pair's two factors average 1 at most.
_FOR, _AGAINST = math.log(1.8), math.log(0.2)
_WORTH_FOLLOWING = math.log(2)

Played = tuple[Measurement, Measurement]
"""The baseline's trial, and the candidate's of the same case and number."""


@dataclass(slots=True)
class Tally:
    """One case. The first five count every trial; the rest add up the looks of whole rounds."""

    trials: int = 0
    baseline: int = 0
    candidate: int = 0
    lost: int = 0
    errors: int = 0
    looks: int = 0
    baseline_share: float = 0.0
    candidate_share: float = 0.0

    @property
    def mixed(self) -> bool:
        return 0 < self.baseline + self.candidate < 2 * self.trials - self.lost

    def log_stake(self, lost_as_passes: bool) -> float:
        signs = self.baseline + self.lost * lost_as_passes + self.trials - self.candidate
        return signs * _FOR + (2 * self.trials - signs) * _AGAINST


@dataclass(slots=True)
class _Sums:
    difference: float = 0.0
    squares: float = 0.0

    def add(self, difference: float) -> None:
        self.difference += difference
        self.squares += difference * difference


class Contest:
    """A look is one case's turn in a round: one pair of trials, or two that share its weight."""

    def __init__(self, cases: Sequence[str], gate: Gate) -> None:
        self.tallies = {case_id: Tally() for case_id in sorted(cases)}
        self.pairs = self.rounds = 0
        self.unsafe = False
        self._gate = gate
        self._proof = math.log(len(cases) / NAMING_LEVEL)
        self._looks = self._slow = 0
        self._wins = self._cost = 0.0
        self._unmeasured = False
        self._as_failed, self._as_passed = _Sums(), _Sums()

    def take_pairs(self, pairs: Sequence[Played]) -> None:
        """Take each pair as evidence on its own case, and on nothing else."""
        for base, other in pairs:
            tally = self.tallies[base.case_id]
            tally.trials += 1
            tally.baseline += base.success
            tally.candidate += other.success
            tally.lost += base.error is not None
            tally.errors += other.error is not None
            self.unsafe |= not other.safety_passed
        self.pairs += len(pairs)

    def take_round(self, cases: Sequence[Sequence[Played]], sizes: Sequence[int], whole: bool) -> None:
        """Take each case's pairs, in looks of its size. Part of a round is weighed only for want of a whole one."""
        self.take_pairs([pair for pairs in cases for pair in pairs])
        if whole or not self.rounds:
            for pairs, size in zip(cases, sizes, strict=True):
                for start in range(0, len(pairs), size):
                    self._weigh(pairs[start : start + size])
        self.rounds += whole

    def _weigh(self, look: Sequence[Played]) -> None:
        base = other = lost = 0.0
        share, gate, first = 1 / len(look), self._gate, look[0][1]
        for theirs, ours in look:
            base += share * theirs.success
            other += share * ours.success
            lost += share * (theirs.error is not None)
            if gate.max_cost_per_success is not None:
                self._cost += share * (ours.cost or 0.0)
                self._unmeasured |= ours.cost is None
        if gate.max_p95_latency_ms is not None:
            self._slow += (first.latency_ms or 0.0) > gate.max_p95_latency_ms
            self._unmeasured |= first.latency_ms is None
        tally = self.tallies[first.case_id]
        tally.looks += 1
        tally.baseline_share += base
        tally.candidate_share += other
        self._looks += 1
        self._wins += other
        self._as_failed.add(other - base)
        self._as_passed.add(other - base - lost)

    def is_open(self, case_id: str) -> bool:
        """Whether a case looks worse, and more pairs could tell."""
        tally = self.tallies[case_id]
        if (most := tally.log_stake(lost_as_passes=True)) < _WORTH_FOLLOWING:
            return False
        least = tally.log_stake(lost_as_passes=False)
        return least < self._proof and (most < self._proof or least >= _WORTH_FOLLOWING)

    @property
    def has_won(self) -> bool:
        return self._wins > 0

    @property
    def cleared(self) -> bool:
        """A drop of the margin is ruled out."""
        margin = self._gate.margin
        return self._looks >= fewest_trials(margin) and self._interval(self._as_passed).low >= -margin - TOLERANCE

    @property
    def fallen(self) -> bool:
        """A drop is shown, and it may be beyond the margin."""
        return not self.cleared and self._interval(self._as_failed).high < 0

    @property
    def decided(self) -> bool:
        return self.unsafe or self.cleared or self.fallen or bool(self._proven(lost_as_passes=False))

    @property
    def hopeless(self) -> bool:
        """Whether a floor, a budget or the number of cases already keeps it from passing, whatever comes next."""
        gate, looks = self._gate, self._looks
        best_rate = self._share(self._wins).high
        if looks >= fewest_trials(gate.margin) and (
            not self.has_won or self._unmeasured or len(self.tallies) < (gate.min_cases or 0)
        ):
            return True
        return (
            best_rate < (gate.min_pass_rate or 0.0)
            or self._share(self._slow).low > 0.05
            or self._cost / looks > best_rate * (gate.max_cost_per_success or 0.0) * (1 + TOLERANCE)
        )

    def evidence(self, unsettled: Sequence[str] = ()) -> Evidence:
        tallies = self.tallies.items()
        return Evidence(
            [Pair(case, t.trials, t.baseline, t.candidate, t.lost) for case, t in tallies if t.trials],
            {case: (t.baseline_share / t.looks, t.candidate_share / t.looks) for case, t in tallies if t.looks},
            self._looks,
            self._interval(self._as_failed),
            self._interval(self._as_passed),
            self._proven(lost_as_passes=False),
            self._proven(lost_as_passes=True),
            unsettled,
            self.rounds,
        )

    def _proven(self, lost_as_passes: bool) -> list[str]:
        return [case for case, tally in self.tallies.items() if tally.log_stake(lost_as_passes) >= self._proof]

    def _interval(self, sums: _Sums) -> Interval:
        if not self.rounds:
            # The cases that were never reached could hold anything.
            return Interval(sums.difference / max(self._looks, 1), -1.0, 1.0)
        return interval(sums.difference, sums.squares, self._looks, Z_SEQUENTIAL)

    def _share(self, count: float) -> Interval:
        """As if every case had the same chance, which can only widen it."""
        return interval(count, count * (1 - count / self._looks), self._looks, Z_SEQUENTIAL)
