"""Reading what the store holds."""

from collections.abc import Iterator
from itertools import chain
from typing import Literal

import msgspec

from swapgate.api import PathLike
from swapgate.bench.results import Results, load_results, stored_suite
from swapgate.bench.suites import select_cases
from swapgate.core.errors import BadInput, suggest
from swapgate.core.run import Run
from swapgate.core.spec.suite import Case
from swapgate.core.trial import Trial
from swapgate.core.watch import Drift
from swapgate.report.export import as_row, csv_lines, json_lines, measurements_lines
from swapgate.store.database import Store
from swapgate.store.location import exists
from swapgate.store.runs import find_run, list_runs
from swapgate.store.summaries import summaries_of
from swapgate.store.trials import tally, trials_of
from swapgate.store.watches import drifts_of

ExportFormat = Literal["jsonl", "csv", "measurements"]


class Listed(msgspec.Struct, frozen=True):
    """A run, with each bundle's stored trials and successes."""

    run: Run
    trials: dict[str, int]
    successes: dict[str, int]


def runs(*, limit: int | None = 20, store: PathLike | None = None) -> list[Listed]:
    """The stored runs, newest first."""
    if not exists(store):
        return []
    with Store(store) as opened:
        return [_listed(opened, run) for run in list_runs(opened, limit)]


def _listed(store: Store, run: Run) -> Listed:
    if run.finished and (kept := summaries_of(store, [run.id]).get(run.id)):
        return Listed(run, {name: h.trials for name, h in kept.items()}, {n: h.successes for n, h in kept.items()})
    return Listed(run, *map(dict, tally(store, run.id)))


def results(run: str = "latest", *, store: PathLike | None = None) -> Results:
    """A stored run's figures and decisions."""
    with Store(store, create=False) as opened:
        return load_results(opened, find_run(opened, run))


def stored_drift(found: Results, store: PathLike | None) -> Drift | None:
    """What `watch` found, if it made this run."""
    if found.run is None or found.run.kind != "watch":
        return None
    with Store(store, create=False) as opened:
        return drifts_of(opened, [found.run.id]).get(found.run.id)


def trials(
    run: str = "latest", *, case: str | None = None, bundle: str | None = None, store: PathLike | None = None
) -> Iterator[Trial]:
    """A stored run's trials, whole, a few in memory at a time."""
    with Store(store, create=False) as opened:
        yield from trials_of(opened, find_run(opened, run).id, case_id=case, bundle=bundle)


def transcripts(
    run: str, case_id: str, bundle: str | None, store: PathLike | None
) -> tuple[Run, Case, Iterator[Trial]]:
    """A run, one of its cases, and that case's trials, a few in memory at a time."""
    with Store(store, create=False) as opened:
        found = find_run(opened, run)
        (case,) = select_cases(stored_suite(opened, found), ids=[case_id])
        names = [stored.name for stored in found.bundles]
        if bundle is not None and bundle not in names:
            raise BadInput(f"Run {found.id} has no bundle {bundle!r}. {suggest(bundle, names)}")
        played = trials(found.id, case=case_id, bundle=bundle, store=store)
        if (first := next(played, None)) is None:
            raise BadInput(f"Run {found.id} has no trial of the case {case_id!r}. Run it with --case.")
        return found, case, chain([first], played)


def export(run: str = "latest", format: ExportFormat = "jsonl", *, store: PathLike | None = None) -> Iterator[str]:
    """A stored run's trials as pieces of text, to be written one after another."""
    if format not in ("jsonl", "csv", "measurements"):
        raise BadInput(f"{format!r} is not a format. {suggest(format, ['jsonl', 'csv', 'measurements'])}")
    with Store(store, create=False) as opened:
        found = find_run(opened, run)
        if format == "measurements":
            yield from measurements_lines(load_results(opened, found))
        else:
            simulated = {bundle.name for bundle in found.bundles if bundle.simulated}
            rows = (as_row(trial, trial.slot.bundle in simulated) for trial in trials_of(opened, found.id))
            yield from csv_lines(rows) if format == "csv" else json_lines(rows)
