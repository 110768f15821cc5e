from typing import Annotated

import typer

from swapgate.cli.options import Budget, Concurrency, JsonOption, StoreOption
lazy from swapgate.api.watching import blame
lazy from swapgate.cli.findings import conclude_with
lazy from swapgate.cli.output import following


def command(
    old_run: str,
    new_run: str,
    old_bundle: Annotated[str | None, typer.Option(help="Which bundle, if the old run has several.")] = None,
    new_bundle: Annotated[str | None, typer.Option(help="Which bundle, if the new run has several.")] = None,
    trials: Annotated[int | None, typer.Option(help="Trials of each case: 3 to 10, by the suite's size.")] = None,
    concurrency: Concurrency = 8,
    budget: Budget = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether a fall was your change, the provider, or noise."""
    with following(store, as_json) as listener:
        found = blame(
            old_run,
            new_run,
            old_bundle=old_bundle,
            new_bundle=new_bundle,
            trials=trials,
            concurrency=concurrency,
            budget=budget,
            store=store,
            listener=listener,
        )
    conclude_with(found, store, as_json)
