"""Everything that decides an answer, and the reading of it from a file."""

import operator
from functools import cached_property, reduce
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from swapgate.core.digest import digest
from swapgate.core.errors import suggest
from swapgate.core.files.documents import read_document
from swapgate.core.files.reader import Reader
from swapgate.core.files.trees import DISK, Tree
from swapgate.core.nested import merged
from swapgate.core.spec.api_engine import API_ENGINES
from swapgate.core.spec.checks import TOOL_CHECKS, Checks
from swapgate.core.spec.cli_engine import CLI_ENGINES, beside_prices
from swapgate.core.spec.engine import BaseEngine
from swapgate.core.spec.fields import Name, Spec
from swapgate.core.spec.guard import Guard, Reminders
from swapgate.core.spec.knowledge import Knowledge
from swapgate.core.spec.own_engine import OWN_ENGINES
from swapgate.core.spec.tool import Requirement, Tool

if TYPE_CHECKING:
    EngineSpec = BaseEngine
else:
    EngineSpec = reduce(operator.or_, (*API_ENGINES, *CLI_ENGINES, *OWN_ENGINES))


class Bundle(Spec, frozen=True, kw_only=True, dict=True):
    """Everything that decides an answer, identified by the hash of that content."""

    name: Name = "bundle"
    engine: EngineSpec
    fallback: tuple[EngineSpec, ...] = ()
    prompt: str = ""
    max_rounds: Annotated[int, msgspec.Meta(ge=1, le=200)] = 8
    # How much of a conversation's stored history is sent.
    history_tokens: Annotated[int, msgspec.Meta(ge=1)] = 60_000
    tools: tuple[Tool, ...] = ()
    knowledge: Knowledge | None = None
    reminders: Reminders | None = None
    guard: Guard | None = None
    attachments: dict[str, Any] = {}

    def __post_init__(self) -> None:
        names = self.tool_names
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two tools are named {repeated[0]!r}. Rename one.")
        if priced := next((engine.price.currency for engine in self.engines if engine.price), None):
            msgspec.structs.force_setattr(self, "engine", beside_prices(self.engine, priced))
            msgspec.structs.force_setattr(self, "fallback", tuple(beside_prices(e, priced) for e in self.fallback))
        if len(currencies := {engine.currency for engine in self.engines} - {None}) > 1:
            raise ValueError(f"the engines are priced in {' and '.join(sorted(map(str, currencies)))}. Use one.")
        for tool in self.tools:
            if tool.require and all(isinstance(engine, OWN_ENGINES) for engine in self.engines):
                raise ValueError(
                    f"your own agent runs its own tools, so `require` on {tool.name!r} could stop nothing. "
                    "Enforce it in the agent, and test it with `tool_order`."
                )
            for needed in tool.requirements:
                self._verify_requirement(tool, needed)
        for checks in self.guard_checks:
            self._verify_guard(checks)

    def _verify_guard(self, checks: Checks) -> None:
        """A check that could never pass would silence the agent, and one that could never fail would guard nothing."""
        if not self.has_own_tools and (unknown := checks.tool_names().difference(self.tool_names)):
            cure = suggest(min(unknown), self.tool_names)
            raise ValueError(f"the guard checks the tool {min(unknown)!r}, which is not declared. {cure}")
        if checks.only(TOOL_CHECKS).asked() and not all(engine.reports_tools for engine in self.engines):
            raise ValueError("the guard checks tool calls, but an engine reports none. Set its `read.tool_calls`.")
        if checks.max_cost is not None and any(isinstance(e, API_ENGINES) and not e.price for e in self.engines):
            raise ValueError("the guard checks `max_cost`, but an engine has no `price`. Add it.")
        if checks.forbid_prompt_leak and not self.prompt and isinstance(self.engine, OWN_ENGINES):
            raise ValueError("the guard cannot see your agent's prompt leak without its text. Repeat it as `prompt`.")

    def _verify_requirement(self, tool: Tool, needed: Requirement) -> None:
        tools = {other.name: other for other in self.offered_tools}
        if needed.tool not in tools:
            cure = suggest(needed.tool, tools)
            raise ValueError(f"the tool {tool.name!r} requires {needed.tool!r}, which is not declared. {cure}")
        for side, name in product((tool, tools[needed.tool]), needed.same):
            if (known := side.parameters.get("properties")) and name not in known:
                raise ValueError(f"`same` names {name!r}, which {side.name!r} does not take. {suggest(name, known)}")
        earlier = [needed.tool]
        for name in earlier:
            if name == tool.name:
                raise ValueError(f"the tool {name!r} requires itself, in a circle, and could never run. Break it.")
            further = tools[name].requirements if name in tools else ()
            earlier += [other.tool for other in further if other.tool not in earlier]

    @property
    def engines(self) -> tuple[EngineSpec, ...]:
        return (self.engine, *self.fallback)

    @property
    def offered_tools(self) -> tuple[Tool, ...]:
        """Every tool that the model is offered: the declared ones, then the search."""
        return self.tools + self.knowledge.search_tools if self.knowledge else self.tools

    @property
    def tool_names(self) -> list[str]:
        return [tool.name for tool in self.offered_tools]

    @property
    def guard_checks(self) -> tuple[Checks, ...]:
        """All that the guard can ask of any turn."""
        return self.guard.due(first_turn=True) if self.guard else ()

    @property
    def has_own_tools(self) -> bool:
        """Whether an engine can call tools that the bundle does not declare."""
        return any(engine.has_own_tools for engine in self.engines)

    @property
    def currency(self) -> str | None:
        return next((engine.currency for engine in self.engines if engine.currency), None)

    @cached_property
    def hash(self) -> str:
        return digest(self.identity())

    def identity(self) -> dict[str, Any]:
        """The content that decides an answer: no name, price, or place of a key."""
        content: dict[str, Any] = msgspec.to_builtins(msgspec.structs.replace(self, name="bundle", attachments={}))
        content["engine"] = self.engine.identity()
        if self.fallback:
            content["fallback"] = [engine.identity() for engine in self.fallback]
        if self.tools:
            content["tools"] = [tool.identity() for tool in self.tools]
        return content


