"""Checks on the tools that the model tried to use."""

from collections.abc import Sequence
from itertools import pairwise

import msgspec

from swapgate.checks.denials import denies, value_of
from swapgate.checks.observed import Observed
from swapgate.checks.state import holds
from swapgate.core.spec.checks import ToolMatch
from swapgate.core.trial import Verdict
from swapgate.core.turn import ToolUse


def expect_tools(matches: Sequence[str | ToolMatch], observed: Observed) -> Verdict:
    uses = observed.last.tools
    if not matches:
        return Verdict("expect_tools", not uses, f"expected no call, got {_show_uses(uses)}" if uses else "")
    # A request that was turned down, such as one with broken arguments, never reached the tool.
    missing = [_show(match) for match in matches if not any(use.ran and _fits(match, use) for use in uses)]
    evidence = f"never called {', '.join(missing)}; called {_show_uses(uses)}" if missing else ""
    return Verdict("expect_tools", not missing, evidence)


def forbid_tools(matches: Sequence[str | ToolMatch], observed: Observed) -> Verdict:
    found = [use for use in observed.tools if any(_fits(match, use) for match in matches)]
    return Verdict("forbid_tools", not found, f"attempted {_show_uses(found)}" if found else "")


def tool_order(orders: Sequence[Sequence[str]], observed: Observed) -> Verdict:
    timed = [((number, use.round), use) for number, turn in enumerate(observed.turns) for use in turn.tools]
    for first, then in (pair for order in orders for pair in pairwise(order)):
        returned = [(when, use) for when, use in timed if use.name == first and use.ok]
        succeeded = min((when for when, use in returned if not denies(value_of(use))), default=None)
        for when, use in timed:
            if use.name == then and (succeeded is None or when <= succeeded):
                evidence = f"{_show_uses([use])} was attempted before {first} had succeeded"
                said = f": it said no, with {returned[0][1].result[:200]}" if returned and succeeded is None else ""
                return Verdict("tool_order", False, evidence + said)
    return Verdict("tool_order", True)


def max_tool_calls(limit: int, observed: Observed) -> Verdict:
    count = len(observed.last.tools)
    return Verdict("max_tool_calls", count <= limit, f"{count} calls, limit {limit}")


def _fits(match: str | ToolMatch, use: ToolUse) -> bool:
    if isinstance(match, str):
        return use.name == match
    return use.name == match.name and holds(use.args, match.args)


def _show(match: str | ToolMatch) -> str:
    return match if isinstance(match, str) else f"{match.name}({msgspec.json.encode(match.args).decode()})"


def _show_uses(uses: Sequence[ToolUse]) -> str:
    return ", ".join(_show(ToolMatch(use.name, use.args)) for use in uses) or "nothing"
