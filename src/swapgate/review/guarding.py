"""Keeping other pages in the same browser, and other users of the machine, from reading or changing the store."""

import hmac
import os
import re
import socket
import sys
from asyncio import BaseTransport
from functools import lru_cache
from pathlib import Path

from aiohttp import web

from swapgate.report.html import content_policy

# Any port, so that a tunnel works. A name that an outsider can point at loopback is never among these.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


def refusal(request: web.BaseRequest, token: str) -> str | None:
    """Why a request is not served. A client that is no browser sends neither Origin nor Sec-Fetch-Site."""
    headers, reads = request.headers, request.method in ("GET", "HEAD")
    if not _OWN_HOST.fullmatch(host := headers.get("Host", "")):
        return "These pages answer only to 127.0.0.1 and localhost. Open the address that `swapgate view` printed."
    if _is_from_another_user(request.transport):
        return "These pages answer only to the user who started `swapgate view`."
    foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    foreign |= headers.get("Origin", f"http://{host}") != f"http://{host}"
    followed_a_link = reads and headers.get("Sec-Fetch-Dest") == "document"
    if foreign and not followed_a_link:
        return "Another site cannot use these pages."
    given = headers.get("X-Swapgate-Token", "")
    if not reads and not (given.isascii() and hmac.compare_digest(given, token)):
        return "This page is from an earlier `swapgate view`. Reload it, then try again."
    return None


@lru_cache(maxsize=64)
def _is_from_another_user(connection: BaseTransport | None) -> bool:
    """Only Linux says who owns a connection's other end. Root is let in: it can read the store as it is."""
    theirs, ours = (connection and connection.get_extra_info(end) for end in ("peername", "sockname"))
    if not (theirs and ours):
        return True
    host = int.from_bytes(socket.inet_aton(theirs[0]), sys.byteorder)
    # The owner is a row's eighth column. A closed connection's row has no inode in its tenth.
    row = re.compile(rf"{host:08X}:{theirs[1]:04X} \w+:{ours[1]:04X} (?:\S+ +){{4}}(\d+) +\d+ [1-9]")
    for table in sorted(Path("/proc/net").glob("tcp*")):
        with table.open() as lines:
            if found := next(filter(None, map(row.search, lines)), None):
                return int(found[1]) not in (0, os.geteuid())
    return False


def protective_headers() -> dict[str, str]:
    policy = f"{content_policy('view.js')}; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
    return {
        "Content-Security-Policy": policy,
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "X-Frame-Options": "DENY",
        "Cache-Control": "no-store",
    }
