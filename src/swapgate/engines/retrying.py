"""The one retry policy: transient failures only, a bounded number of times, after the wait asked for."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import Protocol

from swapgate.core.failure import Failure
from swapgate.engines.throttle import Throttle

LONGEST_WAIT_S = 60.0
# A 429 among other requests of ours is our own doing, so this many of them use up no retry.
MOST_EXCUSED = 6


class Attempt(Protocol):
    @property
    def failure(self) -> Failure | None: ...


async def with_retries[A: Attempt](
    attempt: Callable[[], Awaitable[A]], retries: int, throttle: Throttle, may_repeat: Callable[[], bool] = lambda: True
) -> tuple[list[tuple[A, float]], float]:
    """Every attempt with its milliseconds, and the milliseconds in all: waits count, our own queue does not."""
    attempts: list[tuple[A, float]] = []
    total_s, excused = 0.0, 0
    while True:
        await throttle.enter()
        started, crowded = time.monotonic(), throttle.is_crowded
        try:
            outcome = await attempt()
            failure = outcome.failure
            if failure is None:
                throttle.speed_up()
            elif failure.kind == "rate_limit":
                throttle.slow_down(started)
                excused += bool(retries) and excused < MOST_EXCUSED and (crowded or throttle.is_crowded)
        finally:
            throttle.leave()
        attempts.append((outcome, (time.monotonic() - started) * 1000))
        again = failure and failure.policy.retry and len(attempts) - excused <= retries and may_repeat()
        wait_s = _wait_s(failure, len(attempts)) if failure and again else None
        if wait_s is not None:
            await asyncio.sleep(wait_s)
        total_s += time.monotonic() - started
        if wait_s is None:
            return attempts, total_s * 1000


def _wait_s(failure: Failure, attempts_made: int) -> float | None:
    if failure.retry_after_s is None:
        return min(8.0, 0.5 * 2.0 ** (attempts_made - 1)) * random.uniform(0.75, 1)
    return failure.retry_after_s if failure.retry_after_s <= LONGEST_WAIT_S else None
