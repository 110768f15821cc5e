"""The table that the gate decides on, and the proof that it is complete."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter

from swapgate.core.errors import BadInput, suggest
from swapgate.core.spec.experiment import Gate
from swapgate.core.trial import Measurement, Slot
from swapgate.gate.pairs import Evidence

_case_and_trial = attrgetter("case_id", "trial")


@dataclass(frozen=True)
class Rounds:
    """What replaying the sequential rule found. It is not `by_the_rule` when regrading changed what the rule saw."""

    cases: Sequence[str]
    evidence: dict[str, Evidence]
    missing: Sequence[Slot] = ()
    by_the_rule: bool = True


@dataclass(frozen=True)
class Table:
    """Every bundle is expected to have every trial in `expected`, a list of case ids and trial numbers.

    With `rounds` the design is sequential: `expected` holds what any bundle was asked, and each has a part of it.
    A candidate in `not_admitted`, which gives the fields of its card that failed, was never run.
    """

    bundles: dict[str, list[Measurement]]
    expected: list[tuple[str, int]] | None = None
    safety_cases: frozenset[str] = frozenset()
    currencies: dict[str, str | None] = field(default_factory=dict)
    baseline: str | None = None
    gate: Gate = field(default_factory=Gate)
    suite_version: str | None = None
    synthetic: bool = False
    holdout: frozenset[str] = frozenset()
    not_admitted: dict[str, tuple[str, ...]] = field(default_factory=dict)
    rounds: Rounds | None = None

    @cached_property
    def trials_per_case(self) -> Counter[str]:
        return Counter(case_id for case_id, _ in self.expected or ())

    @property
    def tried(self) -> list[str]:
        """The bundles that are expected to have trials."""
        admitted = [name for name in self.bundles if name not in self.not_admitted]
        return [] if self.not_admitted and admitted == [self.baseline] else admitted

    def expected_of(self, bundle: str) -> int | None:
        """How many trials a bundle should have."""
        if self.rounds:
            return len(self.bundles[bundle]) + sum(slot.bundle == bundle for slot in self.rounds.missing)
        if self.expected is None:
            return None
        return len(self.expected) if bundle in self.tried else 0

    def verify(self) -> None:
        """Refuse a table with a missing, extra or doubled trial: such gaps can hide the very failures we look for."""
        if self._fault:
            raise BadInput(self._fault)

    @cached_property
    def _fault(self) -> str | None:
        return next(self._faults(), None)

    def _faults(self) -> Iterator[str]:
        if self.baseline is not None and self.baseline not in self.bundles:
            yield f"The baseline {self.baseline!r} has no rows. {suggest(self.baseline, self.bundles)}"
        if self.rounds is None:
            yield from self._gaps()
        elif self.rounds.missing:
            first = min(slot.key for slot in self.rounds.missing)
            yield (
                f"Bundle {first[0]!r} lacks {name_of(first[1:])}, which `trials: auto` asks for with these results "
                "and this `gate`. Export the whole run again, and leave its rows and thresholds as they are."
            )
        if self.safety_cases and (cases := self.rounds.cases if self.rounds else list(self.trials_per_case)):
            for case_id in sorted(self.safety_cases.difference(cases)):
                yield f"The safety case {case_id!r} is not expected. {suggest(case_id, cases)}"

    def _gaps(self) -> Iterator[str]:
        listed = set(self.expected or ())
        if self.expected and len(listed) < len(self.expected):
            yield f"`expected_trials` lists {name_of(_repeated(self.expected))} twice. Keep one."
        for bundle, rows in self.bundles.items():
            if bundle in self.tried and list(map(_case_and_trial, rows)) == self.expected:
                continue
            present, expected = distinct_trials(bundle, rows), listed if bundle in self.tried else set()
            if self.expected is None or present == expected:
                continue
            if missing := expected - present:
                yield (
                    f"Bundle {bundle!r} lacks {name_of(min(missing))} ({len(missing)} missing in all). "
                    "Run it, or add it as a failed trial with an `error`."
                )
            else:
                extra = min(present - expected)
                yield f"Bundle {bundle!r} has {name_of(extra)}, which is not expected. Remove the row."


def distinct_trials(bundle: str, rows: Sequence[Measurement]) -> set[tuple[str, int]]:
    keys = list(map(_case_and_trial, rows))
    if len(present := set(keys)) < len(keys):
        raise BadInput(f"Bundle {bundle!r} has {name_of(_repeated(keys))} twice. Keep one row.")
    return present


def by_bundle(rows: Iterable[Measurement], names: Iterable[str] = ()) -> dict[str, list[Measurement]]:
    """Rows grouped by bundle: the named ones first, and the rest by name, so that row order never shows."""
    groups: defaultdict[str, list[Measurement]] = defaultdict(list)
    for row in rows:
        groups[row.bundle].append(row)
    return {name: groups[name] for name in (*names, *sorted(groups))}


def _repeated(keys: list[tuple[str, int]]) -> tuple[str, int]:
    return min(key for key, count in Counter(keys).items() if count > 1)


def name_of(key: tuple[str, int]) -> str:
    return f"case {key[0]!r}, trial {key[1]}"
