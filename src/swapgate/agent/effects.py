"""What happens when a tool is used. Here it really runs; the bench and a release put their own effects around it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import msgspec

from swapgate.core.calling import call_function, parameter_names
from swapgate.core.programs import describe_error, load_function
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.tool import Tool
from swapgate.engines.pool import EnginePool


@dataclass(frozen=True, slots=True)
class Invocation:
    """`supplied` holds what a function gets if it names it, such as `context`. The model cannot set these."""

    tool: Tool
    args: dict[str, Any]
    supplied: dict[str, Any] = field(default_factory=dict)


class Outcome(NamedTuple):
    """`ran` is false when the call was turned down, and so had no effect."""

    result: str
    ok: bool = True
    ran: bool = True


class Effects(Protocol):
    async def perform(self, invocation: Invocation) -> Outcome: ...


class LiveEffects:
    """Runs the bundle's own tools."""

    def __init__(self, bundle: Bundle, pool: EnginePool) -> None:
        self._bundle = bundle
        self._functions: dict[str, Callable[..., Any]] = {}

    def load(self, tool: Tool) -> None:
        """Import a tool's code now, so that a fault in it is found before anything is spent."""
        if tool.call and tool.name not in self._functions:
            self._functions[tool.name] = load_function(tool.call, self._bundle.attachments)

    async def perform(self, invocation: Invocation) -> Outcome:
        tool = invocation.tool
        if not tool.can_run:
            return Outcome(f"Error: the tool {tool.name} is not available.", ok=False, ran=False)
        self.load(tool)
        return await run_function(self._functions[tool.name], invocation)


async def run_function(function: Callable[..., Any], invocation: Invocation) -> Outcome:
    """Call a user's function for the model. What it raises becomes the tool's error, which the model is told."""
    named = parameter_names(function)
    arguments = invocation.args | {name: value for name, value in invocation.supplied.items() if name in named}
    try:
        async with asyncio.timeout(invocation.tool.timeout_s) as deadline:
            return Outcome(as_result(await call_function(function, **arguments)))
    except Exception as error:
        late = f"no result within {invocation.tool.timeout_s:g} s"
        return Outcome(f"Error: {late if deadline.expired() else describe_error(error)}", ok=False)


def as_result(value: Any) -> str:
    """A tool's value as the model reads it."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    return msgspec.json.encode(value, enc_hook=str).decode()
