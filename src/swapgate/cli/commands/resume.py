from typing import Annotated

import typer

from swapgate.cli.options import Budget, JsonOption, MaxTrials, RunName, StoreOption


def command(
    run: RunName,
    concurrency: Annotated[int | None, typer.Option(help="Trials in flight at once. As before by default.")] = None,
    budget: Budget = None,
    max_trials: MaxTrials = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Finish an interrupted run or comparison."""
    from swapgate.api.running import resume
    from swapgate.cli.output import conclude, following

    with following(store, as_json) as watcher:
        results = resume(
            run, concurrency=concurrency, budget=budget, max_trials=max_trials, store=store, watcher=watcher
        )
    conclude(results, store, as_json)
