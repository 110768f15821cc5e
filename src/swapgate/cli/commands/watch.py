from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.options import Budget, Concurrency, JsonOption, StoreOption
lazy from swapgate.api.watching import watch
lazy from swapgate.cli.findings import conclude_with
lazy from swapgate.cli.output import following


def command(
    suite: Path,
    bundle: Path,
    init: Annotated[bool, typer.Option("--init", help="Take the three reference runs, and start anew.")] = False,
    webhook: Annotated[
        str | None, typer.Option(metavar="URL", help="Post an alarm here. Else SWAPGATE_WEBHOOK.")
    ] = None,
    concurrency: Concurrency = 8,
    budget: Budget = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run once more, and test for drift against earlier runs."""
    with following(store, as_json) as listener:
        watched = watch(
            suite,
            bundle,
            init=init,
            webhook=webhook,
            concurrency=concurrency,
            budget=budget,
            store=store,
            listener=listener,
        )
    conclude_with(watched, store, as_json)
