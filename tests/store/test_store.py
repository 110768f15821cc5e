"""The store, on both databases."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy.exc import IntegrityError

import swapgate
from swapgate.core.errors import Unfinished
from swapgate.core.trial import Slot, Trial
from swapgate.core.turn import Turn
from swapgate.store.database import Store
from swapgate.store.documents import documents
from swapgate.store.trials import measurements_of, save_trial


def test_a_run_is_stored_stopped_resumed_and_read_back(project, either_store, emulator):
    bundle = project.bundle("a", emulator({"say": "yes, ёж\u0000"}))
    with pytest.raises(swapgate.RunStopped):
        swapgate.run(project.suite(30), bundle, max_trials=10)
    assert swapgate.resume().bundles == swapgate.results().bundles
    assert [trial.answer for trial in swapgate.trials()] == ["yes, ёж\u0000"] * 30
    assert swapgate.runs()[0].successes == {"a": 30}


def test_several_runs_can_make_and_share_one_store_at_once(project, either_store, emulator):
    files = project.suite(40), project.bundle("a", emulator({"say": "yes"}))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: swapgate.run(*files), range(4)))
    assert [listed.successes for listed in swapgate.runs()] == [{"a": 40}] * 4


async def test_a_doubled_trial_is_refused_without_losing_the_rest_of_its_group(either_store):
    trials = [Trial(Slot("a", case_id, 1), (Turn("yes"),), ()) for case_id in ("one", "two", "one")]
    with Store() as store:
        saving = [save_trial(store, "run", trial, trial.measure()) for trial in trials]
        outcomes = await asyncio.gather(*saving, return_exceptions=True)
        assert [type(outcome) for outcome in outcomes] == [type(None), type(None), IntegrityError]
        assert [row.case_id for row in measurements_of(store, "run")] == ["one", "two"]


def test_a_store_from_a_newer_version_is_refused(project):
    Store().close()
    database = sqlite3.connect(project.store / "store.sqlite", isolation_level=None)
    database.execute("UPDATE alembic_version SET version_num = '9999'")
    database.close()
    with pytest.raises(swapgate.BadInput, match="newer"):
        Store()


def test_a_damaged_store_is_named(project):
    project.write(".swapgate/store.sqlite", "not a database, " * 100)
    with pytest.raises(Unfinished, match=r"\.swapgate"):
        Store()


def test_an_unreachable_server_is_named_without_its_password():
    with pytest.raises(Unfinished, match="reachable") as caught:
        Store("postgresql://user:hunter2-secret@127.0.0.1:1/db")
    assert "hunter2" not in str(caught.value)


async def test_one_callers_fault_undoes_only_its_own_work(either_store):
    def note(name, fails=False):
        def work(connection):
            connection.execute(documents.insert(), {"id": name, "content": b"1"})
            return 1 / (not fails)

        return work

    with Store() as store:
        jobs = [store.writer.run(work) for work in (note("a"), note("b", fails=True), note("c"))]
        first, second, third = await asyncio.gather(*jobs, return_exceptions=True)
        stored = await store.reader.run(lambda connection: sorted(connection.scalars(documents.select())))
    assert (first, type(second), third, stored) == (1, ZeroDivisionError, 1, ["a", "c"])


def test_a_write_that_skips_the_flush_does_not_make_the_next_one_skip_it(either_store):
    with Store() as store:
        asking, settings = "PRAGMA synchronous" if store.folder else "SHOW synchronous_commit", []
        for flush in (True, False, True):
            with store.write(flush=flush) as connection:
                settings.append(connection.exec_driver_sql(asking).scalar())
    assert settings == ([2, 1, 2] if store.folder else ["on", "off", "on"])


def test_a_store_that_another_program_holds_is_named_as_such(project):
    with Store() as ours, Store() as theirs, theirs.write():
        with ours.read() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout=0")
        with pytest.raises(Unfinished, match="Close the program that holds"), ours.write():
            pass
