"""A script: the rules by which a simulated model answers."""

import re
from typing import Annotated, Any, Literal

import msgspec

Fault = Literal[
    "auth",
    "region",
    "quota",
    "rate_limit",
    "server",
    "overloaded",
    "context",
    "filtered",
    "error_in_200",
    "hang",
    "reset",
    "cut",
]
# Whose Chat Completions the emulator imitates.
Dialect = Literal["openai", "yandex", "deepseek", "openrouter", "gemini", "azure", "ollama"]
Milliseconds = Annotated[float, msgspec.Meta(ge=0)]


class _Part(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class When(_Part, frozen=True):
    """Every condition must hold. Those on text are regular expressions, searched without regard to case."""

    model: str | None = None
    prompt: str | None = None
    user: str | None = None
    history: str | None = None
    after: str | None = None
    result: str | None = None
    round: int | None = None

    def __post_init__(self) -> None:
        for pattern in filter(None, (self.model, self.prompt, self.user, self.history, self.result)):
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}. Fix it.") from None


class ToolCall(_Part, frozen=True):
    """`args` given as text are sent as they are, valid JSON or not."""

    name: str
    args: Any = {}


class Tokens(_Part, frozen=True):
    """`input` is all of it, with `cached` and `cache_write` inside; `reasoning` is inside `output`."""

    input: int
    output: int
    cached: int = 0
    cache_write: int = 0
    reasoning: int = 0


class Raw(_Part, frozen=True):
    """A reply sent exactly as written. A body that is not text is sent as JSON."""

    body: Any = ""
    status: int = 200
    headers: dict[str, str] = {}


class Rule(_Part, frozen=True):
    """When it applies, and what the model then says, calls or suffers."""

    when: When = When()
    chance: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    times: int | None = None
    say: tuple[str, ...] = ()
    reasoning: str = ""
    call: tuple[ToolCall, ...] = ()
    finish: Literal["stop", "length", "filtered"] = "stop"
    usage: Tokens | None = None
    report_usage: bool = True
    fault: Fault | None = None
    retry_after: str | None = None
    raw: Raw | None = None
    latency_ms: Milliseconds | None = None


class Script(_Part, frozen=True):
    """The rules by which a simulated model answers. The first that applies is used."""

    rules: tuple[Rule, ...] = ()
    dialect: Dialect = "openai"
    seed: int = 0
    key: str | None = None
    models: tuple[str, ...] = ()
    latency_ms: Milliseconds = 0
    jitter_ms: Milliseconds = 0
    chunk_ms: Milliseconds = 0
    context_tokens: int = 1_000_000
    cache_min_tokens: int = 1024
    token_life_s: float = 1800
