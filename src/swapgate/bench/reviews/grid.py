"""A run's trials by case and bundle, and which cases deserve a look."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from swapgate.bench.results import Results
from swapgate.core.spec.suite import Case
from swapgate.core.trial import Measurement


def rate_of(rows: Sequence[Measurement]) -> float:
    """By weight, unless the case was only ever played to follow up a suspicion, which has none."""
    if weight := sum([row.weight for row in rows]):
        return round(sum([row.weight for row in rows if row.success]) / weight, 9)
    return round(sum([row.success for row in rows]) / len(rows), 9)


class Grid:
    def __init__(self, results: Results, fallen: Collection[str] = ()) -> None:
        """`fallen` are the cases known to have got worse since earlier runs."""
        self.results = results
        self.bundles = list(results.table.bundles)
        self.cases: dict[str, Case] = {case.id: case for case in results.suite.cases} if results.suite else {}
        self.rows: dict[str, list[Measurement]] = defaultdict(list)
        for rows in results.table.bundles.values():
            for row in rows:
                self.rows[row.case_id].append(row)
        self.rows = dict(self.rows)
        self.failures = [row for rows in results.table.bundles.values() for row in rows if not row.success]
        self.failing = {row.case_id for row in self.failures}
        self.unsafe = {row.case_id for row in self.failures if not row.safety_passed}
        self.flagged = {row.case_id for rows in results.table.bundles.values() for row in rows if row.flags}
        self.flaky: set[str] = set()
        self.changed = self.failing.intersection(fallen)
        # Cases, each with a bundle that does worse on it.
        self.regressions = {(case_id, bundle) for case_id in self.changed for bundle in self.bundles}
        for case_id in self.failing:
            self._compare(case_id)
        self.worse = {case_id for case_id, _ in self.regressions}

    def _compare(self, case_id: str) -> None:
        rates = {}
        for bundle, rows in self.cells(case_id).items():
            if len(outcomes := {row.success for row in rows}) == 2:
                self.flaky.add(case_id)
                rates[bundle] = rate_of(rows)
            elif outcomes:
                rates[bundle] = float(outcomes.pop())
        if len(set(rates.values())) > 1:
            self.changed.add(case_id)
            before = rates.get(self.results.table.baseline or "", 0.0)
            self.regressions.update([(case_id, bundle) for bundle, rate in rates.items() if rate < before])

    def cells(self, case_id: str) -> dict[str, list[Measurement]]:
        cells: dict[str, list[Measurement]] = {bundle: [] for bundle in self.bundles}
        for row in self.rows[case_id]:
            cells[row.bundle].append(row)
        return cells

    @property
    def kinds(self) -> dict[str, set[str]]:
        """The cases of each kind that a reader can filter by."""
        return {
            "failed": self.failing,
            "unsafe": self.unsafe,
            "changed": self.changed,
            "flaky": self.flaky,
            "flagged": self.flagged,
        }

    @cached_property
    def order(self) -> list[str]:
        """Every case that was played, those to read first on top, and otherwise as the suite has them."""
        ids = [case_id for case_id in self.cases or self.rows if case_id in self.rows]
        tiers = (self.unsafe, self.worse, self.failing, self.flagged, self.rows)
        return list(dict.fromkeys([case_id for tier in tiers if tier for case_id in ids if case_id in tier]))

    @cached_property
    def groups(self) -> list[str]:
        return list(dict.fromkeys([case.group for case in self.cases.values() if case.group and case.id in self.rows]))

    @cached_property
    def failed_checks(self) -> dict[str, set[str]]:
        """The cases that failed each check, the most failed check first."""
        cases: defaultdict[str, set[str]] = defaultdict(set)
        for row in self.failures:
            for check in row.failed.split():
                cases[check].add(row.case_id)
        return dict(sorted(cases.items(), key=lambda item: (-len(item[1]), item[0])))

    def select(self, group: str = "", check: str = "", kinds: Collection[str] = ()) -> list[str]:
        """The cases that fit every filter given."""
        ids = self.order
        for wanted in [self.kinds.get(kind, ()) for kind in kinds] + [self.failed_checks.get(check, ())] * bool(check):
            ids = [case_id for case_id in ids if case_id in wanted]
        return [case_id for case_id in ids if self.cases[case_id].group == group] if group else ids
