"""The table that the gate decides on, and the proof that it is complete."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from swapgate.core.errors import BadInput, suggest
from swapgate.core.spec.experiment import Gate
from swapgate.core.trial import Measurement


@dataclass(frozen=True)
class Table:
    """Every bundle is expected to have every trial in `expected`, a list of case ids and trial numbers."""

    bundles: dict[str, list[Measurement]]
    expected: list[tuple[str, int]] | None = None
    safety_cases: frozenset[str] = frozenset()
    currencies: dict[str, str | None] = field(default_factory=dict)
    baseline: str | None = None
    gate: Gate = field(default_factory=Gate)
    suite_version: str | None = None
    synthetic: bool = False

    @cached_property
    def trials_per_case(self) -> Counter[str]:
        return Counter(case_id for case_id, _ in self.expected or ())

    def verify(self) -> None:
        """Refuse a table with a missing, extra or doubled trial: such gaps can hide the very failures we look for."""
        expected = None if self.expected is None else set(self.expected)
        if expected is not None and self.expected is not None and len(expected) < len(self.expected):
            raise BadInput(f"`expected_trials` lists {_name(_repeated(self.expected))} twice. Keep one.")
        for bundle, rows in self.bundles.items():
            keys = [(row.case_id, row.trial) for row in rows]
            present = set(keys)
            if len(present) < len(keys):
                raise BadInput(f"Bundle {bundle!r} has {_name(_repeated(keys))} twice. Keep one row.")
            if expected is not None and (missing := expected - present):
                raise BadInput(
                    f"Bundle {bundle!r} lacks {_name(min(missing))} ({len(missing)} missing in all). "
                    "Run it, or add it as a failed trial with an `error`."
                )
            if expected is not None and (extra := present - expected):
                raise BadInput(f"Bundle {bundle!r} has {_name(min(extra))}, which is not expected. Remove the row.")
        if expected is not None and (unexpected := self.safety_cases - self.trials_per_case.keys()):
            case_id = min(unexpected)
            raise BadInput(f"The safety case {case_id!r} is not expected. {suggest(case_id, self.trials_per_case)}")
        if self.baseline is not None and self.baseline not in self.bundles:
            raise BadInput(f"The baseline {self.baseline!r} has no rows. {suggest(self.baseline, self.bundles)}")


def by_bundle(rows: Iterable[Measurement], names: Iterable[str] = ()) -> dict[str, list[Measurement]]:
    """Rows grouped by bundle: the named ones first, and the rest by name, so that row order never shows."""
    groups: dict[str, list[Measurement]] = {name: [] for name in names}
    others: dict[str, list[Measurement]] = {}
    for row in rows:
        (groups if row.bundle in groups else others).setdefault(row.bundle, []).append(row)
    return groups | dict(sorted(others.items()))


def _repeated(keys: list[tuple[str, int]]) -> tuple[str, int]:
    return min(key for key, count in Counter(keys).items() if count > 1)


def _name(key: tuple[str, int]) -> str:
    return f"case {key[0]!r}, trial {key[1]}"
