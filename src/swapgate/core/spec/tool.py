"""Tools, and the fixtures that stand in for them on the bench."""

import re
from typing import Any, Literal

import msgspec

from swapgate.core.money import Amount
from swapgate.core.spec.fields import Function, Seconds, Spec


class Tool(Spec, frozen=True):
    name: str
    description: str = ""
    parameters: dict[str, Any] = msgspec.field(default_factory=lambda: {"type": "object", "properties": {}})
    call: Function | None = None
    effect: Literal["read", "write"] = "write"
    cost: Amount = 0.0
    timeout_s: Seconds = 60

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise ValueError(f"providers refuse the tool name {self.name!r}. Use up to 64 of A-Z, a-z, 0-9, _ and -.")

    @property
    def can_run(self) -> bool:
        """Whether there is real code behind the tool."""
        return self.call is not None

    def identity(self) -> dict[str, Any]:
        """The settings that decide an answer."""
        return {key: value for key, value in msgspec.to_builtins(self).items() if key != "cost"}


class Fixture(Spec, frozen=True):
    """What a tool returns on the bench: a fixed result, an error, or what a function makes of the call."""

    result: Any = msgspec.UNSET
    error: str | None = None
    call: Function | None = None

    def __post_init__(self) -> None:
        if (self.result is not msgspec.UNSET) + (self.error is not None) + (self.call is not None) != 1:
            raise ValueError("a fixture takes exactly one of `result`, `error` and `call`.")
