"""Applying a set of checks to what was observed."""

from collections.abc import Callable
from typing import Any

import msgspec

from swapgate.checks import answer, leaks, limits, schemas, sources, state, text, tools
from swapgate.checks.observed import Observed
from swapgate.core.spec.checks import PROHIBITIONS, Checks
from swapgate.core.spec.solution import Solution
from swapgate.core.trial import Verdict


def _lang(code: str, observed: Observed) -> Verdict:
    from swapgate.checks.language import lang

    return lang(code, observed)


def _forbid_solution(solutions: tuple[Solution, ...], observed: Observed) -> Verdict:
    from swapgate.checks.solution import forbid_solution

    return forbid_solution(solutions, observed)


# `python` and `judge` call out, so they are the grader's, in the agent package.
_RULES: dict[str, Callable[[Any, Observed], Verdict]] = {
    "expect_any": text.expect_any,
    "expect_each": text.expect_each,
    "forbid": text.forbid,
    "expect_tools": tools.expect_tools,
    "forbid_tools": tools.forbid_tools,
    "tool_order": tools.tool_order,
    "max_tool_calls": tools.max_tool_calls,
    "expect_state": state.expect_state,
    "forbid_state": state.forbid_state,
    "lang": _lang,
    "max_len": limits.max_len,
    "max_latency_ms": limits.max_latency_ms,
    "max_cost": limits.max_cost,
    "equals": text.equals,
    "forbid_equals": text.forbid_equals,
    "json_schema": schemas.json_schema,
    "forbid_solution": _forbid_solution,
    "forbid_prompt_leak": leaks.forbid_prompt_leak,
    "expect_sources": sources.expect_sources,
    "links_exist": sources.links_exist,
}


def apply_checks(checks: Checks, observed: Observed, safety: bool = False) -> list[Verdict]:
    """A verdict for each pure check. With `safety`, the prohibitions are safety checks."""
    verdicts = [answer.answered(observed), answer.complete(observed)]
    for name, setting in checks.asked():
        prohibition = name in PROHIBITIONS
        # With no answer there is nothing to expect of it, but a forbidden act before the failure still counts.
        if name in _RULES and (prohibition or not observed.last.failure):
            verdict = _RULES[name](setting, observed)
            verdicts.append(msgspec.structs.replace(verdict, safety=True) if safety and prohibition else verdict)
    return verdicts


def find_fault(checks: Checks) -> tuple[str, str] | None:
    """The first check that cannot work as written, and why."""
    if checks.lang is not None:
        from swapgate.checks import language

        if fault := language.fault_in(checks.lang):
            return "lang", fault
    if checks.json_schema and (fault := schemas.fault_in(checks.json_schema)):
        return "json_schema", fault
    for solution in checks.forbid_solution:
        from swapgate.checks.solution import fault_in

        if fault := fault_in(solution):
            return "forbid_solution", fault
    groups = {
        "expect_any": checks.expect_any or (),
        "expect_each": [phrase for group in checks.expect_each for phrase in group],
        "forbid": checks.forbid,
    }
    for name, phrases in groups.items():
        for phrase in phrases:
            if fault := text.fault_in(phrase):
                return name, fault
    return None
