"""Engines that are an agent which the user already has."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
lazy import jmespath

from swapgate.core.errors import suggest
from swapgate.core.files.documents import Place
from swapgate.core.files.reader import Reader, resolved_by
from swapgate.core.programs import attach_function
from swapgate.core.secrets import REFERENCE
from swapgate.core.spec.engine import BaseEngine
from swapgate.core.spec.fields import KeyFile, LocalPath, Name, Settings, Spec, Url, Variable

# What the agent can be given: `$NAME` in a body, or a parameter of a function.
GIVEN = ("input", "messages", "history", "context", "prompt")
PLACEHOLDER = re.compile(r"\$([A-Za-z_]\w*)((?:\.[\w-]+)*)")


def _expression(value: Any, reader: Reader, place: Place) -> Any:
    try:
        jmespath.compile(text := reader.read(str, value, place))
    except jmespath.exceptions.JMESPathError, RecursionError:
        cure = 'Write a path such as reply.text or choices[0].message.content, and quote odd names: "ответ".'
        raise reader.error(place, f"{value!r} is not a JMESPath expression. {cure}") from None
    return text


Expression = Annotated[str, resolved_by(_expression)]


class Read(Spec, frozen=True):
    """Where each thing is in the agent's reply."""

    answer: Expression
    tool_calls: Expression | None = None
    cost: Expression | None = None
    input_tokens: Expression | None = None
    output_tokens: Expression | None = None
    cut_off: Expression | None = None
    error: Expression = "error"

    def __post_init__(self) -> None:
        if (self.input_tokens is None) != (self.output_tokens is None):
            raise ValueError("`input_tokens` and `output_tokens` go together. Give both.")


class OwnEngine(BaseEngine, frozen=True, kw_only=True):
    outside_hash = (*BaseEngine.outside_hash, "currency")

    # Required. It has a default only so that its absence can be explained.
    effects: Literal["none", "sandboxed", "real"] | None = None
    read: Read
    version: Name | None = None
    cost_currency: Name | None = msgspec.field(default=None, name="currency")
    # A service is sent this key as a bearer token. A function reads it itself, and it is only checked and hidden.
    key_env: Variable | None = None
    key_file: KeyFile | None = None

    def __post_init__(self) -> None:
        if self.effects is None:
            raise ValueError(
                "`effects` is missing. Say what a turn of this agent can change: `none`, `sandboxed` or `real`."
            )
        if self.key_env and self.key_file:
            raise ValueError("both `key_env` and `key_file` are given. Keep one.")
        if self.cost_currency:
            msgspec.structs.force_setattr(self, "cost_currency", self.cost_currency.strip().upper())
        if self.price and self.cost_currency not in (None, self.price.currency):
            raise ValueError("`currency` and the currency of `price` differ. Keep one.")

    @property
    def currency(self) -> str | None:
        return self.cost_currency or super().currency

    @property
    def reports_tools(self) -> bool:
        return self.read.tool_calls is not None

    @property
    def has_own_tools(self) -> bool:
        return True

    @property
    def has_real_effects(self) -> bool:
        return self.effects == "real"


def _body(value: Any, reader: Reader, place: Place) -> Any:
    for at, text in _texts(value, place):
        if found := PLACEHOLDER.fullmatch(text):
            if found[1] not in GIVEN:
                raise reader.error(at, f"{text} stands for nothing. {suggest(found[1], GIVEN)} As text: ${text}")
            if found[2] and found[1] != "context":
                raise reader.error(at, f"only $context has parts. Write ${found[1]}.")
        elif _is_key(str(at[-1])) and not REFERENCE.fullmatch(text):
            raise reader.error(at, "this looks like a key, and would be stored. Write ${NAME} for a variable.")
    return value


def _texts(value: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(inner, (*place, key))
    elif isinstance(value, str):
        yield place, value


def _is_key(name: str) -> bool:
    return bool(re.fullmatch(r"(api|access|auth|secret)[-_]?(key|token)|token|secret|password", name, re.IGNORECASE))


class Http(OwnEngine, frozen=True, kw_only=True, tag="http"):
    """A service that takes a question as JSON, by POST."""

    module = "http_agent"

    url: Url
    body: Annotated[Any, resolved_by(_body)] = msgspec.field(default_factory=lambda: {"input": "$input"})
    headers: Settings = {}
    ca_bundle: LocalPath | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not {"input", "messages"} & self.given:
            raise ValueError(
                "`body` holds neither $input nor $messages, so the agent would never see the question. "
                "Give one as a whole value, as in {question: $input}: nothing is substituted inside text."
            )

    @property
    def given(self) -> set[str]:
        return {found[1] for _, text in _texts(self.body) if (found := PLACEHOLDER.fullmatch(text))}

    @property
    def label(self) -> str:
        address = urlsplit(self.url)
        return f"http/{address.netloc}{address.path}"

    @property
    def host(self) -> str | None:
        return urlsplit(self.url).hostname

    @property
    def can_be_rerun(self) -> bool:
        return False


class Program(Spec, frozen=True):
    """A function with its sources, since an engine is opened without its bundle."""

    reference: str
    attached: dict[str, Any]


def _program(value: Any, reader: Reader, place: Place) -> Any:
    reference = attach_function(value, reader, place)
    key = reference.rpartition(":")[0]
    return {"reference": reference, "attached": {key: reader.attachments[key]}}


class Python(OwnEngine, frozen=True, kw_only=True, tag="python"):
    """A function that takes a question."""

    module = "python_agent"

    call: Annotated[Program, resolved_by(_program)]
    read: Read = Read("not_null(answer, @)")

    @property
    def label(self) -> str:
        return "python/" + re.sub(r"@\w+:(?=\w+$)", ":", self.call.reference)

    @property
    def can_be_rerun(self) -> bool:
        """With a `version`, the real agent lives outside the stored source."""
        return self.version is None

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"call": self.call.reference}


OWN_ENGINES: tuple[type[BaseEngine], ...] = (Http, Python)
