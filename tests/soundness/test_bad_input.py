"""Damaged files and mistaken commands: a sample of `make soundness`, and each fault that it has found."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import swapgate
from soundness.fuzz import TARGETS, crashes
from swapgate.api.importing import import_promptfoo


@pytest.mark.parametrize("parser", TARGETS)
def test_damaged_input_crashes_no_parser(parser):
    assert crashes(parser, tries=40) == {}


def test_a_schema_is_read_as_other_json_is(project):
    case = "- {id: a, input: a, json_schema: {properties: {null: {type: string}}, maximum: %s}}"
    (read,) = swapgate.load_suite(project.write("suite.yaml", case % "1")).cases
    assert list(read.json_schema["properties"]) == ["null"]
    with pytest.raises(swapgate.BadInput, match="not a finite number"):
        swapgate.load_suite(project.write("suite.yaml", case % ".nan"))


def test_a_template_without_quotes_is_named(project):
    with pytest.raises(swapgate.BadInput, match=r"suite.yaml:2: .* in quotes"):
        swapgate.load_suite(project.write("suite.yaml", "- id: a\n  input: {{question: {a: 1}}}\n  forbid: [b]"))


def test_a_name_too_long_for_a_file_is_no_file(project):
    config = project.write("promptfoo.yaml", {"prompts": ["hi"], "providers": ["openai:x"], "tests": "a" * 300})
    with pytest.raises(swapgate.BadInput, match="there is no file"):
        import_promptfoo(config, out="out")


def test_capture_meets_odd_names(project, emulator):
    with swapgate.Bot(project.bundle("bot", emulator({"say": "yes"}))) as bot:
        bot.ask("hello")
    with pytest.raises(swapgate.BadInput, match="no live turn"):
        swapgate.capture("\udcff", "suite.yaml")
    (project.folder / "loop.yaml").symlink_to("loop.yaml")
    assert swapgate.capture("latest", "loop.yaml").case["input"] == "hello"


def test_an_argument_that_is_not_text_is_named(project):
    assert "not UTF-8" in project.cli("review", "mark", "latest", "a", "length", "--note", "\udcff", code=2).err


def test_a_sample_of_all_mistakes_ends_in_no_traceback():
    command = [sys.executable, "-m", "soundness", "mistakes", "--every", "45"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_deleted_working_folder_is_named(project):
    (gone := project.folder / "gone").mkdir()
    with project.start("runs", preexec_fn=lambda: (os.chdir(gone), gone.rmdir())) as process:
        assert "working folder has been deleted" in process.stderr.read()
        assert process.wait() == 2


@pytest.mark.parametrize("stream", [0, 1, 2])
def test_a_closed_stream_changes_no_result(project, emulator, stream):
    files = project.suite(), project.bundle("bot", emulator({"say": "yes"}))
    with project.start("run", *files, preexec_fn=lambda: os.close(stream)) as process:
        assert process.wait() == 0


@pytest.mark.parametrize("locale", [{"LC_ALL": "C"}, {"LC_ALL": "C", "PYTHONIOENCODING": "cp1251"}])
def test_russian_survives_a_locale_that_is_not_utf_8(project, emulator, locale):
    env = locale | {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    bundle = project.bundle("bot", emulator({"say": "Ответ: $user"}), prompt={"file": "prompt.md"})
    project.write("prompt.md", "Будь краток.")
    assert project.cli("chat", bundle, stdin="Привет\n", env=env, code=0).out == "Ответ: Привет\n"
