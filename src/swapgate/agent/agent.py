"""The one function by which a bundle answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from swapgate.agent.chain import Chain
from swapgate.agent.effects import Effects, LiveEffects
from swapgate.agent.toolbox import TurnToolbox
from swapgate.checks.observed import Observed
from swapgate.core.secrets import scrub
from swapgate.core.spec.bundle import Bundle
from swapgate.core.turn import Message, Session, Turn
from swapgate.engines.contract import OnText, Request
from swapgate.engines.pool import EnginePool


@dataclass(frozen=True, slots=True)
class Ask:
    """A user's message, with what the caller knows about it."""

    text: str
    history: tuple[Message, ...] = ()
    context: dict[str, Any] = field(default_factory=dict)
    # The bundle's own tools run unless this is given.
    effects: Effects | None = None
    on_text: OnText | None = None
    sessions: tuple[Session, ...] | None = None
    # Whether no real answer has been given yet. By default the history says.
    first_turn: bool | None = None
    # What the user asked to have remembered.
    notes: tuple[str, ...] = ()


class Agent:
    def __init__(self, bundle: Bundle, chain: Chain, pool: EnginePool) -> None:
        self.bundle = bundle
        self.live_effects = LiveEffects(bundle, pool)
        self._chain = chain
        self._tools = {tool.name: tool for tool in bundle.tools}

    @classmethod
    async def open(cls, bundle: Bundle, pool: EnginePool, *, fall_back: bool = True) -> Self:
        """Get ready to answer, without calling any engine."""
        specs = bundle.engines if fall_back else (bundle.engine,)
        return cls(bundle, Chain([await pool.open(spec) for spec in specs], fall_back), pool)

    async def answer(self, ask: Ask) -> Turn:
        request = Request(
            self.bundle.prompt,
            (*ask.history, Message("user", ask.text)),
            TurnToolbox(self._tools, ask.effects or self.live_effects, ask.context),
            self.bundle.max_rounds,
            ask.context,
            ask.on_text,
            ask.sessions,
        )
        turn, _ = await self._chain.answer(request)
        return scrub(turn)


def observe(bundle: Bundle | None, turns: Sequence[Turn], questions: Sequence[str], state: dict[str, Any]) -> Observed:
    """What the checks need to know of a bundle's turns. Answers made elsewhere have no bundle."""
    return Observed(tuple(turns), tuple(questions), bundle.prompt if bundle else "", state)
