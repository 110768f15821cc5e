"""GigaChat: Chat Completions in its older `functions` form, behind tokens that last half an hour."""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import msgspec

from swapgate.core.failure import Failure
from swapgate.core.money import Usage, counted
from swapgate.core.secrets import forget, remember
from swapgate.core.spec.api_engine import GigaChat
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Message
from swapgate.engines.codec import described
from swapgate.engines.gigachat_schema import plain_schema
from swapgate.engines.history import Manners, opening_instructions
from swapgate.engines.http_client import Endpoint
from swapgate.engines.openai_chat import ChatCodec, ChatUsage
from swapgate.engines.pool import EnginePool
from swapgate.engines.tool_loop import opener

_RENEWAL_MARGIN_S = 60
# A replaced token can still be live, and quoted by a request that was on its way.
_TOKENS_HIDDEN = 8
_REFUSED = "Check that the key is the authorization key of your GigaChat project, and that `scope` is that project's."


class _Token(msgspec.Struct):
    """Sber's own SDK takes either pair of names."""

    access_token: str = ""
    expires_at: float = 0
    tok: str = ""
    exp: float = 0


class _Tokens:
    """Requests that want a token at the same time share one attempt to get it, and its outcome."""

    def __init__(self, spec: GigaChat, key: str, pool: EnginePool) -> None:
        self._endpoint = Endpoint(pool.session, spec.token_url, spec.timeout_s, spec.ca_bundle)
        self._timeout_s = spec.timeout_s
        self._headers = {"Authorization": f"Basic {key}", "Content-Type": "application/x-www-form-urlencoded"}
        self._form = urlencode({"scope": spec.scope}).encode()
        self._lock = asyncio.Lock()
        self._attempts = 0
        self._hidden: deque[str] = deque()
        self._latest: str | Failure = ""
        self._good_until = 0.0

    async def authorization(self, spent_s: float) -> str | Failure:
        attempts_before = self._attempts
        try:
            async with asyncio.timeout(self._timeout_s - spent_s), self._lock:
                if self._attempts == attempts_before and time.time() >= self._good_until:
                    self._latest = await self._fetch()
                    self._attempts += 1
                return self._latest
        except TimeoutError:
            return Failure("timeout", f"the authorization server gave no token within {self._timeout_s:g} s")

    def give_up(self, authorization: str | None) -> None:
        if authorization == self._latest:
            self._good_until = 0.0

    async def _fetch(self) -> str | Failure:
        headers = self._headers | {"RqUID": str(uuid.uuid4()), "Accept": "application/json"}
        reply = await self._endpoint.send(self._form, headers)
        if failure := reply.failure:
            if failure.status in (400, 401):
                kind = "config" if "scope" in failure.message else "auth"
                return msgspec.structs.replace(failure, kind=kind, fix=_REFUSED)
            return failure
        try:
            token = msgspec.json.decode(reply.body, type=_Token)
        except ValueError, RecursionError:
            token = _Token()
        text = token.access_token or token.tok
        if not (text and text.isascii() and text.isprintable()):
            return Failure("protocol", "the authorization server gave no token", fix="Check `auth_url`.")
        self._good_until = (token.expires_at or token.exp) / 1000 - _RENEWAL_MARGIN_S
        self._hidden.append(remember(text))
        if len(self._hidden) > _TOKENS_HIDDEN and (oldest := self._hidden.popleft()) not in self._hidden:
            forget(oldest)
        return f"Bearer {text}"


class GigaChatCodec(ChatCodec):
    manners = Manners(later_instructions=False, blank_messages=False)
    keeps_every_state = True

    def __init__(self, spec: GigaChat, pool: EnginePool) -> None:
        super().__init__(spec, pool)
        self._tokens = _Tokens(spec, self.key, pool) if self.key else None

    def own_headers(self, key: str | None) -> dict[str, str]:
        return {}

    async def headers(self, spent_s: float) -> Mapping[str, str] | Failure:
        if self._tokens is None:
            return self.fixed_headers
        token = await self._tokens.authorization(spent_s)
        return token if isinstance(token, Failure) else self.fixed_headers | {"Authorization": token}

    def renews(self, refused: Mapping[str, str]) -> bool:
        if self._tokens:
            self._tokens.give_up(refused.get("Authorization"))
        return self._tokens is not None

    def encode(self, prompt: str, messages: Sequence[Message], tools: Sequence[Tool], stream: bool) -> bytes:
        instructions, spoken = opening_instructions(prompt, messages)
        system = [{"role": "system", "content": "\n\n".join(instructions)}] if instructions else []
        body: dict[str, Any] = {"model": self.model, "messages": [*system, *_messages(spoken)]}
        if tools:
            body["functions"] = [described(tool) | {"parameters": plain_schema(tool.parameters)} for tool in tools]
            body["function_call"] = "auto"
        return self.request(body, stream)

    def usage(self, usage: ChatUsage) -> Usage | None:
        """Cached tokens are outside `prompt_tokens`."""
        return counted(usage.prompt_tokens, usage.precached_prompt_tokens or 0, 0, usage.completion_tokens, None)


def _messages(messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
    """A message holds one call here, so calls made side by side take turns, each with its result."""
    for place, message in enumerate(messages):
        wire: dict[str, Any] = {"role": message.role, "content": message.content}
        wire |= message.opaque.data["message"] if message.opaque else {}
        if message.role != "tool" and not message.tool_requests:
            yield wire
        for number, call in enumerate(message.tool_requests, start=1):
            yield wire | {"function_call": {"name": call.name, "arguments": call.parse_arguments() or {}}}
            yield {"role": "function", "name": call.name, "content": _json_object(messages[place + number].content)}
            wire = {"role": "assistant", "content": ""}


def _json_object(result: str) -> str:
    try:
        msgspec.json.decode(result, type=dict[str, msgspec.Raw])
    except ValueError, RecursionError:
        return msgspec.json.encode({"result": result}).decode()
    return result


codec_for = GigaChatCodec
open_engine = opener(codec_for)
