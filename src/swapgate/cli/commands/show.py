from typing import Annotated

import typer

from swapgate.cli.options import JsonOption, RunName, StoreOption


def command(
    run: RunName,
    case: Annotated[str | None, typer.Argument(help="Print this case's whole transcripts.")] = None,
    bundle: Annotated[str | None, typer.Option(help="With a case: only this bundle's trials.")] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a stored run, or one case of it."""
    from swapgate.api.results import results, transcripts
    from swapgate.cli.output import print_json, show_results
    from swapgate.report.console import open_console
    from swapgate.report.transcript import print_transcripts

    if case is None:
        show_results(results(run, store=store), store, as_json)
        return
    found, asked, trials = transcripts(run, case, bundle, store)
    if as_json:
        print_json({"run": found.id, "synthetic": found.simulated, "case": asked, "trials": trials})
    else:
        print_transcripts(open_console(), found, asked, trials)
