"""Proxies and certificate authorities. The provider's name is made up, and only the test's own proxy knows it."""

import asyncio
import os
import ssl
from contextlib import suppress
from types import SimpleNamespace

import pytest
import trustme
from aiohttp import web
from engines.harness import KEY

from swapgate.core.errors import BadInput
from swapgate.emulator.server import Server

HOST = "provider.swapgate.invalid"
KINDS = ["openai", "openai-responses", "anthropic", "gigachat"]


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
async def provider(project, script):
    """An emulator on two ports, one of them behind a certificate of an authority that nobody trusts."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST, "127.0.0.1").configure_cert(context)
    project.write("ca.pem", authority.cert_pem.bytes())
    runner = web.AppRunner(Server(script({"say": "yes"}, key=KEY)).application(), shutdown_timeout=0.1)
    await runner.setup()
    for tls in (None, context):
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    yield SimpleNamespace(plain_port=runner.addresses[0][1], tls_port=runner.addresses[1][1])
    await runner.cleanup()


@pytest.fixture
async def proxy(provider):
    """Passes every connection to the provider, and keeps the head of its first request."""
    heads, connections = [], []

    async def pipe(reader, writer):
        with suppress(ConnectionError):
            while chunk := await reader.read(65536):
                writer.write(chunk)
        writer.close()

    async def serve(reader, writer):
        connections.append(asyncio.current_task())
        heads.append(head := await reader.readuntil(b"\r\n\r\n"))
        tunnel = head.startswith(b"CONNECT")
        back, onward = await asyncio.open_connection("127.0.0.1", provider.tls_port if tunnel else provider.plain_port)
        if tunnel:
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            onward.write(head)
        await asyncio.gather(pipe(reader, onward), pipe(back, writer))

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", heads=heads)
        await asyncio.gather(*connections)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("variable", "scheme"), [("HTTPS_PROXY", "https"), ("http_proxy", "http")])
async def test_proxy_variables_are_honoured(proxy, agent_on, monkeypatch, kind, variable, scheme):
    monkeypatch.setenv(variable, proxy.url)
    agent = await agent_on(kind, SimpleNamespace(origin=f"{scheme}://{HOST}"), ca_bundle="ca.pem")
    turn = await agent.ask()
    assert (turn.failure, turn.answer) == (None, "yes")
    assert proxy.heads and all(HOST.encode() in head.splitlines()[0] for head in proxy.heads)
    assert scheme == "http" or KEY.encode() not in b"".join(proxy.heads)


@pytest.mark.parametrize("kind", KINDS)
async def test_an_unknown_authority_needs_its_bundle(provider, agent_on, kind):
    server = SimpleNamespace(origin=f"https://127.0.0.1:{provider.tls_port}")
    failure = (await (await agent_on(kind, server)).ask()).failure
    assert failure.kind == "config" and "ca_bundle" in failure.cure
    assert (await (await agent_on(kind, server, ca_bundle="ca.pem")).ask()).answer == "yes"


async def test_a_bundle_that_holds_no_certificate_is_bad_input(emulator, agent_on):
    with pytest.raises(BadInput, match="PEM"):
        await agent_on("gigachat", emulator(), ca_bundle="shop.py")
