"""The `http` and `python` engines: a user's own small agent, whose model is the emulator."""

import textwrap
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer
from engines.harness import KEY_ENV, Harness

AGENT = """
import aiohttp

class ModelError(Exception):
    def __init__(self, status_code, body):
        super().__init__(body)
        self.status_code = status_code

async def answer(messages, prompt):
    body = {"model": "own", "messages": [{"role": "system", "content": prompt}] * bool(prompt) + messages}
    async with aiohttp.ClientSession() as session:
        async with session.post(URL, json=body, headers={"Authorization": f"Bearer {key()}"}) as response:
            if response.status != 200:
                raise ModelError(response.status, await response.text())
            return await response.json()
"""
READ = {
    "answer": "choices[0].message.content",
    "cut_off": "choices[0].finish_reason == 'length'",
    "input_tokens": "usage.prompt_tokens",
    "output_tokens": "usage.completion_tokens",
}


def agent_source(server):
    head = f"""
    import os
    URL = "{server.base_url}/chat/completions"
    def key():
        return os.environ["{KEY_ENV}"]
    """
    return textwrap.dedent(head) + AGENT


class Own(Harness):
    lacks = frozenset({"tools", "streaming"})
    counts_cache = False


class Python(Own):
    name = "python"

    def engine(self, project, server):
        project.write("agent.py", agent_source(server))
        return {"kind": "python", "call": "agent.py:answer", "read": READ, "effects": "none", "key_env": KEY_ENV}


class Http(Own):
    name = "http"

    @asynccontextmanager
    async def running(self, project, server):
        agent = {}
        exec(agent_source(server), agent)

        async def ask(request):
            try:
                return web.json_response(await agent["answer"](**await request.json()))
            except agent["ModelError"] as error:
                return web.Response(status=error.status_code, text=str(error))

        app = web.Application()
        app.router.add_post("/ask", ask)
        async with TestServer(app, host="127.0.0.1") as service:
            yield {
                "kind": "http",
                "url": str(service.make_url("/ask")),
                "key_env": KEY_ENV,
                "body": {"messages": "$messages", "prompt": "$prompt"},
                "read": READ,
                "effects": "none",
            }


HARNESSES = [Http(), Python()]
