"""Serving the bundle that was tested."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from swapgate.agent.live import LiveTurns
from swapgate.api import PathLike
from swapgate.core.errors import BadInput
from swapgate.core.spec.bundle import Bundle, load_bundle
from swapgate.engines.pool import EnginePool
from swapgate.gateway.responder import OneBundle, Responder
from swapgate.gateway.server import Serving, Settings, serving
from swapgate.store.database import Store
from swapgate.store.location import exists, locate
lazy from swapgate.release.following import following


@asynccontextmanager
async def serve(
    bundle: PathLike | Bundle | None = None,
    *,
    host: str = Settings.host,
    port: int = Settings.port,
    max_in_flight: int = Settings.max_in_flight,
    max_body_mb: float = Settings.max_body_mb,
    keep_days: float = Settings.keep_days,
    store: PathLike | None = None,
) -> AsyncIterator[Serving]:
    """Run the gateway for the length of an `async with` block. Leaving the block lets running turns finish.

    With no bundle, it follows the store's release.
    """
    settings = Settings(host, port, max_in_flight, max_body_mb, keep_days)
    spec = bundle if bundle is None or isinstance(bundle, Bundle) else load_bundle(bundle)
    if spec is None and not exists(store):
        raise BadInput(f"There is no store at {locate(store)}, so no release. Name a bundle: swapgate serve BUNDLE")
    with Store(store) as opened:
        async with (
            EnginePool() as pool,
            LiveTurns(opened, served=True) as live,
            _responder(spec, live, pool) as responder,
            serving(responder, live, settings) as gateway,
        ):
            yield gateway


@asynccontextmanager
async def _responder(bundle: Bundle | None, live: LiveTurns, pool: EnginePool) -> AsyncIterator[Responder]:
    if bundle:
        yield await OneBundle.open(bundle, live, pool)
        return
    async with following(live, pool) as follower:
        yield follower
