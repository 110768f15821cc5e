"""Reading runs back, and where they are kept."""

import csv
import io
import os
import stat
import subprocess
import sys

import pytest

import swapgate

HOSTILE = "=HYPERLINK(1) [/red] \x1b]0;owned\x07 <script>"


@pytest.fixture
def stored_run(project, emulator):
    server = emulator({"when": {"user": "0"}, "say": HOSTILE}, {"say": "yes"})
    return swapgate.run(project.suite(2), project.bundle("a", server)).run


def test_runs_lists_and_show_prints_an_answer_as_text(project, stored_run):
    assert project.cli("runs", "--json").json["runs"][0]["bundles"] == {"a": {"trials": 2, "successes": 1}}
    for arguments in (["show", "latest"], ["show", stored_run.id, "c0"]):
        out = project.cli(*arguments, code=0).out
        assert "[/red]" in out
        assert "\x1b]" not in out
    assert "fp_emulator" in out


def test_a_long_list_of_failed_trials_says_that_it_was_cut(project, emulator):
    swapgate.run(project.suite(1), project.bundle("a", emulator({"say": "no"})), trials=13)
    assert "9, 10 and 3 more" in project.cli("show", "latest", code=0).out


def test_export_gives_the_documented_fields_and_a_csv_with_no_formula(project, stored_run):
    row = project.cli("export", "latest", code=0).rows[0]
    expected = {"bundle": "a", "case_id": "c0", "trial": 1, "passed": False, "safety_passed": True, "error": None}
    assert row.items() >= (expected | {"failed": ["expect_any"], "answer": HOSTILE, "tools": [], "cost": None}).items()
    cells = next(csv.DictReader(io.StringIO("".join(swapgate.export(format="csv")))))
    assert cells["answer"].startswith("'=HYPERLINK")
    assert cells["cost"] == ""


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(["show", "nope"], "latest"), (["show", "latest", "c7"], "c7"), (["run", "nope.yaml", "a.yaml"], "nope.yaml")],
)
def test_a_wrong_name_is_bad_input(project, stored_run, arguments, named):
    assert named in project.cli(*arguments, code=2).err


def test_a_new_store_is_private_announced_ignored_by_git_and_found_from_below(project, emulator, monkeypatch):
    monkeypatch.delenv("SWAPGATE_STORE")
    project.bundle("a", emulator({"say": "yes"}))
    assert str(project.store) in project.cli("run", project.suite(), "a.yaml", code=0).err
    assert stat.S_IMODE(project.store.stat().st_mode) == 0o700
    assert (project.store / ".gitignore").read_text() == "*\n"
    monkeypatch.chdir(project.write("deep/er/file", "").parent)
    assert len(swapgate.runs()) == 1


def test_a_prompt_is_stored_once(project, emulator):
    bundle = project.bundle("a", emulator({"say": "yes"}), prompt="A remarkable prompt.")
    for _ in range(2):
        swapgate.run(project.suite(20), bundle)
    assert project.stored_bytes().count(b"A remarkable prompt.") == 1


def test_what_a_tool_prints_stays_out_of_the_json(project, emulator):
    project.write("noisy.py", "def look():\n    print('looking')\n")
    tools = [{"name": "look", "effect": "read", "call": "noisy.py:look"}]
    project.bundle("a", emulator({"call": {"name": "look"}}, {"say": "yes"}), tools=tools)
    assert project.cli("--json", "run", project.suite(), "a.yaml", code=0).json["bundles"]["a"]["successes"] == 1


def test_emulate_serves_a_script(project):
    project.write("script.yaml", "rules: [{say: yes}]")
    with project.start("emulate", "script.yaml", "--port", 0) as process:
        try:
            url = next(word for word in process.stdout.readline().split() if word.startswith("http"))
            bundle = project.write("a.yaml", {"engine": {"base_url": url, "model": "m"}})
            assert swapgate.run(project.suite(), bundle).exit_code == 0
        finally:
            process.kill()


def test_every_public_name_resolves():
    assert all(callable(getattr(swapgate, name)) for name in swapgate.__all__)


@pytest.mark.parametrize(
    "arguments", [["export", "latest"], ["show", "latest", "c0"], ["run", "suite.yaml", "a.yaml", "--case", "c1"]]
)
def test_output_that_nobody_reads_ends_quietly_with_the_same_exit_code(project, stored_run, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    with project.start(*arguments, stdout=writing) as process:
        os.close(writing)
        assert (process.communicate()[1], process.returncode) == ("", 0)


@pytest.mark.parametrize(
    "arguments", [["show", "\udcff"], ["runs", "--limit", 10**20], ["runs", "--store", "suite.yaml"]], ids=ascii
)
def test_a_mistaken_argument_is_bad_input(project, stored_run, arguments):
    project.cli(*arguments, code=2)


def test_export_takes_json_like_the_other_commands(project, stored_run):
    assert project.cli("export", "latest", "--json").json == {"trials": project.cli("export", "latest").rows}


def test_a_long_line_of_an_answer_stays_whole_in_a_log(project, emulator):
    answer = " ".join(["word"] * 50)
    swapgate.run(project.suite(), project.bundle("a", emulator({"say": answer})))
    assert answer in project.cli("show", "latest").out
    assert answer in project.cli("show", "latest", "c0").out


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_long_answers_are_run_shown_and_exported_without_being_held(project, emulator):
    trials, size = 400, 100_000
    bundle = project.bundle("a", emulator({"say": "yes " * (size // 4)}))
    measured = "import runpy, sys\ntry: runpy.run_module('swapgate', run_name='__main__')\n"
    measured += "finally: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0], file=sys.stderr)"

    def peak_bytes(*arguments):
        command = [sys.executable, "-c", measured, *map(str, arguments)]
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
        return int(done.stderr.split()[-1]) * 1024

    few = peak_bytes("run", project.suite(), bundle, "--trials", 8)
    for arguments in (
        ["run", "suite.yaml", bundle, "--trials", trials],
        ["export", "latest"],
        ["show", "latest", "c0"],
        ["show", "latest", "c0", "--json"],
    ):
        assert peak_bytes(*arguments) - few < trials * size / 2, arguments


@pytest.mark.parametrize("name", ["init", "demo", "chat", "schema", "run", "check", "compare", "grade", "view"])
def test_help_doubles_no_bracket_and_asks_for_no_python_type(project, name):
    usage, _, options = project.cli(name, "--help", code=0).out.partition("Options:")
    assert "[[" not in usage and "...}" not in usage
    assert "list[" not in options
