"""What an earlier release stored opens whole. Each file under `formats` was written by the release of that format."""

import shutil
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import swapgate
from swapgate.store import schema
from swapgate.store.database import Store

FORMATS = sorted((Path(__file__).parent / "formats").glob("*.sqlite"))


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


def test_its_runs_reviews_and_reports_are_whole(project, old_store):
    compared = swapgate.runs()[-1].run.id
    results = swapgate.results(compared)
    assert (results.decisions[0].verdict, results.bundles["old"].currency) == ("eligible", "RUB")
    assert results.specs["old"].hash == results.run.bundles[0].hash
    assert results.suite.hash == results.run.suite.hash
    refund = next(swapgate.trials(compared, case="refund", bundle="new"))
    assert (refund.answer, refund.turns[0].tools[0].args) == ("Готово: A1 возвращён", {"order": "A1"})
    swapgate.write_report(compared, out="report.html")
    assert "Нет часов работы." in (project.folder / "report.html").read_text()


def test_its_unfinished_run_resumes_with_no_files(old_store):
    assert swapgate.resume().bundles["old"].successes == 2


def test_its_conversation_and_release_are_whole(old_store):
    exported = str(swapgate.export_conversation("ada"))
    assert all(said in exported for said in ("Привет", "Я живу в Твери", "Возврат возможен 30 дней."))
    assert swapgate.release_status().stage == "shadow"
    assert [effect.tool for effect in swapgate.effects()] == ["refund"]
