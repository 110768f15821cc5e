"""`kind: http`: an agent that the user already runs as a service."""

from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from swapgate.core.failure import Failure
from swapgate.core.secrets import REFERENCE, expand, hide, read_key
from swapgate.core.spec.own_engine import PLACEHOLDER, Http
from swapgate.engines.contract import Engine
from swapgate.engines.http_client import Endpoint
from swapgate.engines.own_agent import OwnAgent, Returned
from swapgate.engines.plain_text import plain_text
from swapgate.engines.pool import EnginePool

_Filler = Callable[[dict[str, Any]], Any]
# Any other refusal of OPTIONS says nothing of how a POST would fare.
_NOT_REACHED = (None, 401, 407, 502, 503, 504)
_CHECK_THE_REQUEST = "Check the engine's `url` and `body` against what the service takes."


class Service:
    def __init__(self, spec: Http, pool: EnginePool) -> None:
        key = read_key(spec.key_env, spec.key_file)
        self._headers = {"Content-Type": "application/json", "Accept": "application/json"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._headers |= {name.title(): expand(value) for name, value in spec.headers.items()}
        self._endpoint = Endpoint(pool.session, spec.url, spec.timeout_s, spec.ca_bundle)
        self._fill = _filler(spec.body)
        self._read = spec.read
        self._has_answered = False

    async def call(self, given: dict[str, Any]) -> Returned:
        reply = await self._endpoint.send(msgspec.json.encode(self._fill(given)), self._headers)
        if failure := reply.failure:
            turned_away = failure.kind == "unreachable" or 300 <= (failure.status or 0) < 500
            return Returned(failure=self._explained(failure), began=not turned_away)
        self._has_answered = True
        with suppress(ValueError, RecursionError):
            data = msgspec.json.decode(reply.body.removeprefix(BOM_UTF8))
            is_error = isinstance(data, dict) and self._read.error == "error" and data.get("error")
            if self._read.answer != "@" or isinstance(data, str) or is_error:
                return Returned(data)
        if isinstance(text := plain_text(reply.body), Failure):
            return Returned(failure=text)
        if self._read.answer == "@":
            return Returned(text)
        fix = 'Check the engine\'s `url`. If the service answers in plain text, set `read: {answer: "@"}`.'
        return Returned(failure=Failure("protocol", f"the reply is not JSON: {hide(text)[:200]!r}", fix=fix))

    async def knock(self) -> Failure | None:
        """Whether the service can be reached at all, found out without asking it anything."""
        failure = (await self._endpoint.send(None, self._headers, method="OPTIONS")).failure
        return failure if failure and failure.status in _NOT_REACHED else None

    def _explained(self, failure: Failure) -> Failure:
        """A refused request is about the bundle until the service has answered, and about that request after."""
        if failure.status and failure.kind in ("config", "protocol"):
            kind = failure.kind if self._has_answered else "config"
            return msgspec.structs.replace(failure, kind=kind, fix=_CHECK_THE_REQUEST)
        if failure.kind == "server":
            return msgspec.structs.replace(failure, fix="The service is failing. Read its log.")
        return failure


def _filler(template: Any) -> _Filler:
    """Only whole values of the template are replaced, so nothing in a user's text is ever read as a placeholder."""
    if isinstance(template, dict):
        fields = {str(key): _filler(value) for key, value in template.items()}
        return lambda given: {key: fill(given) for key, fill in fields.items()}
    if isinstance(template, list):
        items = [_filler(value) for value in template]
        return lambda given: [fill(given) for fill in items]
    if isinstance(template, str):
        if PLACEHOLDER.fullmatch(template):
            path = template[1:].split(".")
            return lambda given: _part(given, path)
        if REFERENCE.fullmatch(template):
            template = expand(template)
        elif template.startswith("$$"):
            template = template[1:]
    return lambda given: template


def _part(value: Any, path: list[str]) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


async def open_engine(spec: Http, pool: EnginePool) -> Engine:
    return OwnAgent(spec, Service(spec, pool).call, pool)
