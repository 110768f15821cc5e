from pathlib import Path
from typing import Annotated
lazy import gc
lazy import json

import typer

from swapgate.cli.options import JsonOption, Port, StoreOption
lazy from swapgate.api.viewing import view
lazy from swapgate.core.calling import run_sync
lazy from swapgate.core.listening import stop_requested


def command(
    port: Port = 8700,
    suite: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A suite that the pages may add to, besides runs' own. May be repeated."),
    ] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Read and review answers in a browser. The pages are served on loopback."""

    async def until_stopped() -> None:
        async with view(port=port, suites=suite or (), store=store) as address:
            stop = stop_requested()
            gc.freeze()
            print(json.dumps({"url": address}) if as_json else f"Reading at {address} (Ctrl-C stops it)", flush=True)
            await stop.wait()

    run_sync(until_stopped())
