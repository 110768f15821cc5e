from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.options import JsonOption, RunName, StoreOption
lazy from swapgate.api.reporting import write_report
lazy from swapgate.api.results import stored_drift
lazy from swapgate.cli.output import print_json, summarize_job
lazy from swapgate.report.drift import drift_finding


def command(
    run: RunName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends with .html, .md or .xml (JUnit).")],
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a run as HTML, Markdown or JUnit XML."""
    results = write_report(run, out=out, store=store)
    if as_json:
        print_json({"run": results.run and results.run.id, "file": str(out)})
    else:
        print(f"Wrote {out}")
    drift = stored_drift(results, store)
    summarize_job(results, store, drift_finding(drift) if drift else None)
