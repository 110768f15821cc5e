from typing import Annotated

import typer

from swapgate.cli.options import Budget, JsonOption, MaxTrials, RunName, StoreOption
lazy from swapgate.api.running import resume
lazy from swapgate.api.watching import finding_of
lazy from swapgate.cli.findings import conclude_with
lazy from swapgate.cli.output import conclude, following


def command(
    run: RunName,
    concurrency: Annotated[int | None, typer.Option(help="Trials in flight at once. As before by default.")] = None,
    budget: Budget = None,
    max_trials: MaxTrials = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Finish an interrupted run, comparison, watch or blame."""
    with following(store, as_json) as listener:
        results = resume(
            run, concurrency=concurrency, budget=budget, max_trials=max_trials, store=store, listener=listener
        )
    if not results.run or results.run.kind not in ("watch", "blame"):
        conclude(results, store, as_json)
    with following(store, as_json) as listener:
        found = finding_of(results, store=store, listener=listener)
    conclude_with(found, store, as_json)
