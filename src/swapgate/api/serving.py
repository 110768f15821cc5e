"""Serving the bundle that was tested."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from swapgate.agent.live import LiveTurns
from swapgate.api import PathLike
from swapgate.core.spec.bundle import Bundle, load_bundle
from swapgate.engines.pool import EnginePool
from swapgate.gateway.responder import OneBundle
from swapgate.gateway.server import Serving, Settings, serving
from swapgate.store.database import Store


@asynccontextmanager
async def serve(
    bundle: PathLike | Bundle,
    *,
    host: str = Settings.host,
    port: int = Settings.port,
    max_in_flight: int = Settings.max_in_flight,
    max_body_mb: float = Settings.max_body_mb,
    keep_days: float = Settings.keep_days,
    store: PathLike | None = None,
) -> AsyncIterator[Serving]:
    """Run the gateway for the length of an `async with` block. Leaving the block lets running turns finish."""
    settings = Settings(host, port, max_in_flight, max_body_mb, keep_days)
    spec = bundle if isinstance(bundle, Bundle) else load_bundle(bundle)
    with Store(store) as opened:
        async with (
            EnginePool() as pool,
            LiveTurns(opened, served=True) as live,
            serving(await OneBundle.open(spec, live, pool), live, settings) as gateway,
        ):
            yield gateway
