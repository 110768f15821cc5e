"""The canary's monitor. Each test is an e-process, so it may be read after every conversation."""

import math
from dataclasses import dataclass

from swapgate.core.release import Side

# Evidence of this weight arises by chance at most one time in so many, however often it is looked at.
THRESHOLD = 20
# Rollout starts afresh, so that a long good canary cannot hide a new fault. Its share of false stops is smaller.
ROLLOUT_THRESHOLD = 100
_WORSE_BY = (1.25, 1.5, 2, 4)
_SHARES_OF_THE_MARGIN = (0.001, 0.2, 0.5)
_LARGEST_LOG = 700


@dataclass(frozen=True)
class Monitor:
    """`share` of the conversations go to the candidate at random. `shadow_rate` is the baseline's rate of failure."""

    share: float
    margin: float
    shadow_rate: float = 0.0
    stop_at: float = THRESHOLD

    def stops(self, baseline: Side, candidate: Side) -> bool:
        return self.evidence_to_stop(baseline, candidate) >= self.stop_at

    def promotes(self, baseline: Side, candidate: Side) -> bool:
        return self.evidence_to_promote(baseline, candidate) >= THRESHOLD and not self.stops(baseline, candidate)

    def evidence_to_stop(self, baseline: Side, candidate: Side) -> float:
        """That the candidate fails more often than the baseline."""
        return _mean_of_exponents([self._log_odds(ratio, baseline, candidate) for ratio in _WORSE_BY])

    def evidence_to_promote(self, baseline: Side, candidate: Side) -> float:
        """That it is worse by less than the margin: by the ratio of failures, or because it hardly fails at all."""
        failed, passed = candidate.failed_conversations, candidate.conversations - candidate.failed_conversations
        rare = [
            failed * math.log(part) + passed * math.log((1 - part * self.margin) / (1 - self.margin))
            for part in _SHARES_OF_THE_MARGIN
        ]
        by_ratio = -self._log_odds(self.ratio(baseline), baseline, candidate)
        return max(_mean_of_exponents([by_ratio]), _mean_of_exponents(rare))

    def ratio(self, baseline: Side) -> float:
        """The ratio of failure rates that the margin amounts to.

        A short shadow, which hears no feedback and counts single turns, can put the baseline's rate far too low, and
        so the ratio too high. The canary's own upper estimate can only lower it, which only makes promotion harder.
        """
        failed = baseline.failed_conversations
        upper = min(1.0, (failed + 2 + 2 * math.sqrt(failed + 1)) / max(baseline.conversations, 1))
        return 1 + self.margin / max(self.shadow_rate, upper)

    def _log_odds(self, ratio: float, baseline: Side, candidate: Side) -> float:
        """For a candidate that fails `ratio` times as often, against one that fails as often."""
        failed = candidate.failed_conversations
        return failed * math.log(ratio) - (failed + baseline.failed_conversations) * math.log1p(
            self.share * (ratio - 1)
        )


def _mean_of_exponents(logs: list[float]) -> float:
    return sum([math.exp(min(value, _LARGEST_LOG)) for value in logs]) / len(logs)
