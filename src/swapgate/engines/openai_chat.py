"""OpenAI's Chat Completions format, which most other servers speak too."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from swapgate.core.failure import Failure
from swapgate.core.money import Usage
from swapgate.core.secrets import expand, read_key
from swapgate.core.spec.api_engine import ApiEngine
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Finish, Message, ToolRequest
from swapgate.engines.codec import Completion
from swapgate.engines.faults import classify
from swapgate.engines.pool import EnginePool
from swapgate.engines.tool_loop import ToolLoop

_FINISH: dict[str, Finish] = {
    "stop": "stop",
    "tool_calls": "stop",
    "function_call": "stop",
    "length": "length",
    "model_length": "length",
    "max_tokens": "length",
    "content_filter": "filtered",
    "insufficient_system_resource": "broken",
    "abort": "broken",
    "aborted": "broken",
    "error": "broken",
}


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: Any = None


class _ToolCall(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_ToolCall] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or self.refusal or ""


class _Choice(msgspec.Struct):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Details(msgspec.Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_cache_hit_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None


class _Reply(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    model: str | None = None
    system_fingerprint: str | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Reply, strict=False).decode
_NO_DETAILS = _Details()


class ChatCodec:
    def __init__(self, spec: ApiEngine) -> None:
        self._spec = spec
        self.url = f"{spec.url}/chat/completions"
        key = read_key(spec.key_env, spec.key_file)
        self._headers = {
            "Content-Type": "application/json",
            **({"Authorization": f"Bearer {key}"} if key else {}),
            **{name: expand(value) for name, value in spec.headers.items()},
        }

    async def headers(self) -> Mapping[str, str] | Failure:
        return self._headers

    def encode(self, prompt: str, messages: Sequence[Message], tools: Sequence[Tool], stream: bool) -> bytes:
        wire = [_encode_message(message) for message in messages]
        body: dict[str, Any] = {
            "model": self._spec.model,
            "messages": [{"role": "system", "content": prompt}, *wire] if prompt else wire,
        }
        if tools:
            body["tools"] = [_encode_tool(tool) for tool in tools]
        if stream:
            # Without this option a stream carries no usage, and its cost would be unknown.
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return msgspec.json.encode(body | self._spec.params | ({"stream": True} if stream else {}))

    def decode(self, body: bytes) -> Completion:
        reply = _decode(body)
        if failure := _failure_in(reply):
            return Completion(usage=_usage(reply.usage), failure=failure)
        if not reply.choices or reply.choices[0].message is None:
            raise ValueError("it has no `choices` with a `message`")
        return _completion(reply, reply.choices[0].message, reply.choices[0].finish_reason)

    def stream_decoder(self) -> "_ChatStream":
        return _ChatStream()


class _ChatStream:
    def __init__(self) -> None:
        self._whole = _Reply()
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: dict[int, tuple[str | None, str | None, list[str]]] = {}
        self._finish_reason: str | None = None
        self._failure: Failure | None = None

    def feed(self, data: bytes) -> str:
        if data.strip() in (b"[DONE]", b""):
            return ""
        chunk, whole = _decode(data), self._whole
        self._failure = self._failure or _failure_in(chunk)
        whole.usage = chunk.usage or whole.usage
        whole.model = chunk.model or whole.model
        whole.system_fingerprint = chunk.system_fingerprint or whole.system_fingerprint
        if not chunk.choices:
            return ""
        self._finish_reason = chunk.choices[0].finish_reason or self._finish_reason
        if (delta := chunk.choices[0].delta) is None:
            return ""
        self._reasoning.append(delta.reasoning_content or delta.reasoning or "")
        for call in delta.tool_calls or ():
            self._add_to_call(call, call.function or _Function())
        self._text.append(delta.text)
        return delta.text

    def _add_to_call(self, call: _ToolCall, function: _Function) -> None:
        # Servers that give no index begin a new call with each name.
        index = call.index if call.index is not None else len(self._calls) - (not function.name)
        known_id, name, pieces = self._calls.get(index, (None, None, []))
        pieces.append(_arguments(function))
        self._calls[index] = (known_id or call.id, name or function.name, pieces)

    def result(self) -> Completion:
        if not self._failure and not self._finish_reason:
            self._failure = Failure("server", "the stream ended before the answer did")
        if self._failure:
            return Completion(finish="broken", usage=_usage(self._whole.usage), failure=self._failure)
        calls = [_ToolCall(None, id, _Function(name, "".join(pieces))) for id, name, pieces in self._calls.values()]
        message = _Message("".join(self._text), None, "".join(self._reasoning), None, calls)
        return _completion(self._whole, message, self._finish_reason)


def _encode_tool(tool: Tool) -> dict[str, Any]:
    described = {"description": tool.description} if tool.description else {}
    return {"type": "function", "function": {"name": tool.name, **described, "parameters": tool.parameters}}


def _encode_message(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.tool_requests:
        wire["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.sendable_arguments}}
            for call in message.tool_requests
        ]
    elif message.role == "tool":
        wire["tool_call_id"] = message.tool_request_id
    return wire


def _failure_in(reply: _Reply) -> Failure | None:
    error = reply.error or (reply.choices and reply.choices[0].error)
    return classify(200, msgspec.json.encode({"error": error})) if error else None


def _completion(reply: _Reply, message: _Message, finish_reason: str | None) -> Completion:
    requests = [
        ToolRequest(call.id or f"call_{number}", call.function.name or "", _arguments(call.function))
        for number, call in enumerate(message.tool_calls or ())
        if call.function
    ]
    return Completion(
        text=message.text,
        reasoning=message.reasoning_content or message.reasoning or "",
        tool_requests=tuple(requests),
        finish=_FINISH.get(finish_reason or "stop", "stop"),
        usage=_usage(reply.usage),
        model=reply.model,
        fingerprint=reply.system_fingerprint,
    )


def _arguments(function: _Function) -> str:
    if function.arguments is None or isinstance(function.arguments, str):
        return function.arguments or ""
    return msgspec.json.encode(function.arguments).decode()


def _usage(usage: _Usage | None) -> Usage | None:
    # Proxies that cannot count send zeros, and no real request has an input of none.
    if usage is None or not usage.prompt_tokens or usage.completion_tokens is None:
        return None
    details = usage.prompt_tokens_details or _NO_DETAILS
    cached, written = details.cached_tokens or usage.prompt_cache_hit_tokens or 0, details.cache_write_tokens or 0
    # Behind some proxies the cached count is not inside the input count, and can exceed it.
    plain = usage.prompt_tokens - cached - written if cached + written <= usage.prompt_tokens else usage.prompt_tokens
    reasoning = (usage.completion_tokens_details or _NO_DETAILS).reasoning_tokens
    counts = (plain, cached, written, usage.completion_tokens, reasoning or 0)
    return Usage(*counts[:4], reasoning) if min(counts) >= 0 and max(counts) < 1e9 else None


async def open_engine(spec: ApiEngine, pool: EnginePool) -> ToolLoop:
    return ToolLoop(spec, ChatCodec(spec), pool)
