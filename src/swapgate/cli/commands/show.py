from typing import Annotated

import typer
lazy import msgspec

from swapgate.cli.options import JsonOption, RunName, StoreOption
lazy from swapgate.api.results import results, stored_drift, transcripts
lazy from swapgate.bench.drift.watching import Watched
lazy from swapgate.cli.findings import show_finding
lazy from swapgate.cli.output import show_results
lazy from swapgate.cli.streams import print_json_list, while_read
lazy from swapgate.report.console import open_console
lazy from swapgate.report.transcript import print_transcripts


def command(
    run: RunName,
    case: Annotated[str | None, typer.Argument(help="Print this case's whole transcripts.")] = None,
    bundle: Annotated[str | None, typer.Option(help="With a case: only this bundle's trials.")] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a stored run, or one case of it."""
    if case is None:
        stored = results(run, store=store)
        if drift := stored_drift(stored, store):
            show_finding(Watched(drift, stored), store, as_json)
        else:
            show_results(stored, store, as_json)
        return
    found, asked, trials = transcripts(run, case, bundle, store)
    if as_json:
        about = {"run": found.id, "synthetic": found.simulated, "case": asked}
        print_json_list(about, "trials", map(msgspec.json.encode, trials))
    else:
        print_transcripts(open_console(), found, asked, while_read(trials))
