"""The loopback server: one simulated model behind every wire format."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from swapgate.emulator.anthropic_messages import AnthropicMessages
from swapgate.emulator.dialects import DIALECTS
from swapgate.emulator.exchange import Answer, Asked, Refusal, Wire, require
from swapgate.emulator.gigachat import GigaChat
from swapgate.emulator.model import Model, filled
from swapgate.emulator.openai_responses import OpenAIResponses
from swapgate.emulator.script import Raw, Rule, Script

_CHAT_PATHS = ("/v1/chat/completions", "/openai/v1/chat/completions")
_AZURE_DEPLOYMENT = "/openai/deployments/{deployment}/chat/completions"
_MAX_BODY_BYTES = 64 * 1024 * 1024
_REQUESTS_KEPT = 2000


@dataclass(frozen=True)
class Received:
    path: str
    headers: Mapping[str, str]
    raw: bytes

    @property
    def body(self) -> Any:
        return json.loads(self.raw)


class Server:
    """`requests` holds the latest that it received, and `count` how many there were in all."""

    def __init__(self, script: Script) -> None:
        self.origin = ""
        self.requests: deque[Received] = deque(maxlen=_REQUESTS_KEPT)
        self.count = self.in_flight = self.most_in_flight = self.token_requests = 0
        self.play(script)

    @property
    def base_url(self) -> str:
        return f"{self.origin}/v1"

    def play(self, script: Script) -> None:
        """Follow another script from now on."""
        self._script, self._model = script, Model(script)
        self._gigachat = GigaChat(script)
        self._wires: dict[str, Wire] = {
            **dict.fromkeys(_CHAT_PATHS, DIALECTS[script.dialect]),
            _AZURE_DEPLOYMENT: DIALECTS["azure"],
            "/v1/messages": AnthropicMessages(),
            "/v1/responses": OpenAIResponses(),
            "/api/v1/chat/completions": self._gigachat,
        }

    def application(self) -> web.Application:
        app = web.Application(client_max_size=_MAX_BODY_BYTES)
        app.add_routes(web.post(path, self._serve) for path in self._wires)
        app.add_routes([web.get("/v1/models", self._list_models), web.post("/api/v2/oauth", self._grant_token)])
        return app

    async def _list_models(self, request: web.Request) -> web.Response:
        names = self._script.models or ("emulator",)
        models = [{"id": name, "object": "model", "created": 0, "owned_by": "emulator"} for name in names]
        return web.json_response({"object": "list", "data": models})

    async def _grant_token(self, request: web.Request) -> web.Response:
        self.token_requests += 1
        status, body = self._gigachat.grant(request.headers, (await request.post()).get("scope"))
        return web.json_response(body, status=status)

    async def _serve(self, request: web.Request) -> web.StreamResponse:
        deployment = request.match_info.get("deployment")
        wire = self._wires[_AZURE_DEPLOYMENT if deployment else request.path]
        raw = await request.read()
        self.requests.append(Received(request.path_qs, request.headers, raw))
        self.count += 1
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            key = wire.key_in(request.headers)
            if self._script.key is not None and key != self._script.key:
                # Some real servers quote the key back, so a client has to cope with that.
                raise Refusal("auth", f"Incorrect API key provided: {key}")
            require(not deployment or "api-version" in request.query, "Missing required query parameter 'api-version'.")
            asked = _parse(wire, raw)
            rule, answer, latency_s = self._model.respond(asked, key)
            await asyncio.sleep(latency_s)
            if rule.raw:
                return _raw_response(rule.raw, key)
            return await self._reply(wire, request, asked, rule, answer)
        except Refusal as refusal:
            status, body = wire.error(refusal)
            return web.json_response(body, status=status)
        finally:
            self.in_flight -= 1

    async def _reply(
        self, wire: Wire, request: web.Request, asked: Asked, rule: Rule, answer: Answer
    ) -> web.StreamResponse:
        if rule.fault == "hang":
            await asyncio.Event().wait()
        if rule.fault == "reset":
            return _hang_up(request, web.Response())
        if rule.fault == "error_in_200" and asked.stream:
            events = next(wire.events(asked, answer)) + wire.error_event(Refusal(rule.fault, answer.text))
            return web.Response(body=events, content_type="text/event-stream")
        if rule.fault and rule.fault != "cut":
            status, body = wire.error(Refusal(rule.fault, answer.text))
            return web.json_response(
                body, status=status, headers={"Retry-After": rule.retry_after} if rule.retry_after else None
            )
        if asked.stream:
            response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
            parts = list(wire.events(asked, answer))
        else:
            whole = json.dumps(wire.whole(asked, answer), ensure_ascii=False).encode()
            if not rule.fault:
                return web.Response(body=whole, content_type="application/json")
            response = web.StreamResponse(headers={"Content-Type": "application/json"})
            parts = [whole[:20], whole[20:]]
        await response.prepare(request)
        for part in parts[: min(wire.events_before_cut, len(parts) - 1)] if rule.fault else parts:
            await response.write(part)
            await asyncio.sleep(self._script.chunk_ms / 1000)
        return _hang_up(request, response) if rule.fault else response


def _parse(wire: Wire, raw: bytes) -> Asked:
    try:
        return wire.parse(json.loads(raw))
    except ValueError, TypeError, AttributeError, LookupError, RecursionError:
        raise Refusal("invalid", "We could not parse the JSON body of your request.") from None


def _raw_response(raw: Raw, key: str | None) -> web.Response:
    body = filled(raw.body, {"key": key or ""})
    text = body if isinstance(body, str) else json.dumps(body)
    return web.Response(
        status=raw.status, body=text.encode(), headers={"Content-Type": "application/json"} | raw.headers
    )


def _hang_up(request: web.Request, response: web.StreamResponse) -> web.StreamResponse:
    if request.transport:
        request.transport.close()
    return response


@asynccontextmanager
async def serving(script: Script, port: int = 0) -> AsyncIterator[Server]:
    """Serve a script on loopback for the length of the block."""
    server = Server(script)
    runner = web.AppRunner(server.application(), access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port, backlog=2048).start()
        server.origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield server
    finally:
        await runner.cleanup()
