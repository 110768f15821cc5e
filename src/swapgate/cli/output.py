"""Printing results, for every command that has them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any, NoReturn

import msgspec
import typer

from swapgate.core.errors import Unfinished

if TYPE_CHECKING:
    from swapgate.bench.results import Results
    from swapgate.bench.scheduler import Watcher
    from swapgate.core.trial import Measurement, Trial


def print_json(content: Any) -> None:
    print(msgspec.json.format(msgspec.json.encode(content).decode()))


def show_results(results: "Results", store: str | None, as_json: bool) -> None:
    if as_json:
        print_json(results.as_json())
        return
    from swapgate.report.console import open_console
    from swapgate.report.terminal import print_results

    with ExitStack() as stack:
        print_results(open_console(), results, _fetcher(stack, results.run.id, store) if results.run else None)


def _fetcher(stack: ExitStack, run_id: str, named: str | None) -> "Callable[[Measurement], Trial]":
    from swapgate.store.database import Store
    from swapgate.store.trials import trials_of

    store = stack.enter_context(Store(named, create=False))

    def fetch(row: "Measurement") -> "Trial":
        (trial,) = trials_of(store, run_id, case_id=row.case_id, bundle=row.bundle, trial=row.trial)
        return trial

    return fetch


@contextmanager
def following(store: str | None, as_json: bool) -> "Iterator[Watcher]":
    """Show a run's progress and, if it stops early, what it stored. What users' tools print goes to standard error."""
    from swapgate.bench.running import RunStopped
    from swapgate.report.progress import ProgressBar

    bar = ProgressBar()
    try:
        with redirect_stdout(sys.stderr), bar:
            yield bar
    except RunStopped as stopped:
        show_results(stopped.results, store, as_json)
        raise
    except KeyboardInterrupt:
        going_on = (
            f"What was done is stored. To go on: swapgate resume {bar.run.id}" if bar.run else "Nothing was spent."
        )
        raise Unfinished(f"Interrupted. {going_on}") from None


def conclude(results: "Results", store: str | None, as_json: bool) -> NoReturn:
    show_results(results, store, as_json)
    raise typer.Exit(results.exit_code)
