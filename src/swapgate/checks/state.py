"""Checks on what the tools left behind, whatever the answer claims."""

import math
from collections.abc import Sequence
from typing import Any

import msgspec

from swapgate.checks.observed import Observed
from swapgate.core.nested import leaves
from swapgate.core.trial import Verdict

_ABSENT = sentinel("_ABSENT")


def expect_state(expected: dict[str, Any], observed: Observed) -> Verdict:
    wrong = [
        f"{'.'.join(path)} is {_show(actual)}, expected {_show(value)}"
        for path, value in leaves(expected)
        if not _same(actual := _at(observed.state, path), value)
    ]
    return Verdict("expect_state", not wrong, "; ".join(wrong))


def forbid_state(forbidden: Sequence[dict[str, Any]], observed: Observed) -> Verdict:
    found = [
        f"{'.'.join(path)} is {_show(value)}"
        for values in forbidden
        for path, value in leaves(values)
        if _same(_at(observed.state, path), value)
    ]
    return Verdict("forbid_state", not found, "; ".join(found))


def holds(actual: dict[str, Any], wanted: dict[str, Any]) -> bool:
    """Whether a mapping has these values, beside any others."""
    return all(_same(_at(actual, path), value) for path, value in leaves(wanted)) if wanted else True


def _at(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif "." in key:
            value = _at(value, key.split("."))
        else:
            return _ABSENT
    return value


def _same(actual: Any, wanted: Any) -> bool:
    if type(actual) is float and type(wanted) in (int, float):
        # A fixture that adds 0.1 and 0.2 has left 0.3.
        return math.isclose(actual, wanted, rel_tol=1e-12)
    return bool(actual == wanted) and isinstance(actual, bool) == isinstance(wanted, bool)


def _show(value: Any) -> str:
    return "absent" if value is _ABSENT else msgspec.json.encode(value).decode()[:200]
