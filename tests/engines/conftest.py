"""An agent on an API engine that talks to an emulator."""

from contextlib import AsyncExitStack

import pytest
from engines.harness import KEY, KEY_ENV
from engines.harness_api import API

from swapgate.agent.agent import Agent, Ask
from swapgate.core.spec.bundle import load_bundle
from swapgate.engines.pool import EnginePool


class Asker:
    def __init__(self, agent):
        self._agent = agent

    async def ask(self, text="hi", *history, **keys):
        return await self._agent.answer(Ask(text, history, **keys))


@pytest.fixture
async def agent_on(project, monkeypatch):
    """`await agent_on(kind, server, **engine_settings)`. Other keys of the bundle go in `bundle`."""
    monkeypatch.setenv(KEY_ENV, KEY)
    project.write("shop.py", "def lookup(**arguments):\n    return 'in Tver'\n")
    async with AsyncExitStack() as stack:

        async def agent_on(kind, server, bundle=None, **settings):
            usual = API[kind].engine(project, server) if server else {"kind": kind}
            tools = [{"name": "lookup", "call": "shop.py:lookup", "effect": "read"}]
            content = {"engine": usual | {"retries": 0} | settings, "tools": tools} | (bundle or {})
            pool = await stack.enter_async_context(EnginePool())
            return Asker(await Agent.open(load_bundle(project.write("bundle.yaml", content)), pool))

        yield agent_on
