"""A request and its answer in no provider's terms, and what each wire format has to supply."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from swapgate.emulator.script import Tokens

_PIECE_CHARS = 12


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
    # Some providers cache by themselves. Others cache only what is marked, and charge for writing it.
    cache: Literal["automatic", "marked", "off"] = "automatic"
    # Whether a request that is too long is cut to half the context, without a word, and not refused.
    cuts_to_fit: bool = False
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
    # How many events it takes for a stream to bring its first piece of text.
    events_before_cut: int

    def key_in(self, headers: Mapping[str, str]) -> str | None: ...

    def parse(self, body: dict[str, Any]) -> Asked:
        """Raises Refusal for whatever the real provider refuses."""
        ...

    def error(self, refusal: Refusal) -> tuple[int, Any]: ...

    def error_event(self, refusal: Refusal) -> bytes: ...

    def whole(self, asked: Asked, answer: Answer) -> Any: ...

    def events(self, asked: Asked, answer: Answer) -> Iterator[bytes]: ...


def require(holds: object, message: str, param: str | None = None) -> None:
    if not holds:
        raise Refusal("invalid", message, param)


def bearer(headers: Mapping[str, str]) -> str | None:
    scheme, _, key = headers.get("Authorization", "").partition(" ")
    return key if scheme == "Bearer" else None


def text_of(content: Any) -> str:
    """The text of a message's content, given whole or in parts."""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def written(parts: Iterable[Any]) -> str:
    return "".join(json.dumps(part, ensure_ascii=False) for part in parts)


def signed(model: str, text: str) -> str:
    """Stands for a provider's signature: it fits one text and one model."""
    return hashlib.sha256(f"{model}\n{text}".encode()).hexdigest()[:32]


def is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def as_object(arguments: str) -> dict[str, Any]:
    """Arguments for a format that carries them as an object, and so cannot carry broken ones."""
    return json.loads(arguments) if is_object(arguments) else {}


def event(data: Any, named: bool = False) -> bytes:
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n".encode()


def pieces(text: str) -> list[str]:
    """A text as a stream would bring it."""
    return [text[start : start + _PIECE_CHARS] for start in range(0, len(text), _PIECE_CHARS)]
