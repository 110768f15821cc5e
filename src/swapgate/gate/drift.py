"""Whether later runs of the same cases fail more than earlier ones, by an exact test."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

REFERENCE_RUNS = 3
WINDOWS = (1, 2, 3, 7)
# The chance of any false alarm is at most FALSE_ALARM over this many runs. Then the budget renews.
RUNS_A_BUDGET = 90
FALSE_ALARM = 0.05
_HARMONIC = sum(1 / run for run in range(1, RUNS_A_BUDGET + 1))

# Whether each case passed in one run. A case that was lost or did not exist is left out.
Outcomes = Mapping[str, bool]


class Split(NamedTuple):
    """One case: its trials and failures in all, and those of them that are recent."""

    trials: int
    failures: int
    recent_trials: int
    recent_failures: int

    @property
    def chance(self) -> float:
        """That of so many failures being recent, or more, if nothing has changed."""
        return _tails(self.trials, self.failures, self.recent_trials)[self.recent_failures]


class Reading(NamedTuple):
    """The monitor's strongest window. `moved` are the cases behind it, the clearest first."""

    alarm: bool
    warning: bool
    window: int
    p: float
    threshold: float
    moved: list[str]


def monitor(history: Sequence[Outcomes], monitoring_run: int) -> Reading:
    """Test the newest run, the last of `history`. `monitoring_run` counts the runs since the reference, from 1."""
    step = (monitoring_run - 1) % RUNS_A_BUDGET + 1
    windows = [window for window in WINDOWS if window <= monitoring_run]
    # Early runs get more of the budget, because their history is thin.
    threshold = FALSE_ALARM / (_HARMONIC * step * len(windows))
    whole = _count(history)
    splits = {window: _split(whole, _count(history[-window:])) for window in windows}
    chances = {window: chance_of_no_change(splits[window].values()) for window in windows}
    window = min(windows, key=chances.__getitem__)
    alarm = chances[window] <= threshold
    warning = not alarm and chances[1] <= FALSE_ALARM
    window = 1 if warning else window
    return Reading(alarm, warning, window, chances[window], threshold, worsened(splits[window]))


def splits_of(earlier: Iterable[Outcomes], recent: Sequence[Outcomes]) -> dict[str, Split]:
    return _split(_count([*earlier, *recent]), _count(recent))


def worsened(splits: Mapping[str, Split]) -> list[str]:
    """Cases that now fail mostly, and by half again as large a share as they did."""
    moved = [
        (split.chance, case)
        for case, split in splits.items()
        if split.trials > split.recent_trials
        and split.recent_failures / split.recent_trials
        >= (split.failures - split.recent_failures) / (split.trials - split.recent_trials) + 0.5
    ]
    return [case for _, case in sorted(moved)]


def chance_of_no_change(splits: Iterable[Split], per_failure: int = 0) -> float:
    """Each case scores by how unlikely its recent failures are. This is the exact chance of so high a sum.

    `per_failure` adds to the score for each recent failure, which shows a fall that is spread over many cases.
    """
    mixed = [split for split in splits if 0 < split.failures < split.trials]
    observed = sum(_scores(*split[:3], per_failure)[split.recent_failures][0] for split in mixed)
    # `below[s]` is the chance that the sum so far is s. What reaches the observed sum can never fall back.
    below, reached = [1.0], 0.0
    for split in mixed if observed else ():
        scores = _scores(*split[:3], per_failure).values()
        grown = [0.0] * min(observed, len(below) + max(scores)[0])
        for score, chance in scores:
            kept = below[: max(observed - score, 0)]
            reached += chance * sum(below[len(kept) :])
            window = slice(score, score + len(kept))
            grown[window] = [old + chance * part for old, part in zip(grown[window], kept, strict=True)]
        below = grown
    return min(reached, 1.0) if observed else 1.0


def _count(runs: Iterable[Outcomes]) -> tuple[Counter[str], Counter[str]]:
    trials: Counter[str] = Counter()
    failures: Counter[str] = Counter()
    for outcomes in runs:
        trials.update(outcomes.keys())
        failures.update([case for case, passed in outcomes.items() if not passed])
    return trials, failures


def _split(whole: tuple[Counter[str], Counter[str]], recent: tuple[Counter[str], Counter[str]]) -> dict[str, Split]:
    return {case: Split(whole[0][case], whole[1][case], count, recent[1][case]) for case, count in recent[0].items()}


def _score(chance: float) -> int:
    return round(-2 * math.log(chance))


@cache
def _ways(trials: int, failures: int, recent: int) -> list[int]:
    """For each count, the ways in which that many of the failures can be among the recent trials."""
    return [math.comb(failures, x) * math.comb(trials - failures, recent - x) for x in range(min(failures, recent) + 1)]


@cache
def _tails(trials: int, failures: int, recent: int) -> list[float]:
    ways = _ways(trials, failures, recent)
    return [sum(ways[count:]) / math.comb(trials, recent) for count in range(len(ways))]


@cache
def _scores(trials: int, failures: int, recent: int, per_failure: int) -> dict[int, tuple[int, float]]:
    """For each count of recent failures that a case can have, its score and its chance."""
    ways, tails, fewest = _ways(trials, failures, recent), _tails(trials, failures, recent), failures + recent - trials
    return {
        count: (_score(tails[count]) + per_failure * above, ways[count] / math.comb(trials, recent))
        for above, count in enumerate(range(max(fewest, 0), len(ways)))
    }
