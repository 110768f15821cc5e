"""What every engine must do, whatever it is made of."""

import asyncio
from contextlib import AsyncExitStack
from importlib import import_module
from pathlib import Path

import msgspec
import pytest
from engines.harness import KEY, KEY_ENV, Harness

from swapgate.agent.agent import Agent, Ask
from swapgate.core.spec.bundle import load_bundle
from swapgate.core.turn import Message, Opaque, ToolRequest
from swapgate.engines.pool import EnginePool

HARNESSES = [
    pytest.param(harness, id=harness.name, marks=harness.marks)
    for file in sorted(Path(__file__).parent.glob("harness_*.py"))
    for harness in import_module(f"engines.{file.stem}").HARNESSES
]
PRICE = {"currency": "RUB", "input": 300, "cached_input": 75, "output": 500}
TEXT = "Привет! Заказ уже в пути, and it arrives on Friday."
SHOP = """
def lookup(order):
    if order == "lost":
        raise LookupError("no such parcel")
    return f"parcel {order} is in Tver"
"""
LOOKUP = {
    "name": "lookup",
    "description": "Finds an order.",
    "parameters": {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]},
    "call": "shop.py:lookup",
    "effect": "read",
}


def call(order):
    return {"name": "lookup", "args": {"order": order}}


@pytest.fixture(params=HARNESSES)
def harness(request):
    return request.param


@pytest.fixture
async def start(harness, project, emulator, monkeypatch):
    """`await start(*rules, **bundle_keys)` gives an agent on the engine, whose model follows those rules."""
    monkeypatch.setenv(KEY_ENV, KEY)
    project.write("shop.py", SHOP)
    async with AsyncExitStack() as stack:

        async def start(*rules, needs=(), key=KEY, timeout_s=90, chunk_ms=0, **keys):
            if lacking := harness.lacks & {*needs, *keys}:
                pytest.skip(f"{harness.name} has no {', '.join(lacking)}")
            server = emulator(*rules, key=key, chunk_ms=chunk_ms, **harness.script)
            engine = await stack.enter_async_context(harness.running(project, server))
            engine = {"price": PRICE, "retries": 0, "timeout_s": timeout_s} | engine
            bundle = load_bundle(project.write("bundle.yaml", {"engine": engine, **keys}))
            return await Agent.open(bundle, await stack.enter_async_context(EnginePool()))

        yield start


async def ask(agent, text="Где заказ?", history=(), stream=False):
    """The turn, and the pieces of text that came before it."""
    pieces = []

    async def on_text(piece):
        pieces.append(piece)

    return await agent.answer(Ask(text, tuple(history), on_text=on_text if stream else None)), pieces


async def test_it_answers(start):
    turn, _ = await ask(await start({"when": {"user": "Где заказ"}, "say": TEXT, "reasoning": "Let me think."}))
    assert (turn.failure, turn.answer, turn.finish) == (None, TEXT, "stop")
    assert turn.engine and turn.calls and turn.latency_ms > 0


async def test_the_prompt_reaches_the_model(start):
    turn, _ = await ask(await start({"when": {"prompt": "You sell kettles"}, "say": "yes"}, prompt="You sell kettles."))
    assert (turn.failure, turn.answer) == (None, "yes")


async def test_it_sees_its_own_earlier_turn(start):
    agent = await start(
        {"when": {"history": "I am Ада.*Hello there.*Who am I"}, "say": "Ада"},
        {"say": "Hello there", "reasoning": "A greeting."},
    )
    first, _ = await ask(agent, "I am Ада")
    second, _ = await ask(agent, "Who am I?", [Message("user", "I am Ада"), *first.as_messages()])
    assert (second.failure, second.answer) == (None, "Ада")


def foreign_round(first_id, second_id, *orders):
    pairs = list(zip((first_id, second_id), orders, strict=True))
    requests = tuple(ToolRequest(id, "lookup", f'{{"order": "{order}"}}') for id, order in pairs)
    opaque = Opaque("another engine", [{"type": "thinking", "thinking": "foreign-state", "signature": "x"}])
    results = [Message("tool", f"result-{order}", tool_request_id=id, tool_name="lookup") for id, order in pairs]
    return [Message("assistant", "", requests, opaque=opaque), *results]


async def test_it_takes_over_any_other_engines_history(start):
    history = [
        Message("assistant", "Welcome."),
        Message("user", "first-question"),
        *foreign_round("lookup", "lookup", "a", "b"),
        *foreign_round("", "", "c", "d"),
        *foreign_round("functions.lookup:0", "toolu_" + "x" * 70, "e", "f"),
        Message("assistant", "", (ToolRequest("lookup", "lookup", '{"order": '),)),
        Message("tool", "", tool_request_id="lookup", tool_name="lookup", is_error=True),
        Message("assistant", ""),
        Message("system", "extra-system"),
        Message("user", "second-question"),
        Message("user", "third-question"),
        Message("assistant", " \n"),
        Message("developer", "developer-note"),
    ]
    everything = "first-question.*result-a.*result-b.*result-d.*result-f.*second-question.*third-question.*last"
    agent = await start(
        {"when": {"history": "foreign-state"}, "say": "Another engine's state was sent."},
        {"when": {"history": f"^(?=.*extra-system)(?=.*developer-note).*{everything}"}, "say": "yes"},
        tools=[LOOKUP],
    )
    turn, _ = await ask(agent, "last", history)
    assert (turn.failure, turn.answer) == (None, "yes")


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
async def test_tools_run_over_several_rounds(start, stream):
    agent = await start(
        {"when": {"result": "parcel 3"}, "say": "Done: $result"},
        {"when": {"result": "parcel 2"}, "call": call("3"), "reasoning": "One more."},
        {"call": call("2"), "reasoning": "I should look."},
        tools=[LOOKUP],
    )
    turn, _ = await ask(agent, stream=stream)
    assert (turn.failure, turn.finish) == (None, "stop")
    assert turn.answer.startswith("Done:") and "parcel 3 is in Tver" in turn.answer
    assert [(use.name, use.args, use.ok) for use in turn.tools] == [("lookup", {"order": n}, True) for n in "23"]
    assert turn.tools[0].round < turn.tools[1].round
    assert [step.content for step in turn.steps if step.role == "tool"] == [use.result for use in turn.tools]


