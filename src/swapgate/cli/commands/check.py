import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.options import JsonOption, StoreOption
lazy from swapgate.api.files import check
lazy from swapgate.bench.preflight.checking import BadFiles
lazy from swapgate.cli.output import print_json
lazy from swapgate.core.secrets import scrub
lazy from swapgate.report.checked import print_checked
lazy from swapgate.report.console import open_console


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE")],
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find mistakes in your files, with no paid call. Tries each case's checks on its examples."""
    unusable = None
    try:
        with redirect_stdout(sys.stderr):
            checked = check(*files, store=store)
    except BadFiles as error:
        checked, unusable = error.files, error
    wrong = any(file.wrong_examples for file in checked)
    if as_json:
        print_json({"ok": not (unusable or wrong), "files": [scrub(file) for file in checked]})
    else:
        print_checked(open_console(), checked)
    if unusable:
        raise unusable
    raise typer.Exit(int(wrong))
