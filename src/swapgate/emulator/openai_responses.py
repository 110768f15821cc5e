"""OpenAI's Responses, with its refusals. Nothing is stored between requests."""

import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from swapgate.emulator.exchange import Answer, Asked, Refusal, bearer, event, pieces, require, signed, text_of, written
from swapgate.emulator.openai_chat import openai_error
from swapgate.emulator.script import Tokens

_PARAMETERS = frozenset(
    "access_programs background background_options client_metadata context_management conversation image include input "
    "instructions max_output_tokens max_tool_calls metadata model moderation parallel_tool_calls previous_response_id "
    "prompt prompt_cache_key prompt_cache_options prompt_cache_retention reasoning safety_identifier service_tier "
    "storage_routing store stream stream_options temperature text tool_choice tools top_logprobs top_p truncation "
    "user".split()
)
_CALLS = ("function_call", "custom_tool_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_INCOMPLETE = {"length": "max_output_tokens", "filtered": "content_filter"}
Item = dict[str, Any]


class OpenAIResponses:
    events_before_cut = 5

    def key_in(self, headers: Mapping[str, str]) -> str | None:
        return bearer(headers)

    def parse(self, body: dict[str, Any]) -> Asked:
        _verify_parameters(body)
        items = _items(body)
        names = _verify_items(items, body["model"])
        last_user = max((n for n, item in enumerate(items) if item.get("role") == "user"), default=-1)
        since = [item for item in items[last_user + 1 :] if item["type"] in (*_CALLS, *_OUTPUTS)]
        last_call = max((n for n, item in enumerate(since) if item["type"] in _CALLS), default=-1)
        rounds = sum(n == 0 or since[n - 1]["type"] in _OUTPUTS for n, i in enumerate(since) if i["type"] in _CALLS)
        rules = [text_of(item.get("content")) for item in items if item.get("role") in ("system", "developer")]
        return Asked(
            model=body["model"],
            stream=bool(body.get("stream")),
            prompt="\n".join(filter(None, (body.get("instructions"), *rules))),
            user=text_of(items[last_user]["content"]) if last_user >= 0 else "",
            transcript=written((*(body.get("tools") or ()), body.get("instructions") or "", *items)),
            tools=list(_offered(body)),
            results=[(names[item["call_id"]], text_of(item["output"])) for item in since[last_call + 1 :]],
            round=1 + rounds,
            max_tokens=body.get("max_output_tokens"),
            body=body,
        )

    def error(self, refusal: Refusal) -> tuple[int, Any]:
        status, body = openai_error(refusal)
        if status != 200:
            return status, body
        error = {"code": "server_error", "message": body["error"]["message"]}
        return status, _head("failed", "emulator") | {"status": "failed", "error": error}

    def error_event(self, refusal: Refusal) -> bytes:
        return event({"type": "response.failed", "sequence_number": 1, "response": self.error(refusal)[1]}, named=True)

    def whole(self, asked: Asked, answer: Answer) -> Any:
        output: list[Item] = []
        if answer.reasoning:
            summary = [{"type": "summary_text", "text": answer.reasoning}]
            thought = {"type": "reasoning", "id": f"rs_{answer.seed}", "summary": summary}
            output.append(thought | {"encrypted_content": signed(asked.model, f"rs_{answer.seed}")})
        reason = _INCOMPLETE.get(answer.finish)
        status = "incomplete" if reason else "completed"
        if answer.text or not answer.calls:
            content = [{"type": "output_text", "text": answer.text, "annotations": []}]
            message = {"type": "message", "id": f"msg_{answer.seed}", "role": "assistant", "status": status}
            output.append(message | {"content": content})
        output += (_call(asked, f"{answer.seed}_{n}", *call) for n, call in enumerate(answer.calls))
        return _head(answer.seed, asked.model) | {
            "status": status,
            "incomplete_details": reason and {"reason": reason},
            "output": output,
            "usage": answer.usage and _usage(answer.usage),
        }

    def events(self, asked: Asked, answer: Answer) -> Iterator[bytes]:
        whole = self.whole(asked, answer)
        opening = {"response": _head(answer.seed, asked.model)}
        events: list[tuple[str, Item]] = [("created", opening), ("in_progress", opening)]
        for index, item in enumerate(whole["output"]):
            empty, inner = _in_pieces(item)
            events.append(("output_item.added", {"output_index": index, "item": item | empty}))
            events += ((kind, {"item_id": item["id"], "output_index": index, **data}) for kind, data in inner)
            events.append(("output_item.done", {"output_index": index, "item": item}))
        events.append((whole["status"], {"response": whole}))
        for number, (kind, data) in enumerate(events):
            yield event({"type": f"response.{kind}", "sequence_number": number, **data}, named=True)


def _in_pieces(item: Item) -> tuple[Item, list[tuple[str, Item]]]:
    """What an item's first event leaves empty, and the events that fill it."""
    if item["type"] in _CALLS:
        field = "arguments" if "arguments" in item else "input"
        deltas = [(f"{item['type']}_{field}.delta", {"delta": piece}) for piece in pieces(item[field])]
        return {field: ""}, [*deltas, (f"{item['type']}_{field}.done", {field: item[field]})]
    empty: Item
    place: Item
    if item["type"] == "message":
        empty, place = {"content": [], "status": "in_progress"}, {"content_index": 0, "logprobs": []}
        part, part_event, text_event = item["content"][0], "content_part", "output_text"
    else:
        empty, place = {"summary": [], "encrypted_content": None}, {"summary_index": 0}
        part, part_event, text_event = item["summary"][0], "reasoning_summary_part", "reasoning_summary_text"
    return empty, [
        (f"{part_event}.added", place | {"part": part | {"text": ""}}),
        *((f"{text_event}.delta", place | {"delta": piece}) for piece in pieces(part["text"])),
        (f"{text_event}.done", place | {"text": part["text"]}),
        (f"{part_event}.done", place | {"part": part}),
    ]


def _items(body: dict[str, Any]) -> list[Item]:
    given = body["input"]
    items = [{"role": "user", "content": given}] if isinstance(given, str) else given
    return [{"type": "message"} | item for item in items]


def _offered(body: dict[str, Any]) -> dict[str, Item]:
    """Each tool by its name, with the namespace that holds it. Codex lists some among the input items."""
    offered: dict[str, Item] = {}
    for tool in (tool for holder in (body, *_items(body)) for tool in holder.get("tools") or ()):
        if tool["type"] == "namespace":
            offered |= {inner["name"]: inner | {"namespace": tool["name"]} for inner in tool.get("tools") or ()}
        elif "name" in tool:
            offered[tool["name"]] = tool
    return offered


def _call(asked: Asked, suffix: str, name: str, arguments: str) -> Item:
    tool = _offered(asked.body).get(name)
    if tool is None:
        # Codex names an MCP server and holds its tools back, yet serves a call to one of them.
        found = re.match(r"(mcp__\w+?)__(.+)", name) or re.search(
            r"(mcp__[a-z0-9]+(?:_[a-z0-9]+)*)()", asked.transcript
        )
        tool, name = ({"namespace": found[1]}, found[2] or name) if found else ({}, name)
    call = {"call_id": f"call_{suffix}", "name": name, "status": "completed"}
    call |= {"namespace": tool["namespace"]} if "namespace" in tool else {}
    if tool.get("type") == "custom":
        return {"type": "custom_tool_call", "id": f"ctc_{suffix}", **call, "input": arguments}
    return {"type": "function_call", "id": f"fc_{suffix}", **call, "arguments": arguments}


def _verify_parameters(body: dict[str, Any]) -> None:
    for name in body:
        require(name in _PARAMETERS, f"Unknown parameter: '{name}'.", name)
    for name in ("model", "input"):
        require(body.get(name), f"Missing required parameter: '{name}'.", name)
    require(not body.get("previous_response_id"), "Previous response not found.", "previous_response_id")
    if "reasoning.encrypted_content" in (body.get("include") or ()):
        require(not body["model"].startswith("gpt-4"), "Encrypted content is not supported with this model.", "include")
    limit = body.get("max_output_tokens")
    require(limit is None or limit >= 16, "Invalid 'max_output_tokens': expected a value >= 16.", "max_output_tokens")
    require("include_usage" not in (body.get("stream_options") or {}), "Unknown parameter: 'include_usage'.")
    for n, tool in enumerate(body.get("tools") or ()):
        if tool["type"] == "function":
            require(re.fullmatch(r"[\w-]{1,128}", tool.get("name", ""), re.ASCII), f"Invalid 'tools[{n}].name'.")


def _verify_items(items: list[Item], model: str) -> dict[str, str]:
    """Each tool call's name by its id."""
    names: dict[str, str] = {}
    unanswered: set[str] = set()
    for n, item in enumerate(items):
        kind, where = item["type"], f"input[{n}]"
        if kind == "message":
            require(item.get("role") in ("user", "assistant", "system", "developer"), "Invalid 'role'.", where)
            require(isinstance(item.get("content"), str | list), "Missing required parameter: 'content'.", where)
            wrong = ("text", "input_text" if item["role"] == "assistant" else "output_text")
            for part in item["content"] if isinstance(item["content"], list) else ():
                require(part["type"] not in wrong, f"Invalid value: '{part['type']}'.", where)
        elif kind == "reasoning":
            require("summary" in item, "Missing required parameter: 'summary'.", where)
            require(item.get("encrypted_content"), "Item not found. Items are not persisted.", where)
            genuine = "id" not in item or item["encrypted_content"] == signed(model, item["id"])
            require(genuine, "The encrypted content could not be verified.", where)
            following = items[n + 1] if n + 1 < len(items) else {"role": "user"}
            require(following.get("role") != "user", "A 'reasoning' item lacks its required following item.", where)
        elif kind in _CALLS:
            require(0 < len(item["call_id"]) <= 64, "Invalid 'call_id': expected 1 to 64 characters.", where)
            require(item["call_id"] not in names, f"Duplicate call_id {item['call_id']}.", where)
            require(isinstance(item.get("arguments", item.get("input")), str), "Invalid type for 'arguments'.", where)
            require(re.fullmatch(r"[\w-]+", item["name"], re.ASCII), "Invalid 'name'.", where)
            names[item["call_id"]] = item["name"]
            unanswered.add(item["call_id"])
        elif kind in _OUTPUTS:
            require(item["call_id"] in unanswered, f"No tool call found for output {item['call_id']}.", where)
            unanswered.remove(item["call_id"])
    require(not unanswered, f"No tool output found for function call {', '.join(sorted(unanswered))}.", "input")
    return names


def _head(seed: str, model: str) -> Item:
    head = {"id": f"resp_{seed}", "object": "response", "created_at": int(time.time()), "model": model}
    return head | {
        "status": "in_progress",
        "output": [],
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
    }


def _usage(tokens: Tokens) -> dict[str, Any]:
    return {
        "input_tokens": tokens.input,
        "input_tokens_details": {"cached_tokens": tokens.cached, "cache_write_tokens": tokens.cache_write},
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": tokens.reasoning},
        "total_tokens": tokens.input + tokens.output,
    }
