"""Reading the CLIs' output: recordings of the real programs, and any damage to such output."""

import asyncio
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swapgate.core.turn import Session, ToolUse
from swapgate.engines.cli.claude_code import ClaudeOutput
from swapgate.engines.cli.codex import CodexOutput
from swapgate.engines.cli.rounds import Rounds

# A recording with several retry settings has its variants named after it.
KINDS = {
    "claude": {
        "auth": "bad_key_401 not_logged_in locked_down_not_logged_in key_1 key_401_1 bare_with_oauth",
        "region": "region_403",
        "quota": "credit_balance_400 usage_limit_429",
        "rate_limit": "rate_limit_429",
        "server": "server_500 overloaded_529 killed_first_turn_sigterm",
        "unreachable": "unreachable",
        "timeout": "hang_api_timeout stream_stall_byte",
        "context": "prompt_too_long",
        "config": "key_2 key_3 session_id_invalid resume_unknown resume_invalid stream_json_without_verbose",
        None: "first_turn_ok resume_ok retry_then_ok empty_reply stream_cut mcp_ perm_tools model_fallback_then_ok",
    },
    "codex": {
        "auth": "bad_key_401 key_1 custom_provider_reuses",
        "region": "region_403",
        "quota": "quota_429 usage_limit_429",
        "rate_limit": "rate_limit_429",
        "server": "server_500 overloaded stream_cut killed_first_turn_sigterm",
        "unreachable": "unreachable",
        "timeout": "stream_stall",
        "context": "context_too_long prompt_over_limit",
        "config": "resume_unknown resume_concurrent resume_with_other session_id_flag mcp_server_broken_required",
        None: "first_turn_ok resume_ok retry_then_ok empty_reply mcp_stdio sandbox_ locked_down command_fails",
    },
}


class NoTools:
    tools = ()

    async def use(self, requests, turn_down=False):
        return [ToolUse(request.id, request.name, {}, "Error", False, 1, ran=False) for request in requests]


async def read(cli, stdout, stderr="", code=0, resumed=None):
    rounds = Rounds(NoTools(), 8)
    output = ClaudeOutput(rounds, None, resumed, ()) if cli == "claude" else CodexOutput(rounds, None, resumed, False)
    for line in stdout.splitlines(keepends=True):
        await output.feed(line)
    await output.close(stderr.encode(), code)
    return output


async def replay(path, resumed=None):
    run = json.loads(path.read_text())
    return await read(path.parent.name, run["stdout"].encode(), run["stderr"], run["exit_code"], resumed)


@pytest.mark.parametrize(("cli", "kind"), [(cli, kind) for cli in KINDS for kind in KINDS[cli]])
async def test_each_recorded_run_gets_its_kind(public_data, cli, kind):
    for name in KINDS[cli][kind].split():
        paths = list(public_data(f"recordings/{cli}").glob(f"{name}*.json"))
        assert paths, name
        for path in paths:
            failure = (await replay(path)).failure
            assert (failure and failure.kind) == kind, (path.name, failure)


@pytest.mark.parametrize(
    ("name", "text", "finish"),
    [
        ("claude/truncated_once", "First halfsecond half.", "stop"),
        ("claude/truncated_always", "Partial answer" * 4, "length"),
        ("claude/partial_messages", "Hello from the mock.", "stop"),
        ("claude/max_turns", "", "rounds"),
        ("codex/truncated", "Partial answer", "length"),
        ("codex/retry_then_ok", "Hello from the mock.", "stop"),
    ],
)
async def test_the_recorded_answer_is_whole(public_data, name, text, finish):
    output = await replay(public_data(f"recordings/{name}.json"))
    assert (output.failure, output.text, output.finish) == (None, text, finish)


