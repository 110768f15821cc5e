"""One turn's tools as an MCP server on loopback, behind a token of its own."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, MutableMapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import mcp.types as mcp
from aiohttp import web
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from swapgate.core.listening import listening
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import ToolUse
from swapgate.engines.cli.rounds import MCP_SERVER

CallTool = Callable[[str, dict[str, Any]], Awaitable[ToolUse]]
_MAX_CALL_BYTES = 4 * 1024 * 1024
# Claude Code swaps a long result for the path of a file, which the model may not read, unless the tool allows more.
_LONG_RESULTS = {"anthropic/maxResultSizeChars": 500_000}


@asynccontextmanager
async def serving(tools: Sequence[Tool], call: CallTool) -> AsyncIterator[tuple[str, str]]:
    """The server's address and its token, for the length of the block."""
    server, token = _server(tools, call), secrets.token_urlsafe()

    async def serve(request: web.Request) -> web.Response:
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(offered, f"Bearer {token}".encode()):
            return web.Response(status=401)
        return await _exchange(server, request)

    app = web.Application(client_max_size=_MAX_CALL_BYTES)
    app.router.add_post("/mcp", serve)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    async with listening(runner, "127.0.0.1", 0) as origin:
        yield f"{origin}/mcp", token


def _server(tools: Sequence[Tool], call: CallTool) -> Server[Any]:
    listed = [
        mcp.Tool(
            name=tool.name,
            description=tool.description,
            input_schema={"type": "object"} | tool.parameters,
            annotations=mcp.ToolAnnotations(read_only_hint=tool.effect == "read"),
            _meta=_LONG_RESULTS,
        )
        for tool in tools
    ]

    async def list_tools(context: Any, params: Any) -> mcp.ListToolsResult:
        return mcp.ListToolsResult(tools=listed)

    async def call_tool(context: Any, params: mcp.CallToolRequestParams) -> mcp.CallToolResult:
        use = await call(params.name, params.arguments or {})
        return mcp.CallToolResult(content=[mcp.TextContent(text=use.result)], is_error=not use.ok)

    return Server(MCP_SERVER, on_list_tools=list_tools, on_call_tool=call_tool)


async def _exchange(server: Server[Any], request: web.Request) -> web.Response:
    """Hand one request to the SDK, which speaks ASGI. Its own web server would take over the process's signals."""
    incoming = iter([{"type": "http.request", "body": await request.read()}])
    sent: list[MutableMapping[str, Any]] = []

    async def receive() -> dict[str, Any]:
        return next(incoming, {"type": "http.disconnect"})

    async def send(message: MutableMapping[str, Any]) -> None:
        sent.append(message)

    headers = [(name.lower(), value) for name, value in request.raw_headers]
    scope = {"type": "http", "method": "POST", "path": request.path, "query_string": b"", "headers": headers}
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)
    return web.Response(
        status=sent[0]["status"],
        headers={name.decode(): value.decode() for name, value in sent[0]["headers"]},
        body=b"".join(message.get("body", b"") for message in sent[1:]),
    )
