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
    import msgspec

    from swapgate.api.results import results, stored_drift, transcripts
    from swapgate.cli.output import show_results
    from swapgate.cli.streams import print_json_list, while_read
    from swapgate.report.console import open_console
    from swapgate.report.transcript import print_transcripts

    if case is None:
        stored = results(run, store=store)
        if drift := stored_drift(stored, store):
            from swapgate.bench.drift.watching import Watched
            from swapgate.cli.findings import show_finding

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
