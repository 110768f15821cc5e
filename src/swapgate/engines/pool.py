"""Opens engines, and holds what they share: connections, rate limits and local servers."""

from contextlib import AsyncExitStack
from functools import cached_property
from importlib import import_module
from typing import Self

lazy from aiohttp import ClientSession

from swapgate.core.spec.engine import BaseEngine
from swapgate.engines.contract import Engine
from swapgate.engines.throttle import Throttle
lazy from swapgate.engines.http_client import open_session


class EnginePool:
    def __init__(self) -> None:
        self.resources = AsyncExitStack()
        self._throttles: dict[str, Throttle] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.resources.aclose()

    async def open(self, spec: BaseEngine) -> Engine:
        """Make an engine ready, without calling it. A missing key is found here, as bad input."""
        engine: Engine = await import_module(f"swapgate.engines.{spec.module}").open_engine(spec, self)
        return engine

    def throttle(self, spec: BaseEngine) -> Throttle:
        return self._throttles.setdefault(spec.account, Throttle(spec.limits))

    @cached_property
    def session(self) -> ClientSession:
        session = open_session()
        self.resources.push_async_callback(session.close)
        return session