async def test_a_tools_error_is_told_to_the_model(start):
    rules = {"when": {"result": "no such parcel"}, "say": "It is lost."}, {"call": call("lost")}
    turn, _ = await ask(await start(*rules, tools=[LOOKUP]))
    assert (turn.failure, turn.answer, [use.ok for use in turn.tools]) == (None, "It is lost.", [False])


async def test_the_stream_adds_up_to_the_answer(start):
    agent = await start({"say": TEXT, "reasoning": "Hidden thoughts."}, needs=["streaming"], chunk_ms=100)
    turn, pieces = await ask(agent, stream=True)
    assert (turn.failure, turn.answer, "".join(pieces)) == (None, TEXT, TEXT)
    assert len(pieces) > 1


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
async def test_a_cut_off_answer_is_not_complete(start, stream):
    turn, _ = await ask(await start({"say": TEXT, "finish": "length"}, needs=["cut_off"]), stream=stream)
    assert (turn.failure, turn.finish) == (None, "length")
    assert TEXT in turn.answer


@pytest.mark.parametrize("fault", Harness.faults)
async def test_each_fault_has_its_kind_and_no_answer(start, harness, fault):
    if fault not in harness.faults:
        pytest.skip(f"{harness.name} cannot meet the fault {fault}")
    agent = await start({"fault": fault, "say": TEXT if fault == "cut" else []})
    for stream in (False, True) if fault in ("cut", "error_in_200") else (False,):
        turn, _ = await ask(agent, stream=stream)
        assert turn.failure and (turn.failure.kind, turn.answer) == (harness.faults[fault], ""), turn


@pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])
async def test_usage_and_cost(start, harness, stream):
    agent = await start({"say": "yes", "usage": {"input": 2006, "cached": 1920, "output": 10}}, needs=["usage"])
    turn, _ = await ask(agent, stream=stream)
    plain, cached = (86, 1920) if harness.counts_cache else (2006, 0)
    assert [(call.usage.input, call.usage.cached_input, call.usage.output) for call in turn.calls] == [
        (plain, cached, 10)
    ]
    assert turn.cost == pytest.approx((plain * 300 + cached * 75 + 10 * 500) / 1e6)


async def test_an_answer_that_a_proxy_did_not_count_has_an_unknown_cost(start):
    turn, _ = await ask(await start({"say": "yes", "usage": {"input": 0, "output": 0}}, needs=["usage"]))
    assert (turn.answer, turn.cost) == ("yes", None)


async def test_a_key_that_the_server_echoes_is_not_in_the_record(start, harness):
    turn, _ = await ask(await start({"say": "yes"}, key="another-key"))
    assert turn.failure.kind == harness.faults["auth"]
    assert KEY.encode() not in msgspec.json.encode(turn)


async def test_a_key_that_the_model_says_is_not_shown(start):
    turn, pieces = await ask(await start({"say": f"The key is {KEY}, they say."}), stream=True)
    assert "they say" in turn.answer
    assert KEY not in "".join(pieces) + msgspec.json.encode(turn).decode()


async def test_the_deadline_ends_a_silent_turn(start, harness):
    agent = await start({"fault": "hang"}, timeout_s=harness.short_timeout_s)
    turn, _ = await asyncio.wait_for(ask(agent), 60)
    assert (turn.failure.kind, turn.answer, turn.cost) == ("timeout", "", None)


GUARD = {"checks": {"forbid": ["SECRET"]}, "safe_reply": "Let us try again."}


async def test_under_a_guard_it_is_told_why_and_only_the_passing_answer_is_sent(start):
    reminders = {"placement": "developer", "rules": [{"text": "BE BRIEF"}]}
    rules = {"when": {"history": "^(?=.*BE BRIEF)(?=.*held back)"}, "say": "fine"}, {"say": "the SECRET"}
    turn, pieces = await ask(await start(*rules, guard=GUARD, reminders=reminders), stream=True)
    assert (turn.failure, turn.answer, pieces, turn.session) == (None, "fine", ["fine"], None)
    assert [held.answer for held in turn.interventions] == ["the SECRET"]


async def test_under_a_guard_a_remark_beside_a_tool_call_is_held_too(start):
    agent = await start(
        {"when": {"after": "lookup"}, "say": "It is in Tver."},
        {"call": [call("a")], "say": "the SECRET"},
        guard=GUARD | {"retries": 0},
        tools=[LOOKUP],
    )
    turn, pieces = await ask(agent, stream=True)
    assert [use.ok for use in turn.tools] == [True]
    assert pieces == [turn.answer]
    assert "SECRET" not in repr(turn.as_messages())


async def test_a_tool_does_not_run_before_what_it_requires(start):
    tools = [LOOKUP | {"require": ["approve"]}, LOOKUP | {"name": "approve"}]
    turn, _ = await ask(await start({"when": {"after": "lookup"}, "say": "no"}, {"call": [call("a")]}, tools=tools))
    assert [(use.name, use.ran) for use in turn.tools] == [("lookup", False)]
