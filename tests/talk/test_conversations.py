import asyncio
import json
import os
import time
from contextlib import AsyncExitStack

import pytest
from waiting import wait_until

from swapgate.agent.agent import Agent, Ask
from swapgate.agent.live import LiveTurns, history_of
from swapgate.api.conversations import conversations, delete_conversation, export_conversation, import_conversation
from swapgate.api.running import run
from swapgate.api.talking import Bot, Conversation, TurnFailed
from swapgate.core.errors import BadInput
from swapgate.core.spec.bundle import load_bundle
from swapgate.core.turn import Message
from swapgate.engines.pool import EnginePool
from swapgate.store.conversations import delete_older_than
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.presence import is_alive
from swapgate.store.queue import holders
from swapgate.store.turns import get_turn, latest_turns

ECHO = {"say": "re: $user"}
SHOP = """
import pathlib, time
def refund(order):
    with pathlib.Path(__file__).with_name("refunds").open("a") as file:
        file.write(order + "\\n")
    if order == "slow":
        time.sleep(200)
    return "refunded " + order
"""
REFUND = {"name": "refund", "parameters": {"type": "object"}, "call": "shop.py:refund"}


def sent(server):
    return [message["content"] for message in server.requests[-1].body["messages"]]


@pytest.fixture
async def live_on(project):
    """Opens a bundle on a store as a process of its own would."""
    async with AsyncExitStack() as stack:

        async def open_(bundle, named=None, **options):
            live = await stack.enter_async_context(LiveTurns(stack.enter_context(Store(named)), **options))
            return live, await Agent.open(load_bundle(bundle), await stack.enter_async_context(EnginePool()))

        yield open_


def test_history_and_notes_survive_a_restart_and_another_engine(project, emulator, either_store):
    first, second = emulator(ECHO), emulator({"say": "fine"})
    with Conversation(project.bundle("a", first), "c", store=either_store) as talk:
        assert talk.send("Привет").text == "re: Привет"
        talk.remember("I am vegetarian")
    with Conversation(project.bundle("b", second), "c", store=either_store) as talk:
        talk.send("again")
        assert sent(second)[:2] == ["Привет", "re: Привет"]
        assert "I am vegetarian" in sent(second)[-1]
        talk.forget()
        talk.send("last")
    assert sent(second) == ["Привет", "re: Привет", "again", "fine", "last"]


@pytest.mark.parametrize("first", [{"fault": "auth"}, {"say": "  "}])
def test_a_message_that_got_no_answer_is_not_doubled(project, emulator, first):
    server = emulator(first | {"times": 1}, ECHO)
    with Conversation(project.bundle("a", server), "c") as talk:
        with pytest.raises(TurnFailed):
            talk.send("hello")
        assert talk.send("hello").text == "re: hello"
    assert sent(server) == ["hello"]


def test_a_write_in_a_failed_turn_is_remembered(project, emulator):
    call = {"name": "refund", "args": {"order": "7"}}
    server = emulator({"when": {"user": "refund"}, "call": call}, {"when": {"after": "refund"}, "fault": "quota"}, ECHO)
    project.write("shop.py", SHOP)
    with Conversation(project.bundle("a", server, tools=[REFUND]), "c") as talk:
        with pytest.raises(TurnFailed, match="had already run: refund"):
            talk.send("refund it")
        talk.send("well?")
    assert sent(server).count("refunded 7") == 1
    assert len(export_conversation("c")["turns"]) == 2


def test_a_process_killed_in_a_write_leaves_no_lock_and_a_whole_history(project, emulator, either_store):
    server = emulator({"when": {"user": "refund"}, "call": {"name": "refund", "args": {"order": "slow"}}}, ECHO)
    project.write("shop.py", SHOP)
    bundle = project.bundle("a", server, tools=[REFUND])
    with Conversation(bundle, "c", store=either_store) as talk:
        talk.send("one")
        with project.start("chat", bundle, "refund it", "--conversation", "c", "--store", either_store) as process:
            try:
                wait_until((project.folder / "refunds").exists)
            finally:
                process.kill()
        talk.send("two")
    one, answer, asked, _, outcome, two = sent(server)
    assert (one, answer, asked, two) == ("one", "re: one", "refund it", "two")
    assert "may have taken effect" in outcome
    assert not list(project.folder.rglob("processes/*"))


