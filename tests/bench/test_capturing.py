import pytest
from agent.guarded import sent

import swapgate
from swapgate.agent.agent import Agent, Ask
from swapgate.agent.live import LiveTurns
from swapgate.core.turn import Message
from swapgate.engines.pool import EnginePool
from swapgate.store.database import Store

OLD = '{"id": "old", "input": "hi", "max_len": 9}'


@pytest.fixture
def turn(project, emulator):
    project.write("shop.py", "def pay(): pass")
    with swapgate.Bot(
        project.bundle("b", emulator({"say": "ok"}), tools=[{"name": "pay", "call": "shop.py:pay"}])
    ) as bot:
        return bot.ask("Где заказ?").id


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((name, None) for name in ("s.yaml", "s.json", "s.jsonl")),
        *(("s.yaml", text) for text in ("", "\n", "# Ours.\n", "name: x # Ours.\n", "cases: # Ours.\n")),
        *(("s.yaml", text) for text in ("cases: [] # Ours.\n", f"# Ours.\n- {OLD}")),
        *(("s.json", text) for text in ("", "[]", '{"cases": []}', f"[{OLD}]")),
        ("s.jsonl", OLD),
    ],
)
def test_a_suite_of_any_shape_takes_the_case(project, turn, name, text):
    path = project.folder / name if text is None else project.write(name, text)
    swapgate.capture(turn, path)
    assert [case.input for case in swapgate.load_suite(path).cases] == ["hi"] * (OLD in (text or "")) + ["Где заказ?"]
    assert ("# Ours." in path.read_text("utf-8")) == ("# Ours." in (text or ""))


def test_the_fixtures_of_a_suite_with_no_case_yet_are_not_overridden(project, turn):
    assert "fixtures" not in swapgate.capture(turn, project.write("s.yaml", "fixtures: {pay: {result: done}}\n")).case


async def test_a_history_that_the_client_made_up_is_still_the_first_turn_on_the_bench(project, emulator):
    server = emulator({"say": "ok"})
    rules = [{"when": "first_turn", "text": "HINT ONLY"}, {"when": "later_turn", "text": "EXPLAIN"}]
    bundle = project.bundle("b", server, reminders={"rules": rules})
    for claimed, rule in ("made up", "HINT ONLY"), ("ok", "EXPLAIN"):
        history = (Message("user", "a"), Message("assistant", claimed))
        with Store(None) as store:
            async with EnginePool() as pool, LiveTurns(store) as live:
                ask = Ask("b", history, first_turn=not await live.was_answered(history))
                record = await live.answer(await Agent.open(swapgate.load_bundle(bundle), pool), ask)
        await swapgate.run_async(swapgate.capture(record.id, f"{record.id}.yaml").suite, bundle)
        assert server.requests[-1].raw == server.requests[-2].raw
        assert sent(server)[-1]["content"].endswith(rule)
