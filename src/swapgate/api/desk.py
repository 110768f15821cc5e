"""What a bot keeps open between messages: the store, the engines' connections and the agent."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple

from swapgate.agent.agent import Agent
from swapgate.agent.live import LiveTurns
from swapgate.api import PathLike
from swapgate.core.calling import run_sync
from swapgate.core.spec.bundle import Bundle
from swapgate.engines.pool import EnginePool
from swapgate.store.database import Store


class Opened(NamedTuple):
    agent: Agent
    live: LiveTurns


class Desk:
    """Belongs to the event loop that it was made on. A task holds it open, so it closes when that loop ends."""

    def __init__(self, bundle: Bundle, store: PathLike | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._opened: asyncio.Future[Opened] = self._loop.create_future()
        self._closing = asyncio.Event()
        self.task = self._loop.create_task(self._hold(bundle, store))

    async def opened(self) -> Opened:
        return await asyncio.shield(self._opened)

    def close_soon(self) -> None:
        """Safe from any thread, and after the loop has ended."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._closing.set)

    async def _hold(self, bundle: Bundle, named: PathLike | None) -> None:
        try:
            async with EnginePool() as pool:
                agent = await Agent.open(bundle, pool)
                for tool in bundle.tools:
                    agent.live_effects.load(tool)
                with await asyncio.to_thread(Store, named) as store:
                    async with LiveTurns(store) as live:
                        self._opened.set_result(Opened(agent, live))
                        await self._closing.wait()
        except Exception as error:
            if self._opened.done():
                raise
            self._opened.set_exception(error)


class LoopThread:
    """An event loop for plain code, started on first use. Connections outlive one call, and threads share them."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._running: tuple[threading.Thread, asyncio.AbstractEventLoop, asyncio.Event] | None = None

    def run[T](self, work: Coroutine[Any, Any, T]) -> T:
        with self._starting:
            if self._running is None:
                started: Future[asyncio.AbstractEventLoop] = Future()
                stopping = asyncio.Event()
                thread = threading.Thread(target=run_sync, args=(_idle(started, stopping),), daemon=True)
                thread.start()
                self._running = thread, started.result(), stopping
            future = asyncio.run_coroutine_threadsafe(work, self._running[1])
        try:
            return future.result()
        finally:
            future.cancel()

    def stop(self) -> None:
        running, self._running = self._running, None
        if running:
            thread, loop, stopping = running
            loop.call_soon_threadsafe(stopping.set)
            if threading.current_thread() is not thread:
                thread.join()


async def _idle(started: Future[asyncio.AbstractEventLoop], stopping: asyncio.Event) -> None:
    started.set_result(asyncio.get_running_loop())
    await stopping.wait()
