"""The record of a run: what was asked for, fixed before the first call, and how it ended."""

import datetime
from typing import Literal

from swapgate.core.spec.experiment import Gate, Trials
from swapgate.core.trial import TrialKey
from swapgate.core.turn import Record

RunKind = Literal["run", "compare", "grade", "regrade", "watch", "blame"]


class Stored(Record, frozen=True):
    """A suite or bundle of a run. `hash` is its identity; `document` finds it whole, with its name and prices."""

    name: str
    hash: str
    document: str
    path: str | None = None
    currency: str | None = None
    simulated: bool = False


class Stop(Record, frozen=True):
    """Why a run ended early. The `lost` trials fell to the same fault, and `resume` runs them again."""

    cause: str
    message: str
    lost: tuple[TrialKey, ...] = ()


class Finding(Record, frozen=True):
    """One field of a candidate's admission card. `note` says what was computed, or what is wrong."""

    field: str
    ok: bool
    note: str
    evidence: str | None = None
    date: datetime.date | None = None


def failed_fields(admission: dict[str, tuple[Finding, ...]]) -> dict[str, tuple[str, ...]]:
    """The candidates that are not admitted, each with the fields that keep it out."""
    failed = {name: tuple(f.field for f in findings if not f.ok) for name, findings in admission.items()}
    return {name: fields for name, fields in failed.items() if fields}


class Run(Record, frozen=True):
    """The trials of one command: what was asked for, and how it ended."""

    id: str
    kind: RunKind
    created_at: str
    version: str
    suite: Stored
    bundles: tuple[Stored, ...]
    trials: Trials = 1
    concurrency: int = 1
    baseline: str | None = None
    gate: Gate | None = None
    owner: str | None = None
    scope: str | None = None
    admission: dict[str, tuple[Finding, ...]] = {}
    # By candidate, the earlier runs that set it against this baseline.
    compared_before: dict[str, tuple[str, ...]] = {}
    fallback: bool = False
    parent: str | None = None
    budget: float | None = None
    max_trials: int | None = None
    finished: bool = False
    stop: Stop | None = None
    spent_on_lost: dict[str, float] = {}
    # For `blame`: the old run and its bundle, then the new.
    blamed: tuple[tuple[str, str], ...] = ()

    @property
    def simulated(self) -> bool:
        return any(bundle.simulated for bundle in self.bundles)

    @property
    def not_admitted(self) -> dict[str, tuple[str, ...]]:
        return failed_fields(self.admission)

    @property
    def candidates(self) -> list[str]:
        return [bundle.name for bundle in self.bundles if self.baseline not in (None, bundle.name)]
