"""What will be compared, and by which thresholds."""

from typing import Annotated, Any, Literal

import msgspec

from swapgate.core.money import Amount
from swapgate.core.spec.checks import Filled
from swapgate.core.spec.fields import LocalPath, Positive, Share, Spec

Admission = dict[str, Any]


class Gate(Spec, frozen=True):
    regression: Literal["statistical", "strict"] = "statistical"
    margin: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.05
    min_cases: Positive | None = None
    min_pass_rate: Share | None = None
    max_p95_latency_ms: Amount | None = None
    max_cost_per_success: Amount | None = None


class AtCommit(Spec, frozen=True):
    """A bundle with every file as of one commit."""

    git: str
    path: LocalPath


class Experiment(Spec, frozen=True):
    suite: LocalPath
    baseline: str | AtCommit
    candidates: Annotated[tuple[LocalPath, ...], Filled]
    trials: Positive = 3
    gate: Gate = Gate()
    fallback: bool = False
    owner: str | None = None
    scope: str | None = None
