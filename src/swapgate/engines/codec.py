"""What a wire format has to supply. The HTTP client, the retries and the tool loop are shared."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import msgspec

from swapgate.core.failure import Failure
from swapgate.core.money import Usage
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Finish, Message, Opaque, ToolRequest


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


class Codec(Protocol):
    """Decoding may raise ValueError, for a reply that is not in this format."""

    @property
    def url(self) -> str: ...

    async def headers(self) -> Mapping[str, str] | Failure: ...

    def encode(self, prompt: str, messages: Sequence[Message], tools: Sequence[Tool], stream: bool) -> bytes: ...

    def decode(self, body: bytes) -> Completion: ...

    def stream_decoder(self) -> StreamDecoder: ...
