"""A tool that is an HTTP endpoint."""

from codecs import BOM_UTF8
from contextlib import suppress
from decimal import Decimal

import msgspec

from swapgate.agent.effects import IDEMPOTENCY_KEY, Invocation, Outcome, no_result, turned_down
from swapgate.core.errors import BadInput
from swapgate.core.secrets import expand, hide
from swapgate.core.spec.tool import Tool
from swapgate.engines.http_client import Endpoint
from swapgate.engines.plain_text import plain_text
from swapgate.engines.pool import EnginePool

_LONGEST_ERROR = 2000
# Sums of money keep their digits.
_decoder = msgspec.json.Decoder(float_hook=Decimal)
_encoder = msgspec.json.Encoder(enc_hook=str, decimal_format="number")


class HttpTool:
    def __init__(self, tool: Tool, pool: EnginePool) -> None:
        self._headers = {name: expand(value).strip() for name, value in tool.headers.items()}
        for name, value in self._headers.items():
            if not (name + value).isprintable():
                raise BadInput(f"The header {name!r} of the tool {tool.name!r} holds a line break. Remove it.")
        if "content-type" not in map(str.lower, self._headers):
            self._headers["Content-Type"] = "application/json"
        self._endpoint = Endpoint(pool.session, str(tool.url), tool.timeout_s, tool.ca_bundle)

    async def __call__(self, invocation: Invocation) -> Outcome:
        """One request, never repeated. The model's arguments have a place of their own, apart from the context."""
        tool, supplied = invocation.tool, invocation.supplied
        body = {"tool": tool.name, "arguments": invocation.own_args, "context": supplied.get("context", {})}
        key = supplied.get(IDEMPOTENCY_KEY)
        headers = self._headers | {"Idempotency-Key": str(key)} if key else self._headers
        reply = await self._endpoint.send(_encoder.encode(body), headers)
        readable, failure = _readable(reply.body), reply.failure
        if failure is None:
            text = plain_text(reply.body) if readable is None else readable
            return Outcome(text) if isinstance(text, str) else no_result(tool, text.message)
        if failure.status:
            text = readable or reply.body.decode(errors="replace")
            # A server's own error, or a proxy's, can come after the work was done.
            problem = f"HTTP {failure.status}: {hide(text)[:_LONGEST_ERROR]}"
            return no_result(tool, problem) if failure.status >= 500 else Outcome(f"Error: {problem}", ok=False)
        if failure.kind in ("unreachable", "config"):
            return turned_down(failure.message)
        return no_result(tool, failure.message)


def _readable(body: bytes) -> str | None:
    """JSON without its escapes, which cost tokens and would hide a key or the marker. None for any other body."""
    with suppress(ValueError, RecursionError):
        return _encoder.encode(_decoder.decode(body.removeprefix(BOM_UTF8))).decode()
    return None
