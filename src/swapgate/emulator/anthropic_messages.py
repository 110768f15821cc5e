"""Anthropic's Messages, with its refusals."""

import json
import re
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from swapgate.emulator.exchange import (
    Answer,
    Asked,
    Refusal,
    as_object,
    bearer,
    event,
    pieces,
    require,
    signed,
    text_of,
    written,
)
from swapgate.emulator.script import Tokens

_PARAMETERS = frozenset(
    "billing_policy cache_control compaction container context_management diagnostics fallback_credit_token fallbacks "
    "inference_geo max_tokens mcp_servers messages metadata model output_config output_format resumption "
    "server_timeout_minutes service_tier speed stop_sequences stream system temperature thinking thread tool_choice "
    "tools top_k top_p".split()
)
_INVALID = "invalid_request_error"
# Status, type and message.
_ERRORS = {
    "invalid": (400, _INVALID, ""),
    "unknown_model": (404, "not_found_error", ""),
    "auth": (401, "authentication_error", "invalid x-api-key"),
    "region": (403, "forbidden", "Request not allowed"),
    "quota": (400, _INVALID, "Your credit balance is too low to access the Anthropic API."),
    "rate_limit": (429, "rate_limit_error", "This request would exceed your rate limit of input tokens per minute."),
    "server": (500, "api_error", "Internal server error"),
    "overloaded": (529, "overloaded_error", "Overloaded"),
    "context": (400, _INVALID, "prompt is too long: 1000001 tokens > 1000000 maximum"),
    "filtered": (400, _INVALID, "Output blocked by content filtering policy"),
    "error_in_200": (200, "overloaded_error", "Overloaded"),
}
_STOP_REASONS = {"stop": "end_turn", "length": "max_tokens", "filtered": "refusal"}
_MOST_CACHE_MARKS = 4
Block = dict[str, Any]


class AnthropicMessages:
    events_before_cut = 4

    def key_in(self, headers: Mapping[str, str]) -> str | None:
        require(headers.get("anthropic-version"), "anthropic-version: header is required")
        return headers.get("x-api-key") or bearer(headers)

    def parse(self, body: dict[str, Any]) -> Asked:
        _verify_parameters(body)
        tools, system = body.get("tools") or [], _blocks(body.get("system"))
        turns = _turns(body["messages"])
        names = _verify_turns(turns, body["model"])
        parts = [*tools, *system, *(block for _, blocks in turns for block in blocks)]
        texts = [written([{key: part[key] for key in part if key != "cache_control"}]) for part in parts]
        _verify_thinking(parts, texts, body)
        marks = sum(bool(part.get("cache_control")) for part in (body, *parts))
        require(marks <= _MOST_CACHE_MARKS, f"A maximum of 4 blocks with cache_control may be provided. Found {marks}.")
        spoken = [(role, blocks) for role, blocks in turns if role != "system"]
        asking = [n for n, (role, blocks) in enumerate(spoken) if role == "user" and not _of("tool_result", blocks)]
        # A turn that failed after its tools leaves their results in front of the next question.
        asking += [n for n, (role, blocks) in enumerate(spoken) if role == "user" and _asks_anew(blocks)]
        last_user = max(asking, default=0)
        ending = _of("tool_result", spoken[-1][1]) if last_user < len(spoken) - 1 else []
        return Asked(
            model=body["model"],
            stream=bool(body.get("stream")),
            prompt="\n".join(map(text_of, [system, *(blocks for role, blocks in turns if role == "system")])),
            user="\n".join(block["text"] for block in _of("text", spoken[last_user][1])),
            transcript="".join(texts),
            tools=[tool["name"] for tool in tools if "name" in tool],
            results=[(names[block["tool_use_id"]], text_of(block.get("content"))) for block in ending],
            round=1 + sum(role == "assistant" for role, _ in spoken[last_user:]),
            max_tokens=body["max_tokens"],
            cache="marked" if marks else "off",
            body=body,
        )

    def error(self, refusal: Refusal) -> tuple[int, Any]:
        status, kind, message = _ERRORS[refusal.fault]
        error = {"type": kind, "message": refusal.message or message}
        return status, {"type": "error", "error": error, "request_id": "req_emulator"}

    def error_event(self, refusal: Refusal) -> bytes:
        return event(self.error(refusal)[1], named=True)

    def whole(self, asked: Asked, answer: Answer) -> Any:
        content: list[Block] = []
        if answer.reasoning:
            signature = f"{signed(asked.model, answer.reasoning)}.{sha256(asked.transcript.encode()).hexdigest()}"
            content.append({"type": "thinking", "thinking": answer.reasoning, "signature": signature})
        if answer.text:
            content.append({"type": "text", "text": answer.text})
        for n, (name, arguments) in enumerate(answer.calls):
            call_id = f"toolu_{answer.seed}_{n}{_thought_mark(asked.model) if answer.reasoning else ''}"
            content.append({"type": "tool_use", "id": call_id, "name": name, "input": as_object(arguments)})
        reason = "tool_use" if answer.calls and answer.finish == "stop" else _STOP_REASONS[answer.finish]
        head = {"id": f"msg_{answer.seed}", "type": "message", "role": "assistant", "model": asked.model}
        usage = {"usage": _usage(answer.usage)} if answer.usage else {}
        return head | {"content": content, "stop_reason": reason, "stop_sequence": None, **usage}

    def events(self, asked: Asked, answer: Answer) -> Iterator[bytes]:
        whole = self.whole(asked, answer)
        usage = whole.get("usage", {})
        opening = whole | {"content": [], "stop_reason": None, "usage": usage and usage | {"output_tokens": 1}}
        events: list[Block] = [{"type": "message_start", "message": opening}, {"type": "ping"}]
        arguments = (text for _, text in answer.calls)
        for index, block in enumerate(whole["content"]):
            empty, deltas = _in_pieces(block, arguments)
            events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
            events += ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            events.append({"type": "content_block_stop", "index": index})
        ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        output = {key: usage[key] for key in usage if key.startswith("output")}
        events += [{"type": "message_delta", "delta": ending, "usage": output}, {"type": "message_stop"}]
        return (event(data, named=True) for data in events)


