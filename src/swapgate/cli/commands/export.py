import sys
from itertools import chain, islice
from typing import Annotated, Literal

import typer

from swapgate.cli.options import JsonOption, RunName, StoreOption
lazy from swapgate.api.results import export
lazy from swapgate.cli.streams import print_json_list, while_read


def command(
    run: RunName,
    format: Annotated[Literal["jsonl", "csv", "measurements"], typer.Option(case_sensitive=False)] = "jsonl",
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a run's trials."""
    pieces = export(run, "jsonl" if as_json and format == "csv" else format, store=store)
    if as_json and format != "measurements":
        # The first is taken now, so that a wrong name is refused before anything is printed.
        lines = chain(list(islice(pieces, 1)), pieces)
        print_json_list({}, "trials", (line.rstrip().encode() for line in lines))
    else:
        for piece in while_read(pieces):
            sys.stdout.buffer.write(piece.encode())
    sys.stdout.flush()
