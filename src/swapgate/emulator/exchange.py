"""A request and its answer in no provider's terms, and what each wire format has to supply."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from swapgate.emulator.script import Tokens


@dataclass
class Asked:
    model: str
    stream: bool = False
    prompt: str = ""
    user: str = ""
    # Everything that the model was sent, in the order in which a provider caches it.
    transcript: str = ""
    tools: list[str] = field(default_factory=list)
    # The tool results that end the request, as pairs of name and text.
    results: list[tuple[str, str]] = field(default_factory=list)
    round: int = 1
    max_tokens: int | None = None
    body: dict[str, Any] = field(default_factory=dict)


@dataclass
class Answer:
    number: int
    # Stands for this answer in ids, and is the same whenever the script is played.
    seed: str
    text: str
    reasoning: str
    # Pairs of a tool's name and the text of its arguments.
    calls: list[tuple[str, str]]
    finish: str
    usage: Tokens | None


class Refusal(Exception):
    """A request that the provider would turn away. `fault` is a script's fault, `invalid` or `unknown_model`."""

    def __init__(self, fault: str, message: str = "", param: str | None = None) -> None:
        self.fault, self.message, self.param = fault, message, param


class Wire(Protocol):
    paths: tuple[str, ...]

    def key_in(self, headers: Mapping[str, str]) -> str | None: ...

    def parse(self, body: dict[str, Any]) -> Asked:
        """Raises Refusal for whatever the real provider refuses."""
        ...

    def error(self, refusal: Refusal) -> tuple[int, Any]: ...

    def whole(self, asked: Asked, answer: Answer) -> Any: ...

    def events(self, asked: Asked, answer: Answer) -> Iterator[bytes]: ...


def pieces(text: str, size: int = 12) -> list[str]:
    """A text as a stream would bring it."""
    return [text[start : start + size] for start in range(0, len(text), size)]
