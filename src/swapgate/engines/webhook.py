"""Telling an outside service that something has happened."""

import warnings
from typing import Any
from urllib.parse import urlsplit

import msgspec

from swapgate.core.errors import BadInput, SwapgateWarning
from swapgate.core.secrets import remember, scrub
from swapgate.engines.http_client import Endpoint, open_session
from swapgate.engines.retrying import with_retries
from swapgate.engines.throttle import Throttle

_TIMEOUT_S = 10


class Webhook:
    """Its address usually holds a token, so it is treated as a key."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise BadInput("The webhook is not a web address. Write it in full, beginning with https://.")
        self._url = remember(url)

    async def send(self, event: dict[str, Any]) -> bool:
        """Post the event as JSON. A failure is warned of, and changes nothing else."""
        body, headers = msgspec.json.encode(scrub(msgspec.to_builtins(event))), {"Content-Type": "application/json"}
        async with open_session() as session:
            endpoint = Endpoint(session, self._url, _TIMEOUT_S)
            attempts, _ = await with_retries(lambda: endpoint.send(body, headers), 2, Throttle(None))
        if failure := attempts[-1][0].failure:
            status = f"HTTP {failure.status}" if failure.status else failure.message
            warnings.warn(f"The webhook was not delivered: {status}", SwapgateWarning, stacklevel=1)
        return failure is None
