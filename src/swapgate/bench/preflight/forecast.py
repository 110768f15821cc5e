"""What a run is likely to cost, going by the store's history."""

from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

from swapgate.bench.preflight.checking import Forecast
from swapgate.core.money import Usage, cost_of
from swapgate.core.run import Run, Stored
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.suite import Case
from swapgate.core.trial import Measurement
from swapgate.store.database import Store
from swapgate.store.documents import get_document
from swapgate.store.runs import list_runs
from swapgate.store.trials import measurements_of

_RUNS_SEARCHED = 200


class History:
    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def _runs(self) -> list[Run]:
        return [run for run in list_runs(self._store, _RUNS_SEARCHED) if run.kind != "grade"]

    def of_bundle(self, bundle: Bundle, cases: Sequence[Case]) -> Forecast | None:
        """By the newest run in which this very bundle answered some of these cases, at today's prices."""
        for run in self._runs:
            for stored in run.bundles:
                if stored.hash == bundle.hash and (forecast := self._forecast(run, stored, cases, bundle)):
                    return forecast
        return None

    def of_suite(self, name: str, cases: Sequence[Case]) -> list[Forecast]:
        """For the bundles of the suite's newest run that has costs."""
        for run in self._runs:
            stored = run.bundles if run.suite.name == name else ()
            if forecasts := [forecast for each in stored if (forecast := self._forecast(run, each, cases))]:
                return forecasts
        return []

    def _forecast(
        self, run: Run, stored: Stored, cases: Sequence[Case], today: Bundle | None = None
    ) -> Forecast | None:
        repriced = today and today.engine.price != get_document(self._store, stored.document, Bundle).engine.price
        costs: dict[str, list[float]] = {case.id: [] for case in cases}
        for row in measurements_of(self._store, run.id):
            if row.bundle == stored.name and row.case_id in costs and row.error is None:
                cost = cost_of(_usage(row), today.engine.price) if today and repriced else row.cost
                costs[row.case_id] += [] if cost is None else [cost]
        if not (means := [fmean(paid) for paid in costs.values() if paid]):
            return None
        named = today or stored
        return Forecast(named.name, fmean(means) * len(cases), named.currency, run.id)


def _usage(row: Measurement) -> Usage | None:
    if row.input_tokens is None or row.output_tokens is None:
        return None
    cached = row.cached_tokens or 0
    return Usage(input=row.input_tokens - cached, cached_input=cached, output=row.output_tokens)
