"""OpenAI's Chat Completions, with its refusals."""

import re
import time
from collections.abc import Iterator, Mapping
from typing import Any

from swapgate.emulator.exchange import Answer, Asked, Refusal, bearer, event, pieces, require, text_of, written
from swapgate.emulator.script import Tokens

_PARAMETERS = frozenset(
    "audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens max_tokens "
    "messages metadata modalities model moderation n parallel_tool_calls prediction presence_penalty prompt_cache_key "
    "prompt_cache_options prompt_cache_retention reasoning_effort response_format safety_identifier seed service_tier "
    "stop store stream stream_options temperature tool_choice tools top_logprobs top_p user verbosity "
    "web_search_options".split()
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
Json = dict[str, Any]


class OpenAIChat:
    events_before_cut = 2
    # None where an unknown parameter is ignored.
    parameters: frozenset[str] | None = _PARAMETERS
    roles: tuple[str, ...] = ("system", "developer", "user", "assistant", "tool")
    reasoning_field = "reasoning_content"
    limit_names: tuple[str, ...] = ("max_completion_tokens", "max_tokens")
    # What a stream sends before its first chunk.
    opening = b""

    def key_in(self, headers: Mapping[str, str]) -> str | None:
        return bearer(headers)

    def parse(self, body: dict[str, Any]) -> Asked:
        for name in body:
            require(
                self.parameters is None or name in self.parameters, f"Unrecognized request argument supplied: {name}"
            )
        _verify_parameters(body)
        messages = body["messages"]
        names = _verify_messages(messages, self.roles)
        self.verify(body)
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
            max_tokens=next(filter(None, map(body.get, self.limit_names)), None),
            body=body,
        )

    def error(self, refusal: Refusal) -> tuple[int, Any]:
        return openai_error(refusal)

    def error_event(self, refusal: Refusal) -> bytes:
        return event(self.error(refusal)[1])

    def whole(self, asked: Asked, answer: Answer) -> Any:
        message: Json = {"role": "assistant", "content": answer.text or (None if answer.calls else "")}
        for thought in self.thoughts(asked, answer, [answer.reasoning]) if answer.reasoning else ():
            message |= thought
        if answer.calls:
            message["tool_calls"] = [self.call(asked, answer, n) for n in range(len(answer.calls))]
        choice = {"index": 0, "message": message, "finish_reason": self.finish_reason(asked, answer)}
        usage = {"usage": self.usage(answer.usage)} if answer.usage else {}
        return {**_head(asked, answer, "chat.completion"), "choices": [choice], **usage}

    def events(self, asked: Asked, answer: Answer) -> Iterator[bytes]:
        deltas = self.thoughts(asked, answer, pieces(answer.reasoning)) if answer.reasoning else []
        deltas += ({"content": piece} for piece in pieces(answer.text))
        for n in range(len(answer.calls)):
            deltas += self.call_deltas(self.call(asked, answer, n), n)
        chunks: list[Json] = [
            {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
            for delta in ({"role": "assistant", "content": ""}, *deltas)
        ]
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": self.finish_reason(asked, answer)}]})
        if answer.usage and self.streams_usage(asked, answer):
            chunks.append({"choices": [], "usage": self.usage(answer.usage)})
        head = _head(asked, answer, "chat.completion.chunk")
        yield self.opening + event(head | chunks[0])
        yield from (event(head | chunk) for chunk in chunks[1:])
        yield b"data: [DONE]\n\n"

    def verify(self, body: Json) -> None:
        """Refuse what only this provider refuses."""
        for message in body["messages"]:
            for name in ("reasoning_details", "functions_state_id"):
                require(name not in message, f"Unknown parameter: 'messages[].{name}'.", "messages")
            for call in message.get("tool_calls") or ():
                require(len(call["id"]) <= 40, "Invalid 'tool_calls[].id': the maximum length is 40.", "messages")
                require(re.fullmatch(r"[\w-]+", call["function"]["name"], re.ASCII), "Invalid name.", "messages")

    def thoughts(self, asked: Asked, answer: Answer, texts: list[str]) -> list[Json]:
        return [{self.reasoning_field: text} for text in texts]

    def call(self, asked: Asked, answer: Answer, position: int) -> Json:
        name, arguments = answer.calls[position]
        call_id = f"call_{answer.seed}_{position}"
        return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}

    def call_deltas(self, call: Json, position: int) -> list[Json]:
        parts = [call | {"function": call["function"] | {"arguments": ""}}]
        parts += ({"function": {"arguments": piece}} for piece in pieces(call["function"]["arguments"]))
        return [{"tool_calls": [{"index": position, **part}]} for part in parts]

    def finish_reason(self, asked: Asked, answer: Answer) -> str:
        return "tool_calls" if answer.calls and answer.finish == "stop" else _FINISH[answer.finish]

    def streams_usage(self, asked: Asked, answer: Answer) -> bool:
        return bool((asked.body.get("stream_options") or {}).get("include_usage"))

    def usage(self, tokens: Tokens) -> Json:
        return {
            "prompt_tokens": tokens.input,
            "completion_tokens": tokens.output,
            "total_tokens": tokens.input + tokens.output,
            "prompt_tokens_details": {"cached_tokens": tokens.cached, "cache_write_tokens": tokens.cache_write},
            "completion_tokens_details": {"reasoning_tokens": tokens.reasoning},
        }


def openai_error(refusal: Refusal) -> tuple[int, Any]:
    status, kind, code, message = _ERRORS[refusal.fault]
    error = {"message": refusal.message or message, "type": kind, "param": refusal.param, "code": code}
    return status, {"error": error}


def _verify_parameters(body: dict[str, Any]) -> None:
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


def _verify_messages(messages: list[Any], roles: tuple[str, ...]) -> dict[str, str]:
    """Each tool call's name by its id."""
    names: dict[str, str] = {}
    unanswered: list[str] = []
    for number, message in enumerate(messages):
        where = f"messages[{number}]"
        role = message.get("role") if isinstance(message, dict) else None
        require(role in roles, f"Invalid value for 'role': {role}.", where)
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
