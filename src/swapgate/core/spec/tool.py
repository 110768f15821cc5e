"""Tools, and the fixtures that stand in for them on the bench."""

import re
from typing import Any, Literal

import msgspec

from swapgate.core.money import Amount
from swapgate.core.spec.engine import without_key_places
from swapgate.core.spec.fields import Function, LocalPath, Seconds, Settings, Spec, Url


class Requirement(Spec, frozen=True):
    """A tool that must have succeeded first, for the `same` values of these arguments."""

    tool: str
    same: tuple[str, ...] = ()
    # Values that its result must hold, for a tool that says no without failing.
    result: dict[str, Any] = {}
    within: Literal["turn", "conversation"] = "turn"


class Tool(Spec, frozen=True):
    """A tool that the model is offered, with the code behind it and the rules on its use."""

    name: str
    description: str = ""
    parameters: dict[str, Any] = msgspec.field(default_factory=lambda: {"type": "object", "properties": {}})
    call: Function | None = None
    url: Url | None = None
    headers: Settings = {}
    ca_bundle: LocalPath | None = None
    require: tuple[str | Requirement, ...] = ()
    effect: Literal["read", "write"] = "write"
    cost: Amount = 0.0
    timeout_s: Seconds = 60

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise ValueError(f"providers refuse the tool name {self.name!r}. Use up to 64 of A-Z, a-z, 0-9, _ and -.")
        if self.call and self.url:
            raise ValueError(f"the tool {self.name!r} has both `call` and `url`. Keep one.")
        if (self.headers or self.ca_bundle) and not self.url:
            raise ValueError(f"the tool {self.name!r} has `headers` or `ca_bundle`, but no `url`. Add it.")
        if self.can_run and self.declares("context"):
            raise ValueError(
                f"the tool {self.name!r} has a parameter `context`, which only the server may set. Rename it, or "
                "remove it from `parameters` to be given the user's context."
            )

    def declares(self, argument: str) -> bool:
        properties = self.parameters.get("properties")
        return isinstance(properties, dict) and argument in properties

    @property
    def takes_anything(self) -> bool:
        return self.parameters in ({}, {"type": "object"}, {"type": "object", "properties": {}})

    @property
    def requirements(self) -> list[Requirement]:
        return [Requirement(needed) if isinstance(needed, str) else needed for needed in self.require]

    @property
    def can_run(self) -> bool:
        """Whether there is real code behind the tool."""
        return self.call is not None or self.url is not None

    def identity(self) -> dict[str, Any]:
        """The settings that decide an answer."""
        content = {key: value for key, value in msgspec.to_builtins(self).items() if key not in ("cost", "ca_bundle")}
        return content | {"headers": without_key_places(self.headers)} if self.headers else content


class Recorded(Spec, frozen=True):
    """What a tool returns to a call whose arguments include these."""

    args: dict[str, Any] = {}
    result: Any = msgspec.UNSET
    error: str | None = None

    def __post_init__(self) -> None:
        if (self.result is not msgspec.UNSET) == (self.error is not None):
            raise ValueError("an item of `by_args` takes exactly one of `result` and `error`.")


class Fixture(Spec, frozen=True):
    """What a tool returns on the bench: a fixed result, an error, or what a function makes of the call.

    The first of `by_args` that fits the call answers before any of those.
    """

    result: Any = msgspec.UNSET
    error: str | None = None
    call: Function | None = None
    by_args: tuple[Recorded, ...] = ()

    def __post_init__(self) -> None:
        given = (self.result is not msgspec.UNSET) + (self.error is not None) + (self.call is not None)
        if given > 1 or not (given or self.by_args):
            raise ValueError("a fixture takes exactly one of `result`, `error` and `call`.")
