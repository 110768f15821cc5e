"""The figures and decisions of a run, derived afresh from what it stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import msgspec

from swapgate.bench.differences import Difference, differences
from swapgate.bench.record import ExperimentRecord, record_of
from swapgate.core.errors import BadInput, suggest
from swapgate.core.run import Run
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.experiment import Gate
from swapgate.core.spec.suite import Suite
from swapgate.core.trial import Measurement, Slot
from swapgate.gate.decision import Decision, decide, require_one_currency
from swapgate.gate.figures import Figures, figures_of
from swapgate.gate.replay import regraded, replayed
from swapgate.gate.table import Table, by_bundle
lazy from swapgate.agent.grading import judges_of
lazy from swapgate.store.database import Store
lazy from swapgate.store.documents import get_document
lazy from swapgate.store.runs import expected_slots
lazy from swapgate.store.trials import measurements_of


@dataclass(frozen=True)
class Results:
    """Each bundle's figures, and the decision on each candidate.

    Saved measurements have no `run`, `suite` or `specs`.
    """

    table: Table
    bundles: dict[str, Figures]
    decisions: list[Decision] = field(default_factory=list)
    run: Run | None = None
    suite: Suite | None = None
    specs: dict[str, Bundle] = field(default_factory=dict)

    @property
    def trials(self) -> int:
        """How many were played, by all the bundles."""
        return sum(figures.trials for figures in self.bundles.values())

    @property
    def exit_code(self) -> int:
        """0 eligible or all passed, 1 rejected or a trial failed, 3 inconclusive, 4 unfinished."""
        if self.run and not self.run.finished:
            return 4
        if verdicts := {decision.verdict for decision in self.decisions}:
            return 1 if "rejected" in verdicts else 3 if "inconclusive" in verdicts else 0
        return int(any(figures.successes < figures.expected_trials for figures in self.bundles.values()))

    def differences(self, candidate: str) -> list[Difference]:
        """What the candidate changes, where both bundles are known."""
        baseline = self.specs.get(str(self.table.baseline))
        return differences(baseline, self.specs[candidate]) if baseline and candidate in self.specs else []

    @property
    def ranking(self) -> list[str]:
        """The eligible candidates, cheapest success first. Costs unknown or 0, and two currencies do not rank."""
        eligible = {d.candidate: self.bundles[d.candidate] for d in self.decisions if d.eligible_for_next_stage}
        priced = {name: figures for name, figures in eligible.items() if figures.cost_per_success}
        if len({figures.currency for figures in priced.values()}) > 1:
            return []
        return sorted(priced, key=lambda name: (priced[name].cost_per_success, name))

    @cached_property
    def record(self) -> ExperimentRecord | None:
        return record_of(self.run, self.suite, self.specs) if self.run and self.suite else None

    @cached_property
    def judge_currencies(self) -> set[str | None]:
        if self.suite is None:
            return set()
        return {judge.currency for judge in judges_of(self.suite.cases, self.suite.attachments).values()}

    def compared_before(self, candidate: str) -> tuple[str, ...]:
        """The earlier runs of this very pair."""
        same_baseline = self.run is not None and self.run.baseline == self.table.baseline
        return self.run.compared_before.get(candidate, ()) if self.run and same_baseline else ()

    def as_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        content: dict[str, Any] = {
            "run": self.run.id if self.run else None,
            "suite_version": self.table.suite_version,
            "synthetic": self.table.synthetic,
            "baseline": self.table.baseline,
            "bundles": self.bundles,
        }
        if self.decisions:
            content["decisions"] = [
                msgspec.structs.asdict(d)
                | {"changes": self.differences(d.candidate), "compared_before": self.compared_before(d.candidate)}
                for d in self.decisions
            ]
            content["ranking"] = self.ranking
        if self.run and self.run.baseline:
            content["experiment"] = self.record
        if len(currencies := self.judge_currencies) == 1:
            content["judge_currency"] = currencies.pop()
        if self.run and self.run.spent_on_lost:
            content["spent_on_lost"] = self.run.spent_on_lost
        if self.run and not self.run.finished:
            content["stopped"] = self.run.stop and {"cause": self.run.stop.cause, "message": self.run.stop.message}
        return dict(msgspec.to_builtins(content))


def summarize(table: Table) -> Results:
    figures = {
        name: figures_of(rows, table.expected_of(name), table.currencies.get(name), table.rounds is not None)
        for name, rows in table.bundles.items()
    }
    return Results(table, figures)


def with_decisions(results: Results, candidates: Sequence[str] = (), baseline: str | None = None) -> Results:
    """Decide on these candidates, or on every bundle but the baseline."""
    if baseline not in (None, results.table.baseline) and (results.table.rounds or results.table.not_admitted):
        raise BadInput(f"These trials were chosen for the baseline {results.table.baseline!r}. Leave out --baseline.")
    table = replace(results.table, baseline=baseline) if baseline else results.table
    if results.run and not results.run.finished:
        raise BadInput(f"Run {results.run.id} is not finished. Run: swapgate resume {results.run.id}")
    if table.expected is None or table.baseline is None:
        missing = "`expected_trials`" if table.expected is None else "a baseline (`baseline`, or --baseline)"
        raise BadInput(f"A decision needs {missing}. Add it, or ask for the figures alone with --summary.")
    table.verify()
    others = [name for name in table.bundles if name != table.baseline]
    if not others:
        raise BadInput(f"There is no candidate, only the baseline {table.baseline!r}. Add one, or use --summary.")
    for name in candidates:
        if name not in others:
            raise BadInput(f"{name!r} is not a candidate. {suggest(name, others)}")
    chosen = list(dict.fromkeys(candidates)) or others
    require_one_currency(table.gate, [table.currencies.get(name) for name in (table.baseline, *chosen)])
    return replace(results, table=table, decisions=[decide(table, results.bundles, name) for name in chosen])


def results_of(
    run: Run, suite: Suite, specs: dict[str, Bundle], slots: Sequence[Slot], rows: Sequence[Measurement]
) -> Results:
    expected = list(dict.fromkeys([(slot.case_id, slot.trial) for slot in slots]))
    table = Table(
        by_bundle(rows, [bundle.name for bundle in run.bundles]),
        expected,
        frozenset(case.id for case in suite.cases if case.safety).intersection(case_id for case_id, _ in expected),
        {bundle.name: bundle.currency for bundle in run.bundles},
        run.baseline,
        run.gate or Gate(),
        run.suite.hash,
        run.simulated,
        frozenset(case.id for case in suite.cases if case.split == "holdout"),
        run.not_admitted,
    )
    if run.trials == "auto" and table.tried:
        cases = [case.id for case in suite.cases]
        table = replace(table, safety_cases=frozenset(case.id for case in suite.cases if case.safety))
        table = regraded(table, cases) if run.kind == "regrade" else replayed(table, cases)
    results = replace(summarize(table), run=run, suite=suite, specs=specs)
    return with_decisions(results) if run.baseline and run.finished else results


def stored_suite(store: Store, run: Run) -> Suite:
    return get_document(store, run.suite.document, Suite)


def stored_bundles(store: Store, run: Run) -> dict[str, Bundle]:
    """Answers that were made elsewhere have a bundle's name and no bundle."""
    return {bundle.name: get_document(store, bundle.document, Bundle) for bundle in run.bundles if bundle.document}


def load_results(store: Store, run: Run) -> Results:
    slots, rows = expected_slots(store, run.id), measurements_of(store, run.id)
    return results_of(run, stored_suite(store, run), stored_bundles(store, run), slots, rows)
