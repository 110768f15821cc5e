"""What answers the gateway's turns."""

from collections.abc import Callable
from typing import Protocol, Self

from msgspec.structs import replace

from swapgate.agent.agent import Agent, Ask
from swapgate.agent.live import LiveTurns
from swapgate.core.spec.bundle import Bundle
from swapgate.engines.pool import EnginePool
from swapgate.release.bundles import open_for_users
from swapgate.release.effects import RecordedEffects
from swapgate.store.turns import LiveTurn


class Responder(Protocol):
    @property
    def name(self) -> str:
        """The bundle that most users get."""
        ...

    @property
    def problem(self) -> str | None:
        """What it should be serving, and cannot."""
        ...

    def heard(self, turn_id: str) -> None:
        """Feedback on this turn has been stored."""
        ...

    async def answer(
        self, ask: Ask, turn_id: str, conversation: str | None, user: str | None, on_routed: Callable[[Bundle], None]
    ) -> LiveTurn:
        """The committed turn. `on_routed` gets the bundle before any text is handed over."""
        ...


class OneBundle:
    problem = None

    def __init__(self, agent: Agent, live: LiveTurns) -> None:
        self.name = agent.bundle.name
        self._agent = agent
        self._live = live

    @classmethod
    async def open(cls, bundle: Bundle, live: LiveTurns, pool: EnginePool) -> Self:
        agent = await open_for_users(bundle, pool)
        await live.prepare(agent)
        return cls(agent, live)

    def heard(self, turn_id: str) -> None:
        """With no release, nothing is decided by feedback."""

    async def answer(
        self, ask: Ask, turn_id: str, conversation: str | None, user: str | None, on_routed: Callable[[Bundle], None]
    ) -> LiveTurn:
        on_routed(self._agent.bundle)
        if self._agent.bundle.tools:
            effects = RecordedEffects(self._live.store, self._agent.live_effects, turn_id, conversation, self.name)
            ask = replace(ask, effects=effects)
        return await self._live.answer(self._agent, ask, turn_id, conversation)
