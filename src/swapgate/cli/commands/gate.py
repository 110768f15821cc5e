import gc
from typing import Annotated

import typer

from swapgate.cli.options import JsonOption, StoreOption
lazy from swapgate.api.deciding import decide
lazy from swapgate.cli.output import show_results


def command(
    source: Annotated[str, typer.Argument(metavar="FILE|RUN")],
    candidate: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Decide on this one only. May be repeated.")
    ] = None,
    baseline: Annotated[str | None, typer.Option(help="The baseline, where the source names none.")] = None,
    summary: Annotated[bool, typer.Option("--summary", help="Print the figures, and decide nothing.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Decide on saved measurements or a stored run."""
    # A long table is millions of objects with no cycles among them, and the process is about to end.
    gc.disable()
    results = decide(source, candidates=candidate or (), baseline=baseline, summary=summary, store=store)
    show_results(results, store, as_json)
    raise typer.Exit(0 if summary else results.exit_code)
