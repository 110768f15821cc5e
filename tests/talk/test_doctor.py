import asyncio
import os
import socket

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from engines.harness import KEY, KEY_ENV
from engines.harness_cli import Cli

from swapgate.api.diagnosing import doctor, doctor_async
from swapgate.api.talking import Conversation, TurnFailed
from swapgate.store.database import Store
from swapgate.store.queue import ConversationQueue, tickets

OK = {"say": "OK"}
REFUND = {"name": "refund", "call": "shop.py:refund"}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(fault, fault) for fault in ("auth", "region", "quota", "rate_limit", "server")] + [("hang", "timeout")],
)
def test_it_names_the_cause_after_one_request(project, emulator, fault, cause):
    server = emulator({"fault": fault})
    found = doctor(project.bundle("a", server, {"retries": 2}), timeout_s=1 if fault == "hang" else 60)
    assert (found.healthy, found.cause, server.count) == (False, cause, 1)
    assert found.fix


def test_every_engine_is_examined(project, emulator):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        others = [
            {"base_url": f"http://127.0.0.1:{closed.getsockname()[1]}/v1", "model": "m"},
            {"base_url": emulator(OK, models=["other"]).base_url, "model": "m"},
            {"base_url": emulator({"say": " "}).base_url, "model": "m"},
        ]
        found = doctor(project.bundle("a", emulator(OK), fallback=others), timeout_s=60)
    assert [finding.cause for finding in found.findings] == [None, "unreachable", "config", "config", None]


def test_a_missing_key_is_a_finding_with_its_command(project, emulator):
    done = project.cli("doctor", project.bundle("a", emulator(OK), {"key_env": "UNSET_KEY"}), "--json", code=1)
    assert (done.json["healthy"], done.json["cause"]) == (False, "auth")
    assert "export UNSET_KEY=" in done.json["fix"]


@pytest.mark.parametrize(("rule", "cause"), [({"call": {"name": "refund"}}, None), (OK, "tools_dropped")])
def test_it_finds_dropped_tools_and_runs_none(project, emulator, rule, cause):
    project.write("shop.py", "def refund():\n    open('refunded', 'w').close()\n")
    assert doctor(project.bundle("a", emulator(rule), tools=[REFUND]), timeout_s=60).cause == cause
    assert not (project.folder / "refunded").exists()


def test_a_tool_that_does_not_load_is_a_finding(project, emulator):
    project.write("shop.py", "import no_such_module\n")
    found = doctor(project.bundle("a", emulator({"call": {"name": "ping"}}), tools=[REFUND]), timeout_s=60)
    assert [(finding.part, finding.cause) for finding in found.findings if finding.cause] == [("tool refund", "config")]


def test_an_agent_with_real_effects_is_not_asked(project, emulator):
    server = emulator(OK)
    engine = {"kind": "http", "url": f"{server.base_url}/chat/completions", "read": {"answer": "a"}, "effects": "real"}
    found = doctor(project.write("b.yaml", {"engine": engine}), timeout_s=60)
    assert (found.healthy, server.count) == (True, 0)
    assert "was not asked" in found.findings[0].message


@pytest.mark.parametrize("broken", ["store", "store/store.sqlite", "store/private"])
def test_a_store_that_cannot_be_written(project, emulator, broken):
    project.write(broken, "not what a store holds here " * 100)
    assert doctor(project.bundle("a", emulator(OK)), store="store", timeout_s=60).cause == "store"


async def test_a_conversation_held_for_too_long_is_stuck(project, emulator, either_store):
    bundle = project.bundle("a", emulator(OK))
    with Store(either_store) as store:
        queue = ConversationQueue(store)
        async with queue.hold("c"):
            assert (await doctor_async(bundle, store=either_store, timeout_s=60)).healthy
            with store.write() as connection:
                connection.execute(tickets.update().values(at=tickets.c.at - 3600))
            found = await asyncio.wait_for(doctor_async(bundle, store=either_store, timeout_s=60), 60)
        await queue.close()
    assert found.cause == "stuck_conversation" and str(os.getpid()) in found.fix


def test_a_conversation_whose_history_is_always_refused_is_stuck(project, emulator):
    bundle = project.bundle("a", emulator({"when": {"history": "rude.*more"}, "fault": "filtered"}, OK))
    with Conversation(bundle, "c") as talk:
        talk.send("rude")
        for _ in range(3):
            assert doctor(bundle, timeout_s=60).healthy
            with pytest.raises(TurnFailed):
                talk.send("more")
    found = doctor(bundle, timeout_s=60)
    assert found.cause == "stuck_conversation" and "conversations delete c" in found.fix


def test_a_cli_that_is_not_installed(project):
    bundle = project.write("b.yaml", {"engine": {"kind": "claude-code", "command": "./missing"}})
    done = project.cli("doctor", bundle, "--timeout", "60", code=1)
    assert "not_installed" in done.out and "install" in done.out


@pytest.mark.parametrize(
    ("kind", "rule", "cause"), [("claude-code", {"call": {"name": "ping"}}, None), ("codex", {"fault": "auth"}, "auth")]
)
def test_a_cli_is_probed_and_described(project, emulator, monkeypatch, kind, rule, cause):
    monkeypatch.setenv(KEY_ENV, KEY)
    engine = Cli(kind).engine(project, emulator(rule, OK, key=KEY))
    found = doctor(project.write("b.yaml", {"engine": engine, "tools": [{"name": "refund"}]}), timeout_s=60)
    assert found.cause == cause
    assert any(remark.startswith("Paid for by") for remark in found.findings[0].remarks)


def test_a_guards_judge_and_functions_are_examined(project, emulator):
    project.bundle("judge", emulator({"fault": "quota"}))
    project.write("rules.py", "import no_such_module\n")
    checks = {"judge": {"bundle": "judge.yaml", "rubric": "Polite?"}, "python": "rules.py:polite"}
    found = doctor(project.bundle("a", emulator(OK), guard={"checks": checks}), timeout_s=60)
    faults = [(finding.part, finding.cause) for finding in found.findings if finding.cause]
    assert faults == [("judge's engine openai/judge", "quota"), ("guard", "config")]


def test_an_address_that_drops_connections_is_unreachable(project):
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full, socket.create_connection(full.getsockname()):
        engine = {"base_url": f"http://127.0.0.1:{full.getsockname()[1]}/v1", "model": "m"}
        assert doctor(project.write("b.yaml", {"engine": engine}), timeout_s=4).cause == "unreachable"


@pytest.mark.parametrize(("status", "cause"), [(401, "auth"), (502, "server"), (405, None), (501, None)])
async def test_an_agent_that_may_not_be_asked_is_not_healthy_behind_a_refusal(project, status, cause):
    async def refuse(request):
        return web.Response(status=status)

    async with RawTestServer(refuse, host="127.0.0.1") as service:
        engine = {"kind": "http", "url": str(service.make_url("/ask")), "read": {"answer": "a"}, "effects": "real"}
        assert (await doctor_async(project.write("b.yaml", {"engine": engine}), timeout_s=60)).cause == cause
