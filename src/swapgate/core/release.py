"""The record of a release: what was fixed at its start, the steps that it took, and the sums of what it saw."""

from typing import Any, Literal

import msgspec

from swapgate.core.run import Stored
from swapgate.core.spec.release import ReleasePlan
from swapgate.core.turn import Record

Stage = Literal["shadow", "canary", "rollout", "finished", "rolled_back"]
Action = Literal["start", "promote", "finish", "stop", "rollback", "webhook", "recovery", "rehearse"]
UNDER_WAY: tuple[Stage, ...] = ("shadow", "canary", "rollout")
ROLLOUT_SHARE = 0.95


class Release(Record, frozen=True):
    """A candidate's release, as it was fixed at its start."""

    id: str
    run: str
    suite: Stored
    baseline: Stored
    candidate: Stored
    plan: ReleasePlan

    def share_in(self, stage: Stage) -> float:
        """The share of conversations that the candidate answers."""
        return {"canary": self.plan.canary.share, "rollout": ROLLOUT_SHARE, "finished": 1.0}.get(stage, 0.0)

    def active_in(self, stage: Stage) -> Stored:
        return self.candidate if stage == "finished" else self.baseline


class Step(msgspec.Struct, frozen=True):
    """A line of the ledger. `stage` is where the release stood after it."""

    release: str
    at: str
    action: Action
    stage: Stage
    who: str
    why: str
    figures: dict[str, Any] = {}


class Sums(msgspec.Struct):
    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value
        self.squares += value * value

    @property
    def mean(self) -> float | None:
        return self.total / self.count if self.count else None


class Load(msgspec.Struct):
    """What the SLOs read. `slow` counts the turns over the limit on latency, and `cost` holds the known costs."""

    turns: int = 0
    slow: int = 0
    cost: Sums = msgspec.field(default_factory=Sums)


class Side(msgspec.Struct):
    """One bundle in one stage."""

    failed_turns: int = 0
    unsafe_turns: int = 0
    conversations: int = 0
    failed_conversations: int = 0
    # Turns by the logarithm of their latency.
    latencies: dict[int, int] = {}
    load: Load = msgspec.field(default_factory=Load)
    # The latest turns alone, so that a long good start cannot hide a breach.
    recent: Load = msgspec.field(default_factory=Load)


class Tally(msgspec.Struct):
    """The sums of one stage. `began` is in seconds since the epoch."""

    began: float
    baseline: Side = msgspec.field(default_factory=Side)
    candidate: Side = msgspec.field(default_factory=Side)
    # Turns that were to be graded, and were not. Those `abandoned` had begun, at an unknown cost.
    lost: int = 0
    abandoned: int = 0
    # Shadow turns that have begun. Those neither graded nor abandoned still run, or died with their replica.
    begun: int = 0
    slices: dict[str, int] = {}


class Standing(msgspec.Struct):
    """Where a release is now."""

    release: Release
    stage: Stage
    tallies: dict[Stage, Tally]
