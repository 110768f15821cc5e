"""GigaChat's chat and its OAuth server, with their refusals."""

import re
import secrets
import time
from collections.abc import Iterator, Mapping
from typing import Any

from swapgate.emulator.exchange import (
    Answer,
    Asked,
    Refusal,
    as_object,
    bearer,
    event,
    is_object,
    pieces,
    require,
    signed,
    written,
)
from swapgate.emulator.script import Script

_SCOPES = ("GIGACHAT_API_PERS", "GIGACHAT_API_B2B", "GIGACHAT_API_CORP")
_UUID4 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}", re.IGNORECASE)
_ERRORS = {
    "invalid": (422, ""),
    "unknown_model": (404, "No such model"),
    "auth": (401, "Unauthorized"),
    "region": (451, "Unavailable For Legal Reasons"),
    "quota": (402, "Payment Required"),
    "rate_limit": (429, "Too Many Requests"),
    "server": (500, "Internal Server Error"),
    "overloaded": (503, "Service Unavailable"),
    "context": (413, "Payload too large"),
    "filtered": (422, "The prompt was refused by the content filter."),
    "error_in_200": (200, "Internal Server Error"),
}
_FINISH = {"stop": "stop", "length": "length", "filtered": "blacklist"}
Json = dict[str, Any]


class GigaChat:
    """It remembers the tokens that it gave, so a new one has revoked them all."""

    events_before_cut = 1

    def __init__(self, script: Script) -> None:
        self._script = script
        self._tokens: dict[str, tuple[str, float]] = {}

    def grant(self, headers: Mapping[str, str], scope: object) -> tuple[int, Json]:
        scheme, _, key = headers.get("Authorization", "").partition(" ")
        if not _UUID4.fullmatch(headers.get("RqUID", "")):
            return 400, {"code": 0, "message": "RqUID must be a UUID4"}
        if scheme != "Basic" or not key:
            return 401, {"code": 4, "message": "Can't decode 'Authorization' header"}
        if scope not in _SCOPES:
            return 400, {"code": 1, "message": "scope data format invalid"}
        if self._script.key not in (None, key):
            return 401, {"code": 6, "message": "credentials doesn't match db data"}
        token, expiry = secrets.token_urlsafe(32), time.time() + self._script.token_life_s
        self._tokens[token] = (key, expiry)
        return 200, {"access_token": token, "expires_at": int(expiry * 1000)}

    def key_in(self, headers: Mapping[str, str]) -> str | None:
        if (token := bearer(headers)) is None:
            return None
        key, expiry = self._tokens.get(token, ("", 0.0))
        if time.time() >= expiry:
            raise Refusal("auth", "Token has expired")
        return key

    def parse(self, body: Json) -> Asked:
        messages, functions = body["messages"], body.get("functions") or []
        require(body.get("model") and messages, "Invalid params: model and messages are required")
        _verify_messages(messages, body["model"])
        for function in functions:
            _verify_schema(function["parameters"])
        last_user = max((n for n, message in enumerate(messages) if message["role"] == "user"), default=0)
        last = messages[-1]
        return Asked(
            model=body["model"],
            stream=bool(body.get("stream")),
            prompt=messages[0]["content"] if messages[0]["role"] == "system" else "",
            user=messages[last_user]["content"],
            transcript=written((*functions, *messages)),
            tools=[function["name"] for function in functions],
            results=[(last["name"], last["content"])] if last["role"] == "function" else [],
            round=1 + sum(message["role"] == "assistant" for message in messages[last_user:]),
            max_tokens=body.get("max_tokens"),
            body=body,
        )

    def error(self, refusal: Refusal) -> tuple[int, Any]:
        status, message = _ERRORS[refusal.fault]
        return status, {"status": 500 if status == 200 else status, "message": refusal.message or message}

    def error_event(self, refusal: Refusal) -> bytes:
        return event(self.error(refusal)[1])

    def whole(self, asked: Asked, answer: Answer) -> Any:
        message: Json = {"role": "assistant", "content": answer.text}
        if answer.reasoning:
            message["reasoning_content"] = answer.reasoning
        if asked.tools:
            message["functions_state_id"] = signed(asked.model, "state")
        reason = _FINISH[answer.finish]
        for name, arguments in answer.calls[:1]:
            message["function_call"] = {"name": name, "arguments": as_object(arguments)}
            reason = reason if reason != "stop" else "function_call" if is_object(arguments) else "error"
        reply = {"created": int(time.time()), "model": asked.model, "object": "chat.completion"}
        if tokens := answer.usage:
            plain = tokens.input - tokens.cached
            counts = {"prompt_tokens": plain, "completion_tokens": tokens.output, "total_tokens": plain + tokens.output}
            reply["usage"] = counts | {"precached_prompt_tokens": tokens.cached}
        return reply | {"choices": [{"index": 0, "message": message, "finish_reason": reason}]}

    def events(self, asked: Asked, answer: Answer) -> Iterator[bytes]:
        whole = self.whole(asked, answer)
        choice, head = whole.pop("choices")[0], {name: whole[name] for name in whole if name != "usage"}
        for piece in pieces(answer.text):
            yield event(head | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": piece}}]})
        last = {"index": 0, "delta": choice["message"] | {"content": ""}, "finish_reason": choice["finish_reason"]}
        yield event(whole | {"choices": [last]})
        yield b"data: [DONE]\n\n"


def _verify_messages(messages: list[Json], model: str) -> None:
    awaited = None
    for n, message in enumerate(messages):
        role = message["role"]
        require(role in ("system", "user", "assistant", "function"), f"Invalid params: unknown role {role}")
        require(role != "system" or n == 0, "Invalid params: system message must be the first message")
        require(isinstance(message.get("content", ""), str), "Invalid params: content must be a string")
        require(message.get("functions_state_id") in (None, signed(model, "state")), "Invalid functions_state_id")
        answers = message["name"] if role == "function" else None
        require(answers == awaited, "Invalid params: every function call must be followed by its result")
        require(role != "function" or is_object(message["content"]), "Invalid params: invalid function result json")
        call = message.get("function_call")
        require(not call or isinstance(call.get("arguments"), dict), "Invalid params: arguments must be an object")
        awaited = call["name"] if call else None
    require(awaited is None, "Invalid params: every function call must be followed by its result")


def _verify_schema(schema: Json) -> None:
    for keyword in ("$ref", "allOf", "anyOf", "oneOf"):
        require(keyword not in schema, f"Invalid params: {keyword} is not supported")
    require(isinstance(schema.get("type"), str), "Invalid params: a parameter needs one type")
    require(schema["type"] != "object" or "properties" in schema, "Invalid params: 'properties' is missing")
    for inner in (*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])):
        _verify_schema(inner)
