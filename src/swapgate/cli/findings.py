"""Printing what `watch` or `blame` found, and ending with its exit code."""

from typing import NoReturn

import typer

from swapgate.bench.drift.blaming import Blame
from swapgate.bench.drift.watching import Watched
from swapgate.cli.output import print_in_words, print_json, summarize_job
from swapgate.report.drift import blame_finding, drift_finding, print_blame, print_drift


def conclude_with(found: Watched | Blame, store: str | None, as_json: bool) -> NoReturn:
    show_finding(found, store, as_json)
    raise typer.Exit(found.exit_code)


def show_finding(found: Watched | Blame, store: str | None, as_json: bool) -> None:
    if as_json:
        print_json(found.as_json())
    elif isinstance(found, Blame):
        print_blame(found)
    else:
        print_drift(found.drift)
        if found.results:
            print_in_words(found.results, store)
    if isinstance(found, Blame):
        summarize_job(None, store, blame_finding(found))
    else:
        summarize_job(found.results, store, drift_finding(found.drift))
