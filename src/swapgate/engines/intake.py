"""Taking in the bodies of one address's replies, in bounded memory however many are in flight."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import StreamReader

from swapgate.engines.events import EventParser

OnEvents = Callable[[list[bytes]], Awaitable[None]]

MAX_REPLY_BYTES = 32 * 1024 * 1024
_MAX_ERROR_BYTES = 64 * 1024
_LARGE_BYTES = 1024 * 1024
_LARGE_AT_ONCE = 2
# A model writes more slowly than we read, so its stream comes in smaller pieces than this, and never has to wait.
_FLOOD_PIECE_BYTES = 8 * 1024


class Intake:
    """Large bodies take turns. One that waits is not read, so the rest of it stays with its sender."""

    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(_LARGE_AT_ONCE)

    async def read(self, body: StreamReader, on_events: OnEvents | None) -> bytes | None:
        """The body, or None when it is over the limit. With `on_events`, its events are passed on as they come."""
        if not on_events and body.is_eof() and body.total_bytes <= _LARGE_BYTES:
            return body.read_nowait()
        events = EventParser() if on_events else None
        pieces, size, bulk, has_turn = [], 0, 0, False
        try:
            while piece := await body.readany():
                if (size := size + len(piece)) > MAX_REPLY_BYTES:
                    return None
                if not on_events or len(piece) >= _FLOOD_PIECE_BYTES:
                    bulk += len(piece)
                if bulk > _LARGE_BYTES and not has_turn:
                    has_turn = await self._turns.acquire()
                if events and on_events:
                    await on_events(events.feed(piece))
                else:
                    pieces.append(piece)
            return b"".join(pieces)
        finally:
            # An error's traceback would keep them for as long as the connection lives.
            pieces.clear()
            if has_turn:
                self._turns.release()


async def read_error(body: StreamReader) -> bytes:
    """The start of an error's body, which is all that naming the error takes."""
    try:
        return await body.readexactly(_MAX_ERROR_BYTES)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
