"""Every path that speaks HTTP names a broken reply, and never takes it for an answer or a result."""

import asyncio
import json
import re
from contextlib import asynccontextmanager, suppress

import pytest
from engines.harness import KEY_ENV
from engines.test_broken_providers import repeats, resets
from engines.test_decoders import ASKED, WIRES

import swapgate
from swapgate.core.errors import SwapgateWarning
from swapgate.emulator.exchange import Answer
from swapgate.engines.webhook import Webhook

JSON, EVENTS, TEXT = b"application/json", b"text/event-stream", b"text/plain"
CODECS = ("openai", "openai-responses", "anthropic", "gigachat")


def opening(media, length=None):
    size = b"" if length is None else b"Content-Length: %d\r\n" % length
    return b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: %s\r\n%s\r\n" % (media, size)


def sends(media, body):
    async def behave(writer):
        writer.write(opening(media, len(body)) + body)

    return behave


def ways_to_break(media, body):
    """Each way of spoiling a good body that holds "yes", with the failure that it must become."""
    ways = {
        "whole": (sends(media, body), None),
        "reset at once": (resets(b""), "server"),
        "reset halfway": (resets(opening(media, len(body)) + body[: len(body) // 2]), "server"),
        "dripping": (repeats(opening(media), b" ", 0.05), "timeout"),
        "HTML": (sends(b"text/html", b"\n<!DOCTYPE html>\n<html>yes</html>"), "protocol"),
        "invalid UTF-8": (sends(media, body.replace(b"yes", b"yes\xff")), "protocol"),
        "raw surrogate": (sends(media, body.replace(b"yes", b"yes\xed\xa0\xbd")), "protocol"),
        "NUL": (sends(media, body.replace(b"yes", b"yes\0")), "protocol"),
        "endless": (repeats(opening(media), b" " * 2**18), "protocol"),
    }
    if media != TEXT:
        ways["lone surrogate"] = (sends(media, body.replace(b"yes", rb"yes\ud83d")), "protocol")
    return ways


@asynccontextmanager
async def serving(behave):
    connections = []

    async def serve(reader, writer):
        connections.append(asyncio.current_task())
        with suppress(ConnectionError):
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head, re.IGNORECASE)[1]))
            await behave(writer)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        await asyncio.gather(*connections)


async def outcomes(ways, attempt):
    """What `attempt(address, timeout_s)` gives on each server."""

    async def one(behave, kind):
        async with serving(behave) as address:
            return await attempt(address, 0.3 if kind == "timeout" else 60)

    return dict(zip(ways, await asyncio.gather(*(one(*way) for way in ways.values())), strict=True))


async def assert_named(media, body, ask):
    ways = ways_to_break(media, body)
    turns = await outcomes(ways, ask)
    assert {way: (turn.failure and turn.failure.kind, turn.answer) for way, turn in turns.items()} == {
        way: (kind, "" if kind else "yes") for way, (_, kind) in ways.items()
    }


def reply_of(kind, stream, text="yes"):
    wire, answer = WIRES[kind][1], Answer(1, "seed", text, "", [], "stop", None)
    if stream:
        return EVENTS, b"".join(wire.events(ASKED, answer))
    return JSON, json.dumps(wire.whole(ASKED, answer)).encode()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("kind", CODECS)
async def test_a_wire_format(agent_on, kind, stream):
    async def ask(address, timeout_s):
        settings = {"base_url": address, "model": "m", "timeout_s": timeout_s, "params": {"stream": stream}}
        return await (await agent_on(kind, None, **settings)).ask()

    await assert_named(*reply_of(kind, stream), ask)


async def test_gigachats_token(agent_on, emulator):
    server = emulator({"raw": {"body": reply_of("gigachat", False)[1].decode()}})

    async def ask(address, timeout_s):
        settings = {"base_url": server.base_url, "model": "m", "auth_url": address, "key_env": KEY_ENV}
        return await (await agent_on("gigachat", None, timeout_s=timeout_s, **settings)).ask()

    await assert_named(JSON, b'{"access_token": "made-up-yes-token", "expires_at": 9e12}', ask)


@pytest.mark.parametrize(
    ("media", "body", "path"), [(JSON, b'{"text": "yes"}', "text"), (JSON, b'"yes"', "@"), (TEXT, b"yes", "@")]
)
async def test_an_own_agent(agent_on, media, body, path):
    async def ask(address, timeout_s):
        settings = {"url": address, "read": {"answer": path}, "effects": "none", "timeout_s": timeout_s}
        return await (await agent_on("http", None, {"tools": []}, **settings)).ask()

    await assert_named(media, body, ask)


@pytest.mark.parametrize(("media", "body"), [(JSON, b'{"approved":"yes"}'), (TEXT, b"yes")])
async def test_a_tool(agent_on, emulator, media, body):
    server = emulator({"call": {"name": "approve"}}, {"say": "Done."})

    async def use(address, timeout_s):
        tool = {"name": "approve", "url": address, "effect": "read", "timeout_s": timeout_s}
        return (await (await agent_on("openai", server, {"tools": [tool]})).ask()).tools[0]

    uses = await outcomes(ways_to_break(media, body), use)
    assert {way: use.result for way, use in uses.items() if use.ok} == {"whole": body.decode()}
    assert all(use.result.startswith("Error: ") and len(use.result) < 300 for use in uses.values() if not use.ok)


async def test_a_webhook():
    """A receiver's status is its word, whatever it writes after. Dripping is left out, as it would take 30 s."""
    ways = {way: how for way, how in ways_to_break(JSON, b'"yes"').items() if way != "dripping"}
    with pytest.warns(SwapgateWarning, match="not delivered") as warned:
        delivered = await outcomes(ways, lambda address, _: Webhook(address).send({"event": "drift"}))
    assert [way for way in ways if not delivered[way]] == ["reset at once", "reset halfway", "endless"]
    assert len(warned) == 3


async def test_an_escaped_nul_is_text_and_is_stored_whole(project, either_store):
    body = reply_of("openai", False, "yes\0")[1].replace(b'"m"', rb'"m\u0000"')
    async with serving(sends(JSON, body)) as address:
        await swapgate.run_async(
            project.suite(), project.write("a.yaml", {"engine": {"base_url": address, "model": "m"}})
        )
    (trial,) = swapgate.trials()
    assert (trial.turns[0].answer, trial.turns[0].calls[0].model) == ("yes\0", "m\0")
