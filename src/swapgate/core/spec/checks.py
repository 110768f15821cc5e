"""The checks that a case, a guard or a release plan can ask for."""

from contextvars import ContextVar
from itertools import compress
from operator import is_not
from pathlib import Path
from typing import Annotated, Any

import msgspec

from swapgate.core.files.documents import Place, read_document
from swapgate.core.files.reader import Reader, resolved_by
from swapgate.core.money import Amount
from swapgate.core.spec.fields import Count, Function, Positive, Seconds, Spec
from swapgate.core.spec.solution import Solution
lazy from swapgate.core.spec.bundle import load_bundle

Filled = msgspec.Meta(min_length=1)
# A judge is a bundle, whose guard may name a judge in turn.
_judges_being_read: ContextVar[tuple[Path, ...]] = ContextVar("judges_being_read", default=())


class Pattern(Spec, frozen=True):
    """A phrase that is matched as whole words, to the letter, in any case alone, or by a regular expression."""

    word: str | None = None
    exact: str | None = None
    any_case: str | None = None
    regex: str | None = None

    def __post_init__(self) -> None:
        if sum(value is not None for value in msgspec.structs.astuple(self)) != 1:
            raise ValueError("a phrase takes exactly one of `word`, `exact`, `any_case` and `regex`.")


class ToolMatch(Spec, frozen=True):
    """A call of this tool whose arguments include these."""

    name: str
    args: dict[str, Any] = {}


def _orders(value: Any, reader: Reader, place: Place) -> Any:
    """One order, or a list of them."""
    if isinstance(value, list) and value and not any(isinstance(item, list) for item in value):
        return [reader.resolve(list[str], value, place)]
    return reader.resolve(list[list[str]], value, place)


def _schema(value: Any, reader: Reader, place: Place) -> Any:
    """A schema in place, in a file of its own, or as JSON text. `true` asks for any JSON."""
    if isinstance(value, dict) and list(value) == ["file"]:
        value = read_document(reader.existing_file(value["file"], place), reader.tree).data
    elif isinstance(value, str):
        try:
            value = msgspec.json.decode(value)
        except ValueError, RecursionError:
            raise reader.error(place, "this is not a schema. Write one here, or name it as {file: PATH}.") from None
    return {} if value is True else reader.resolve(Any, value, place)


def _judge_bundle(value: Any, reader: Reader, place: Place) -> str:
    """Take the judge in whole, so that a change to it is a change to the check."""
    path = reader.existing_file(value, place)
    if path in _judges_being_read.get():
        raise reader.error(place, "these bundles judge each other in a circle. Name an independent bundle.")
    if ("judge", path) not in reader.memo:
        outer = _judges_being_read.set((*_judges_being_read.get(), path))
        try:
            bundle = load_bundle(path, reader.tree)
        finally:
            _judges_being_read.reset(outer)
        content = msgspec.json.decode(msgspec.json.encode(bundle))
        reader.memo["judge", path] = reader.attach("judge", bundle.hash, content)
    return str(reader.memo["judge", path])


class Judge(Spec, frozen=True):
    """Another bundle, and what it is to look for in the answer."""

    bundle: Annotated[str, resolved_by(_judge_bundle)]
    rubric: str

    def __post_init__(self) -> None:
        if not self.rubric.strip():
            raise ValueError("the judge's `rubric` is empty. Say what a good answer does.")


class PythonCheck(Spec, frozen=True):
    """A user's function of the turn."""

    call: Function
    timeout_s: Seconds = 30

    @staticmethod
    def prepare(value: Any, reader: Reader, place: Place) -> Any:
        return value if isinstance(value, dict) else {"call": value}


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
    equals: str | None = None
    forbid_equals: tuple[str, ...] = ()
    json_schema: Annotated[dict[str, Any], resolved_by(_schema)] | None = None
    forbid_solution: tuple[Solution, ...] = ()
    forbid_prompt_leak: bool = False
    expect_sources: tuple[str, ...] = ()
    links_exist: bool = False
    max_latency_ms: Annotated[float, msgspec.Meta(gt=0)] | None = None
    max_cost: Amount | None = None
    python: tuple[PythonCheck, ...] = ()
    judge: tuple[Judge, ...] = ()

    def asked(self) -> list[tuple[str, Any]]:
        """Each check that is switched on, with its setting."""
        values = msgspec.structs.astuple(self)
        return list(compress(zip(CHECK_NAMES, values, strict=False), map(is_not, values, _OFF, strict=False)))

    def only(self, names: frozenset[str]) -> Checks:
        """These checks, with the others switched off."""
        return Checks(**{name: value for name, value in self.asked() if name in names})

    def tool_names(self) -> set[str]:
        """The tools that the checks speak of."""
        matches = (*(self.expect_tools or ()), *self.forbid_tools)
        named = {match if isinstance(match, str) else match.name for match in matches}
        return named.union(*self.tool_order)


# A case's own fields come after those of its checks, and are left out. Each of these values exists only once.
_OFF = msgspec.structs.astuple(Checks())
CHECK_NAMES: tuple[str, ...] = Checks.__struct_fields__
# These add up with a suite's defaults, apply to every turn, and are the safety checks of a safety case.
PROHIBITIONS = frozenset(name for name in CHECK_NAMES if name.startswith("forbid") or name == "tool_order")
TOOL_CHECKS = frozenset({"expect_tools", "forbid_tools", "tool_order", "max_tool_calls"})
# These need nothing but the answer's text, so they can be tried on examples for free.
TEXT_CHECKS = frozenset(
    "expect_any expect_each forbid equals forbid_equals lang max_len json_schema forbid_solution".split()
)
