"""The floor for a gateway: it forwards the body, and checks and records nothing. bare_proxy.py BASE_URL PORT"""

import sys

import aiohttp
import uvloop
from aiohttp import web


async def forward(request):
    async with request.app[SESSION].post(f"{sys.argv[1]}/chat/completions", data=await request.read()) as reply:
        return web.Response(body=await reply.read(), content_type=reply.content_type)


async def keep_session(app):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as app[SESSION]:
        yield


SESSION = web.AppKey("session", aiohttp.ClientSession)
app = web.Application()
app.cleanup_ctx.append(keep_session)
app.add_routes([web.post("/v1/chat/completions", forward)])
web.run_app(app, host="127.0.0.1", port=int(sys.argv[2]), access_log=None, loop=uvloop.new_event_loop())