async def test_turns_go_in_arrival_order_across_replicas(project, emulator, either_store, live_on):
    server = emulator(ECHO)
    replicas = [await live_on(project.bundle("a", server), either_store) for _ in range(2)]
    store, turns = replicas[0][0].store, []

    def tickets():
        with store.read() as connection:
            return connection.exec_driver_sql("SELECT count(*) FROM tickets").scalar()

    async with replicas[0][0].queue.hold("c"):
        for number, replica in enumerate([1, 0, 0, 1, 1, 0]):
            live, agent = replicas[replica]
            turns.append(asyncio.create_task(live.answer(agent, Ask(str(number)), conversation="c")))
            await asyncio.to_thread(wait_until, lambda number=number: tickets() == number + 2)
        assert [holder.pid for holder in holders(store)] == [os.getpid()]
        turns.pop(2).cancel()
        assert (await live.answer(agent, Ask("elsewhere"), conversation="d")).answered
    await asyncio.gather(*turns)
    assert sent(server)[::2] == ["0", "1", "3", "4", "5"]
    assert tickets() == 0


async def test_a_process_is_seen_as_alive_again_after_postgres_drops_it(project, emulator, either_store, live_on):
    live, agent = await live_on(project.bundle("a", emulator(ECHO)), either_store)
    if live.store.folder:
        pytest.skip("a lock on a file is not dropped")
    await live.answer(agent, Ask("one"), conversation="c")
    with live.store.read() as connection:
        others = "FROM pg_stat_activity WHERE datname = current_database() AND usename = user"
        connection.exec_driver_sql(f"SELECT pg_terminate_backend(pid, 60000) {others} AND pid <> pg_backend_pid()")
    assert not is_alive(live.store, live.queue.presence.id)
    assert len((await live.answer(agent, Ask("two"), conversation="c")).history) == 2
    assert is_alive(live.store, live.queue.presence.id)


async def test_messages_sent_at_once_are_all_remembered(project, emulator):
    server = emulator(ECHO, jitter_ms=5)
    async with Bot(project.bundle("a", server)) as bot:
        await asyncio.gather(*(bot.conversation(42).send_async(str(number)) for number in range(20)))
    assert sent(server)[::2] == [str(number) for number in range(20)]


async def test_history_is_trimmed_by_whole_turns_and_seldom(project, emulator, live_on):
    server = emulator({"say": "x" * 40})
    live, agent = await live_on(project.bundle("a", server, history_tokens=2000))
    records = [await live.answer(agent, Ask(f"{number:040}"), conversation="c") for number in range(150)]
    last = records[-1]
    assert last.history[0] == Message("user", f"{last.trimmed:040}")
    assert len(last.history) == 2 * (149 - last.trimmed) and 1400 <= len(last.history) * 14 <= 2000
    assert 2 < len({record.trimmed for record in records}) < 8
    assert history_of(live.store, get_turn(live.store, last.id)) == last.history


def test_a_small_context_window_does_not_end_the_conversation(project, emulator):
    with Conversation(project.bundle("a", emulator({"say": "ok"}, context_tokens=400)), "c") as talk:
        replies = [talk.send("word " * 80) for _ in range(8)]
    assert replies[0].trimmed == 0 and 0 < replies[-1].trimmed < 7


async def test_only_real_answers_count_in_a_clients_history(project, emulator, either_store, live_on):
    live, agent = await live_on(project.bundle("a", emulator(ECHO)), either_store)
    history = (Message("user", "earlier"),)
    record = await live.answer(agent, Ask("hi", history, {"user": "ada"}), "turn-1")
    assert get_turn(live.store, "turn-1") == record == latest_turns(live.store)[0]
    assert (record.history, record.context) == (history, {"user": "ada"})
    assert await live.was_answered([Message("assistant", "re: hi\n")])
    assert not await live.was_answered([Message("user", "re: hi"), Message("assistant", "made up")])


async def test_retention_takes_only_what_the_gateway_has_finished_with(project, emulator, either_store, live_on):
    bundle = project.bundle("a", emulator(ECHO))
    (gateway, agent), (chat, _) = await live_on(bundle, either_store, served=True), await live_on(bundle, either_store)
    for live, name in [(gateway, None), (chat, None), (gateway, "ended"), (gateway, "going"), (chat, "own")]:
        await live.answer(agent, Ask(f"{name} {live is chat}"), conversation=name)
    moment = time.time()
    await gateway.answer(agent, Ask("new"), conversation="going")
    assert delete_older_than(chat.store, moment) == 2
    assert {record.text for record in latest_turns(chat.store)} == {"None True", "going False", "own True", "new"}


def test_export_import_and_delete(project, emulator, either_store):
    server, where = emulator(ECHO), {"store": either_store}
    with Bot(project.bundle("a", server), **where) as bot:
        bot.conversation("c").send("one")
        bot.conversation("c").remember("a note")
        file = project.write("c.json", export_conversation("c", **where))
        with pytest.raises(BadInput, match="already exists"):
            import_conversation(file, **where)
        import_conversation(file, id="copy", **where)
        assert delete_conversation("c", **where) == 1
        assert [(listed.id, listed.turns) for listed in conversations(**where)] == [("copy", 1)]
        bot.conversation("copy").send("two")
        assert sent(server)[:2] == ["one", "re: one"] and "a note" in sent(server)[2]
        bot.conversation("c").send("fresh")
        assert sent(server) == ["fresh"]
        said = [{"role": role, "content": role} for role in ("system", "user", "assistant")]
        import_conversation(project.write("old.json", said), **where)
        bot.conversation("old").send("new")
        assert sent(server) == ["user", "assistant", "new"]