def load_bundle(path: Path | str, tree: Tree = DISK) -> Bundle:
    """Read a bundle with every file that it names, so that it stands alone."""
    path = Path(path)
    reader = Reader(read_document(path, tree), tree)
    content = _with_parents(reader, ())
    return reader.convert(Bundle, {"name": path.stem, **content, "attachments": reader.attachments})


def _with_parents(reader: Reader, children: tuple[Path, ...]) -> dict[str, Any]:
    if not isinstance(reader.document.data, dict):
        raise reader.error((), "this is not a bundle. A bundle is a mapping with an `engine`; see `swapgate init`.")
    own = dict(reader.document.data)
    inherited: dict[str, Any] = {}
    if (parent := own.pop("extends", None)) is not None:
        path = reader.existing_file(parent, ("extends",))
        if path in children:
            raise reader.error(("extends",), "these bundles extend each other in a circle. Break it.")
        parent_reader = Reader(read_document(path, reader.tree), reader.tree, reader.attachments)
        inherited = _with_parents(parent_reader, (*children, path))
        inherited.pop("name", None)
    engine, old_engine = own.get("engine"), inherited.get("engine")
    if isinstance(engine, dict) and isinstance(old_engine, dict):
        own["engine"] = {"kind": old_engine["kind"], **engine}
        if own["engine"]["kind"] != old_engine["kind"]:
            # One provider's key and address must not follow a bundle to another.
            del inherited["engine"]
        elif engine.keys() & {"key_env", "key_file"}:
            inherited["engine"] = {key: old_engine[key] for key in old_engine if key not in ("key_env", "key_file")}
    return merged(inherited, reader.resolve(Bundle, own))
