import sys
from typing import Annotated, Literal

import typer

from swapgate.cli.options import RunName, StoreOption


def command(
    run: RunName,
    format: Annotated[Literal["jsonl", "csv", "measurements"], typer.Option(case_sensitive=False)] = "jsonl",
    store: StoreOption = None,
) -> None:
    """Print a run's trials."""
    from swapgate.api.results import export

    for piece in export(run, format, store=store):
        sys.stdout.buffer.write(piece.encode())
    sys.stdout.flush()
