from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.options import JsonOption, RunName, StoreOption


def command(
    run: RunName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ends with .html, .md or .xml (JUnit).")],
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a run as one HTML page, Markdown for a pull request, or JUnit XML."""
    from swapgate.api.reporting import write_report
    from swapgate.cli.output import print_json, summarize_job

    results = write_report(run, out=out, store=store)
    if as_json:
        print_json({"run": results.run and results.run.id, "file": str(out)})
    else:
        print(f"Wrote {out}")
    summarize_job(results, store)
