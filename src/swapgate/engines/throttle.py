"""How many requests one engine gets at once: its stated limits, and fewer while it answers 429."""

import asyncio
import math
import time
from collections import deque

from swapgate.core.spec.engine import Limits

# Under a limit of one or two at once, trying one more after every answer would have half the requests refused.
_FEWEST_ANSWERS_A_STEP = 4


class Throttle:
    def __init__(self, limits: Limits | None) -> None:
        self._ceiling: float = limits.in_flight if limits and limits.in_flight else math.inf
        self._gap_s = 60 / limits.requests_per_minute if limits and limits.requests_per_minute else 0.0
        self._allowed = self._ceiling
        self._in_flight = 0
        self._next_start = 0.0
        self._last_cut = 0.0
        self._has_answered = False
        self._waiting: deque[asyncio.Future[None]] = deque()

    @property
    def is_crowded(self) -> bool:
        """Whether a request shares a working engine with others of ours, which may be why it is refused."""
        return self._has_answered and self._in_flight > 1

    async def enter(self) -> None:
        if self._waiting or self._in_flight + 1 > self._allowed:
            await self._wait_for_place()
        else:
            self._in_flight += 1
        if self._gap_s:
            now = time.monotonic()
            start = max(now, self._next_start)
            self._next_start = start + self._gap_s
            try:
                await asyncio.sleep(start - now)
            except asyncio.CancelledError:
                self.leave()
                raise

    def leave(self) -> None:
        self._in_flight -= 1
        while self._waiting and self._in_flight + 1 <= self._allowed:
            if not (waiter := self._waiting.popleft()).done():
                self._in_flight += 1
                waiter.set_result(None)

    def slow_down(self, sent_at: float) -> None:
        """Halve the load, once for all the requests that were already on their way."""
        if sent_at >= self._last_cut:
            self._allowed = max(1.0, min(self._allowed, self._in_flight) / 2)
            self._last_cut = time.monotonic()

    def speed_up(self) -> None:
        self._has_answered = True
        if self._allowed < self._ceiling:
            self._allowed = min(self._ceiling, self._allowed + 1 / max(self._allowed, _FEWEST_ANSWERS_A_STEP))

    async def _wait_for_place(self) -> None:
        waiter = asyncio.get_running_loop().create_future()
        self._waiting.append(waiter)
        try:
            await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():
                self.leave()
            raise
