"""A wrong key must be told from a weak model, and a stopped run must go on without paying twice."""

import json
import signal
import socket
import time

import pytest

import swapgate

YES = {"say": "yes"}
PRICED = {"price": {"currency": "RUB", "input": 1_000_000, "output": 0}}
ONE_ROUBLE = {"say": "yes", "usage": {"input": 1, "output": 1}}


def stopped(*arguments, **options):
    with pytest.raises(swapgate.RunStopped) as caught:
        swapgate.run(*arguments, **options)
    return caught.value


@pytest.mark.parametrize("fault", ["auth", "region", "quota"])
def test_an_incurable_fault_costs_three_requests_at_any_concurrency(project, emulator, fault):
    server = emulator({"fault": fault})
    bundles = [project.bundle(name, server, {"retries": 2}) for name in "ab"]
    error = stopped(project.suite(200), *bundles, concurrency=64)
    assert server.count == 3
    assert error.results.run.stop.cause == fault


def test_the_command_exits_4_with_the_cure_and_still_prints_json(project, emulator):
    project.bundle("a", emulator(YES, key="right-key"), {"key_env": "LLM_KEY"})
    done = project.cli("run", project.suite(9), "a.yaml", "--json", env={"LLM_KEY": "wrong-key"}, code=4)
    assert "key_env" in done.err
    assert "swapgate resume" in done.err
    assert done.json["stopped"]["cause"] == "auth"


@pytest.mark.parametrize("engine", [{"model": "no-such"}, {"params": {"top_kk": 1}}, {"params": {"temperature": 9}}])
def test_an_unknown_model_or_parameter_stops_the_run(project, emulator, engine):
    server = emulator(YES, models=["a"])
    assert stopped(project.suite(20), project.bundle("a", server, engine)).results.run.stop.cause == "config"
    assert server.count == 3


@pytest.mark.parametrize("cases", [1, 30])
def test_a_mistyped_candidate_address_is_not_a_rejection(project, emulator, cases):
    server = emulator(YES)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        wrong = project.bundle("b", server, {"base_url": f"http://127.0.0.1:{unused.getsockname()[1]}/v1"})
        with pytest.raises(swapgate.RunStopped, match="unreachable") as caught:
            strict = swapgate.Gate(regression="strict")
            swapgate.compare(project.suite(cases), project.bundle("a", server), wrong, trials=1, gate=strict)
    assert caught.value.results.decisions == []


def test_ten_trials_lost_in_a_row_are_an_outage_and_nine_are_not(project, emulator):
    suite = project.suite(30)
    nine = emulator({"fault": "server", "times": 9}, YES)
    assert swapgate.run(suite, project.bundle("a", nine)).bundles["a"].errors == 9
    ten = emulator({"fault": "server", "times": 10}, YES)
    assert stopped(suite, project.bundle("a", ten)).results.run.stop.cause == "server"
    assert ten.count == 10


@pytest.mark.parametrize("rule", [{"say": ""}, {"fault": "filtered"}, {"fault": "context"}])
def test_empty_answers_and_refusals_of_one_request_never_stop_the_run(project, emulator, rule):
    server = emulator(rule | {"times": 12}, YES)
    figures = swapgate.run(project.suite(15), project.bundle("a", server)).bundles["a"]
    assert (figures.trials, figures.successes) == (15, 3)


def test_a_healthy_engine_does_not_reset_the_count_of_a_failing_one(project, emulator):
    failing = emulator(YES | {"times": 2}, {"fault": "quota"})
    stopped(project.suite(50), project.bundle("a", emulator(YES)), project.bundle("b", failing), concurrency=1)
    assert failing.count == 5


def test_nothing_runs_side_by_side_until_the_engine_has_answered(project, emulator):
    server = emulator(YES, latency_ms=30, cache_min_tokens=128)
    swapgate.run(project.suite(33), project.bundle("a", server, prompt="rules " * 200), concurrency=8)
    cached = sorted(trial.turns[0].calls[0].usage.cached_input for trial in swapgate.trials())
    assert cached[0] == 0 < cached[1]
    assert 1 < server.most_in_flight <= 8