@pytest.mark.parametrize("cli", KINDS)
async def test_recorded_running_totals_become_a_turns_own(public_data, cli):
    first = await replay(public_data(f"recordings/{cli}/first_turn_ok.json"))
    second = await replay(public_data(f"recordings/{cli}/resume_ok.json"), Session(cli, "id", data=first.totals))
    assert second.totals != first.totals
    assert (second.usage, second.cost_usd) == (first.usage, first.cost_usd)
    assert (first.usage.cached_input, first.usage.output) == (40, 7)


CLAUDE = [
    {"type": "system", "subtype": "init", "session_id": "s", "mcp_servers": [{"name": "swapgate", "status": "ok"}]},
    {"type": "stream_event", "event": {"type": "message_start"}},
    {"type": "assistant", "message": {"id": "a", "content": [{"type": "tool_use", "id": "t", "name": "Read"}]}},
    {"type": "stream_event", "event": {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}},
    {"type": "stream_event", "event": {"type": "message_stop"}},
    {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t", "content": "x"}]}},
    {"type": "assistant", "message": {"id": "b", "content": [{"type": "text", "text": "yes"}]}},
    {"type": "result", "result": "yes", "is_error": False, "usage": {"output_tokens": 1}, "total_cost_usd": 0.1},
]
CODEX = [
    {"type": "thread.started", "thread_id": "s"},
    {"type": "turn.started"},
    {"type": "error", "message": "Reconnecting... 1/5 (unexpected status 401 Unauthorized)"},
    {"type": "item.completed", "item": {"id": "0", "type": "mcp_tool_call", "server": "swapgate", "tool": "look"}},
    {"type": "item.completed", "item": {"id": "1", "type": "agent_message", "text": "yes"}},
    {"type": "turn.completed", "usage": {"input_tokens": 5, "cached_input_tokens": 1, "output_tokens": 1}},
]
GOOD = {"claude": CLAUDE, "codex": CODEX}
ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


def printed(events):
    return "".join(f"{json.dumps(event)}\n" for event in events).encode()


def damaged(value, data):
    if not value or not isinstance(value, dict | list) or data.draw(st.integers(0, 3)) == 0:
        return data.draw(ANY)
    place = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[place] = damaged(value[place], data)
    return copy


@pytest.mark.parametrize("cli", GOOD)
async def test_a_reconnect_notice_and_unknown_lines_do_not_spoil_a_turn(cli):
    output = await read(cli, b'A new version is out\n\xff\n{"type": "novelty"}\n' + printed(GOOD[cli]))
    assert (output.failure, output.text) == (None, "yes")


async def test_a_success_on_a_reply_that_never_ended_is_a_failure():
    output = await read("claude", printed(event for event in CLAUDE if "message_delta" not in str(event)))
    assert (output.failure.kind, output.usage) == ("server", None)


@pytest.mark.parametrize("cli", GOOD)
async def test_output_cut_anywhere_is_a_failure(cli):
    whole = printed(GOOD[cli])
    for end in range(len(whole) - 1):
        assert (await read(cli, whole[:end])).failure


@pytest.mark.parametrize("cli", GOOD)
@pytest.mark.parametrize(("notice", "kind"), [("Not logged in", "auth"), ("Credit balance is too low", "quota")])
async def test_a_bare_notice_with_exit_0_is_a_failure(cli, notice, kind):
    assert (await read(cli, notice.encode())).failure.kind == kind


@pytest.mark.parametrize("cli", GOOD)
@given(data=st.data(), noise=st.binary())
def test_damaged_output_gives_a_record_that_can_be_stored(cli, data, noise):
    events = [damaged(event, data) if data.draw(st.booleans()) else event for event in GOOD[cli]]

    async def settle():
        output = await read(cli, noise + b"\n" + printed(events))
        return output, await output.rounds.settle()

    output, (steps, uses) = asyncio.run(settle())
    assert output.failure or output.ended
    assert output.usage is None or min(output.usage.input, output.usage.output) >= 0
    assert [step.role for step in steps].count("tool") == len(uses)
    msgspec.json.encode([output.text, output.failure, output.usage, steps, uses])
