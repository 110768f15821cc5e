from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.options import Budget, Concurrency, JsonOption, MaxTrials, StoreOption
lazy from swapgate.api.running import compare
lazy from swapgate.cli.output import conclude, following


def command(
    files: Annotated[list[Path], typer.Argument(metavar="EXPERIMENT | SUITE BASELINE CANDIDATE")],
    trials: Annotated[
        str | None,
        typer.Option(metavar="auto|N", help="As many as it takes to decide (the default), or N of each case."),
    ] = None,
    same: Annotated[bool, typer.Option("--same", help="Allow a bundle to be tested against itself.")] = False,
    concurrency: Concurrency = 8,
    budget: Budget = None,
    max_trials: MaxTrials = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a baseline and candidates, and decide on each."""
    with following(store, as_json) as listener:
        results = compare(
            *files,
            trials=trials,
            same=same,
            concurrency=concurrency,
            budget=budget,
            max_trials=max_trials,
            store=store,
            listener=listener,
        )
    conclude(results, store, as_json)
