"""The tools of one turn: each request is vetted, served and recorded."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from swapgate.agent.briefing import Briefing, show_sources
from swapgate.agent.effects import IDEMPOTENCY_KEY, Effects, Invocation, Outcome, turned_down
from swapgate.agent.tool_rules import fault_in_arguments, prohibited, unmet
from swapgate.core.nested import MAX_DEPTH
from swapgate.core.secrets import scrub
from swapgate.core.spec.checks import Checks
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Message, Source, ToolRequest, ToolUse


class TurnToolbox:
    """`sources` gathers what the search tool found, and `refused` the calls that `guard_checks` stopped."""

    def __init__(
        self,
        tools: Mapping[str, Tool],
        effects: Effects,
        context: dict[str, Any],
        briefing: Briefing,
        history: Sequence[Message],
        guard_checks: Sequence[Checks],
    ) -> None:
        self.tools = tuple(tools.values())
        self.sources: list[Source] = []
        self.refused: list[tuple[str, ToolUse]] = []
        self._by_name = tools
        self._effects = effects
        self._context = context
        self._briefing = briefing
        self._history = history
        self._guard_checks = guard_checks
        self._round = self._calls_made = 0
        self._done: list[ToolUse] = []
        self._in_doubt: list[ToolUse] = []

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
        writes = tool is not None and tool.effect == "write"
        call = ToolUse(request.id, request.name, args or {}, "", False, round_number, ran=False, writes=writes)
        if tool is None:
            outcome = turned_down(
                f"there is no tool {request.name!r}. The tools are: {', '.join(self._by_name) or 'none'}"
            )
        elif args is None:
            outcome = turned_down(
                f"the arguments must be one JSON object of at most {MAX_DEPTH} levels, "
                f"and these are not: {request.arguments[:500]}"
            )
        elif turn_down:
            outcome = turned_down("the turn ended before this call was made")
        else:
            outcome = self._objection(tool, call) or await self._perform(tool, call)
        result = self._briefing.clean(scrub(outcome.result))
        cost = tool.cost if tool and outcome.ran else 0.0
        use = msgspec.structs.replace(call, result=result, ok=outcome.ok, ran=outcome.ran, cost=cost)
        self._done.append(use)
        if outcome.unknown and writes:
            self._in_doubt.append(use)
        return use

    def _objection(self, tool: Tool, call: ToolUse) -> Outcome | None:
        for checks in self._guard_checks:
            if broken := prohibited(checks, call, self._done, self._history, self._calls_made):
                self.refused.append((broken[0], call))
                return turned_down(broken[1])
        if tool.name != self._briefing.search_tool and (problem := fault_in_arguments(tool, call.args)):
            return turned_down(problem)
        if any((earlier.name, earlier.args) == (call.name, call.args) for earlier in self._in_doubt):
            return turned_down("this call may have taken effect already, and was not made again")
        for needed in tool.requirements:
            if problem := unmet(needed, call, self._done, self._history):
                return turned_down(problem)
        return None

    async def _perform(self, tool: Tool, call: ToolUse) -> Outcome:
        self._calls_made += 1
        if tool.name != self._briefing.search_tool:
            supplied: dict[str, Any] = {"context": self._context}
            if call.writes:
                supplied[IDEMPOTENCY_KEY] = os.urandom(16).hex()
            return await self._effects.perform(Invocation(tool, call.args, supplied, call, self._done, self._history))
        if not isinstance(query := call.args.get("query"), str):
            return turned_down("give the words to search for as text, in `query`")
        found = self._briefing.search(query, self._context)
        self.sources += found
        return Outcome(show_sources(found) or "Nothing was found. Try other words.")
