"""A light HTTP client that keeps a server on loopback busy for a fixed time."""

import asyncio
import itertools
import json
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import uvloop

from benchmarks.timing import KEY

_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
_numbers = itertools.count()


@dataclass(frozen=True)
class Load:
    requests: int
    per_second: float
    median_ms: float


def load(
    port: int, body: dict, connections: int, seconds: float, conversation: Callable[[int], str] | None = None
) -> Load:
    """Every reply must be a 200 that holds an answer. `conversation` names one for each request's number."""
    content = json.dumps(body).encode()
    head = (
        f"POST /v1/chat/completions HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {KEY}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n"
    ).encode()
    latencies: list[float] = []

    async def keep_asking(until: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 22)
        while (sent := time.perf_counter()) < until:
            named = f"X-Swapgate-Conversation: {conversation(next(_numbers))}\r\n" if conversation else ""
            writer.write(b"%s%s\r\n%s" % (head, named.encode(), content))
            headers = await reader.readuntil(b"\r\n\r\n")
            length = _LENGTH.search(headers)
            reply = await (reader.readexactly(int(length[1])) if length else reader.readuntil(b"\r\n0\r\n\r\n"))
            if not headers.startswith(b"HTTP/1.1 200") or b'"stop"' not in reply:
                raise SystemExit(f"Port {port} gave no answer: {headers + reply[:500]!r}")
            latencies.append(time.perf_counter() - sent)
        writer.close()

    async def main() -> float:
        started = time.perf_counter()
        await asyncio.gather(*(keep_asking(started + seconds) for _ in range(connections)))
        return time.perf_counter() - started

    elapsed = uvloop.run(main())
    return Load(len(latencies), len(latencies) / elapsed, statistics.median(latencies) * 1000)
