"""Listening, housekeeping, and a shutdown that lets running turns finish."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from aiohttp import web

from swapgate.agent.live import LiveTurns
from swapgate.agent.sessions import erase_sessions
from swapgate.core.errors import BadInput, Unfinished
from swapgate.core.listening import listening
from swapgate.gateway.app import Gateway
from swapgate.gateway.responder import Responder
from swapgate.gateway.token import gateway_token
from swapgate.store.conversations import delete_older_than
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.effects import delete_settled_effects
from swapgate.store.feedback import delete_orphaned_feedback
from swapgate.store.release_turns import delete_leftovers

_log = logging.getLogger(__name__)
_PROBE_EVERY_S = 1
_SILENT_S = 4
_PRUNE_EVERY_S = 3600


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    max_in_flight: int = 256
    max_body_mb: float = 8
    keep_days: float = 30

    def __post_init__(self) -> None:
        for name in ("max_in_flight", "max_body_mb", "keep_days"):
            if not 0 < getattr(self, name) < 1e9:
                raise BadInput(f"--{name.replace('_', '-')} must be a number above 0.")


@dataclass(frozen=True)
class Serving:
    """A gateway that is up. `token_place` says where its token is, and is not the token."""

    base_url: str
    bundle: str
    token_place: str


@asynccontextmanager
async def serving(responder: Responder, live: LiveTurns, settings: Settings) -> AsyncIterator[Serving]:
    token, token_place = gateway_token(live.store)
    gateway = Gateway(responder, live, token, settings.max_in_flight)
    runner = web.AppRunner(gateway.application(int(settings.max_body_mb * 2**20)), access_log=None)
    ended = asyncio.Event()
    chores = list(map(asyncio.create_task, (_probe(gateway, live, ended), _prune(live.store, settings, ended))))
    try:
        async with listening(runner, settings.host, settings.port) as origin:
            try:
                yield Serving(f"{origin}/v1", responder.name, token_place)
            finally:
                gateway.closing = True
                while gateway.in_flight:
                    await asyncio.sleep(0.02)
    finally:
        # Cancelling a chore would leave its thread at work on a closed store.
        ended.set()
        await asyncio.wait(chores)


async def _goes_on(ended: asyncio.Event, pause_s: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(ended.wait(), pause_s)
    return not ended.is_set()


async def _probe(gateway: Gateway, live: LiveTurns, ended: asyncio.Event) -> None:
    while await _goes_on(ended, _PROBE_EVERY_S):
        # A store behind a broken network gives no error, only silence.
        silence = asyncio.get_running_loop().call_later(_SILENT_S, setattr, gateway, "store_is_up", False)
        gateway.store_is_up = not await live.room.fault() and await asyncio.to_thread(live.store.is_reachable)
        silence.cancel()


async def _prune(store: Store, settings: Settings, ended: asyncio.Event) -> None:
    while True:
        with suppress(StoreUnavailable):
            await asyncio.to_thread(_end_retention, store, time.time() - settings.keep_days * 86_400)
        if not await _goes_on(ended, min(_PRUNE_EVERY_S, max(1, settings.keep_days * 8640))):
            return


def _end_retention(store: Store, moment: float) -> None:
    def erase(conversation: str) -> None:
        try:
            erase_sessions(store, conversation)
        except StoreUnavailable:
            raise
        except (BadInput, Unfinished) as error:
            _log.error("%s", error)

    if delete_older_than(store, moment, erase):
        delete_orphaned_feedback(store)
    delete_leftovers(store)
    delete_settled_effects(store, moment)
