"""The gateway's routes."""

import asyncio
import hmac
import logging
import time
from collections.abc import Callable
from functools import partial
from urllib.parse import quote

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from swapgate.agent.agent import Ask
from swapgate.agent.live import LiveTurns, verified_id
from swapgate.core.errors import BadInput
from swapgate.core.programs import describe_error
from swapgate.core.secrets import hide
from swapgate.core.spec.bundle import Bundle
from swapgate.gateway import metrics
from swapgate.gateway.replies import Reply, error_response, json_response, rejection_of
from swapgate.gateway.requests import ChatRequest, Rejection, read_chat_request
from swapgate.gateway.responder import Responder
from swapgate.store.database import StoreUnavailable
from swapgate.store.feedback import save_feedback
from swapgate.store.turns import get_turn, new_turn_id

_log = logging.getLogger(__name__)
_BODY_TIMEOUT_S = 30
_STORE_IS_DOWN = "The store is unreachable or full, so write tools are refused and no turn can be recorded."
_BEHIND = "This process cannot open a bundle of the release, and serves the one before it. See its log."


class _Feedback(msgspec.Struct):
    turn: str
    ok: bool


class Gateway:
    def __init__(self, responder: Responder, live: LiveTurns, token: str, max_in_flight: int) -> None:
        self.in_flight = 0
        self.closing = False
        self.store_is_up = True
        self._responder = responder
        self._live = live
        self._token = token.encode()
        self._max_in_flight = max_in_flight
        self._metrics = metrics.Metrics(lambda: self.in_flight)

    def application(self, max_body_bytes: int) -> web.Application:
        app = web.Application(client_max_size=max_body_bytes)
        routes: list[tuple[Callable[..., web.RouteDef], str, Handler]] = [
            (web.post, "/v1/chat/completions", self._chat),
            (web.get, "/v1/models", self._models),
            (web.post, "/v1/feedback", self._feedback),
            (web.get, "/healthz", self._health),
            (web.get, "/metrics", self._render_metrics),
            (partial(web.route, "*"), "/{rest:.*}", _no_route),
        ]
        # Wrapped one by one, since aiohttp's middleware costs a few percent of a turn.
        app.add_routes(route(path, partial(self._guarded, handler)) for route, path, handler in routes)
        return app

    async def _guarded(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        """Wants the token, and gives every refusal OpenAI's shape."""
        try:
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            known = scheme.lower() == "bearer" and hmac.compare_digest(token.encode(errors="replace"), self._token)
            if not known and request.path != "/healthz":
                raise Rejection(401, "invalid_api_key", "Send the gateway's token as `Authorization: Bearer …`.")
            return await handler(request)
        except Rejection as raised:
            rejection = raised
        except web.HTTPRequestEntityTooLarge:
            rejection = Rejection(413, "request_too_large", f"The body is over {request.client_max_size:,} bytes.")
        except BadInput as error:
            rejection = Rejection(400, "invalid_request", str(error))
        except StoreUnavailable:
            rejection = Rejection(503, "store_unavailable", _STORE_IS_DOWN)
        self._metrics.refused.labels(rejection.code).inc()
        return error_response(rejection)

    async def _chat(self, request: web.Request) -> web.StreamResponse:
        if self.closing or self.in_flight >= self._max_in_flight:
            why = "is shutting down" if self.closing else f"admits {self._max_in_flight} turns at once"
            rejection = Rejection(503, "overloaded", f"The gateway {why}. Try again shortly.")
            rejection.headers["Retry-After"] = "1"
            raise rejection
        self.in_flight += 1
        try:
            conversation = request.headers.get("X-Swapgate-Conversation")
            chat = read_chat_request(await _body_of(request))
            return await self._answer(request, chat, None if conversation is None else verified_id(conversation))
        finally:
            self.in_flight -= 1

    async def _answer(self, request: web.Request, chat: ChatRequest, conversation: str | None) -> web.StreamResponse:
        started, turn_id = time.monotonic(), new_turn_id()
        reply = Reply(request, turn_id, {"X-Swapgate-Turn": turn_id})
        if chat.ignored:
            reply.headers["X-Swapgate-Ignored"] = chat.ignored

        def on_routed(bundle: Bundle) -> None:
            reply.bundle, reply.headers["X-Swapgate-Bundle"] = bundle.name, quote(bundle.name, safe="@/:+ ")
            reply.guarded = bundle.guard is not None

        # What a client claims was said does not make this a later turn. Only what we stored does.
        first_turn = None if conversation else not await self._live.was_answered(chat.history)
        on_text = reply.send_text if chat.stream else None
        ask = Ask(chat.text, chat.history, chat.context, on_text=on_text, first_turn=first_turn)
        try:
            record = await self._responder.answer(ask, turn_id, conversation, chat.user, on_routed)
        except Exception as error:
            return await reply.fail(_unanswered(error))
        rejection = rejection_of(record.turn, reply.guarded)
        if reply.guarded and record.turn.failure:
            _log.warning("The engine failed in turn %s: %r", turn_id, hide(str(record.turn.failure)))
        self._metrics.count(record, rejection.code if rejection else "answered", time.monotonic() - started)
        if rejection:
            return await reply.fail(rejection)
        if record.trimmed:
            reply.headers["X-Swapgate-Trimmed"] = str(record.trimmed)
        return await reply.end_stream(record.turn, chat.wants_usage) if chat.stream else reply.whole(record.turn)

    async def _models(self, request: web.Request) -> web.Response:
        model = {"id": self._responder.name, "object": "model", "created": 0, "owned_by": "swapgate"}
        return json_response({"object": "list", "data": [model]})

    async def _feedback(self, request: web.Request) -> web.Response:
        try:
            feedback = msgspec.json.decode(await _body_of(request), type=_Feedback)
        except (ValueError, RecursionError) as error:
            raise Rejection(400, "invalid_request", f'Send {{"turn": ID, "ok": true or false}}: {error}') from None
        record = await asyncio.to_thread(get_turn, self._live.store, feedback.turn)
        if record is None:
            raise Rejection(404, "unknown_turn", "There is no such turn. Send the id from X-Swapgate-Turn.", "turn")
        await asyncio.to_thread(save_feedback, self._live.store, record.id, feedback.ok)
        self._responder.heard(record.id)
        self._metrics.feedback.labels(record.bundle, str(feedback.ok).lower()).inc()
        return json_response(feedback)

    async def _health(self, request: web.Request) -> web.Response:
        if not self.store_is_up:
            return json_response({"status": "degraded", "store": "unreachable", "detail": _STORE_IS_DOWN}, 503)
        if self.closing:
            return json_response({"status": "closing"}, 503)
        # Users are still answered, and this route has no token, so the cause is left to the log.
        return json_response({"status": "degraded", "detail": _BEHIND} if self._responder.problem else {"status": "ok"})

    async def _render_metrics(self, request: web.Request) -> web.Response:
        return web.Response(body=self._metrics.render(), headers={"Content-Type": metrics.CONTENT_TYPE})


async def _no_route(request: web.Request) -> web.Response:
    raise Rejection(404, "unknown_url", "Turns are served at POST /v1/chat/completions.")


async def _body_of(request: web.Request) -> bytes:
    try:
        if request.content.is_eof():
            return await request.read()
        async with asyncio.timeout(_BODY_TIMEOUT_S):
            return await request.read()
    except TimeoutError, ConnectionError, web.RequestPayloadError:
        raise Rejection(400, "invalid_request", f"The body did not arrive whole within {_BODY_TIMEOUT_S} s.") from None


def _unanswered(error: Exception) -> Rejection:
    if isinstance(error, BadInput):
        return Rejection(400, "invalid_request", str(error))
    _log.error("A turn was not answered: %s", describe_error(error))
    if isinstance(error, StoreUnavailable):
        rejection = Rejection(503, "store_unavailable", _STORE_IS_DOWN)
    else:
        rejection = Rejection(500, "internal_error", "The turn failed inside the gateway. See its log.")
    # A write tool may have run.
    rejection.headers["x-should-retry"] = "false"
    return rejection
