"""One user message answered by a bundle, with everything that it took."""

from typing import Any, Literal

import msgspec

from swapgate.core.failure import Failure
from swapgate.core.money import Usage, total
from swapgate.core.nested import shallow

Role = Literal["system", "developer", "user", "assistant", "tool"]
Finish = Literal["stop", "length", "filtered", "broken", "rounds"]
CUT_BY: dict[Finish, str] = {
    "length": "the token limit",
    "filtered": "the provider's content filter",
    "broken": "a broken stream",
    "rounds": "the limit on tool rounds",
}


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """A fact that we store."""


class Opaque(Record, frozen=True):
    """Reasoning or signatures that go back only to the engine that made them."""

    engine: str
    data: Any


class ToolRequest(Record, frozen=True):
    """A model's request for a tool. `arguments` is its raw text, which may not be JSON."""

    id: str
    name: str
    arguments: str

    def parse_arguments(self) -> dict[str, Any] | None:
        """The arguments, or None when they are not a JSON object within the limit of nesting."""
        try:
            return shallow(msgspec.json.decode(self.arguments.strip() or "{}", type=dict[str, Any]))
        except ValueError, RecursionError:
            return None

    @property
    def sendable_arguments(self) -> str:
        """Servers refuse a history that holds broken arguments. The tool's result quotes them instead."""
        return self.arguments if self.arguments.strip() and self.parse_arguments() is not None else "{}"


class Message(Record, frozen=True):
    """One message of a conversation, in no provider's terms."""

    role: Role
    content: str = ""
    tool_requests: tuple[ToolRequest, ...] = ()
    tool_request_id: str | None = None
    tool_name: str | None = None
    is_error: bool = False
    opaque: Opaque | None = None


class ToolUse(Record, frozen=True):
    """An attempt to use a tool. `ran` is false when it was turned down before it could have any effect."""

    id: str
    name: str
    args: dict[str, Any]
    result: str
    ok: bool
    round: int
    ran: bool = True
    writes: bool = False
    cost: float = 0.0

    @property
    def wrote(self) -> bool:
        """Whether it may have changed something."""
        return self.writes and self.ran

    def as_message(self) -> Message:
        return Message("tool", self.result, tool_request_id=self.id, tool_name=self.name, is_error=not self.ok)


class Call(Record, frozen=True):
    """One request to an engine, answered or not. `usage` is None when it may have been billed for an unknown sum."""

    engine: str
    latency_ms: float
    usage: Usage | None = None
    cost: float | None = None
    model: str | None = None
    fingerprint: str | None = None
    failure: Failure | None = None
    notional: bool = False
    # The session that a CLI has kept on disk, whether or not it can be resumed.
    session_id: str | None = None


class Source(Record, frozen=True):
    """A fragment of knowledge that was supplied to the model."""

    document: str
    title: str
    text: str
    link: str | None = None
    preloaded: bool = True


class Session(Record, frozen=True):
    """An engine's own memory of a conversation. `seen` is a digest of the history that it holds."""

    engine: str
    id: str
    seen: str = ""
    data: dict[str, Any] = {}


class Intervention(Record, frozen=True):
    """An answer that the guard held back."""

    engine: str
    answer: str
    checks: tuple[str, ...]
    reason: str


class Turn(Record, frozen=True):
    """One user message answered by a bundle, with every call, tool use, token and cost that it took.

    With a `failure` there is no `answer`. `steps` are the messages between the question and the answer.
    """

    answer: str = ""
    finish: Finish = "stop"
    failure: Failure | None = None
    reasoning: str = ""
    opaque: Opaque | None = None
    steps: tuple[Message, ...] = ()
    tools: tuple[ToolUse, ...] = ()
    calls: tuple[Call, ...] = ()
    latency_ms: float | None = None
    engine: str | None = None
    session: Session | None = None
    sources: tuple[Source, ...] = ()
    reminders: tuple[str, ...] = ()
    interventions: tuple[Intervention, ...] = ()
    safe_reply: bool = False

    @property
    def cost(self) -> float | None:
        """Every call and tool of the turn, or None when any call's cost is unknown."""
        if not self.calls:
            return None
        parts: tuple[Call | ToolUse, ...] = self.calls + self.tools
        return total([part.cost for part in parts])

    @property
    def known_cost(self) -> float:
        """The least that the turn cost."""
        return sum(call.cost or 0.0 for call in self.calls) + sum(tool.cost for tool in self.tools)

    @property
    def wrote(self) -> bool:
        return any(use.wrote for use in self.tools)

    @property
    def said(self) -> tuple[str, ...]:
        """All text that a user may see: remarks made beside tool calls, then the answer."""
        return (*(step.content for step in self.steps if step.role == "assistant" and step.content), self.answer)

    def as_messages(self) -> tuple[Message, ...]:
        """What this turn adds to a conversation, after the user's message."""
        if self.failure:
            return self.steps
        return (*self.steps, Message("assistant", self.answer, opaque=self.opaque))
