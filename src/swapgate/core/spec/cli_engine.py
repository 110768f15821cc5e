"""Engines that are an agent's command-line program."""

from typing import Annotated, Any, ClassVar, Literal, Self, get_args
from urllib.parse import urlsplit

from msgspec.structs import force_setattr, replace

from swapgate.core.digest import digest
from swapgate.core.errors import suggest
from swapgate.core.files.documents import Place
from swapgate.core.files.reader import Reader, resolved_by
from swapgate.core.spec.engine import BaseEngine, Limits
from swapgate.core.spec.fields import LocalPath, Name, Settings, Spec

Files = Literal["none", "read", "write", "full"]
_NARROW_TO_WIDE: tuple[Files, ...] = get_args(Files)
# Claude Code's own tools, each with the access that it needs.
OWN_TOOLS: dict[str, Files] = {
    "Read": "read",
    "Glob": "read",
    "Grep": "read",
    "Edit": "write",
    "Write": "write",
    "NotebookEdit": "write",
    "Bash": "full",
    "WebFetch": "none",
    "WebSearch": "none",
}
MACHINE_PATHS = ("HOME", "PATH", "TMPDIR", "CODEX_HOME", "CLAUDE_CONFIG_DIR")
# A subscription is made for one person at a keyboard.
_TURNS_IN_FLIGHT = 2


def _within(narrow: Files, wide: Files) -> bool:
    return _NARROW_TO_WIDE.index(narrow) <= _NARROW_TO_WIDE.index(wide)


class Permissions(Spec, frozen=True):
    """What the program may do besides using the bundle's tools. Left out, `files` is the least that `allow` needs."""

    files: Files | None = None
    allow: tuple[str, ...] = ()

    @property
    def mode(self) -> Files:
        needs = [OWN_TOOLS.get(name.partition("(")[0], "none") for name in self.allow]
        return self.files or max(needs, key=_NARROW_TO_WIDE.index, default="none")

    @property
    def can_write(self) -> bool:
        return not _within(self.mode, "read")


def _command(value: Any, reader: Reader, place: Place) -> Any:
    """A name to find on PATH, or a path. As a list, arguments follow it."""
    words = reader.resolve(tuple[str, ...], value, place)
    if not words or not all(isinstance(word, str) and word and "\0" not in word for word in words):
        raise reader.error(place, "expected a program's name or path, or a list of that and its arguments.")
    return [str(reader.locate(words[0], place)) if "/" in words[0] else words[0], *words[1:]]


class CliEngine(BaseEngine, frozen=True, kw_only=True):
    outside_hash = (*BaseEngine.outside_hash, "command", "workdir", "reported_cost")
    program: ClassVar[str]
    address_variable: ClassVar[str]
    default_host: ClassVar[str]

    command: Annotated[tuple[str, ...], resolved_by(_command)] = ()
    env: Settings = {}
    workdir: LocalPath | None = None
    model: Name | None = None
    permissions: Permissions = Permissions()

    def __post_init__(self) -> None:
        if any(not name or "=" in name or "\0" in name + text for name, text in self.env.items()):
            raise ValueError("`env` holds a name or value that no variable can have. Correct it.")
        if self.model and (self.model.startswith("-") or not self.model.isprintable()):
            raise ValueError(f"{self.model!r} is not a model's name. Correct it.")
        if not (self.limits and self.limits.in_flight):
            force_setattr(self, "limits", replace(self.limits or Limits(), in_flight=_TURNS_IN_FLIGHT))

    @property
    def label(self) -> str:
        return f"{self.kind}/{self.model}" if self.model else self.kind

    @property
    def host(self) -> str | None:
        return urlsplit(self.env.get(self.address_variable, "")).hostname or self.default_host

    @property
    def account(self) -> str:
        return digest([self.kind, self.command, self.env, self.model])

    @property
    def has_own_tools(self) -> bool:
        return self.permissions.mode != "none" or bool(self.permissions.allow)

    @property
    def has_real_effects(self) -> bool:
        """Without a `workdir`, `write` reaches only a folder that is thrown away after the turn."""
        return self.permissions.mode == "full" or (self.permissions.can_write and self.workdir is not None)

    def without_writes(self) -> Self:
        """A copy that reads what this one reads, and can change nothing."""
        if not self.permissions.can_write:
            return self
        allow = tuple(name for name in self.permissions.allow if _within(OWN_TOOLS[name], "read"))
        lists_file_tools = any(OWN_TOOLS[name] != "none" for name in self.permissions.allow)
        return replace(self, permissions=Permissions(None if lists_file_tools else "read", allow))

    def identity(self) -> dict[str, Any]:
        content = super().identity()
        if env := {name: text for name, text in content.pop("env", {}).items() if name not in MACHINE_PATHS}:
            content["env"] = env
        return content


class ClaudeCode(CliEngine, frozen=True, kw_only=True, tag="claude-code"):
    """Claude Code, run for each turn."""

    module = "cli.claude_code"
    program = "claude"
    address_variable = "ANTHROPIC_BASE_URL"
    default_host = "api.anthropic.com"

    # Whether, with no `price`, a turn costs the notional dollars that the program reports.
    reported_cost: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.permissions.allow:
            tool = name.partition("(")[0]
            # Claude Code takes a misspelt name without a word.
            if tool not in OWN_TOOLS:
                raise ValueError(f"`permissions.allow` names the unknown tool {name!r}. {suggest(tool, OWN_TOOLS)}")
            if tool != name:
                raise ValueError(
                    f"Claude Code cannot hold a tool to the pattern {name!r}: it runs other uses that it deems safe. "
                    f"The nearest is `allow: [{tool}]` with `files: {OWN_TOOLS[tool]}`."
                )
            if not _within(OWN_TOOLS[tool], self.permissions.mode):
                raise ValueError(
                    f"the tool {tool} needs more than `files: {self.permissions.mode}`. "
                    f"Remove it from `allow`, or set `files: {OWN_TOOLS[tool]}`."
                )

    @property
    def currency(self) -> str | None:
        return super().currency or ("USD" if self.reported_cost else None)

    @property
    def own_tools(self) -> tuple[str, ...]:
        """A list that names file tools is exact. Otherwise `files` brings its own."""
        allow, mode = self.permissions.allow, self.permissions.mode
        if any(OWN_TOOLS[name] != "none" for name in allow):
            return allow
        return (*(name for name, needs in OWN_TOOLS.items() if needs != "none" and _within(needs, mode)), *allow)


class Codex(CliEngine, frozen=True, kw_only=True, tag="codex"):
    """Codex, run for each turn."""

    module = "cli.codex"
    program = "codex"
    address_variable = "OPENAI_BASE_URL"
    default_host = "api.openai.com"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.permissions.allow:
            raise ValueError(
                "Codex cannot enforce a list of tools. Remove `permissions.allow`; "
                f"the nearest mode is `files: {self.permissions.mode}`."
            )


def beside_prices(engine: BaseEngine, currency: str) -> BaseEngine:
    """An engine as it stands in a bundle priced in this currency, to which reported dollars cannot be added."""
    return replace(engine, reported_cost=False) if isinstance(engine, ClaudeCode) and currency != "USD" else engine


CLI_ENGINES: tuple[type[BaseEngine], ...] = (ClaudeCode, Codex)
