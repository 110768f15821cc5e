from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.options import Budget, Concurrency, JsonOption, MaxTrials, StoreOption
lazy from swapgate.api.running import run
lazy from swapgate.cli.output import conclude, following


def command(
    suite: Path,
    bundles: Annotated[list[Path], typer.Argument(metavar="BUNDLE")],
    trials: Annotated[int, typer.Option(help="Trials of each case.")] = 1,
    group: Annotated[list[str] | None, typer.Option(metavar="GROUP", help="Only this group. May be repeated.")] = None,
    case: Annotated[list[str] | None, typer.Option(metavar="CASE", help="Only this case. May be repeated.")] = None,
    holdout: Annotated[bool, typer.Option("--holdout", help="Include the cases that are held out.")] = False,
    fallback: Annotated[bool, typer.Option("--fallback", help="Let fallback engines take over on a failure.")] = False,
    concurrency: Concurrency = 8,
    budget: Budget = None,
    max_trials: MaxTrials = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer and grade a suite's cases with each bundle."""
    with following(store, as_json) as listener:
        results = run(
            suite,
            *bundles,
            trials=trials,
            groups=group or (),
            cases=case or (),
            holdout=holdout,
            fallback=fallback,
            concurrency=concurrency,
            budget=budget,
            max_trials=max_trials,
            store=store,
            listener=listener,
        )
    conclude(results, store, as_json)
