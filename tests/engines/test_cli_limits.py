"""What a bundle may ask of a CLI, and what no program can do to us however it behaves."""

import asyncio
import subprocess

import aiohttp
import pytest

import swapgate
from swapgate.agent.agent import Agent, Ask
from swapgate.core.errors import BadInput
from swapgate.core.spec.bundle import load_bundle
from swapgate.core.spec.tool import Tool
from swapgate.engines.pool import EnginePool


def bundle_of(project, kind="claude-code", fallback=(), **engine):
    return load_bundle(project.write("bundle.yaml", {"engine": {"kind": kind, **engine}, "fallback": list(fallback)}))


async def turn_of(project, program, text="hello", **engine):
    env = {"HOME": str(project.folder)} | engine.pop("env", {})
    command = ["/bin/sh", str(project.write("program.sh", program))]
    bundle = bundle_of(project, command=command, workdir=".", env=env, retries=0, **engine)
    async with EnginePool() as pool:
        return await (await Agent.open(bundle, pool)).answer(Ask(text))


async def has_ended(pid_file):
    for _ in range(600):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid_file.read_text().strip()], capture_output=True).stdout
        if state.strip()[:1] in (b"", b"Z"):
            return True
        await asyncio.sleep(0.05)
    return False


@pytest.mark.parametrize(
    ("kind", "permissions", "cure"),
    [
        ("codex", {"allow": ["Read", "Grep"]}, "nearest mode is `files: read`"),
        ("codex", {"allow": ["Write"]}, "nearest mode is `files: write`"),
        ("claude-code", {"allow": ["Raed"]}, "unknown tool 'Raed'.*Read"),
        ("claude-code", {"allow": ["Bash(git *)"]}, "`files: full`"),
        ("claude-code", {"files": "read", "allow": ["Write"]}, "`files: write`"),
    ],
)
def test_rights_that_cannot_be_enforced_are_refused(project, kind, permissions, cure):
    with pytest.raises(BadInput, match=cure):
        bundle_of(project, kind, permissions=permissions)


def test_a_fallback_has_only_the_rights_that_it_states(project):
    bundle = bundle_of(project, permissions={"files": "full"}, fallback=[{"kind": "codex"}])
    assert bundle.fallback[0].permissions.mode == "none"


@pytest.mark.parametrize(
    ("permissions", "left"),
    [
        ({"files": "full"}, ("Read", "Glob", "Grep")),
        ({"allow": ["Write"]}, ()),
        ({"allow": ["Read", "Bash", "WebSearch"]}, ("Read", "WebSearch")),
    ],
)
def test_a_copy_without_writes_gains_nothing(project, permissions, left):
    copy = bundle_of(project, permissions=permissions, workdir=".").engine.without_writes()
    assert (copy.own_tools, copy.has_real_effects) == (left, False)


def test_machine_paths_are_outside_the_hash_and_rights_are_inside(project):
    elsewhere = {"command": "./bin/claude", "workdir": "work", "env": {"HOME": "/home/ada"}}
    assert bundle_of(project).hash == bundle_of(project, **elsewhere).hash
    assert bundle_of(project).hash != bundle_of(project, permissions={"files": "read"}).hash


def test_reported_dollars_are_not_added_to_roubles(project):
    spare = {"kind": "openai", "model": "m", "price": {"currency": "RUB", "input": 1, "output": 1}}
    bundle = bundle_of(project, fallback=[spare])
    assert (bundle.currency, bundle.engine.currency) == ("RUB", None)


@pytest.mark.parametrize(
    "engine", [{"permissions": {"files": "write"}, "workdir": "."}, {"permissions": {"files": "full"}}]
)
def test_the_bench_refuses_to_let_trials_write_to_real_files(project, engine):
    bundle_of(project, command="./unused", **engine)
    with pytest.raises(BadInput, match="workdir"):
        swapgate.run(project.suite(), "bundle.yaml")


async def test_a_missing_workdir_is_bad_input(project):
    async with EnginePool() as pool:
        with pytest.raises(BadInput, match="workdir"):
            await pool.open(bundle_of(project, workdir="gone").engine)


async def test_the_deadline_ends_children_that_ignore_signals(project):
    turn = await turn_of(project, "trap '' TERM; sleep 300 & echo $! > pid; wait", text="x" * 500_000, timeout_s=1)
    assert turn.failure.kind == "timeout" and await has_ended(project.folder / "pid")


async def test_a_child_left_behind_does_not_hold_the_turn(project):
    turn = await turn_of(project, "sleep 300 & echo $! > pid; echo 'Error: it broke' >&2; exit 3")
    assert (turn.failure.kind, turn.failure.message) == ("config", "Error: it broke")
    assert await has_ended(project.folder / "pid")


async def test_a_cancelled_turn_ends_its_process(project):
    turn = asyncio.create_task(turn_of(project, "echo $$ > new; mv new pid; exec sleep 300"))
    while not (project.folder / "pid").exists():
        await asyncio.sleep(0.01)
    turn.cancel()
    await asyncio.wait([turn])
    assert turn.cancelled() and await has_ended(project.folder / "pid")


@pytest.mark.parametrize("program", ["cat /dev/zero", "yes"], ids=["one line", "many lines"])
async def test_endless_output_is_cut_short(project, program):
    failure = (await turn_of(project, program)).failure
    assert failure.kind == "protocol" and "over the limit" in failure.message


async def test_the_program_gets_the_bundles_key_and_no_other(project, monkeypatch):
    for name in ("ANTHROPIC_AUTH_TOKEN", "DATABASE_PASSWORD"):
        monkeypatch.setenv(name, "from-the-shell")
    program = 'env > env.txt; echo "Error: bad $ANTHROPIC_API_KEY" >&2; exit 1'
    turn = await turn_of(project, program, env={"ANTHROPIC_API_KEY": "from-the-bundle"})
    given = (project.folder / "env.txt").read_text()
    assert "from-the-bundle" in given and "from-the-shell" not in given
    assert "from-the-bundle" not in repr(turn)


async def test_the_tools_are_served_only_with_the_turns_token():
    from swapgate.engines.cli.mcp_server import serving

    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    async with serving([Tool("look")], None) as (url, token), aiohttp.ClientSession() as client:
        for offered, status in (("", 401), ("Bearer another", 401), (f"Bearer {token}", 200)):
            headers = {"Authorization": offered, "Accept": "application/json, text/event-stream"}
            async with client.post(url, json=listing, headers=headers) as reply:
                assert (reply.status, "look" in await reply.text()) == (status, status == 200)
