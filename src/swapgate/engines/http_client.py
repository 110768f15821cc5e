"""The one HTTP client: a deadline on the whole request, a bound on the body, and a name for every fault."""

import asyncio
import ipaddress
import math
import ssl
from collections.abc import Mapping
from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from yarl import URL

from swapgate.core.errors import BadInput
from swapgate.core.failure import Failure
from swapgate.core.secrets import hide, remember
from swapgate.core.version import VERSION
from swapgate.engines.faults import classify, retry_after_s
from swapgate.engines.intake import MAX_REPLY_BYTES, Intake, OnEvents, read_error

_SHORTEST_CONNECT_S = 3
_LONGEST_CONNECT_S = 15


class Reply(msgspec.Struct, frozen=True):
    """`accepted` says that the server may have begun work, and so may bill for it, even if there is a `failure`."""

    body: bytes = b""
    failure: Failure | None = None
    accepted: bool = True
    streamed: bool = False


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": f"swapgate/{VERSION}"},
    )


class Endpoint:
    """One address that takes requests."""

    def __init__(
        self, session: aiohttp.ClientSession, url: str, timeout_s: float, ca_bundle: str | None = None
    ) -> None:
        self._session = session
        self._url = URL(url)
        self._timeout_s = timeout_s
        # An address that drops connections is to be named as such before the whole deadline passes.
        connect_s = min(max(timeout_s - 1, _SHORTEST_CONNECT_S), _LONGEST_CONNECT_S)
        self._connecting = aiohttp.ClientTimeout(sock_connect=connect_s, ceil_threshold=math.inf)
        self._tls = _trusting(ca_bundle) if ca_bundle else True
        self._proxy = _proxy_for(self._url)
        self._intake = Intake()

    async def send(
        self,
        body: bytes | None,
        headers: Mapping[str, str],
        on_events: OnEvents | None = None,
        method: str = "POST",
        spent_s: float = 0.0,
    ) -> Reply:
        """One request. If the reply is an event stream, the events' data goes to `on_events`.

        `spent_s` is how much of its time went on getting ready, such as on signing in.
        """
        answering = False
        try:
            async with (
                asyncio.timeout(self._timeout_s - spent_s),
                # A redirect would carry the key to an address that the bundle does not name.
                self._session.request(
                    method,
                    self._url,
                    data=body,
                    headers=headers,
                    allow_redirects=False,
                    proxy=self._proxy,
                    ssl=self._tls,
                    timeout=self._connecting,
                ) as response,
            ):
                answering = response.status < 300
                return await _read(response, on_events, self._intake)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError) as error:
            return Reply(failure=_not_connected(self._url, error), accepted=False)
        except TimeoutError:
            return Reply(failure=Failure("timeout", f"no whole reply within {self._timeout_s:g} s"))
        except aiohttp.ClientResponseError as error:
            return Reply(failure=Failure("protocol", hide(f"the reply is not HTTP: {error.message!a}")), accepted=False)
        except aiohttp.ClientError as error:
            message = hide(f"the connection broke before the reply was whole ({type(error).__name__})")
            return Reply(failure=Failure("server", message), accepted=answering)


async def _read(response: aiohttp.ClientResponse, on_events: OnEvents | None, intake: Intake) -> Reply:
    if response.status < 300:
        streamed = on_events is not None and response.content_type == "text/event-stream"
        if (body := await intake.read(response.content, on_events if streamed else None)) is None:
            return Reply(failure=Failure("protocol", f"the reply is over the limit of {MAX_REPLY_BYTES >> 20} MB"))
        return Reply(body, streamed=streamed)
    body = await read_error(response.content)
    failure = classify(response.status, body)
    if (wait_s := retry_after_s(response.headers)) is not None:
        failure = msgspec.structs.replace(failure, retry_after_s=wait_s)
    return Reply(body, failure, accepted=False)


def _not_connected(url: URL, error: Exception) -> Failure:
    if isinstance(error, aiohttp.ClientSSLError):
        fix = "Check http:// against https://. If the server has its own certificate authority, set `ca_bundle`."
        return Failure("config", hide(f"no secure connection to {url.origin()}: {error}"), fix=fix)
    return Failure("unreachable", hide(f"nothing answers at {url.origin()}: {error}"))


def _trusting(ca_bundle: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    try:
        context.load_verify_locations(ca_bundle)
    except OSError as error:
        raise BadInput(f"{ca_bundle}, named by `ca_bundle`: {error.strerror}. It must hold PEM certificates.") from None
    return context


def _proxy_for(url: URL) -> URL | None:
    """Read the proxy variables once. aiohttp's own `trust_env` would do so, in a thread, for every request."""
    with suppress(ValueError):
        if url.host == "localhost" or ipaddress.ip_address(url.host or "").is_loopback:
            return None
    proxies = getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or proxy_bypass(url.host_port_subcomponent or ""):
        return None
    proxy = URL(address if "://" in address else f"http://{address}")
    if proxy.scheme not in ("http", "https"):
        raise BadInput(f"The proxy variables name a {proxy.scheme} proxy. Set HTTPS_PROXY to an http:// one.")
    if proxy.password:
        remember(proxy.password, surely=False)
    return proxy
