import os
import subprocess
import sys

import swapgate


def pytest_in(project, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "swapgate.pytest_plugin", "-W", "error", *arguments]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=project.folder, env=env, capture_output=True, text=True, timeout=200)


def test_selected_cases_are_tests_and_a_stored_run(project, emulator):
    rules = [{"when": {"user": "1"}, "say": ["nope"]}, {"when": {"user": "2"}, "fault": "context"}, {"say": ["yes"]}]
    project.bundle("b", server := emulator(*rules))
    project.suite(5, name="cases.yaml")
    out = pytest_in(project, "cases.yaml", "--swapgate", "b.yaml", "-k", "not c3 and not c4").stdout
    assert "1 failed, 1 passed, 2 deselected, 1 error" in out
    assert "FAILED cases.yaml::c1[b]" in out and "missing 'yes'" in out and "nope" in out
    assert len(server.requests) == 3
    assert [listed.trials for listed in swapgate.runs()] == [{"b": 3}]


def test_a_wrong_key_is_an_error_and_stops_the_spending(project, emulator):
    project.bundle("b", server := emulator({"fault": "auth"}))
    project.suite(30)
    project.suite(30, name="other.suite.yaml")
    out = pytest_in(project, "--swapgate", "b.yaml").stdout
    assert "60 errors" in out and "key_env" in out
    assert len(server.requests) <= 3


def test_workers_pay_once(project, emulator):
    project.bundle("b", server := emulator({"say": ["yes"]}))
    project.suite(8)
    out = pytest_in(project, "-p", "xdist.plugin", "-n", "2", "--swapgate", "b.yaml").stdout
    assert "8 passed" in out and out.count("is stored") == 1
    assert len(server.requests) == 8


def test_nothing_is_loaded_or_paid_for_unless_asked(project, emulator):
    project.bundle("b", server := emulator({"say": ["yes"]}))
    project.suite(2)
    project.write("test_own.py", "import sys\ndef test_it():\n    assert 'swapgate.core' not in sys.modules\n")
    assert " 1 passed in" in pytest_in(project).stdout
    assert "c1[b]" in pytest_in(project, "--swapgate", "b.yaml", "--collect-only").stdout
    assert "found no suite" in pytest_in(project, "test_own.py", "--swapgate", "b.yaml").stderr
    assert not server.requests and not project.store.exists()


def test_every_trial_must_succeed_and_held_out_cases_wait_to_be_asked_for(project, emulator):
    project.bundle("b", server := emulator({"when": {"user": "flaky"}, "say": ["yes", "no"]}, {"say": ["yes"]}))
    cases = [{"id": name, "input": name, "expect_any": ["yes"]} for name in ("steady", "flaky", "kept")]
    project.suite([*cases[:2], cases[2] | {"split": "holdout"}])
    out = pytest_in(project, "--swapgate", "b.yaml", "--swapgate-trials", "12").stdout
    assert "1 failed, 1 passed" in out and "FAILED suite.yaml::flaky[b]" in out and " of 12 trials" in out
    assert len(server.requests) == 24
    assert "kept[b]" in pytest_in(project, "--swapgate", "b.yaml", "--swapgate-holdout", "--collect-only").stdout


def test_one_budget_covers_every_suite_and_a_case_cut_short_is_not_green(project, emulator):
    reply = {"say": ["yes"]}
    price = {"currency": "RUB", "input": 0, "output": 1_000_000}
    project.bundle("b", server := emulator(reply), {"price": price, "params": {"max_tokens": 5}})
    project.suite(2, name="a.suite.yaml")
    project.suite(2, name="b.suite.yaml")
    each = swapgate.run("a.suite.yaml", "b.yaml").bundles["b"].cost / 2
    server.requests.clear()
    limits = ("--swapgate-trials", "2", "--swapgate-concurrency", "1", "--swapgate-budget", str(6.5 * each))
    out = pytest_in(project, "--swapgate", "b.yaml", *limits).stdout
    assert "2 passed, 2 errors" in out and "Only 1 of 2 trials were played" in out and "budget" in out
    assert len(server.requests) == 6
