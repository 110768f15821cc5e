"""What every engine is given, and what it gives back."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

import msgspec

from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Message, Session, ToolRequest, ToolUse, Turn

OnText = Callable[[str], Awaitable[None]]


class Toolbox(Protocol):
    """The tools of one turn."""

    @property
    def tools(self) -> Sequence[Tool]: ...

    async def use(self, requests: Sequence[ToolRequest], turn_down: bool = False) -> list[ToolUse]:
        """Serve one round of requests, or only record them. A bad one gets a result that tells the model so."""
        ...


class Request(msgspec.Struct, frozen=True):
    """One turn, as an engine is asked it.

    `messages` end with the user's, or with tool results when another engine began the turn.
    """

    prompt: str
    messages: tuple[Message, ...]
    toolbox: Toolbox
    max_rounds: int
    context: dict[str, Any] = {}
    # With this, the engine streams, and hands over visible text as it comes.
    on_text: OnText | None = None
    # The engines' own memories of this conversation. None for a turn that nothing will follow.
    sessions: tuple[Session, ...] | None = None


class Engine(Protocol):
    """What answers: a model behind an API, an agent CLI, or the user's own service."""

    async def answer(self, request: Request) -> Turn:
        """Never raises for a fault of the engine: the turn then has a `failure`, no answer, and the calls it cost."""
        ...
