import asyncio

import pytest
from engines.harness import KEY, KEY_ENV
from engines.harness_cli import Cli

from swapgate.api.diagnosing import doctor
from swapgate.api.running import run
from swapgate.api.talking import Bot, Conversation, TurnFailed
from swapgate.store.database import Store
from swapgate.store.outages import Outage, read_outages, save_outages

SHOP = """
import pathlib
def refund(**args):
    with pathlib.Path(__file__).with_name("refunds").open("a") as file:
        file.write("x")
    return "refunded"
"""
REFUND = {"name": "refund", "parameters": {"type": "object"}, "call": "shop.py:refund"}
YES = {"say": "yes"}


def spare(server, model="spare", **keys):
    return {"kind": "openai", "base_url": server.base_url, "model": model, "retries": 0, **keys}


def own(server, effects):
    url, read = f"{server.base_url}/chat/completions", {"answer": "choices[0].message.content"}
    body = {"model": "own", "messages": "$messages"}
    return {"kind": "http", "url": url, "body": body, "read": read, "effects": effects, "retries": 0}


def ask(bundle):
    """As a process of its own would: nothing but the store is shared."""
    with Bot(bundle) as bot:
        return bot.ask("hello").turn


def let_the_pause_end():
    with Store() as store:
        save_outages(store, {account: Outage(o.faults, o.pause_s) for account, o in read_outages(store).items()})


def test_a_dead_primary_is_asked_once_and_comes_back(project, emulator):
    primary = emulator({"fault": "quota", "times": 2}, YES)
    bundle = project.bundle("main", primary, {"retries": 2}, fallback=[spare(emulator(YES))])
    for calls in (1, 2):
        assert ({ask(bundle).engine for _ in range(3)}, primary.count) == ({"openai/spare"}, calls)
        let_the_pause_end()
    assert [ask(bundle).engine for _ in range(2)] == ["openai/main"] * 2


async def test_one_turn_tries_a_paused_primary_while_the_others_go_on(project, emulator):
    primary = emulator({"fault": "auth"})
    bundle = project.bundle("main", primary, fallback=[spare(emulator(YES))])
    ask(bundle)
    let_the_pause_end()
    async with Bot(bundle) as bot:
        await asyncio.gather(*(bot.ask_async("hello") for _ in range(10)))
    assert primary.count == 2


def test_one_passing_fault_pauses_nothing(project, emulator):
    primary = emulator({"fault": "server", "times": 1}, YES)
    bundle = project.bundle("main", primary, fallback=[spare(emulator(YES), "main")])
    assert [ask(bundle).engine for _ in range(2)] == ["openai/main (fallback 1)", "openai/main"]


def test_a_paused_primary_is_still_the_last_resort(project, emulator):
    primary, second = emulator({"fault": "auth", "times": 1}, YES), emulator(YES | {"times": 1}, {"fault": "quota"})
    bundle = project.bundle("main", primary, fallback=[spare(second)])
    assert [ask(bundle).engine for _ in range(2)] == ["openai/spare", "openai/main"]


def test_a_healthy_doctor_ends_the_pause(project, emulator):
    bundle = project.bundle("main", emulator({"fault": "auth", "times": 1}, YES), fallback=[spare(emulator(YES))])
    assert ask(bundle).engine == "openai/spare"
    assert doctor(bundle).healthy
    assert ask(bundle).engine == "openai/main"


def test_three_engines_that_always_answer_429_get_a_fixed_number_of_calls(project, emulator):
    servers = [emulator({"fault": "rate_limit", "retry_after": "0"}) for _ in range(3)]
    bundle = project.bundle("main", servers[0], {"retries": 2}, fallback=[spare(s, retries=2) for s in servers[1:]])
    with pytest.raises(TurnFailed, match="rate_limit"):
        ask(bundle)
    assert [server.count for server in servers] == [3, 3, 3]


def test_a_filtered_request_is_not_taken_elsewhere(project, emulator):
    second = emulator(YES)
    with pytest.raises(TurnFailed, match="filtered"):
        ask(project.bundle("main", emulator({"fault": "filtered"}), fallback=[spare(second)]))
    assert second.count == 0


