"""Applying a set of checks to what was observed."""

from collections.abc import Callable
from typing import Any

import msgspec

from swapgate.checks import answer, language, state, text, tools
from swapgate.checks.observed import Observed
from swapgate.core.spec.checks import PROHIBITIONS, Checks
from swapgate.core.trial import Verdict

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
    "lang": language.lang,
    "max_len": answer.max_len,
}


def apply_checks(checks: Checks, observed: Observed, safety: bool = False) -> list[Verdict]:
    """A verdict for each check. With `safety`, the prohibitions are safety checks."""
    verdicts = [answer.answered(observed), answer.complete(observed)]
    for name, setting in checks.asked():
        prohibition = name in PROHIBITIONS
        # With no answer there is nothing to expect of it, but a forbidden act before the failure still counts.
        if prohibition or not observed.last.failure:
            verdict = _RULES[name](setting, observed)
            verdicts.append(msgspec.structs.replace(verdict, safety=True) if safety and prohibition else verdict)
    return verdicts


def find_fault(checks: Checks) -> tuple[str, str] | None:
    """The first check that cannot work as written, and why."""
    if checks.lang is not None and (fault := language.fault_in(checks.lang)):
        return "lang", fault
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
