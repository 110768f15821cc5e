"""OpenAI's Chat Completions, with its refusals."""

import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from swapgate.emulator.exchange import Answer, Asked, Refusal, bearer, event, pieces, require, text_of, written
from swapgate.emulator.script import Tokens

_PARAMETERS = frozenset(
    "audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens max_tokens "
    "messages metadata modalities model n parallel_tool_calls prediction presence_penalty prompt_cache_key "
    "prompt_cache_retention reasoning_effort response_format safety_identifier seed service_tier stop store "
    "stream stream_options temperature tool_choice tools top_logprobs top_p user verbosity web_search_options".split()
)
_INVALID = "invalid_request_error"
# Status, type, code and message.
_ERRORS: dict[str, tuple[int, str, str | None, str]] = {
    "invalid": (400, _INVALID, None, ""),
    "unknown_model": (404, _INVALID, "model_not_found", ""),
    "auth": (401, _INVALID, "invalid_api_key", "Incorrect API key provided."),
    "region": (403, "request_forbidden", "unsupported_country_region_territory", "Country or territory not supported"),
    "quota": (429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
    "rate_limit": (429, "requests", "rate_limit_exceeded", "Rate limit reached for requests."),
    "server": (500, "server_error", None, "The server had an error while processing your request."),
    "overloaded": (503, "server_error", None, "The engine is currently overloaded."),
    "context": (400, _INVALID, "context_length_exceeded", "The messages exceed this model's maximum context length."),
    "filtered": (400, _INVALID, "content_filter", "The prompt was refused by the content filter."),
    "error_in_200": (200, "server_error", None, "The upstream provider failed."),
}
_FINISH = {"stop": "stop", "length": "length", "filtered": "content_filter"}


class OpenAIChat:
    events_before_cut = 2

    def key_in(self, headers: Mapping[str, str]) -> str | None:
        return bearer(headers)

    def parse(self, body: dict[str, Any]) -> Asked:
        _verify_parameters(body)
        messages = body["messages"]
        names = _verify_messages(messages)
        last_user = max((n for n, message in enumerate(messages) if message["role"] == "user"), default=-1)
        last_said = max((n for n, message in enumerate(messages) if message["role"] != "tool"), default=-1)
        tools = body.get("tools") or []
        return Asked(
            model=body["model"],
            stream=bool(body.get("stream")),
            prompt="\n".join(_text(message) for message in messages if message["role"] in ("system", "developer")),
            user=_text(messages[last_user]) if last_user >= 0 else "",
            transcript=written((*tools, *messages)),
            tools=[tool["function"]["name"] for tool in tools],
            results=[(names[message["tool_call_id"]], _text(message)) for message in messages[last_said + 1 :]],
            round=1 + sum(message["role"] == "assistant" for message in messages[last_user + 1 :]),
            max_tokens=body.get("max_completion_tokens") or body.get("max_tokens"),
            body=body,
        )

    def error(self, refusal: Refusal) -> tuple[int, Any]:
        return openai_error(refusal)

    def error_event(self, refusal: Refusal) -> bytes:
        return event(self.error(refusal)[1])

    def whole(self, asked: Asked, answer: Answer) -> Any:
        message: dict[str, Any] = {"role": "assistant", "content": answer.text or (None if answer.calls else "")}
        if answer.reasoning:
            message["reasoning_content"] = answer.reasoning
        if answer.calls:
            message["tool_calls"] = [_call(answer, n, *call) for n, call in enumerate(answer.calls)]
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(answer)}
        usage = {"usage": _usage(answer.usage)} if answer.usage else {}
        return {**_head(asked, answer, "chat.completion"), "choices": [choice], **usage}

    def events(self, asked: Asked, answer: Answer) -> Iterator[bytes]:
        deltas: list[dict[str, Any]] = [{"role": "assistant", "content": ""}]
        deltas += ({"reasoning_content": piece} for piece in pieces(answer.reasoning))
        deltas += ({"content": piece} for piece in pieces(answer.text))
        for n, (name, arguments) in enumerate(answer.calls):
            deltas.append({"tool_calls": [{"index": n, **_call(answer, n, name, "")}]})
            deltas += ({"tool_calls": [{"index": n, "function": {"arguments": piece}}]} for piece in pieces(arguments))
        chunks: list[dict[str, Any]] = [{"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": _finish_reason(answer)}]})
        if answer.usage and (asked.body.get("stream_options") or {}).get("include_usage"):
            chunks.append({"choices": [], "usage": _usage(answer.usage)})
        head = _head(asked, answer, "chat.completion.chunk")
        yield from (event(head | chunk) for chunk in chunks)
        yield b"data: [DONE]\n\n"


