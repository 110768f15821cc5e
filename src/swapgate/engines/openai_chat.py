"""OpenAI's Chat Completions format, which most other servers speak too."""

from collections.abc import Iterable, Sequence
from itertools import chain, groupby
from typing import Any, ClassVar

import msgspec
from msgspec.structs import replace

from swapgate.core.digest import digest
from swapgate.core.failure import Failure
from swapgate.core.money import Usage, counted_with_cache_inside
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Finish, Message, Opaque, ToolRequest
from swapgate.engines.codec import CUT_SHORT, NO_EVENT, Codec, Completion, TokenDetails, arguments_text, described
from swapgate.engines.faults import failure_of
from swapgate.engines.history import sendable_name
from swapgate.engines.tool_loop import opener

_REASONS: dict[Finish, str] = {
    "stop": "stop tool_calls function_call",
    "length": "length model_length max_tokens model_context_window_exceeded",
    "filtered": "content_filter blacklist sensitive",
    "broken": "error network_error abort aborted repetition insufficient_system_resource function_call_filter",
}
_FINISH: dict[str | None, Finish] = {name: finish for finish, names in _REASONS.items() for name in names.split()}
_STATE_FIELDS = ("reasoning_content", "reasoning_details", "functions_state_id")


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: Any = None


class _ToolCall(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""


class ChatMessage(msgspec.Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_ToolCall] | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    function_call: _Function | None = None
    functions_state_id: str | None = None

    @property
    def calls(self) -> Sequence[_ToolCall]:
        return self.tool_calls or ([_ToolCall(function=self.function_call)] if self.function_call else ())

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or self.refusal or ""


class _Choice(msgspec.Struct):
    message: ChatMessage | None = None
    delta: ChatMessage | None = None
    finish_reason: str | None = None
    error: Any = None


class ChatUsage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_cache_hit_tokens: int | None = None
    precached_prompt_tokens: int | None = None
    prompt_tokens_details: TokenDetails | None = None
    completion_tokens_details: TokenDetails | None = None


class ChatReply(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: ChatUsage | None = None
    model: str | None = None
    system_fingerprint: str | None = None
    error: Any = None
    # GigaChat's errors are flat.
    status: Any = None
    message: Any = None


_decode = msgspec.json.Decoder(ChatReply, strict=False).decode
_NO_DETAILS, _NO_CHOICE, _NO_MESSAGE = TokenDetails(), _Choice(), ChatMessage()


class ChatCodec(Codec):
    # Without this option a stream carries no usage, and its cost would be unknown.
    stream_settings: ClassVar[dict[str, Any]] = {"stream_options": {"include_usage": True}}
    # Whether a final answer's state goes back too, and not only that of a reply with calls.
    keeps_every_state = False

    @property
    def model(self) -> str:
        return self.spec.model

    def address(self) -> str:
        return self.at("/chat/completions")

    def encode(self, prompt: str, messages: Sequence[Message], tools: Sequence[Tool], stream: bool) -> bytes:
        wire = [{"role": "system", "content": prompt}] if prompt else []
        wire += map(self.encode_message, messages)
        body: dict[str, Any] = {"model": self.model, "messages": wire}
        if tools:
            body["tools"] = [
                {"type": "function", "function": described(tool) | {"parameters": tool.parameters}} for tool in tools
            ]
        return self.request(body | self.stream_settings if stream else body, stream)

    def encode_message(self, message: Message) -> dict[str, Any]:
        wire: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.tool_requests:
            wire["tool_calls"] = [_encode_call(call) for call in message.tool_requests]
        elif message.role == "tool":
            wire["tool_call_id"] = message.tool_request_id
        if message.opaque:
            wire |= message.opaque.data["message"]
            for call, extra in zip(wire.get("tool_calls", ()), message.opaque.data["calls"], strict=False):
                call |= extra
        return wire

    def decode(self, body: bytes) -> Completion:
        reply = _decode(body)
        if failure := _failure_in(reply):
            return Completion(usage=self.usage(reply.usage) if reply.usage else None, failure=failure)
        choice = reply.choices[0] if reply.choices else _NO_CHOICE
        # Gemini leaves out a message that its filter stopped.
        if choice.message is None and _finish(choice.finish_reason) == "stop":
            raise ValueError("it has no `choices` with a `message`")
        return self.completion(reply, choice.message or _NO_MESSAGE, choice.finish_reason)

    def stream_decoder(self) -> ChatStream:
        return ChatStream(self)

    def state_of(self, message: ChatMessage) -> dict[str, Any] | None:
        """The fields of a reply and of its calls that go back with it. Servers that send them expect that."""
        fields = {name: value for name in _STATE_FIELDS if (value := getattr(message, name)) is not None}
        if message.reasoning and not fields:
            # The name that vLLM and Ollama use. Beside another field it is only a copy.
            fields = {"reasoning": message.reasoning}
        extras = [{"extra_content": call.extra_content} if call.extra_content else {} for call in message.calls]
        return {"message": fields, "calls": extras} if fields or any(extras) else None

    def usage(self, usage: ChatUsage) -> Usage | None:
        details = usage.prompt_tokens_details or _NO_DETAILS
        return counted_with_cache_inside(
            usage.prompt_tokens,
            details.cached_tokens or usage.prompt_cache_hit_tokens or 0,
            details.cache_write_tokens or 0,
            usage.completion_tokens,
            (usage.completion_tokens_details or _NO_DETAILS).reasoning_tokens,
        )

    def completion(self, reply: ChatReply, message: ChatMessage, finish_reason: str | None) -> Completion:
        calls = message.calls
        state = self.state_of(message) if calls or self.keeps_every_state else None
        return Completion(
            text=message.text,
            reasoning=message.reasoning_content or message.reasoning or "",
            tool_requests=_requests(calls) if calls else (),
            finish=_finish(finish_reason),
            usage=self.usage(reply.usage) if reply.usage else None,
            model=reply.model,
            fingerprint=reply.system_fingerprint,
            opaque=None if state is None else Opaque(self.owner, state),
        )


class ChatStream:
    def __init__(self, codec: ChatCodec) -> None:
        self._codec = codec
        self._whole = ChatReply()
        self._texts: list[str] = []
        # Only those that bring more than text.
        self._deltas: list[ChatMessage] = []
        self._finish_reason: str | None = None
        self._failure: Failure | None = None

    def feed(self, data: bytes) -> str:
        if data.strip() in NO_EVENT:
            return ""
        chunk, whole = _decode(data), self._whole
        choice = chunk.choices[0] if chunk.choices else _NO_CHOICE
        if chunk.error or chunk.status or choice.error:
            self._failure = self._failure or _failure_in(chunk)
        whole.usage = chunk.usage or whole.usage
        whole.model = chunk.model or whole.model
        whole.system_fingerprint = chunk.system_fingerprint or whole.system_fingerprint
        self._finish_reason = choice.finish_reason or self._finish_reason
        if (delta := choice.delta) is None:
            return ""
        text = delta.content if delta.content and isinstance(delta.content, str) else delta.text
        self._texts.append(text)
        delta.content = None
        if delta != _NO_MESSAGE:
            self._deltas.append(delta)
        return text

    def result(self) -> Completion:
        if self._failure or not self._finish_reason:
            usage = self._codec.usage(self._whole.usage) if self._whole.usage else None
            return Completion(finish="broken", usage=usage, failure=self._failure or CUT_SHORT)
        deltas = self._deltas
        thoughts = [delta.reasoning_content for delta in deltas if delta.reasoning_content is not None]
        details = [delta.reasoning_details for delta in deltas if delta.reasoning_details is not None]
        message = ChatMessage(
            content="".join(self._texts),
            reasoning_content="".join(thoughts) if thoughts else None,
            reasoning="".join(delta.reasoning or "" for delta in deltas),
            tool_calls=_whole_calls(call for delta in deltas for call in delta.calls) if deltas else None,
            reasoning_details=_whole_details(chain.from_iterable(details)) if details else None,
            functions_state_id=next(filter(None, (delta.functions_state_id for delta in deltas)), None),
        )
        return self._codec.completion(self._whole, message, self._finish_reason)


def _finish(reason: str | None) -> Finish:
    """Gemini adds its own reason after a colon, as in `content_filter: RECITATION`."""
    return _FINISH.get(reason) or _FINISH.get((reason or "").partition(":")[0].lower(), "stop")


def _requests(calls: Sequence[_ToolCall]) -> tuple[ToolRequest, ...]:
    """Gemini gives no id, yet finds a result's tool by it, so two tools must never share one."""
    return tuple(
        ToolRequest(call.id or f"call_{n}_{digest(asked.name)[:8]}", asked.name or "", arguments_text(asked.arguments))
        for n, call in enumerate(calls)
        if (asked := call.function)
    )


def _whole_calls(pieces: Iterable[_ToolCall]) -> list[_ToolCall]:
    calls: list[tuple[_ToolCall, _Function, list[str]]] = []
    places: dict[int | None, int] = {}
    for piece in pieces:
        function = piece.function or _Function()
        known = calls[places[piece.index]] if piece.index in places else None
        # Some servers give no index, or the same one to every call. There a name begins a new call.
        if known is None or (function.name and known[1].name and (piece.index is None or _differ(known, piece))):
            places[piece.index] = len(calls)
            calls.append(known := (_ToolCall(), _Function(), []))
        call, whole, arguments = known
        call.id, call.extra_content = call.id or piece.id, call.extra_content or piece.extra_content
        whole.name = whole.name or function.name
        arguments.append(arguments_text(function.arguments))
    return [replace(call, function=_Function(whole.name, "".join(arguments))) for call, whole, arguments in calls]


def _differ(known: tuple[_ToolCall, _Function, list[str]], piece: _ToolCall) -> bool:
    """Whether a piece that bears a name is another call, and not the same call's name said again."""
    call, _, arguments = known
    if piece.id and call.id and piece.id != call.id:
        return True
    opens = arguments_text(piece.function and piece.function.arguments).startswith("{")
    return opens and arguments[-1].startswith("{") and arguments[-1].endswith("}")


def _whole_details(pieces: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """OpenRouter streams an entry of reasoning in pieces, and its signature fits only the whole."""
    whole = []
    for (kind, _), group in groupby(pieces, lambda piece: (piece.get("type"), piece.get("index"))):
        parts = list(group)
        if kind in ("reasoning.text", "reasoning.summary"):
            field = kind.removeprefix("reasoning.")
            merged = parts[0] | {name: value for part in parts for name, value in part.items() if value}
            parts = [merged | {field: "".join(str(part.get(field) or "") for part in parts)}]
        whole += parts
    return whole


def _encode_call(call: ToolRequest) -> dict[str, Any]:
    function = {"name": sendable_name(call), "arguments": call.sendable_arguments}
    return {"id": call.id, "type": "function", "function": function}


def _failure_in(reply: ChatReply) -> Failure | None:
    error = reply.error or (reply.choices and reply.choices[0].error)
    if reply.choices is None and not error and reply.status and reply.message:
        error = {"status": reply.status, "message": reply.message}
    return failure_of(error) if error else None


codec_for = ChatCodec
open_engine = opener(codec_for)
