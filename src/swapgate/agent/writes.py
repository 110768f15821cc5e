"""Keeping the writes of a turn from being forgotten or made twice when its engine fails."""

from collections.abc import Sequence

import msgspec

from swapgate.core.turn import Message, ToolRequest, ToolUse, Turn
from swapgate.engines.contract import Toolbox

UNKNOWN_OUTCOME = "Error: the call was cut off, and may have taken effect. Do not repeat it without checking."


def steps_taken(turn: Turn) -> tuple[Message, ...]:
    """A turn's steps, with every write that ran, for engines that list their tool calls but give no steps."""
    told = {step.tool_request_id for step in turn.steps}
    steps = list(turn.steps)
    for use in turn.tools:
        if use.wrote and use.id not in told:
            request = ToolRequest(use.id, use.name, msgspec.json.encode(use.args).decode())
            steps += (Message("assistant", tool_requests=(request,)), use.as_message())
    return tuple(steps)


class WritesOnce:
    """A toolbox that passes from engine to engine. A write tool that ran for one does not run for the next."""

    def __init__(self, toolbox: Toolbox) -> None:
        self.tools = toolbox.tools
        self._toolbox = toolbox
        self._write_names = {tool.name for tool in toolbox.tools if tool.effect == "write"}
        self._writes: dict[str, ToolUse] = {}
        self._earlier: list[ToolUse] = []
        self._round = 0

    def hand_over(self, turn: Turn) -> Turn:
        """Close one engine's part. Gives its turn with every write that began, whether or not the engine lists it."""
        listed = {use.id for use in turn.tools}
        tools = (*turn.tools, *(use for use in self._writes.values() if use.ran and use.id not in listed))
        self._writes = {}
        self._earlier += (use for use in tools if use.wrote)
        turn = msgspec.structs.replace(turn, tools=tools)
        return msgspec.structs.replace(turn, steps=steps_taken(turn))

    async def use(self, requests: Sequence[ToolRequest], turn_down: bool = False) -> list[ToolUse]:
        self._round += 1
        repeats = [self._repeat(request) for request in requests]
        fresh = [request for request, repeat in zip(requests, repeats, strict=True) if repeat is None]
        for request in fresh:
            if request.name in self._write_names and not turn_down:
                self._writes[request.id] = self._use(request, UNKNOWN_OUTCOME, ok=False, ran=True)
        served = await self._toolbox.use(fresh, turn_down)
        self._writes |= {use.id: use for use in served if use.id in self._writes}
        rest = iter(served)
        return [repeat or next(rest) for repeat in repeats]

    def _repeat(self, request: ToolRequest) -> ToolUse | None:
        """Another model words the same act differently, so other arguments do not prove that it is another act."""
        earlier = [use for use in self._earlier if use.name == request.name]
        if not earlier:
            return None
        if same := next((use for use in earlier if use.args == request.parse_arguments()), None):
            return self._use(request, same.result, same.ok, ran=False)
        refusal = (
            f"Error: {request.name} has already run in this turn, and was not run again. Its result was: "
            f"{earlier[-1].result}\nIf another call is needed, ask the user to confirm it."
        )
        return self._use(request, refusal, ok=False, ran=False)

    def _use(self, request: ToolRequest, result: str, ok: bool, ran: bool) -> ToolUse:
        args = request.parse_arguments() or {}
        return ToolUse(request.id, request.name, args, result, ok, self._round, ran=ran, writes=True)