def _in_pieces(block: Block, arguments: Iterator[str]) -> tuple[Block, list[Block]]:
    """What a block's first event leaves empty, and the deltas that fill it."""
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
    if block["type"] == "tool_use":
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in ("", *pieces(next(arguments)))]
    deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(block["thinking"])]
    return {"thinking": "", "signature": ""}, [*deltas, {"type": "signature_delta", "signature": block["signature"]}]


def _verify_parameters(body: dict[str, Any]) -> None:
    for name in body:
        require(name in _PARAMETERS, f"{name}: Extra inputs are not permitted")
    for name, kind in (("model", str), ("max_tokens", int), ("messages", list)):
        require(body.get(name) and isinstance(body[name], kind), f"{name}: Field required")
    require(body["max_tokens"] > 0, "max_tokens: Input should be greater than or equal to 1")
    require(0 <= body.get("temperature", 1) <= 1, "temperature: range: 0..1")
    if (budget := (body.get("thinking") or {}).get("budget_tokens")) is not None:
        require(budget >= 1024, "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024")
        require(budget < body["max_tokens"], "`max_tokens` must be greater than `thinking.budget_tokens`.")
    for block in _blocks(body.get("system")):
        require(block["text"].strip(), "system: text content blocks must contain non-whitespace text")
    tools = [tool for tool in body.get("tools") or () if tool.get("type") in (None, "custom")]
    for n, tool in enumerate(tools):
        require(re.fullmatch(r"[\w-]{1,128}", tool.get("name", ""), re.ASCII), f"tools.{n}.custom.name: Invalid name")
        require(tool.get("input_schema", {}).get("type") == "object", f"tools.{n}.custom.input_schema.type: Required")
    require(len({tool["name"] for tool in tools}) == len(tools), "tools: Tool names must be unique.")


def _blocks(content: Any) -> list[Block]:
    return [{"type": "text", "text": content}] if content and isinstance(content, str) else list(content or ())


def _of(kind: str, blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if block["type"] == kind]


