"""Arguments and options that several commands share."""

from typing import Annotated

import typer

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or `latest`.")]
StoreOption = Annotated[
    str | None,
    typer.Option("--store", metavar="FOLDER|URL", help="Where results live. Else SWAPGATE_STORE, or .swapgate/."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Concurrency = Annotated[int, typer.Option(help="Trials in flight at once.")]
Budget = Annotated[float | None, typer.Option(help="Stop before spending more than this, in the bundles' currency.")]
MaxTrials = Annotated[int | None, typer.Option(help="Stop after this many trials in all.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]
