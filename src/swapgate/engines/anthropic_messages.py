"""Anthropic's Messages format, with prompt caching on."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any
from urllib.parse import urlsplit

import msgspec

from swapgate.core.digest import digest
from swapgate.core.failure import Failure
from swapgate.core.money import Usage, counted
from swapgate.core.reasoning import split_reasoning
from swapgate.core.spec.api_engine import Anthropic
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Finish, Message, Opaque, ToolRequest
from swapgate.engines.codec import CUT_SHORT, NO_EVENT, Codec, Completion, described
from swapgate.engines.faults import failure_of
from swapgate.engines.history import NOTHING, Manners, opening_instructions
from swapgate.engines.tool_loop import opener

Block = dict[str, Any]

# After any other reason, such as `pause_turn` or `schema_enforcement_failed`, a reply is not whole.
_FINISH: dict[str, Finish] = {
    # The last two are those of compatible servers.
    **dict.fromkeys(("end_turn", "stop_sequence", "tool_use", "stop", "tool_calls"), "stop"),
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "filtered",
}
_THINKING = ("thinking", "redacted_thinking")
_CACHED = {"cache_control": {"type": "ephemeral"}}


class _Block(msgspec.Struct, omit_defaults=True):
    type: str
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None


class _OutputDetails(msgspec.Struct):
    thinking_tokens: int | None = None


class _Usage(msgspec.Struct):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None
    output_tokens_details: _OutputDetails | None = None


class _Reply(msgspec.Struct):
    content: list[_Block] | None = None
    stop_reason: str | None = None
    usage: _Usage | None = None
    model: str | None = None
    error: Any = None


class _Delta(msgspec.Struct):
    text: str = ""
    thinking: str = ""
    partial_json: str = ""
    signature: str = ""
    stop_reason: str | None = None


class _Event(msgspec.Struct):
    type: str = ""
    index: int = 0
    message: _Reply | str | None = None
    content_block: _Block | None = None
    delta: _Delta | None = None
    usage: _Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Reply).decode
_decode_event = msgspec.json.Decoder(_Event).decode


class MessagesCodec(Codec):
    manners = Manners(later_instructions=False, blank_messages=False)
    spec: Anthropic

    def address(self) -> str:
        # Anthropic's own clients take the address without /v1, and other clients with it.
        return self.at("/messages" if urlsplit(self.spec.url).path.endswith(("/v1", "/messages")) else "/v1/messages")

    def own_headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def encode(self, prompt: str, messages: Sequence[Message], tools: Sequence[Tool], stream: bool) -> bytes:
        instructions, spoken = opening_instructions(prompt, messages)
        system: list[Block] = [{"type": "text", "text": text} for text in instructions]
        offered: list[Block] = [
            described(tool) | {"input_schema": {"type": "object"} | tool.parameters} for tool in tools
        ]
        signed = any(message.opaque for message in spoken)
        turns = _turns(spoken, _prefixes(prompt, messages, tools) if signed else repeat(""))
        if "cache_control" not in self.spec.params:
            # One mark after what every conversation shares, and one for this conversation's next request.
            for blocks in filter(None, (system or offered, turns[-1]["content"] if turns else [])):
                blocks[-1] = blocks[-1] | _CACHED
        body = {"model": self.spec.model, "max_tokens": self.spec.output_limit, "messages": turns}
        return self.request(
            body | {name: part for name, part in (("system", system), ("tools", offered)) if part}, stream
        )

    def decode(self, body: bytes) -> Completion:
        reply = _decode(body)
        if reply.error:
            return Completion(usage=_usage(reply.usage), failure=failure_of(reply.error))
        if reply.content is None:
            raise ValueError("it has no `content`")
        return _completion(reply, {}, self.owner)

    def stream_decoder(self) -> _MessagesStream:
        return _MessagesStream(self.owner)

    def bind(self, reply: Completion, prompt: str, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        """Thinking is signed with all that came before it, and is refused once any of that changes."""
        if reply.opaque is None:
            return reply
        blocks, (text, _) = reply.opaque.data, split_reasoning(reply.text)
        seal = digest([_prefixes(prompt, messages, tools)[-1], text, reply.tool_requests, blocks])
        return msgspec.structs.replace(reply, opaque=Opaque(self.owner, {"blocks": blocks, "seal": seal}))


class _MessagesStream:
    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._whole = _Reply()
        self._blocks: dict[int, tuple[_Block, list[str]]] = {}
        self._failure: Failure | None = None

    def feed(self, data: bytes) -> str:
        if data.strip() in NO_EVENT:
            return ""
        event = _decode_event(data)
        if event.error or event.type == "error":
            self._failure = self._failure or failure_of(event.error or event.message)
        elif event.type == "message_start" and isinstance(event.message, _Reply):
            self._whole = _Reply(model=event.message.model, usage=event.message.usage)
            if self._whole.usage:
                self._whole.usage.output_tokens = None
        elif event.type == "content_block_start" and (block := event.content_block):
            self._blocks[event.index] = (block, [block.text or block.thinking or ""])
            return block.text or ""
        elif event.type == "content_block_delta" and (delta := event.delta):
            if event.index not in self._blocks:
                raise ValueError("a delta came for a block that never began")
            block, pieces = self._blocks[event.index]
            pieces.append(delta.text or delta.thinking or delta.partial_json)
            block.signature = delta.signature or block.signature
            return delta.text
        elif event.type == "message_delta" and event.delta:
            self._whole.stop_reason = event.delta.stop_reason or self._whole.stop_reason
            # These counts are totals so far, not increments.
            counts = msgspec.structs.asdict(event.usage or _Usage())
            known = {name: count for name, count in counts.items() if count is not None}
            self._whole.usage = msgspec.structs.replace(self._whole.usage or _Usage(), **known)
        return ""

    def result(self) -> Completion:
        if self._failure or not self._whole.stop_reason:
            return Completion(finish="broken", usage=_usage(self._whole.usage), failure=self._failure or CUT_SHORT)
        arguments: dict[int, str] = {}
        for place, (block, pieces) in enumerate(self._blocks.values()):
            if block.type in ("text", "thinking"):
                setattr(block, block.type, "".join(pieces))
            elif text := "".join(pieces):
                arguments[place] = text
        self._whole.content = [block for block, _ in self._blocks.values()]
        return _completion(self._whole, arguments, self._owner)


def _prefixes(prompt: str, messages: Sequence[Message], tools: Sequence[Tool]) -> list[str]:
    """A digest of all that comes before each spoken message, and before the reply."""
    instructions, spoken = opening_instructions(prompt, messages)
    prefixes = [digest([instructions, [(tool.name, tool.description, tool.parameters) for tool in tools]])]
    for message in spoken:
        prefixes.append(digest([prefixes[-1], message]))
    return prefixes


def _turns(messages: Sequence[Message], prefixes: Iterable[str]) -> list[dict[str, Any]]:
    turns: list[dict[str, Any]] = []
    for message, prefix in zip(messages, prefixes, strict=False):
        role = "assistant" if message.role == "assistant" else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += _blocks(message, prefix)
    return turns


def _blocks(message: Message, prefix: str) -> list[Block]:
    said = message.content if message.content.strip() else NOTHING
    if message.role == "tool":
        error = {"is_error": True} if message.is_error else {}
        return [{"type": "tool_result", "tool_use_id": message.tool_request_id, "content": said, **error}]
    if not (message.opaque or message.tool_requests):
        return [{"type": "text", "text": said}]
    kept = message.opaque.data if message.opaque else None
    if kept and kept["seal"] == digest([prefix, message.content, message.tool_requests, kept["blocks"]]):
        return list(kept["blocks"])
    text = [{"type": "text", "text": said}] if message.content.strip() or not message.tool_requests else []
    return [*text, *map(_tool_use, message.tool_requests)]


def _tool_use(request: ToolRequest) -> Block:
    return {"type": "tool_use", "id": request.id, "name": request.name, "input": request.parse_arguments() or {}}


def _completion(reply: _Reply, streamed_arguments: dict[int, str], owner: str) -> Completion:
    content = reply.content or []
    requests: list[ToolRequest] = []
    kept: list[Block] = []
    for place, block in enumerate(content):
        if block.type == "tool_use":
            arguments = streamed_arguments.get(place) or msgspec.json.encode(block.input or {}).decode()
            requests.append(ToolRequest(block.id or f"call_{place}", block.name or "", arguments))
            kept.append(_tool_use(requests[-1]))
        elif block.type in _THINKING or (block.text or "").strip():
            kept.append(msgspec.to_builtins(block))
    signed = any(block.signature or block.data for block in content)
    return Completion(
        text="".join(block.text or "" for block in content),
        reasoning="\n".join(block.thinking for block in content if block.thinking),
        tool_requests=tuple(requests),
        finish=_FINISH.get(reply.stop_reason or "end_turn", "broken"),
        usage=_usage(reply.usage),
        model=reply.model,
        opaque=Opaque(owner, kept) if signed else None,
    )


def _usage(usage: _Usage | None) -> Usage | None:
    if usage is None:
        return None
    cached, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    thought = usage.output_tokens_details.thinking_tokens if usage.output_tokens_details else None
    return counted(usage.input_tokens, cached, written, usage.output_tokens, thought)


codec_for = MessagesCodec
open_engine = opener(codec_for)
