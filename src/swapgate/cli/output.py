"""Printing results, for every command that has them."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import Any, NoReturn

import msgspec
import typer

from swapgate.core.errors import Unfinished
from swapgate.report.job_summary import add_to_summary, summary_file
lazy from swapgate.api.results import results
lazy from swapgate.bench.playing.running import RunStopped
lazy from swapgate.bench.playing.scheduler import Listener
lazy from swapgate.bench.results import Results
lazy from swapgate.core.trial import Measurement, Trial
lazy from swapgate.report.console import open_console
lazy from swapgate.report.markdown import finding_blocks, markdown_report
lazy from swapgate.report.progress import ProgressBar
lazy from swapgate.report.terminal import print_results
lazy from swapgate.store.database import Store
lazy from swapgate.store.trials import get_trial


def print_json(content: Any) -> None:
    print(msgspec.json.format(msgspec.json.encode(content).decode()))


def show_results(results: Results, store: str | None, as_json: bool) -> None:
    """Print the results, and add them to the job summary where there is one."""
    if as_json:
        print_json(results.as_json())
    else:
        print_in_words(results, store)
    summarize_job(results, store)


def print_in_words(results: Results, store: str | None) -> None:
    with _fetching(results, store) as fetch:
        print_results(open_console(), results, fetch)


def summarize_job(results: Results | None, store: str | None, finding: tuple[str, list[str]] | None = None) -> None:
    """A `finding`, which is a badge and its sentences, comes first in place of a verdict."""
    if not (path := summary_file()):
        return
    opening = finding_blocks(*finding) if finding else []
    if results is None:
        add_to_summary(path, "\n\n".join(opening))
        return
    with _fetching(results, store) as fetch:
        add_to_summary(path, markdown_report(results, fetch, opening))


@contextmanager
def _fetching(results: Results, named: str | None) -> Iterator[Callable[[Measurement], Trial] | None]:
    if results.run is None:
        yield None
        return
    with Store(named, create=False) as store:
        yield partial(get_trial, store, results.run.id)


@contextmanager
def following(store: str | None, as_json: bool) -> Iterator[Listener]:
    """Show a run's progress and, if it stops early, what it stored. What users' tools print goes to standard error."""
    bar = ProgressBar()
    try:
        with redirect_stdout(sys.stderr), bar:
            yield bar
    except RunStopped as stopped:
        show_results(stopped.results, store, as_json)
        raise
    except KeyboardInterrupt:
        if as_json and bar.run:
            print_json(results(bar.run.id, store=store).as_json())
        going_on = (
            f"What was done is stored. To go on: swapgate resume {bar.run.id}" if bar.run else "Nothing was spent."
        )
        raise Unfinished(f"Interrupted. {going_on}") from None


def conclude(results: Results, store: str | None, as_json: bool) -> NoReturn:
    show_results(results, store, as_json)
    raise typer.Exit(results.exit_code)