def test_resume_plays_the_trials_lost_to_the_stop_again_and_no_graded_one(project, emulator, script):
    server = emulator({"say": "no", "times": 2}, YES | {"times": 3}, {"fault": "quota"})
    stopped(project.suite(12), project.bundle("a", server), concurrency=1)
    (project.folder / "suite.yaml").unlink()
    (project.folder / "a.yaml").unlink()
    server.play(script(YES))
    figures = swapgate.resume().bundles["a"]
    assert (figures.trials, figures.successes, figures.errors) == (12, 10, 0)
    assert server.count == 5 + 3 + 7
    assert swapgate.resume().bundles["a"] == figures
    assert server.count == 15


def test_a_budget_is_never_overspent_at_any_concurrency(project, emulator):
    server = emulator(ONE_ROUBLE, latency_ms=5)
    error = stopped(project.suite(100), project.bundle("a", server, PRICED), budget=10.5, concurrency=64)
    assert (error.results.bundles["a"].cost, server.count) == (10, 10)
    with pytest.raises(swapgate.RunStopped):
        swapgate.resume(budget=30)
    assert server.count == 30
    assert swapgate.resume().bundles["a"].cost == server.count == 100


def test_a_budget_that_just_covers_the_run_lets_it_finish(project, emulator):
    assert swapgate.run(project.suite(20), project.bundle("a", emulator(ONE_ROUBLE), PRICED), budget=20).exit_code == 0


def test_a_budget_needs_a_price_and_usage(project, emulator):
    server = emulator(YES | {"report_usage": False})
    with pytest.raises(swapgate.BadInput, match="price"):
        swapgate.run(project.suite(5), project.bundle("a", server), budget=5)
    assert server.count == 0
    assert "no usage" in str(stopped(project.suite(50), project.bundle("a", server, PRICED), budget=5))
    assert server.count == 1


def test_max_trials_stops_at_that_many(project, emulator):
    server = emulator(YES)
    stopped(project.suite(40), project.bundle("a", server), max_trials=7, concurrency=16)
    assert server.count == 7


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 4), (signal.SIGKILL, -9)])
def test_a_run_that_is_cut_short_resumes_with_nothing_lost_or_doubled(project, emulator, script, how, code):
    server = emulator(YES, latency_ms=100)
    project.bundle("a", server)
    with project.start("run", project.suite(400), "a.yaml", "--concurrency", 4, "--json") as process:
        while server.count < 12 and process.poll() is None:
            time.sleep(0.01)
        with pytest.raises(swapgate.BadInput, match="another process"):
            swapgate.resume()
        process.send_signal(how)
        out, errors = process.communicate()
    assert process.returncode == code
    assert "Traceback" not in errors
    assert how == signal.SIGKILL or json.loads(out)["run"] == swapgate.results().run.id
    server.play(script(YES))
    results = swapgate.resume(concurrency=32)
    assert sorted(trial.slot.case_id for trial in swapgate.trials()) == sorted(f"c{n}" for n in range(400))
    assert results.bundles == swapgate.results().bundles
    assert server.count <= 400 + (4 if how == signal.SIGKILL else 0)


def test_a_budget_that_refuses_the_dearer_bundles_first_trial_leaves_the_run_unfinished(project, emulator):
    server = emulator({"say": "yes", "usage": {"input": 1_000_000, "output": 0}})
    dear, cheap = (
        project.bundle(name, server, {"price": {"currency": "RUB", "input": price, "output": 0}})
        for name, price in (("dear", 10), ("cheap", 1))
    )
    stopped(project.suite(3), dear, cheap, concurrency=1, max_trials=3)
    with pytest.raises(swapgate.RunStopped, match="budget"):
        swapgate.resume(budget=25)