@pytest.mark.parametrize(("again", "ok"), [({"order": 7}, True), ({"order": "#7"}, False)])
def test_a_write_is_not_made_twice_even_if_the_fallback_asks(project, emulator, again, ok):
    project.write("shop.py", SHOP)
    primary = emulator({"call": {"name": "refund", "args": {"order": 7}}}, {"fault": "quota"})
    second = emulator({"when": {"round": 2}, "call": {"name": "refund", "args": again}}, YES)
    turn = ask(project.bundle("main", primary, tools=[REFUND], fallback=[spare(second)]))
    assert (project.folder / "refunds").read_text() == "x"
    assert [(use.ran, use.ok, use.round) for use in turn.tools] == [(True, True, 1), (False, ok, 2)]


def test_after_a_write_the_turn_does_not_go_to_an_agent_with_real_effects(project, emulator):
    project.write("shop.py", SHOP)
    primary, second = emulator({"call": {"name": "refund"}}, {"fault": "quota"}), emulator(YES)
    with pytest.raises(TurnFailed):
        ask(project.bundle("main", primary, tools=[REFUND], fallback=[own(second, "real")]))
    assert second.count == 0


@pytest.mark.parametrize(
    ("effects", "fault", "calls"),
    [("real", "server", 0), ("real", "reset", 0), ("real", "auth", 1), ("none", "server", 1)],
)
def test_a_turn_that_may_have_had_real_effects_is_not_replayed(project, emulator, effects, fault, calls):
    second = emulator({"fault": "quota"})
    with pytest.raises(TurnFailed):
        ask(project.write("b.yaml", {"engine": own(emulator({"fault": fault}), effects), "fallback": [spare(second)]}))
    assert second.count == calls


def test_a_function_with_real_effects_is_not_replayed_whatever_it_raises(project, emulator):
    project.write("agent.py", "class Denied(Exception):\n    status_code = 401\ndef answer(input):\n    raise Denied\n")
    engine, second = {"kind": "python", "call": "agent.py:answer", "effects": "real"}, emulator(YES)
    with pytest.raises(TurnFailed, match="auth"):
        ask(project.write("b.yaml", {"engine": engine, "fallback": [spare(second)]}))
    assert second.count == 0


def test_half_an_answer_is_not_followed_by_another(project, emulator):
    second, pieces = emulator(YES), []
    bundle = project.bundle("main", emulator({"fault": "cut", "say": "A long answer " * 5}), fallback=[spare(second)])
    with Conversation(bundle) as talk, pytest.raises(TurnFailed):
        talk.send("hello", on_text=pieces.append)
    assert pieces and second.count == 0


def test_a_streamed_remark_is_followed_by_the_fallbacks_answer(project, emulator):
    project.write("shop.py", SHOP)
    primary, pieces = emulator({"say": "One moment.", "call": {"name": "refund"}}, {"fault": "quota"}), []
    with Conversation(project.bundle("main", primary, tools=[REFUND], fallback=[spare(emulator(YES))])) as talk:
        talk.send("hello", on_text=pieces.append)
    assert "".join(pieces) == "One moment.\n\nyes"


@pytest.mark.parametrize("asked", [False, True])
def test_the_bench_falls_back_only_when_asked(project, emulator, asked):
    second = emulator(YES)
    bundle = project.bundle("main", emulator({"fault": "context"}), fallback=[spare(second)])
    run(project.suite(1), bundle, fallback=asked)
    assert second.count == asked


@pytest.mark.parametrize("kind", ["claude-code", "codex"])
def test_a_write_made_through_a_cli_is_not_made_again(project, emulator, monkeypatch, kind):
    monkeypatch.setenv(KEY_ENV, KEY)
    project.write("shop.py", SHOP)
    primary = emulator({"call": {"name": "refund"}}, {"fault": "quota"}, key=KEY)
    second = emulator({"when": {"round": 2}, "call": {"name": "refund"}}, YES)
    engine = Cli(kind).engine(project, primary) | {"retries": 0}
    turn = ask(project.write("b.yaml", {"engine": engine, "tools": [REFUND], "fallback": [spare(second)]}))
    assert (turn.answer, [use.ran for use in turn.tools]) == ("yes", [True, False])
    assert (project.folder / "refunds").read_text() == "x"
