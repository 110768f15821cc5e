"""The web application: its addresses, and what every request goes through."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path

import msgspec
from aiohttp import web

from swapgate.core.errors import BadInput, SwapgateError
from swapgate.core.listening import listening
from swapgate.core.secrets import hide
from swapgate.report.html import templates
from swapgate.report.plain import harmless
from swapgate.review import history_page, live_pages, run_pages
from swapgate.review.guarding import protective_headers, refusal
from swapgate.review.pages import Asked, Done, Page
from swapgate.review.shelf import Shelf
from swapgate.store.database import Store

Handler = Callable[[Shelf, Asked], Page | Done]


def _no_page(shelf: Shelf, asked: Asked) -> Page:
    raise BadInput("There is no page at this address.")


_ROUTES: list[tuple[str, str, Handler]] = [
    ("GET", "/", history_page.runs_page),
    ("GET", "/runs/{run}", run_pages.run_page),
    ("GET", "/runs/{run}/case", run_pages.case_page),
    ("GET", "/runs/{run}/queue", run_pages.queue_page),
    ("GET", "/live", live_pages.live_page),
    ("GET", "/release", live_pages.release_page),
    ("GET", "/{anything:.*}", _no_page),
    ("POST", "/runs/{run}/review", run_pages.mark),
    ("POST", "/runs/{run}/clear", run_pages.clear),
    ("POST", "/runs/{run}/example", run_pages.save_example),
    ("POST", "/live/capture", live_pages.capture),
]


class _Site:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf
        self._token = secrets.token_urlsafe(32)

    def handling(self, handler: Handler) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(request: web.Request) -> web.Response:
            response = await asyncio.to_thread(self._respond, handler, request, await request.read())
            response.headers.update(protective_headers())
            return response

        return handle

    def _respond(self, handler: Handler, request: web.Request, body: bytes) -> web.Response:
        if reason := refusal(request, self._token):
            return web.Response(status=403, text=reason)
        try:
            outcome = handler(self._shelf, _asked(request, body))
            return web.json_response(outcome._asdict()) if isinstance(outcome, Done) else self._rendered(outcome)
        except SwapgateError as error:
            message, mistaken = harmless(hide(str(error))), isinstance(error, BadInput)
            if request.method == "POST":
                return web.Response(status=400 if mistaken else 503, text=message)
            return self._rendered(Page("error.html", {"message": message}), 404 if mistaken else 503)

    def _rendered(self, page: Page, status: int = 200) -> web.Response:
        shared = {"token": self._token, "section": "Runs", "simulated": False}
        html = templates().get_template(page.template).render(shared | page.content)
        return web.Response(status=status, text=html, content_type="text/html")


def _asked(request: web.Request, body: bytes) -> Asked:
    try:
        form = msgspec.json.decode(body or b"{}", type=dict[str, str])
    except ValueError:
        raise BadInput("A change takes one JSON object of strings.") from None
    if not (run := request.match_info.get("run", "")).isprintable():
        raise BadInput("There is no page at this address.")
    return Asked(request.path, run, {name: request.query.getall(name) for name in request.query}, form)


@asynccontextmanager
async def viewing(store: Store, port: int, suites: Sequence[Path]) -> AsyncIterator[str]:
    """Serve the pages on loopback for the length of the block, and give their address."""
    with closing(Shelf(store, suites)) as shelf:
        site, app = _Site(shelf), web.Application()
        app.add_routes([web.route(method, path, site.handling(handler)) for method, path, handler in _ROUTES])
        # Compiling them takes longer than a page may.
        for name in templates().list_templates():
            templates().get_template(name)
        async with listening(web.AppRunner(app, access_log=None, shutdown_timeout=2), "127.0.0.1", port) as origin:
            yield f"{origin}/"
