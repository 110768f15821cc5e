"""What is under way when a program ends, a bot closes or a retention period runs out."""

import asyncio
import sqlite3
import threading
import time
from contextlib import closing

from waiting import wait_until

import swapgate
from swapgate.agent.agent import Agent, Ask
from swapgate.agent.live import LiveTurns
from swapgate.core.errors import Unfinished
from swapgate.core.spec.bundle import load_bundle
from swapgate.engines.pool import EnginePool
from swapgate.store.conversations import delete_older_than
from swapgate.store.database import Store
from swapgate.store.turns import latest_turns


def answering_when_told(project):
    """Each turn leaves a file named as its message, and answers once the file is gone."""
    project.write(
        "agent.py",
        "import asyncio, pathlib\n"
        "async def ask(input):\n"
        "    (mark := pathlib.Path(__file__).with_name(input)).touch()\n"
        "    while input != 'now' and mark.exists():\n"
        "        await asyncio.sleep(0.01)\n"
        "    return 'yes'\n",
    )
    return project.write("a.yaml", {"engine": {"kind": "python", "call": "agent.py:ask", "effects": "none"}})


async def under_way(project, name, turn):
    task = asyncio.create_task(turn)
    await asyncio.to_thread(wait_until, (project.folder / name).exists)
    return task


async def test_closing_a_bot_leaves_no_turn_waiting(project, either_store):
    async with swapgate.Bot(answering_when_told(project)) as bot:
        turns = [await under_way(project, "first", bot.conversation("c").send_async("first"))]
        turns.append(asyncio.create_task(bot.conversation("c").send_async("second")))
        await bot.conversation("other").send_async("now")
    (project.folder / "first").unlink()
    done, _ = await asyncio.wait(turns, timeout=10)
    assert [isinstance(turn.exception(), Unfinished) for turn in done] == [True, True]


async def test_retention_takes_a_conversation_whose_start_it_took_during_a_turn(project, either_store):
    with Store() as store:
        async with EnginePool() as pool, LiveTurns(store, served=True) as live:
            agent = await Agent.open(load_bundle(answering_when_told(project)), pool)
            await live.answer(agent, Ask("now"), conversation="c")
            turn = await under_way(project, "back", live.answer(agent, Ask("back"), conversation="c"))
            assert delete_older_than(store, time.time()) == 1
            (project.folder / "back").unlink()
            await turn
        assert (delete_older_than(store, time.time()), latest_turns(store)) == (1, [])


def test_a_program_that_ends_while_turns_are_being_saved_ends_and_keeps_them(project):
    bot = swapgate.Bot(answering_when_told(project))

    async def main(other):
        turns = [await under_way(project, name, bot.conversation(name).send_async(name)) for name in "ab"]
        other.execute("BEGIN IMMEDIATE")
        turns.append(asyncio.create_task(bot.conversation("a").send_async("late")))
        for name in "ab":
            (project.folder / name).unlink()
            await asyncio.sleep(0.2)
        threading.Timer(0.2, other.rollback).start()

    Store().close()
    with closing(sqlite3.connect(project.store / "store.sqlite", check_same_thread=False)) as other:
        program = threading.Thread(target=asyncio.run, args=(main(other),), daemon=True)
        program.start()
        program.join(20)
    assert not program.is_alive()
    with Store() as store:
        assert sorted(record.text for record in latest_turns(store)) == ["a", "b"]