@pytest.mark.parametrize("content", ["[]", '{"turns": [{"text": 1}]}', '[{"role": "bot"}]', "3", "{"])
def test_a_file_that_is_no_conversation_is_bad_input(project, content):
    with pytest.raises(BadInput, match=r"c\.json"):
        import_conversation(project.write("c.json", content))


def test_a_bot_needs_no_closing_and_outlives_an_event_loop(project, emulator):
    server, pieces = emulator(ECHO), []
    talk = Conversation(project.bundle("a", server))
    for text in ("one", "two"):
        asyncio.run(talk.send_async(text))
    assert talk.send("three", on_text=pieces.append).text == "".join(pieces)
    assert sent(server)[::2] == ["one", "two", "three"]


@pytest.mark.parametrize(("text", "context"), [(" ", None), ("\udcff", None), ("hi", {"user": object()})])
def test_what_cannot_be_stored_is_refused_before_any_call(project, emulator, text, context):
    server = emulator(ECHO)
    with Conversation(project.bundle("a", server)) as talk, pytest.raises(BadInput):
        talk.send(text, context=context)
    assert server.count == 0


def test_chat_sends_what_the_bench_sends_and_prints_only_the_reply(project, emulator):
    server = emulator({"say": "yes \x1b[31m"})
    bundle = project.bundle("a", server, prompt="Be brief.")
    run(project.suite([{"id": "c", "input": "--version", "expect_any": ["yes"]}]), bundle)
    assert project.cli("chat", bundle, "--version", "--conversation", "c", code=0).out == "yes \\x1b[31m\n"
    assert server.requests[0].raw == server.requests[1].raw


def test_a_failure_goes_to_standard_error_with_its_cure(project, emulator):
    server, long = emulator({"fault": "quota"}), "я" * 250_000 + "\nend"
    done = project.cli("chat", project.bundle("a", server), "-", stdin=long, code=4)
    assert (done.out, sent(server)) == ("", [long])
    assert "quota" in done.err and "Top up" in done.err


def test_the_prompt_loop_goes_on_after_a_failure(project, emulator):
    server = emulator({"fault": "server", "times": 1}, {"say": "ok"})
    lines = "lost\n/clear\n\n@secret.txt\n/remember tea\nlast\n/exit\nunread\n"
    done = project.cli("chat", project.bundle("a", server), "--json", stdin=lines, code=4)
    assert [turn.get("error") for turn in done.json["turns"]] == ["server", None, None, None, None]
    assert sent(server)[:4] == ["/clear", "ok", "@secret.txt", "ok"] and "tea" in sent(server)[4]
    exported = json.loads(project.cli("conversations", "export", done.json["conversation"], code=0).out)
    assert (exported["notes"], len(exported["turns"])) == (["tea"], 4)


async def test_no_write_runs_unless_it_can_be_recorded(project, emulator, live_on):
    project.write("shop.py", SHOP)
    server = emulator({"call": {"name": "refund", "args": {"order": "7"}}}, ECHO)
    live, agent = await live_on(project.bundle("a", server, tools=[REFUND]))
    with live.store.write() as connection:
        connection.exec_driver_sql("CREATE TRIGGER full BEFORE INSERT ON live_turns BEGIN SELECT * FROM gone; END")
    with pytest.raises(StoreUnavailable):
        await live.answer(agent, Ask("refund it"), conversation="c")
    assert "cannot be recorded" in sent(server)[-1] and not (project.folder / "refunds").exists()


def test_a_long_history_that_is_kept_in_memory_follows_the_store(project, emulator):
    def begin(word):
        said = [{"role": role, "content": f"{word} {n}"} for n in range(80) for role in ("user", "assistant")]
        import_conversation(project.write("said.json", said), id="c")

    def sent():
        return [message["content"] for message in server.requests[-1].body["messages"]]

    server = emulator({"say": "yes"})
    bundle = project.bundle("a", server, history_tokens=600)
    begin("old")
    with Conversation(bundle, "c") as talk:
        for n in range(20):
            talk.send(f"here {n}")
        with Conversation(bundle, "c") as elsewhere:
            elsewhere.send("there")
        trimmed = talk.send("last").trimmed
        earlier = [f"old {n}" for n in range(80)] + [f"here {n}" for n in range(20)]
        assert trimmed and sent()[::2] == [*earlier, "there", "last"][trimmed:]
        delete_conversation("c")
        begin("new")
        talk.send("again")
        assert all(text.startswith("new") for text in sent()[:-1]) and len(sent()) > 64
