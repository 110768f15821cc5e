"""What a wire format has to supply. The HTTP client, the retries and the tool loop are shared."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import msgspec

from swapgate.core.digest import digest
from swapgate.core.failure import Failure
from swapgate.core.money import Usage
from swapgate.core.secrets import expand, read_key
from swapgate.core.spec.api_engine import ApiEngine
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Finish, Message, Opaque, ToolRequest
from swapgate.engines.history import Manners
from swapgate.engines.pool import EnginePool

CUT_SHORT = Failure("server", "the stream ended before the answer did")
# Data in a stream that is not JSON, and says nothing.
NO_EVENT = (b"[DONE]", b"")


class Completion(msgspec.Struct, frozen=True):
    """One reply of a model, in no vendor's terms."""

    text: str = ""
    reasoning: str = ""
    tool_requests: tuple[ToolRequest, ...] = ()
    finish: Finish = "stop"
    usage: Usage | None = None
    model: str | None = None
    fingerprint: str | None = None
    opaque: Opaque | None = None
    failure: Failure | None = None


class StreamDecoder(Protocol):
    def feed(self, data: bytes) -> str:
        """Take one event's data, and give the answer text that it adds."""
        ...

    def result(self) -> Completion:
        """The whole reply. A stream that never said it was over is a failure."""
        ...


class TokenDetails(msgspec.Struct):
    """The breakdown of a count in either of OpenAI's formats."""

    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class Codec(ABC):
    """Decoding may raise ValueError, for a reply that is not in this format."""

    manners = Manners()

    def __init__(self, spec: ApiEngine, pool: EnginePool) -> None:
        self.spec = spec
        # Whose opaque state this engine takes back.
        self.owner = digest([spec.kind, spec.url, spec.model])
        self.key = read_key(spec.key_env, spec.key_file)
        given = {name: expand(value) for name, value in spec.headers.items()}
        own = {"Content-Type": "application/json"} | self.own_headers(self.key)
        self.fixed_headers = {name: own[name] for name in own if name.lower() not in map(str.lower, given)} | given

    @abstractmethod
    def address(self) -> str: ...

    @abstractmethod
    def encode(self, prompt: str, messages: Sequence[Message], tools: Sequence[Tool], stream: bool) -> bytes:
        """`messages` already suit this codec's `manners`."""

    @abstractmethod
    def decode(self, body: bytes) -> Completion: ...

    @abstractmethod
    def stream_decoder(self) -> StreamDecoder: ...

    def own_headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    async def headers(self, spent_s: float) -> Mapping[str, str] | Failure:
        """`spent_s` of the request's time is already gone."""
        return self.fixed_headers

    def renews(self, refused: Mapping[str, str]) -> bool:
        """Told of headers that got a 401, says whether the next ones will differ."""
        return False

    def bind(self, reply: Completion, prompt: str, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        """Judge a reply beside its request: tie opaque state to it, or fail a reply that did not read all of it."""
        return reply

    def at(self, path: str) -> str:
        base, mark, query = self.spec.url.partition("?")
        return f"{base.rstrip('/').removesuffix(path)}{path}{mark}{query}"

    def request(self, body: dict[str, Any], stream: bool) -> bytes:
        body |= self.spec.params
        if stream:
            body["stream"] = True
        return msgspec.json.encode(body)


def described(tool: Tool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description} if tool.description else {"name": tool.name}


def arguments_text(arguments: Any) -> str:
    """Some servers send a call's arguments as an object."""
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return msgspec.json.encode(arguments).decode()
