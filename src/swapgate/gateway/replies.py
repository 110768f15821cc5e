"""A turn as an OpenAI client reads it. A failure is an error, never an assistant's message."""

import math
import time
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import web

from swapgate.core.failure import FailureKind
from swapgate.core.secrets import hide
from swapgate.core.turn import Turn
from swapgate.gateway.requests import Rejection

_encode = msgspec.json.Encoder().encode
_FINISH_REASONS = {"stop": "stop", "length": "length", "filtered": "content_filter"}
# The engine's key or region is no fault of the client's, so those are a 502 like the rest.
_STATUSES: dict[FailureKind, int] = {"rate_limit": 429, "timeout": 504, "context": 400, "filtered": 400}


def rejection_of(turn: Turn, guarded: bool) -> Rejection | None:
    """The error that this turn is, if it has no answer to give."""
    if failure := turn.failure:
        # An engine's error can quote an answer that the guard has not passed.
        cause = f"{failure.kind}. The reason is in the gateway's log, and stored with the turn." if guarded else failure
        rejection = Rejection(_STATUSES.get(failure.kind, 502), failure.kind, f"The engine failed: {cause}")
        if failure.retry_after_s is not None:
            rejection.headers["Retry-After"] = str(math.ceil(failure.retry_after_s))
    elif turn.finish not in _FINISH_REASONS:
        cause = "ran out of tool rounds" if turn.finish == "rounds" else "broke off"
        rejection = Rejection(502, "incomplete", f"The engine {cause} before it had answered.")
    elif not turn.answer.strip():
        rejection = Rejection(400 if turn.finish == "filtered" else 502, "no_answer", "The engine gave no answer.")
    else:
        return None
    # OpenAI's clients repeat a failed request by themselves. The retries are spent, and a write would run twice.
    if rejection.status != 429 or turn.wrote:
        rejection.headers["x-should-retry"] = "false"
    return rejection


def json_response(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(body=_encode(content), status=status, headers=headers, content_type="application/json")


def error_response(rejection: Rejection, headers: dict[str, str] | None = None) -> web.Response:
    return json_response(_error(rejection), rejection.status, (headers or {}) | rejection.headers)


def _error(rejection: Rejection) -> dict[str, Any]:
    kind = "server_error" if rejection.status >= 500 else "invalid_request_error"
    return {
        "error": {"message": hide(rejection.message), "type": kind, "param": rejection.param, "code": rejection.code}
    }


def _usage(turn: Turn) -> dict[str, Any]:
    """Every call of the turn. Where one did not say, there is no usage rather than too little."""
    usages = [call.usage for call in turn.calls if call.usage]
    if not usages or len(usages) < len(turn.calls):
        return {}
    sent, made = sum([usage.all_input for usage in usages]), sum([usage.output for usage in usages])
    cached = {"cached_tokens": sum([usage.cached_input for usage in usages])}
    totals = {"prompt_tokens": sent, "completion_tokens": made, "total_tokens": sent + made}
    return {"usage": {**totals, "prompt_tokens_details": cached}}


class Reply:
    """One turn's response. A stream begins with its first text, so a failure before that has a status of its own."""

    def __init__(self, request: web.Request, turn_id: str, headers: dict[str, str]) -> None:
        self.bundle = ""
        self.guarded = False
        self.headers = headers
        self._request = request
        self._id = f"chatcmpl-{turn_id}"
        self._created = int(time.time())
        self._stream: web.StreamResponse | None = None

    def whole(self, turn: Turn) -> web.Response:
        message = {"role": "assistant", "content": turn.answer}
        choice = {"index": 0, "message": message, "finish_reason": _FINISH_REASONS[turn.finish]}
        return json_response({**self._head("chat.completion"), "choices": [choice], **_usage(turn)}, 200, self.headers)

    async def send_text(self, text: str) -> None:
        delta = {"content": text} if self._stream else {"role": "assistant", "content": text}
        await self._send(self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": None}]))

    async def end_stream(self, turn: Turn, wants_usage: bool) -> web.StreamResponse:
        if self._stream is None:
            await self.send_text(turn.answer)
        last = [self._chunk(choices=[{"index": 0, "delta": {}, "finish_reason": _FINISH_REASONS[turn.finish]}])]
        if wants_usage and (usage := _usage(turn)):
            last.append(self._chunk(choices=[], **usage))
        return await self._send(*last, b"[DONE]")

    async def fail(self, rejection: Rejection) -> web.StreamResponse:
        if self._stream is None:
            return error_response(rejection, self.headers)
        return await self._send(_encode(_error(rejection)))

    def _head(self, kind: str) -> dict[str, Any]:
        return {"id": self._id, "object": kind, "created": self._created, "model": self.bundle}

    def _chunk(self, **fields: Any) -> bytes:
        return _encode(self._head("chat.completion.chunk") | fields)

    async def _send(self, *events: bytes) -> web.StreamResponse:
        if self._stream is None:
            streaming = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
            self._stream = web.StreamResponse(headers=self.headers | streaming)
        # A client that has left does not stop the turn: its tools may be half done, and it has to be recorded.
        with suppress(ConnectionError):
            await self._stream.prepare(self._request)
            await self._stream.write(b"".join(b"data: %s\n\n" % event for event in events))
        return self._stream
