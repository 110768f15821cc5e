"""The tool calls of a CLI's turn, in the model's own rounds.

A CLI runs the loop itself. It prints what the model asked for, then asks us for each of the bundle's tools over MCP.
A round is served whole, as on any other engine, so that the same checks and guarantees hold.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from swapgate.core.turn import Message, ToolRequest, ToolUse
from swapgate.engines.contract import Toolbox

MCP_SERVER = "swapgate"


class Wanted(NamedTuple):
    """A model's request, for one of the bundle's tools or else for one that the CLI serves or turns down itself."""

    request: ToolRequest
    ours: bool
    writes: bool = False


class _Reported(NamedTuple):
    result: str
    ok: bool
    ran: bool


# The CLI was stopped in the middle of the call, which may have had its effect.
_UNFINISHED = _Reported("Error: the turn ended before this call gave a result", ok=False, ran=True)


@dataclass
class _Round:
    text: str
    wanted: Sequence[Wanted]
    serving: asyncio.Task[list[ToolUse]] | None = None

    @property
    def ours(self) -> list[ToolRequest]:
        return [wanted.request for wanted in self.wanted if wanted.ours]


class Rounds:
    def __init__(self, toolbox: Toolbox, limit: int) -> None:
        self._toolbox = toolbox
        self.limit = limit
        self._rounds: list[_Round] = []
        self._awaited: dict[str, tuple[int, ToolRequest]] = {}
        self._reported: dict[str, _Reported] = {}
        self._opened = asyncio.Event()

    def __len__(self) -> int:
        return len(self._rounds)

    @property
    def exhausted(self) -> bool:
        """Whether the model has asked for tools in a round after which it may not answer."""
        return len(self._rounds) >= self.limit

    def open(self, text: str, wanted: Sequence[Wanted]) -> None:
        self._rounds.append(_Round(text, wanted))
        for request in self._rounds[-1].ours:
            if request.id not in self._reported:
                self._awaited[request.id] = (len(self._rounds), request)
        self._opened.set()

    def report(self, request_id: str, result: str, ok: bool, ran: bool = True) -> None:
        """Take the CLI's word for how a call ended. One that was turned down stays so."""
        ran = ran and self._reported.get(request_id, _UNFINISHED).ran
        self._reported[request_id] = _Reported(result, ok, ran)
        self._awaited.pop(request_id, None)

    async def call(self, name: str, args: dict[str, Any]) -> ToolUse:
        """Serve a call that came over MCP. It may get here before the lines that announce it."""
        while not (named := [entry for entry in self._awaited.values() if entry[1].name == name]):
            self._opened.clear()
            await self._opened.wait()
        number, request = next((entry for entry in named if entry[1].parse_arguments() == args), named[0])
        del self._awaited[request.id]
        current = self._rounds[number - 1]
        if current.serving is None:
            current.serving = asyncio.create_task(self._toolbox.use(current.ours, turn_down=number >= self.limit))
        # A write that has begun is seen through and recorded, whatever becomes of the CLI.
        return (await asyncio.shield(current.serving))[current.ours.index(request)]

    async def settle(self) -> tuple[list[Message], list[ToolUse]]:
        """The steps and the tool uses, once the CLI has ended."""
        steps: list[Message] = []
        uses: list[ToolUse] = []
        for place, current in enumerate(self._rounds, 1):
            served = await (current.serving or self._toolbox.use(current.ours, turn_down=True))
            number = max([uses[-1].round + 1 if uses else 1, *(use.round for use in served)])
            ours = iter(served)
            made = [replace(next(ours) if want.ours else self._own(want), round=number) for want in current.wanted]
            uses += made
            if place < self.limit:
                steps.append(Message("assistant", current.text, tuple(want.request for want in current.wanted)))
                steps += (use.as_message() for use in made)
        return steps, uses

    def abandon(self) -> None:
        for current in self._rounds:
            if current.serving:
                current.serving.cancel()

    def _own(self, wanted: Wanted) -> ToolUse:
        request = wanted.request
        result, ok, ran = self._reported.get(request.id, _UNFINISHED)
        return ToolUse(request.id, request.name, request.parse_arguments() or {}, result, ok, 0, ran, wanted.writes)
