"""A provider that breaks HTTP or never stops gives a named failure, in bounded time and memory."""

import asyncio
import gzip
import json
import socket
import struct
import tracemalloc
from contextlib import suppress

import pytest

import swapgate
from swapgate.engines.intake import MAX_REPLY_BYTES

OPEN_ENDED = b"HTTP/1.1 200 OK\r\n\r\n"
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
ANSWER = json.dumps({"choices": [{"message": {"content": "yes"}, "finish_reason": "stop"}]}).encode()


def head(length, *headers):
    return b"\r\n".join([b"HTTP/1.1 200 OK", b"Content-Length: %d" % length, *headers, b"", b""])


def sends(body, *headers):
    async def behave(writer):
        writer.write(head(len(body), *headers) + body)

    return behave


def repeats(start, piece, pause_s=0):
    async def behave(writer):
        writer.write(start)
        while True:
            writer.write(piece)
            await writer.drain()
            await asyncio.sleep(pause_s)

    return behave


def resets(after):
    async def behave(writer):
        writer.write(after)
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        writer.transport.abort()

    return behave


async def bomb(writer):
    await sends(gzip.compress(bytes(MAX_REPLY_BYTES + 1), 1), b"Content-Encoding: gzip")(writer)


async def run_against(project, behave, cases=1, timeout_s=60):
    """The first case is answered well, so that the others all start at once."""
    connections = []

    async def serve(reader, writer):
        connections.append(asyncio.current_task())
        with suppress(ConnectionError):
            request = await reader.readuntil(b"}]")
            await (sends(ANSWER, b"Connection: close") if b"question 0" in request else behave)(writer)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        engine = {"base_url": url, "model": "m", "retries": 0, "timeout_s": timeout_s}
        with suppress(swapgate.RunStopped):
            await swapgate.run_async(
                project.suite(cases + 1), project.write("a.yaml", {"engine": engine}), concurrency=64
            )
        await asyncio.gather(*connections)
    return [trial.turns[-1] for trial in swapgate.trials() if trial.slot.case_id != "c0"]


FAULTS = {
    "reset at once": (resets(b""), "server"),
    "reset halfway": (resets(head(len(ANSWER)) + ANSWER[:20]), "server"),
    "dripping head": (repeats(b"HTTP/1.1 200 OK\r\nX-Slow: ", b"a", 0.05), "timeout"),
    "dripping body": (repeats(OPEN_ENDED, b" ", 0.05), "timeout"),
    "endless slow stream": (repeats(STREAM, b'data: {"choices":[{"delta":{"content":"yes"}}]}\n\n', 0.01), "timeout"),
    "HTML": (sends(b"<html>yes</html>", b"Content-Type: text/html"), "protocol"),
    "not HTTP": (repeats(b"", b"SSH-2.0\x00\xff\r\n", 0.05), "protocol"),
    "invalid UTF-8": (sends(ANSWER.replace(b"yes", b"yes \xff")), "protocol"),
    "lone surrogate": (sends(ANSWER.replace(b"yes", rb"yes \ud83d")), "protocol"),
    "NUL": (sends(ANSWER.replace(b"yes", b"yes \0")), "protocol"),
    "compression bomb": (bomb, "protocol"),
    "endless line": (repeats(STREAM, b"a" * 2**16), "protocol"),
    "endless blank lines": (repeats(STREAM, b"\n" * 2**16), "protocol"),
    "endless error": (repeats(b"HTTP/1.1 503 No\r\n\r\n", b"no " * 2**14), "server"),
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_broken_reply_is_a_named_failure(project, fault):
    behave, kind = FAULTS[fault]
    (turn,) = await run_against(project, behave, timeout_s=1 if kind == "timeout" else 60)
    assert (turn.failure.kind, turn.answer) == (kind, "")


@pytest.mark.parametrize("start", [OPEN_ENDED, STREAM], ids=["body", "stream"])
async def test_64_endless_replies_at_once_fit_in_the_memory_of_a_few(project, start):
    tracemalloc.start()
    try:
        turns = await run_against(project, repeats(start, b" " * 2**18), cases=64, timeout_s=3)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(turns) == 64 and {turn.failure.kind for turn in turns} <= {"protocol", "timeout"}
    assert peak < 12 * MAX_REPLY_BYTES


async def test_large_answers_that_take_turns_all_arrive(project):
    turns = await run_against(project, sends(b" " * 2**21 + ANSWER, b"Connection: close"), cases=16)
    assert [turn.answer for turn in turns] == ["yes"] * 16
