from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.grading import JudgeConcurrency, grading
from swapgate.cli.options import JsonOption, RunName, StoreOption
lazy from swapgate.api.grading import regrade
lazy from swapgate.cli.output import show_results
lazy from swapgate.report.console import open_console
lazy from swapgate.report.flips import print_flips


def command(
    run: RunName,
    suite: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, the run's own file today.")] = None,
    prices: Annotated[
        list[Path] | None, typer.Option(metavar="BUNDLE", help="Take this bundle's prices. May be repeated.")
    ] = None,
    skip_changed: Annotated[
        bool, typer.Option("--skip-changed", help="Leave out the cases whose input changed.")
    ] = False,
    concurrency: JudgeConcurrency = 8,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Apply today's checks or prices to a stored run. The agent is not called."""
    with grading():
        results = regrade(
            run, suite=suite, prices=prices or (), skip_changed=skip_changed, concurrency=concurrency, store=store
        )
    show_results(results, store, as_json)
    if not as_json:
        print_flips(open_console(), results)
    raise typer.Exit(results.exit_code)
