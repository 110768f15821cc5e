"""What `watch` keeps of each run, and what it found."""

from typing import Literal

from swapgate.core.turn import Record

Status = Literal["reference", "no_reference", "steady", "warning", "drift"]


class Profile(Record, frozen=True):
    """How a run's answers looked, apart from passing. A shift here often shows the cause of a fall."""

    figures: dict[str, float]
    names: dict[str, tuple[str, ...]]


class Observation(Record, frozen=True):
    """One pass over the suite. Cases go by their id and hash, so a changed one starts a history of its own.

    `broken` are the cases that an alarm or a second trial has named, and that have not passed since.
    """

    outcomes: dict[str, bool]
    profile: Profile
    broken: tuple[str, ...] = ()


class Drift(Record, frozen=True, omit_defaults=False):
    """What `watch` found in one run.

    `confirmed` cases had never failed, failed now, and failed again at once. `unconfirmed` ones then passed.

    `lost` cases gave no verdict in this run, and `untested` ones have no history yet.
    """

    status: Status
    earlier_runs: int = 0
    p: float | None = None
    threshold: float | None = None
    window: int | None = None
    moved: tuple[str, ...] = ()
    confirmed: tuple[str, ...] = ()
    unconfirmed: tuple[str, ...] = ()
    unsafe: tuple[str, ...] = ()
    shifts: tuple[str, ...] = ()
    still_failing: tuple[str, ...] = ()
    lost: tuple[str, ...] = ()
    untested: tuple[str, ...] = ()

    @property
    def alarming(self) -> bool:
        return self.status == "drift" or bool(self.unsafe)
