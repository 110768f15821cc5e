"""What an earlier release stored opens whole. Each file under `formats` was written by the release of that format."""

import shutil
from pathlib import Path

import msgspec
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import LargeBinary, select

import swapgate
from swapgate.bench.summaries import kept_results
from swapgate.core.release import Release, Stage, Step, Tally
from swapgate.core.run import Run
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.suite import Suite
from swapgate.core.trial import Measurement, Slot, Trial
from swapgate.core.watch import Drift, Observation
from swapgate.store import schema
from swapgate.store.database import Store
from swapgate.store.effects import Effect
from swapgate.store.outages import read_outages
from swapgate.store.release_turns import Shadowed, continue_dialogue, dialogues, faults_of, placements
from swapgate.store.reviews import Review
from swapgate.store.summaries import Summary
from swapgate.store.turns import LiveTurn

FORMATS = sorted((Path(__file__).parent / "formats").glob("*.sqlite"))
RECORDS = {
    "runs.record": Run,
    "expected.slots": list[Slot],
    "trials.measurement": Measurement,
    "trials.record": Trial,
    "summaries.record": Summary,
    "live_turns.record": LiveTurn,
    "releases.tallies": dict[Stage, Tally],
    "releases.record": Release,
    "release_steps.record": Step,
    "effects.record": Effect,
    "shadow_pairs.record": Shadowed,
    "reviews.record": Review,
    "watches.drift": Drift,
    "watches.observations": list[Observation],
}
# A note is plain text, and only the version that made a snapshot reads it.
NOT_RECORDS = {"notes.text", "snapshots.content"}


def holds(new, old):
    """A later version may add to a record, and may not lose or change any of it."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) >= len(old) and all(map(holds, new, old, strict=False))
    return new == old


@pytest.fixture(params=FORMATS, ids=lambda path: path.stem)
def old_store(request, project):
    project.store.mkdir()
    shutil.copy(request.param, project.store / "store.sqlite")


def test_the_newest_revision_is_the_one_that_new_stores_get():
    migrations = ScriptDirectory(str(Path(schema.__file__).with_name("migrations")))
    assert migrations.get_current_head() == schema.REVISION == FORMATS[-1].stem


def test_once_opened_it_has_the_tables_of_a_new_store(old_store):
    with Store() as store, store.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.all_tables()) == []


def test_the_newest_has_rows_in_every_table(project):
    project.store.mkdir()
    shutil.copy(FORMATS[-1], project.store / "store.sqlite")
    with Store() as store, store.read() as connection:
        tables = schema.all_tables().tables
        assert [name for name, table in tables.items() if not connection.execute(table.select()).first()] == []


def test_every_record_is_read_with_nothing_left_out(old_store):
    columns = [column for table in schema.all_tables().tables.values() for column in table.c]
    with Store() as store, store.read() as connection:
        for column in columns:
            if isinstance(column.type, LargeBinary) and str(column) not in NOT_RECORDS:
                for content in connection.scalars(select(column)):
                    old = msgspec.json.decode(content)
                    is_document = str(column) == "documents.content"
                    kind = (Suite if "cases" in old else Bundle) if is_document else RECORDS[str(column)]
                    new = msgspec.json.decode(msgspec.json.encode(msgspec.json.decode(content, type=kind)))
                    assert holds(new, old), column


def test_its_runs_reviews_and_reports_are_whole(project, old_store):
    compared = swapgate.runs()[-1].run.id
    results = swapgate.results(compared)
    assert (results.decisions[0].verdict, results.bundles["old"].currency) == ("eligible", "RUB")
    assert results.specs["old"].hash == results.run.bundles[0].hash
    assert results.suite.hash == results.run.suite.hash
    with Store() as store:
        assert kept_results(store, results.run).bundles == results.bundles
    refund = next(swapgate.trials(compared, case="refund", bundle="new"))
    assert (refund.answer, refund.turns[0].tools[0].args) == ("Готово: A1 возвращён", {"order": "A1"})
    swapgate.write_report(compared, out="report.html")
    assert "Нет часов работы." in (project.folder / "report.html").read_text()


def test_its_unfinished_run_resumes_with_no_files(old_store):
    assert swapgate.resume().bundles["old"].successes == 2


def test_its_conversation_and_release_are_whole(old_store):
    exported = str(swapgate.export_conversation("ada"))
    assert all(said in exported for said in ("Привет", "Я живу в Твери", "Возврат возможен 30 дней."))
    status = swapgate.release_status()
    assert (status.stage, [step.action for step in status.ledger]) == ("canary", ["start", "promote"])
    assert [effect.tool for effect in swapgate.effects()] == ["refund"]


async def test_its_canary_knows_its_dialogues_and_complaints_and_its_outage_is_kept(old_store):
    with Store() as store, store.read() as connection:
        (dialogue,), placed = (connection.execute(table.select()).all() for table in (dialogues, placements))
        assert await continue_dialogue(store, dialogue.said) == dialogue.identity
        faults = faults_of(connection, [placement.unit for placement in placed])
        assert sorted((placement.complained, faults[placement.unit]) for placement in placed) == [(False, 0), (True, 1)]
        assert [outage.pause_s for outage in read_outages(store).values()] == [30]


def test_its_conversation_goes_on_past_the_ticket_of_a_process_that_died(project, old_store, emulator):
    server = emulator({"say": "Да"})
    with swapgate.Conversation(project.bundle("a", server), "ada") as talk:
        assert talk.send("Вы здесь?").text == "Да"
    assert all(said in str(server.requests[-1].body) for said in ("Привет", "Я живу в Твери"))
