from pathlib import Path
from typing import Annotated
lazy import gc

import typer

from swapgate.cli.options import Port, StoreOption
lazy from swapgate.api.serving import serve
lazy from swapgate.core.calling import run_sync
lazy from swapgate.core.listening import stop_requested
lazy from swapgate.report.plain import harmless


def command(
    bundle: Annotated[Path | None, typer.Argument(help="Without one, the store's release is followed.")] = None,
    port: Port = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    max_in_flight: Annotated[int, typer.Option(help="Turns admitted at once.")] = 256,
    max_body_mb: Annotated[float, typer.Option(help="The largest request.")] = 8,
    keep_days: Annotated[float, typer.Option(help="How long recorded turns are kept.")] = 30,
    store: StoreOption = None,
) -> None:
    """Serve a bundle or the release to any OpenAI client."""

    async def until_stopped() -> None:
        limits = {"max_body_mb": max_body_mb, "keep_days": keep_days}
        async with serve(bundle, host=host, port=port, max_in_flight=max_in_flight, store=store, **limits) as gateway:
            stop = stop_requested()
            gc.freeze()
            print(harmless(f"Serving {gateway.bundle} at {gateway.base_url}"))
            print(f"The bearer token is in {gateway.token_place}", flush=True)
            await stop.wait()
            typer.echo("Finishing the turns in flight. Signal again to drop them.", err=True)

    run_sync(until_stopped())
