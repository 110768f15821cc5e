"""What happens when a tool is used. Here it really runs; the bench and a release put their own effects around it."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

import msgspec

from swapgate.core.calling import call_function, parameter_names
from swapgate.core.programs import describe_error, load_function
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Message, ToolUse
from swapgate.engines.pool import EnginePool
lazy from swapgate.agent.http_tool import HttpTool

IDEMPOTENCY_KEY = "idempotency_key"


@dataclass(frozen=True, slots=True)
class Invocation:
    """`supplied` holds what a function gets if it names it, such as `context`. The model cannot set these."""

    tool: Tool
    args: dict[str, Any]
    supplied: dict[str, Any] = field(default_factory=dict)
    # The request, and what came before it in the turn and in the conversation, for rules on the order of calls.
    call: ToolUse | None = None
    done: Sequence[ToolUse] = ()
    history: Sequence[Message] = ()

    @property
    def own_args(self) -> dict[str, Any]:
        """The model's arguments, less any by which it poses as the server."""
        return {name: arg for name, arg in self.args.items() if name not in self.supplied or self.tool.declares(name)}


class Outcome(NamedTuple):
    """`ran` is false when the call was turned down, and so had no effect. `unknown`: it may or may not have had one."""

    result: str
    ok: bool = True
    ran: bool = True
    unknown: bool = False


class Effects(Protocol):
    async def perform(self, invocation: Invocation) -> Outcome: ...


class LiveEffects:
    """Runs the bundle's own tools."""

    def __init__(self, bundle: Bundle, pool: EnginePool) -> None:
        self._bundle = bundle
        self._pool = pool
        self._runners: dict[str, Callable[[Invocation], Awaitable[Outcome]]] = {}

    def load(self, tool: Tool) -> None:
        """Import a tool's code, or find its keys, now, so that a fault is found before anything is spent."""
        if tool.name in self._runners:
            return
        if tool.call:
            self._runners[tool.name] = partial(run_function, load_function(tool.call, self._bundle.attachments))
        elif tool.url:
            self._runners[tool.name] = HttpTool(tool, self._pool)

    async def perform(self, invocation: Invocation) -> Outcome:
        tool = invocation.tool
        if not tool.can_run:
            return unavailable(tool)
        self.load(tool)
        return await self._runners[tool.name](invocation)


async def run_function(function: Callable[..., Any], invocation: Invocation) -> Outcome:
    """Call a user's function for the model. What it raises becomes the tool's error, which the model is told."""
    named = parameter_names(function)
    arguments = invocation.own_args | {name: value for name, value in invocation.supplied.items() if name in named}
    try:
        async with asyncio.timeout(invocation.tool.timeout_s) as deadline:
            return Outcome(as_result(await call_function(function, **arguments)))
    except Exception as error:
        if deadline.expired():
            return no_result(invocation.tool, f"no result within {invocation.tool.timeout_s:g} s")
        return Outcome(f"Error: {describe_error(error)}", ok=False)


def turned_down(reason: str) -> Outcome:
    """The call was not made, and the model is told why."""
    return Outcome(f"Error: {reason}", ok=False, ran=False)


def unavailable(tool: Tool) -> Outcome:
    return turned_down(f"the tool {tool.name} is not available.")


def no_result(tool: Tool, problem: str) -> Outcome:
    """The call began, and how it ended is not known."""
    warning = ". It may have taken effect, so do not repeat it." if tool.effect == "write" else ""
    return Outcome(f"Error: {problem}{warning}", ok=False, unknown=True)


def as_result(value: Any) -> str:
    """A tool's value as the model reads it."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return msgspec.json.encode(value, enc_hook=str).decode()
