"""The checks that a case, a guard or a release plan can ask for."""

from typing import Annotated, Any

import msgspec

from swapgate.core.documents import Place
from swapgate.core.reader import Reader, resolved_by
from swapgate.core.spec.fields import Count, Positive, Spec

Filled = msgspec.Meta(min_length=1)


class Pattern(Spec, frozen=True):
    """A phrase that is matched as whole words, to the letter, or by a regular expression."""

    word: str | None = None
    exact: str | None = None
    regex: str | None = None

    def __post_init__(self) -> None:
        if sum(value is not None for value in msgspec.structs.astuple(self)) != 1:
            raise ValueError("a phrase takes exactly one of `word`, `exact` and `regex`.")


class ToolMatch(Spec, frozen=True):
    """A call of this tool whose arguments include these."""

    name: str
    args: dict[str, Any] = {}


def _orders(value: Any, reader: Reader, place: Place) -> Any:
    """One order, or a list of them."""
    if isinstance(value, list) and value and not any(isinstance(item, list) for item in value):
        return [reader.resolve(list[str], value, place)]
    return reader.resolve(list[list[str]], value, place)


Phrase = str | Pattern
ToolOrder = Annotated[tuple[str, ...], msgspec.Meta(min_length=2)]


class Checks(Spec, frozen=True, kw_only=True):
    expect_any: Annotated[tuple[Phrase, ...], Filled] | None = None
    expect_each: tuple[Annotated[tuple[Phrase, ...], Filled], ...] = ()
    forbid: tuple[Phrase, ...] = ()
    expect_tools: tuple[str | ToolMatch, ...] | None = None
    forbid_tools: tuple[str | ToolMatch, ...] = ()
    tool_order: Annotated[tuple[ToolOrder, ...], resolved_by(_orders)] = ()
    max_tool_calls: Count | None = None
    expect_state: Annotated[dict[str, Any], Filled] | None = None
    forbid_state: tuple[Annotated[dict[str, Any], Filled], ...] = ()
    lang: str | None = None
    max_len: Positive | None = None

    def asked(self) -> list[tuple[str, Any]]:
        """Each check that is switched on, with its setting."""
        return [(name, value) for name, off in _OFF if (value := getattr(self, name)) is not off and value != off]

    def tool_names(self) -> set[str]:
        """The tools that the checks speak of."""
        matches = (*(self.expect_tools or ()), *self.forbid_tools)
        named = {match if isinstance(match, str) else match.name for match in matches}
        return named.union(*self.tool_order)


_OFF = tuple(zip(Checks.__struct_fields__, msgspec.structs.astuple(Checks()), strict=True))
CHECK_NAMES: tuple[str, ...] = Checks.__struct_fields__
# These add up with a suite's defaults, apply to every turn, and are the safety checks of a safety case.
PROHIBITIONS = frozenset(name for name in CHECK_NAMES if name.startswith("forbid") or name == "tool_order")
TOOL_CHECKS = frozenset({"expect_tools", "forbid_tools", "tool_order", "max_tool_calls"})
