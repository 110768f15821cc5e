"""What answers the gateway's turns."""

from collections.abc import Callable
from typing import Protocol, Self

from swapgate.agent.agent import Agent, Ask
from swapgate.agent.live import LiveTurns
from swapgate.core.errors import BadInput
from swapgate.core.spec.bundle import Bundle
from swapgate.engines.pool import EnginePool
from swapgate.store.turns import LiveTurn


class Responder(Protocol):
    @property
    def name(self) -> str:
        """The bundle that most users get."""
        ...

    async def answer(
        self, ask: Ask, turn_id: str, conversation: str | None, user: str | None, on_routed: Callable[[str], None]
    ) -> LiveTurn:
        """The committed turn. `on_routed` gets the bundle's name before any text is handed over."""
        ...


class OneBundle:
    def __init__(self, agent: Agent, live: LiveTurns) -> None:
        self.name = agent.bundle.name
        self._agent = agent
        self._live = live

    @classmethod
    async def open(cls, bundle: Bundle, live: LiveTurns, pool: EnginePool) -> Self:
        agent = await Agent.open(bundle, pool)
        for tool in bundle.tools:
            if not tool.can_run:
                raise BadInput(f"Bundle {bundle.name!r}: the tool {tool.name!r} has nothing to run. Give it a `call`.")
            agent.live_effects.load(tool)
        await live.prepare(agent)
        return cls(agent, live)

    async def answer(
        self, ask: Ask, turn_id: str, conversation: str | None, user: str | None, on_routed: Callable[[str], None]
    ) -> LiveTurn:
        on_routed(self.name)
        return await self._live.answer(self._agent, ask, turn_id, conversation)
