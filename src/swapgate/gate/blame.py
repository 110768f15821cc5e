"""What made a run worse than an earlier one, given both, and both their bundles' trials of today."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from swapgate.gate.drift import Outcomes, chance_of_no_change, splits_of, worsened

Cause = Literal["change", "provider", "both", "noise", "unknown"]

# The chance of a false accusation, shared between the change and the provider.
_LEVEL = 0.05
# A run picked for looking bad needs more evidence.
_LEVEL_FOR_A_PICKED_RUN = 0.005
# Against one old trial a case, the monitor's score alone sees little, and less with every trial of today.
_PER_FAILURE = 4
_ENOUGH_TRIALS, _FEWEST_A_CASE, _MOST_A_CASE = 150, 3, 10
# One broken case cannot stand out in three trials. Many can, and need no more.
_MOST_SUSPECTS, _TRIALS_OF_A_SUSPECT = 8, 12


class Seen(NamedTuple):
    """Each side's outcomes, by trial. Where both runs had one bundle, `new_now` is `old_now` itself."""

    old_then: Sequence[Outcomes]
    new_then: Sequence[Outcomes]
    old_now: Sequence[Outcomes]
    new_now: Sequence[Outcomes]


class Attribution(NamedTuple):
    cause: Cause
    findings: Sequence[str] = ()
    by_change: Sequence[str] = ()
    by_provider: Sequence[str] = ()
    unexplained: Sequence[str] = ()
    has_passed: bool = False


def trials_for(cases: int) -> int:
    return min(max(_FEWEST_A_CASE, -(-_ENOUGH_TRIALS // cases)), _MOST_A_CASE)


def closer_looks(old_then: Sequence[Outcomes], new_then: Sequence[Outcomes]) -> dict[str, int]:
    """The cases that fell between the two runs, with the trials that each needs today."""
    return dict.fromkeys(worsened(splits_of(old_then, new_then))[:_MOST_SUSPECTS], _TRIALS_OF_A_SUSPECT)


def attribute(seen: Seen, trials: int) -> Attribution:
    """Trials past `trials` were chosen on the two runs' outcomes, so they are never tested against those runs."""
    old_then, new_then, old_now, new_now = seen
    by_change = None if new_now is old_now else fall(old_now, new_now)
    by_provider = fall(old_then, old_now[:trials], _LEVEL if new_now is old_now else _LEVEL / 2)
    change = "Today the new bundle fails more than the old one."
    provider = "The old bundle, unchanged, now fails more than it did."
    if by_change is not None and by_provider is not None:
        return Attribution("both", [change, provider], by_change, by_provider)
    if by_change is not None:
        return Attribution("change", [change], by_change)
    if by_provider is not None:
        return Attribution("provider", [provider], (), by_provider)
    today = splits_of([], old_now)
    stuck = [
        case
        for case in closer_looks(old_then, new_then)
        if case in today and today[case].failures == today[case].trials >= _MOST_A_CASE
    ]
    has_passed = fall(new_now[:trials], new_then, _LEVEL_FOR_A_PICKED_RUN) is not None
    return Attribution("unknown" if stuck else "noise", unexplained=stuck, has_passed=has_passed)


def fall(better: Sequence[Outcomes], worse: Sequence[Outcomes], level: float = _LEVEL / 2) -> list[str] | None:
    """The cases that moved, if the second set of trials fails more beyond chance."""
    splits = splits_of(better, worse)
    return worsened(splits) if chance_of_no_change(splits.values(), _PER_FAILURE) <= level else None