def _asks_anew(blocks: list[Block]) -> bool:
    """Claude Code adds notes of its own after tool results, and they are no question."""
    return any(not block["text"].lstrip().startswith("<system-reminder>") for block in _of("text", blocks))


def _turns(messages: list[Block]) -> list[tuple[str, list[Block]]]:
    """Messages of one role in a row count as one."""
    turns: list[tuple[str, list[Block]]] = []
    for n, message in enumerate(messages):
        role, blocks = message["role"], _blocks(message["content"])
        require(role in ("user", "assistant", "system"), f'messages: Unexpected role "{role}".')
        require(role != "system" or n, "messages.0: use the top-level 'system' parameter for the system prompt")
        prefill = role == "assistant" and n == len(messages) - 1
        require(blocks or prefill or role == "system", f"messages.{n}: all messages must have non-empty content")
        if turns and turns[-1][0] == role:
            turns[-1][1].extend(blocks)
            continue
        after_system = turns and turns[-1][0] == "system"
        require(not after_system or role == "assistant", f"messages.{n}: role 'system' must precede an 'assistant'")
        turns.append((role, blocks))
    return turns


def _verify_turns(turns: list[tuple[str, list[Block]]], model: str) -> dict[str, str]:
    """Each tool call's name by its id."""
    names: dict[str, str] = {}
    unanswered: list[str] = []
    for n, (role, blocks) in enumerate(turns):
        for block in blocks:
            if block["type"] == "tool_result":
                known = role == "user" and block["tool_use_id"] in unanswered
                require(known, f"messages.{n}: unexpected `tool_use_id` found in `tool_result` blocks")
                require(block.get("content") or not block.get("is_error"), f"messages.{n}: an error needs content")
                unanswered.remove(block["tool_use_id"])
                continue
            require(not unanswered, f"messages.{n}: `tool_use` ids without `tool_result` blocks immediately after")
            if block["type"] == "text":
                require(block["text"].strip(), "messages: text content blocks must contain non-whitespace text")
        require(not unanswered, f"messages.{n}: `tool_use` ids without `tool_result` blocks immediately after")
        for call in _of("tool_use", blocks):
            require(re.fullmatch(r"[\w-]+", call["id"], re.ASCII), f"messages.{n}.tool_use.id: should match pattern")
            require(call["id"] not in names, f"messages.{n}: `tool_use` ids must be unique")
            require(isinstance(call["input"], dict), f"messages.{n}.tool_use.input: Input should be a valid dictionary")
            names[call["id"]] = call["name"]
            unanswered.append(call["id"])
            if n == len(turns) - 2 and call["id"].endswith(_thought_mark(model)) and not _asks_anew(turns[-1][1]):
                require(blocks[0]["type"] == "thinking", f"messages.{n}: `thinking` blocks cannot be modified")
    require(not unanswered, f"`tool_use` ids were found without `tool_result` blocks: {json.dumps(unanswered)}")
    return names


def _verify_thinking(parts: list[Block], texts: list[str], body: dict[str, Any]) -> None:
    """A signature covers the thinking, and all that the model had been sent before it."""
    binding = (body.get("thinking") or {}).get("block_binding") or {}
    before = sha256()
    for part, text in zip(parts, texts, strict=True):
        if part.get("type") == "thinking":
            own, _, prefix = part.get("signature", "").partition(".")
            require(own == signed(body["model"], part["thinking"]), "Invalid `signature` in `thinking` block")
            bound = prefix == before.hexdigest() or binding.get("prefix_mismatch_behavior") == "drop_block"
            require(bound, "Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
        before.update(text.encode())


def _thought_mark(model: str) -> str:
    """Ends the id of a call that came with thinking, so that the loss of that thinking shows."""
    return signed(model, "thought")[:6]


def _usage(tokens: Tokens) -> dict[str, Any]:
    return {
        "input_tokens": tokens.input - tokens.cached - tokens.cache_write,
        "cache_read_input_tokens": tokens.cached,
        "cache_creation_input_tokens": tokens.cache_write,
        "output_tokens": tokens.output,
        "output_tokens_details": {"thinking_tokens": tokens.reasoning},
    }
