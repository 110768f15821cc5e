"""The tools of one turn: each request is vetted, served and recorded."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from swapgate.agent.effects import Effects, Invocation, Outcome
from swapgate.core.secrets import scrub
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import ToolRequest, ToolUse


class TurnToolbox:
    def __init__(self, tools: Mapping[str, Tool], effects: Effects, context: dict[str, Any]) -> None:
        self.tools = tuple(tools.values())
        self._by_name = tools
        self._effects = effects
        self._context = context
        self._round = 0

    async def use(self, requests: Sequence[ToolRequest], turn_down: bool = False) -> list[ToolUse]:
        """Reads run side by side. A round that writes runs in the model's order, so that its outcome is repeatable."""
        self._round += 1
        number = self._round
        tools = [self._by_name.get(request.name) for request in requests]
        if len(requests) > 1 and not any(tool and tool.effect == "write" for tool in tools):
            return list(await asyncio.gather(*(self._serve(request, number, turn_down) for request in requests)))
        return [await self._serve(request, number, turn_down) for request in requests]

    async def _serve(self, request: ToolRequest, round_number: int, turn_down: bool) -> ToolUse:
        tool, args = self._by_name.get(request.name), request.parse_arguments()
        if tool is None:
            outcome = _refusal(
                f"there is no tool {request.name!r}. The tools are: {', '.join(self._by_name) or 'none'}"
            )
        elif args is None:
            outcome = _refusal(f"the arguments must be one JSON object, and these are not: {request.arguments[:500]}")
        elif turn_down:
            outcome = _refusal("the turn ended before this call was made")
        else:
            outcome = await self._effects.perform(Invocation(tool, args, {"context": self._context}))
        return ToolUse(
            request.id,
            request.name,
            args or {},
            scrub(outcome.result),
            outcome.ok,
            round_number,
            ran=outcome.ran,
            writes=tool is not None and tool.effect == "write",
            cost=tool.cost if tool and outcome.ran else 0.0,
        )


def _refusal(reason: str) -> Outcome:
    return Outcome(f"Error: {reason}", ok=False, ran=False)
