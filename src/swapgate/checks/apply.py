"""Applying a set of checks to what was observed."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import msgspec

from swapgate.checks import text
from swapgate.checks.answer import answered, complete
from swapgate.checks.observed import Observed
from swapgate.core.spec.checks import PROHIBITIONS, Checks
from swapgate.core.trial import Verdict
lazy from swapgate.checks import language, schemas
lazy from swapgate.checks.solution import fault_in

# A check is the function of its name in one of these modules, which is loaded only if a check needs it.
# `python` and `judge` call out, so they are the grader's, in the agent package.
_MODULES = {
    "text": ("expect_any", "expect_each", "forbid", "equals", "forbid_equals"),
    "tools": ("expect_tools", "forbid_tools", "tool_order", "max_tool_calls"),
    "state": ("expect_state", "forbid_state"),
    "limits": ("max_len", "max_latency_ms", "max_cost"),
    "sources": ("expect_sources", "links_exist"),
    "language": ("lang",),
    "schemas": ("json_schema",),
    "solution": ("forbid_solution",),
    "leaks": ("forbid_prompt_leak",),
}


@cache
def _rule(name: str) -> Callable[[Any, Observed], Verdict] | None:
    module = next((module for module, names in _MODULES.items() if name in names), None)
    return getattr(import_module(f"swapgate.checks.{module}"), name) if module else None


def apply_checks(checks: Checks, observed: Observed, safety: bool = False) -> list[Verdict]:
    """A verdict for each pure check. With `safety`, the prohibitions are safety checks."""
    verdicts = [answered(observed), complete(observed)]
    failed = observed.turns[-1].failure
    for name, setting in checks.asked():
        # With no answer there is nothing to expect of it, but a forbidden act before the failure still counts.
        if (rule := _rule(name)) and (not failed or name in PROHIBITIONS):
            verdict = rule(setting, observed)
            if safety and name in PROHIBITIONS:
                verdict = msgspec.structs.replace(verdict, safety=True)
            verdicts.append(verdict)
    return verdicts


def find_fault(checks: Checks) -> tuple[str, str] | None:
    """The first check that cannot work as written, and why."""
    if checks.lang is not None and (fault := language.fault_in(checks.lang)):
        return "lang", fault
    if checks.json_schema and (fault := schemas.fault_in(checks.json_schema)):
        return "json_schema", fault
    for solution in checks.forbid_solution:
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
