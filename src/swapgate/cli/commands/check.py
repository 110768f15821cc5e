from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.options import JsonOption, StoreOption


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Validate files, with no paid call."""
    from swapgate.api.files import check
    from swapgate.cli.output import print_json
    from swapgate.report.console import open_console, text

    checked = check(*files)
    if as_json:
        print_json({"files": checked})
        return
    for file in checked:
        open_console().print(text(("✓ ", "green"), (file.path, "bold"), f"  {file.kind}: {file.summary}"))
