"""The one tool loop of the API engines: ask, serve the tools, ask again."""

import time
from collections.abc import Awaitable, Callable, Sequence

import msgspec

from swapgate.core.failure import QUOTED_CHARS, Failure
from swapgate.core.money import Usage, cost_of
from swapgate.core.nested import shallow
from swapgate.core.reasoning import VisibleStream, split_reasoning
from swapgate.core.secrets import hide
from swapgate.core.spec.api_engine import ApiEngine
from swapgate.core.turn import Call, Message, ToolUse, Turn
from swapgate.engines.codec import Codec, Completion
from swapgate.engines.contract import Request
from swapgate.engines.history import adapted
from swapgate.engines.http_client import Endpoint
from swapgate.engines.pool import EnginePool
from swapgate.engines.relay import Relay
from swapgate.engines.retrying import with_retries

_NOTHING_BILLED = Usage()


class ToolLoop:
    def __init__(self, spec: ApiEngine, codec: Codec, pool: EnginePool) -> None:
        self._spec = spec
        self._label = spec.label
        self._codec = codec
        self._endpoint = Endpoint(pool.session, codec.address(), spec.timeout_s, spec.ca_bundle)
        self._throttle = pool.throttle(spec)
        self._has_answered = False

    async def answer(self, request: Request) -> Turn:
        steps: list[Message] = []
        uses: list[ToolUse] = []
        calls: list[Call] = []
        thoughts: list[str] = []
        latency_ms = 0.0
        relay = Relay(request.on_text) if request.on_text else None
        history: Sequence[Message] = request.messages
        if len(history) > 1:
            history = adapted(history, self._codec.manners, self._codec.owner)
        for round_number in range(1, request.max_rounds + 1):
            reply, waited_ms = await self._complete(request, (*history, *steps), calls, relay)
            latency_ms += waited_ms
            text, thought = split_reasoning(reply.text)
            thoughts += filter(None, (reply.reasoning, thought))
            if reply.failure or not reply.tool_requests:
                finish = reply.finish
                break
            # The requests of a reply that was cut off, or that no round is left to answer, are kept but not served.
            finish = "rounds" if reply.finish == "stop" else reply.finish
            turned_down = reply.finish != "stop" or round_number == request.max_rounds
            started = time.monotonic()
            served = await request.toolbox.use(reply.tool_requests, turn_down=turned_down)
            latency_ms += (time.monotonic() - started) * 1000
            uses += served
            if turned_down:
                break
            steps.append(Message("assistant", text, reply.tool_requests, opaque=reply.opaque))
            steps += (use.as_message() for use in served)
        return Turn(
            answer="" if reply.failure else text,
            finish=finish,
            failure=reply.failure,
            reasoning="\n".join(thoughts),
            opaque=None if reply.tool_requests else reply.opaque,
            steps=tuple(steps),
            tools=tuple(uses),
            calls=tuple(calls),
            latency_ms=round(latency_ms, 2),
            engine=self._label,
        )

    async def _complete(
        self, request: Request, messages: Sequence[Message], calls: list[Call], relay: Relay | None
    ) -> tuple[Completion, float]:
        stream = relay is not None or self._spec.params.get("stream") is True
        body = self._codec.encode(request.prompt, messages, request.toolbox.tools, stream)
        if relay:
            relay.begin_reply()
        attempts, waited_ms = await with_retries(
            lambda: self._attempt(body, relay, time.monotonic()),
            self._spec.retries,
            self._throttle,
            # Text that a user has seen cannot be taken back.
            lambda: relay is None or not relay.reply_was_seen,
        )
        for reply, latency_ms in attempts:
            cost = cost_of(reply.usage, self._spec.price)
            calls.append(
                Call(
                    self._label, round(latency_ms, 2), reply.usage, cost, reply.model, reply.fingerprint, reply.failure
                )
            )
        return self._codec.bind(reply, request.prompt, messages, request.toolbox.tools), waited_ms

    async def _attempt(self, body: bytes, relay: Relay | None, started: float, renewed: bool = False) -> Completion:
        headers = await self._codec.headers(time.monotonic() - started)
        if isinstance(headers, Failure):
            return Completion(usage=_NOTHING_BILLED, failure=headers)
        # A server may stream whether or not it was asked to.
        decoder, visible = self._codec.stream_decoder(), VisibleStream()

        async def on_events(events: list[bytes]) -> None:
            # What came together goes on together, in one write.
            if (delta := "".join(map(decoder.feed, events))) and relay:
                await relay.send(visible.feed(delta))

        try:
            reply = await self._endpoint.send(body, headers, on_events, spent_s=time.monotonic() - started)
            if reply.failure:
                if reply.failure.status == 401 and not renewed and self._codec.renews(headers):
                    return await self._attempt(body, relay, started, renewed=True)
                failure = self._in_context(reply.failure)
                return Completion(
                    usage=None if reply.accepted else _NOTHING_BILLED,
                    failure=failure,
                    finish="broken" if reply.accepted else "stop",
                )
            completion = decoder.result() if reply.streamed else self._codec.decode(reply.body)
            if completion.opaque:
                shallow(completion.opaque.data)
        except (ValueError, RecursionError) as error:
            message = hide(f"the reply is not what `{self._spec.kind}` sends: {error}")
            return Completion(failure=Failure("protocol", message[:QUOTED_CHARS]))
        if not completion.failure:
            self._has_answered = True
            if relay:
                await relay.send(
                    visible.finish() if reply.streamed else visible.feed(completion.text) + visible.finish()
                )
        return completion

    def _in_context(self, failure: Failure) -> Failure:
        """An unexplained 400 is about the bundle until the engine has answered, and about the one request after."""
        if failure.kind == "protocol" and failure.status and not self._has_answered:
            return msgspec.structs.replace(failure, kind="config")
        return failure


def opener[S: ApiEngine](codec_for: Callable[[S, EnginePool], Codec]) -> Callable[[S, EnginePool], Awaitable[ToolLoop]]:
    """The `open_engine` of a wire format."""

    async def open_engine(spec: S, pool: EnginePool) -> ToolLoop:
        return ToolLoop(spec, codec_for(spec, pool), pool)

    return open_engine