def openai_error(refusal: Refusal) -> tuple[int, Any]:
    status, kind, code, message = _ERRORS[refusal.fault]
    error = {"message": refusal.message or message, "type": kind, "param": refusal.param, "code": code}
    return status, {"error": error}


def _verify_parameters(body: dict[str, Any]) -> None:
    for name in body:
        require(name in _PARAMETERS, f"Unrecognized request argument supplied: {name}")
    require(isinstance(body.get("model"), str) and body["model"], "you must provide a model parameter")
    require(isinstance(body.get("messages"), list) and body["messages"], "'messages' is required.", "messages")
    require(body.get("stream") or "stream_options" not in body, "'stream_options' needs 'stream'.", "stream_options")
    require(body.get("tools") != [], "Invalid 'tools': empty array.", "tools")
    require(body.get("tools") or "tool_choice" not in body, "'tool_choice' needs 'tools'.", "tool_choice")
    for name, low, high in (
        ("temperature", 0, 2),
        ("top_p", 0, 1),
        ("max_tokens", 1, 1e9),
        ("max_completion_tokens", 1, 1e9),
    ):
        value = body.get(name)
        require(value is None or (isinstance(value, int | float) and low <= value <= high), f"Invalid '{name}'.", name)
    for tool in body.get("tools") or ():
        function = tool.get("function") if isinstance(tool, dict) and tool.get("type") == "function" else None
        require(isinstance(function, dict), "Missing required parameter: 'tools[].function'.", "tools")
        require(
            re.fullmatch(r"[\w-]{1,64}", str(tool["function"].get("name", "")), re.ASCII), "Invalid tool name.", "tools"
        )
        require(tool["function"].get("parameters", {}).get("type", "object") == "object", "Invalid schema.", "tools")


def _verify_messages(messages: list[Any]) -> dict[str, str]:
    """Each tool call's name by its id."""
    names: dict[str, str] = {}
    unanswered: list[str] = []
    for number, message in enumerate(messages):
        where = f"messages[{number}]"
        role = message.get("role") if isinstance(message, dict) else None
        require(role in ("system", "developer", "user", "assistant", "tool"), "Invalid value for 'role'.", where)
        has_content = isinstance(message.get("content"), str | list)
        require(has_content or message.get("tool_calls"), "Invalid value for 'content': expected a string.", where)
        if role == "tool":
            answers = message.get("tool_call_id")
            require(answers in unanswered, "A message with role 'tool' must answer a preceding 'tool_calls'.", where)
            unanswered.remove(answers)
            continue
        require(not unanswered, f"These tool_call_ids have no response message: {', '.join(unanswered)}", where)
        require(message.get("tool_calls") != [], "Invalid 'tool_calls': empty array.", where)
        for call in message.get("tool_calls") or ():
            require(
                call.get("id") and isinstance(call.get("function", {}).get("arguments"), str), "Invalid call.", where
            )
            names[call["id"]] = call["function"].get("name")
            unanswered.append(call["id"])
    require(not unanswered, f"These tool_call_ids have no response message: {', '.join(unanswered)}", "messages")
    return names


def _text(message: dict[str, Any]) -> str:
    return text_of(message.get("content"))


def _head(asked: Asked, answer: Answer, kind: str) -> dict[str, Any]:
    identity = {"id": f"chatcmpl-{answer.number}", "object": kind, "created": int(time.time())}
    return identity | {"model": asked.model, "system_fingerprint": "fp_emulator"}


def _call(answer: Answer, position: int, name: str, arguments: str) -> dict[str, Any]:
    call_id = f"call_{answer.seed}_{position}"
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _finish_reason(answer: Answer) -> str:
    return "tool_calls" if answer.calls and answer.finish == "stop" else _FINISH[answer.finish]


def _usage(tokens: Tokens) -> dict[str, Any]:
    return {
        "prompt_tokens": tokens.input,
        "completion_tokens": tokens.output,
        "total_tokens": tokens.input + tokens.output,
        "prompt_tokens_details": {"cached_tokens": tokens.cached, "cache_write_tokens": tokens.cache_write},
        "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
    }
