"""Asking a bundle in process, and reading what its engine was sent."""

import swapgate
from swapgate.agent.agent import Agent, Ask
from swapgate.core.calling import run_sync
from swapgate.engines.pool import EnginePool


def ask(path, text="question", fall_back=True, **fields):
    async def answer():
        async with EnginePool() as pool:
            agent = await Agent.open(swapgate.load_bundle(path), pool, fall_back=fall_back)
            return await agent.answer(Ask(text, **fields))

    return run_sync(answer())


def sent(server, number=-1):
    return server.requests[number].body["messages"]


def calls(name, **args):
    """A rule by which the model calls a tool."""
    return {"call": [{"name": name, "args": args}]}


def rounds(*rules):
    """Rules that each answer once, in one round after another of a turn."""
    return [rule | {"when": {"round": number}, "times": 1} for number, rule in enumerate(rules, 1)]
