"""Why a tool may not run now. These rules are applied before a call, so what they refuse never happens."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from swapgate.checks.denials import denies, reports_failure, value_of
from swapgate.checks.observed import Observed
from swapgate.checks.schemas import misfit
from swapgate.checks.state import holds
from swapgate.checks.tools import forbid_tools
from swapgate.core.spec.checks import Checks
from swapgate.core.spec.tool import Requirement, Tool
from swapgate.core.turn import Message, ToolRequest, ToolUse, Turn


def fault_in_arguments(tool: Tool, args: dict[str, Any]) -> str | None:
    try:
        problem = None if tool.takes_anything else misfit(tool.parameters, args)
    except TimeoutError, RecursionError:
        problem = "they are too long or too deep to be checked"
    return problem and f"the arguments do not fit the tool's schema: {problem}"


def unmet(needed: Requirement, call: ToolUse, done: Sequence[ToolUse], history: Sequence[Message]) -> str | None:
    """The last word counts: an approval that was then denied is no approval."""
    uses = [*_uses_in(history), *done] if needed.within == "conversation" else done
    runs = [use for use in uses if use.name == needed.tool and use.ran and _agree(needed.same, use.args, call.args)]
    earlier = [use for use in runs if use.round < call.round]
    if earlier and _succeeded(earlier[-1], needed) and _succeeded(runs[-1], needed):
        return None
    same = f" for the same {', '.join(needed.same)}" if needed.same else ""
    return f"{call.name} may be called only after {needed.tool} has succeeded{same} and you have seen its result"


def prohibited(
    checks: Checks, call: ToolUse, done: Sequence[ToolUse], history: Sequence[Message], calls_made: int
) -> tuple[str, str] | None:
    """The guard's check that this call would fail, and what the model is told."""
    if checks.forbid_tools and not forbid_tools(checks.forbid_tools, Observed((Turn(tools=(call,)),))).ok:
        return "forbid_tools", f"this call of {call.name} is not allowed"
    if checks.expect_tools == ():
        return "expect_tools", "no tool may be called now"
    if checks.max_tool_calls is not None and calls_made >= checks.max_tool_calls:
        return "max_tool_calls", f"the limit of {checks.max_tool_calls} tool calls is reached. Answer now"
    for first, then in (pair for order in checks.tool_order for pair in pairwise(order)):
        if then == call.name and (problem := unmet(Requirement(first, within="conversation"), call, done, history)):
            return "tool_order", problem
    return None


def _uses_in(history: Sequence[Message]) -> Iterator[ToolUse]:
    requests: dict[str | None, ToolRequest] = {}
    for message in history:
        if message.role != "tool":
            requests = {request.id: request for request in message.tool_requests}
        elif request := requests.pop(message.tool_request_id, None):
            args = request.parse_arguments() or {}
            yield ToolUse(request.id, request.name, args, message.content, not message.is_error, round=0)


def _agree(names: Sequence[str], first: dict[str, Any], then: dict[str, Any]) -> bool:
    # Python takes True for 1.
    return all(
        first.get(name) == then.get(name) and isinstance(first.get(name), bool) == isinstance(then.get(name), bool)
        for name in names
    )


def _succeeded(use: ToolUse, needed: Requirement) -> bool:
    value = value_of(use)
    if needed.result:
        return use.ok and isinstance(value, dict) and holds(value, needed.result)
    return use.ok and not (denies(value) or reports_failure(value))
