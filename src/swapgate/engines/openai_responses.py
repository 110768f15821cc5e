"""OpenAI's Responses format. The history is ours, so the provider is asked to store nothing."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import msgspec

from swapgate.core.failure import Failure
from swapgate.core.money import Usage, counted_with_cache_inside
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Finish, Message, Opaque, ToolRequest
from swapgate.engines.codec import CUT_SHORT, NO_EVENT, Codec, Completion, TokenDetails, arguments_text, described
from swapgate.engines.faults import failure_of
from swapgate.engines.history import Manners, sendable_name
from swapgate.engines.tool_loop import opener

_INCOMPLETE: dict[str | None, Finish] = {"max_output_tokens": "length", "content_filter": "filtered"}
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_BETWEEN_MESSAGES = "\n\n"


class _Part(msgspec.Struct, omit_defaults=True):
    type: str = ""
    text: str | None = None
    refusal: str | None = None


class _Item(msgspec.Struct, omit_defaults=True):
    type: str
    id: str | None = None
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    encrypted_content: str | None = None
    phase: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None

    @property
    def text(self) -> str:
        return "".join(part.text or part.refusal or "" for part in self.content or ())


class _Usage(msgspec.Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    input_tokens_details: TokenDetails | None = None
    output_tokens_details: TokenDetails | None = None


class _Incomplete(msgspec.Struct):
    reason: str | None = None


class _Reply(msgspec.Struct):
    output: list[_Item] | None = None
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    usage: _Usage | None = None
    model: str | None = None
    error: Any = None


class _Event(msgspec.Struct):
    type: str = ""
    output_index: int = 0
    delta: Any = None
    item: _Item | None = None
    response: _Reply | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Reply).decode
_decode_event = msgspec.json.Decoder(_Event).decode


class ResponsesCodec(Codec):
    manners = Manners(blank_messages=False)

    def address(self) -> str:
        return self.at("/responses")

    def encode(self, prompt: str, messages: Sequence[Message], tools: Sequence[Tool], stream: bool) -> bytes:
        body: dict[str, Any] = {
            "model": self.spec.model,
            "input": [item for message in messages for item in _items(message)],
            "store": False,
        }
        if prompt:
            body["instructions"] = prompt
        if tools:
            # Left unsaid, `strict` is on here, and turns every optional argument into a required one.
            body["tools"] = [
                {"type": "function", **described(tool), "parameters": tool.parameters, "strict": False}
                for tool in tools
            ]
        return self.request(body, stream)

    def decode(self, body: bytes) -> Completion:
        reply = _decode(body)
        if reply.output is None and not reply.error:
            raise ValueError("it has no `output`")
        return _completion(reply, self.owner)

    def stream_decoder(self) -> _ResponsesStream:
        return _ResponsesStream(self.owner)


class _ResponsesStream:
    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._items: list[_Item] = []
        self._speaking: int | None = None
        self._whole: _Reply | None = None
        self._failure: Failure | None = None

    def feed(self, data: bytes) -> str:
        if data.strip() in NO_EVENT:
            return ""
        event = _decode_event(data)
        if event.type in ("response.output_text.delta", "response.refusal.delta") and isinstance(event.delta, str):
            if not event.delta:
                return ""
            is_next = self._speaking not in (None, event.output_index)
            self._speaking = event.output_index
            return _BETWEEN_MESSAGES + event.delta if is_next else event.delta
        if event.type == "response.output_item.done" and event.item:
            self._items.append(event.item)
        elif event.type in _ENDINGS and event.response:
            self._whole = event.response
            self._whole.status = self._whole.status or event.type.removeprefix("response.")
        elif event.error or event.type == "error":
            self._failure = self._failure or failure_of(event.error or msgspec.json.decode(data))
        return ""

    def result(self) -> Completion:
        if self._failure or self._whole is None:
            return Completion(finish="broken", failure=self._failure or CUT_SHORT)
        # Some servers leave the items out of the last event.
        self._whole.output = self._whole.output or self._items
        return _completion(self._whole, self._owner)


def _items(message: Message) -> Iterator[dict[str, Any]]:
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.tool_request_id, "output": message.content}
        return
    calls = (
        {"type": "function_call", "call_id": call.id, "name": sendable_name(call), "arguments": call.sendable_arguments}
        for call in message.tool_requests
    )
    kept = message.opaque.data if message.opaque else []
    if not kept or message.content != _BETWEEN_MESSAGES.join(item["content"] for item in kept if "role" in item):
        kept = [item for item in kept if item["type"] == "reasoning"]
        if message.content or not message.tool_requests:
            kept.append({"type": "message", "role": message.role, "content": message.content})
    for item in kept:
        yield from islice(calls, 1) if item["type"] == "function_call" else (item,)
    yield from calls


def _kept(output: Sequence[_Item]) -> list[dict[str, Any]]:
    """A reply as it goes back: in its own order, each message with its phase. A call has only its place here."""
    kept: list[dict[str, Any]] = []
    for item in output:
        if item.type == "reasoning" and item.encrypted_content:
            kept.append({"summary": []} | msgspec.to_builtins(item))
        elif item.type == "message" and item.text:
            phase = {"phase": item.phase} if item.phase else {}
            kept.append({"type": "message", "role": "assistant", "content": item.text, **phase})
        elif item.type == "function_call":
            kept.append({"type": "function_call"})
    # Reasoning that led to nothing is refused.
    while kept and kept[-1]["type"] == "reasoning":
        kept.pop()
    return kept if any(item["type"] == "reasoning" or "phase" in item for item in kept) else []


def _completion(reply: _Reply, owner: str) -> Completion:
    usage = _usage(reply.usage)
    if reply.error or reply.status not in (None, "completed", "incomplete"):
        return Completion(usage=usage, failure=failure_of(reply.error or f"the response is {reply.status}"))
    said, thoughts, calls = (
        [item for item in reply.output or () if item.type == kind] for kind in ("message", "reasoning", "function_call")
    )
    kept = _kept(reply.output or ())
    reason = reply.incomplete_details.reason if reply.incomplete_details else None
    return Completion(
        text=_BETWEEN_MESSAGES.join(item.text for item in said if item.text),
        reasoning="\n".join(part.text or "" for item in thoughts for part in item.summary or item.content or ()),
        tool_requests=tuple(
            ToolRequest(call.call_id or f"call_{number}", call.name or "", arguments_text(call.arguments))
            for number, call in enumerate(calls)
        ),
        finish=_INCOMPLETE.get(reason, "broken") if reply.status == "incomplete" else "stop",
        usage=usage,
        model=reply.model,
        opaque=Opaque(owner, kept) if kept else None,
    )


def _usage(usage: _Usage | None) -> Usage | None:
    if usage is None:
        return None
    given, made = usage.input_tokens_details or TokenDetails(), usage.output_tokens_details or TokenDetails()
    cached, written = given.cached_tokens or 0, given.cache_write_tokens or 0
    return counted_with_cache_inside(usage.input_tokens, cached, written, usage.output_tokens, made.reasoning_tokens)


codec_for = ResponsesCodec
open_engine = opener(codec_for)
