"""Keeping other pages in the same browser from reading or changing the store."""

import hmac
import re

from aiohttp import web

from swapgate.report.html import content_policy

# Any port, so that a tunnel works. A name that an outsider can point at loopback is never among these.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


def refusal(request: web.BaseRequest, token: str) -> str | None:
    """Why a request is not served. A client that is no browser sends neither Origin nor Sec-Fetch-Site."""
    headers, reads = request.headers, request.method in ("GET", "HEAD")
    if not _OWN_HOST.fullmatch(host := headers.get("Host", "")):
        return "These pages answer only to 127.0.0.1 and localhost. Open the address that `swapgate view` printed."
    foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    foreign |= headers.get("Origin", f"http://{host}") != f"http://{host}"
    followed_a_link = reads and headers.get("Sec-Fetch-Dest") == "document"
    if foreign and not followed_a_link:
        return "Another site cannot use these pages."
    given = headers.get("X-Swapgate-Token", "")
    if not reads and not (given.isascii() and hmac.compare_digest(given, token)):
        return "This page is from an earlier `swapgate view`. Reload it, then try again."
    return None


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
