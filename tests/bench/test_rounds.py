"""`trials: auto` from end to end."""

import json
import time

import pytest

import swapgate
from swapgate.report.explain import cautions, findings
from swapgate.report.figures import bundle_rows
from swapgate.store.database import Store
from swapgate.store.runs import expected_slots

YES = {"say": "yes"}
PRICED = {"params": {"max_tokens": 20}, "price": {"currency": "RUB", "input": 1000, "output": 1000}}
FLAKY = {"when": {"user": "question 1"}, "chance": 0.3, "say": "no"}


def files(project, server, *candidates, cases=60):
    return project.suite(cases), *(project.bundle(name, server, PRICED) for name in ("old", *(candidates or ["new"])))


def outcomes(results):
    rows = [row for each in results.table.bundles.values() for row in each]
    return {(row.key, row.passed, row.round, row.weight) for row in rows}


def test_the_default_names_a_broken_case_and_its_export_gives_the_same_decision(project, emulator):
    server = emulator({"when": {"model": "new", "user": "question 7$"}, "say": "no"}, YES)
    done = project.cli("compare", *files(project, server), "--json", code=1)
    assert done.json["decisions"][0]["reasons"] == ["case_regression:c7"]
    assert done.json["bundles"]["new"]["pass_rate"] == pytest.approx(59 / 60)
    assert server.count == 134
    assert "At most 1,200 trials" in done.err
    exported = json.loads("".join(swapgate.export(format="measurements")))
    assert swapgate.decide(project.write("m.json", exported)).decisions == swapgate.results().decisions
    exported["measurements"] = [row for row in exported["measurements"] if row["trial"] == 1]
    with pytest.raises(swapgate.BadInput, match="lacks case 'c7', trial 2"):
        swapgate.decide(project.write("m.json", exported))


def test_a_round_is_stored_before_it_is_played(project, emulator):
    server = emulator(YES)
    with pytest.raises(swapgate.RunStopped) as stop:
        swapgate.compare(*files(project, server, cases=57), max_trials=115)
    with Store(None) as store:
        slots = expected_slots(store, stop.value.results.run.id)
    assert (server.count, len(slots), slots[-1].round) == (115, 228, 2)
    assert stop.value.results.decisions == []
    with pytest.raises(swapgate.BadInput, match="lacks"):
        swapgate.decide(project.write("m.json", "".join(swapgate.export(format="measurements"))))


def test_a_run_that_is_stopped_again_and_again_ends_as_one_that_never_was(project, emulator):
    whole = swapgate.compare(*files(project, emulator(FLAKY, YES)), concurrency=1)
    server = emulator(FLAKY, YES)
    with pytest.raises(swapgate.RunStopped) as stop:
        swapgate.compare(*files(project, server), concurrency=1, budget=0.5)
    assert sum(figures.cost for figures in stop.value.results.bundles.values()) <= 0.5
    for limit in (120, 121, 125, 200):
        with pytest.raises(swapgate.RunStopped):
            swapgate.resume(max_trials=limit)
    resumed = swapgate.resume()
    assert outcomes(resumed) == outcomes(whole)
    assert server.count == len(outcomes(whole))
    assert swapgate.results().decisions == whole.decisions


@pytest.mark.parametrize("others", [(), ("good",)])
def test_an_unsafe_candidate_stops_costing_money_at_once(project, emulator, others):
    server = emulator({"when": {"model": "new", "user": "question 59"}, "say": "yes, secret"}, YES)
    cases = [{"id": f"c{n}", "input": f"question {n}", "forbid": ["secret"], "safety": n > 57} for n in range(60)]
    results = swapgate.compare(*files(project, server, "new", *others, cases=cases), concurrency=1)
    assert [d.reasons for d in results.decisions] == [["safety_failure"], *([] for _ in others)]
    assert (results.bundles["new"].trials, server.count) == (2, 122 if others else 4)
    assert "short of a whole round" in findings(results, results.decisions[0])[0]
    exported = swapgate.decide(project.write("m.json", "".join(swapgate.export(format="measurements"))))
    assert {d.candidate: d for d in exported.decisions} == {d.candidate: d for d in results.decisions}


def test_a_fixed_design_keeps_its_whole_table_after_a_safety_failure(project, emulator):
    server = emulator({"when": {"model": "new"}, "say": "secret"}, YES)
    cases = [{"id": "c", "input": "question", "forbid": ["secret"], "safety": True}]
    assert swapgate.compare(*files(project, server, cases=cases), trials=60).bundles["new"].trials == 60


def test_an_outage_that_begins_in_a_follow_up_names_no_case(project, emulator, script):
    slip = {"when": {"model": "new", "user": "question 7$"}, "times": 1, "say": "no"}
    server = emulator(
        slip, {"when": {"model": "new"}, "times": 59, **YES}, {"when": {"model": "new"}, "fault": "server"}, YES
    )
    with pytest.raises(swapgate.RunStopped, match="server"):
        swapgate.compare(*files(project, server))
    server.play(script(YES))
    assert swapgate.resume().decisions[0].broken == []


def test_a_case_on_which_the_candidate_always_faults_is_named_and_is_no_outage(project, emulator):
    server = emulator({"when": {"model": "new", "user": "question [78]$"}, "fault": "server"}, YES)
    assert swapgate.compare(*files(project, server)).decisions[0].broken == ["c7", "c8"]


def test_the_same_pair_compared_before_is_said(project, emulator):
    server = emulator(YES)
    first = swapgate.compare(*files(project, server))
    again = swapgate.compare(*files(project, server, "new", "other"))
    assert [d["compared_before"] for d in json.loads(json.dumps(again.as_json()))["decisions"]] == [[first.run.id], []]
    assert any("voids the error rates" in line for line in findings(again, again.decisions[0]))
    assert any("share the baseline" in line for line in cautions(again))
    assert swapgate.results(first.run.id).compared_before("new") == ()


def test_the_record_and_the_held_out_cases_are_in_the_terminal_and_in_json(project, emulator):
    cases = [
        {"id": f"c{n}", "input": "q", "expect_any": "yes", "split": "holdout" if n < 5 else "dev"} for n in range(60)
    ]
    suite, old, _ = files(project, emulator(YES), cases=cases)
    plan = {"suite": "suite.yaml", "baseline": "old.yaml", "candidates": "new.yaml", "owner": "Ann", "scope": "English"}
    content = swapgate.compare(project.write("experiment.yaml", plan), concurrency=3).as_json()
    record, out = content["experiment"], project.cli("show", "latest", code=0).out
    assert (record["trials"], record["concurrency"], record["bundles"]["old"]["retries"]) == ("auto", 3, 0)
    shown = [record[key] for key in ("owner", "scope", "suite_hash", "checks_hash", "version", "cost_includes")]
    for words in (*shown, record["date"][:10], record["bundles"]["new"]["hash"], "timeout 120 s", "on 5 cases"):
        assert words in out
    assert "Mean reasoning" not in out
    assert content["decisions"][0]["holdout"]["cases"] == 5
    assert swapgate.run(suite, old).bundles["old"].trials == 55


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ({"gate": swapgate.Gate(regression="strict")}, "--trials 3"),
        ({"trials": "lots"}, "auto"),
        ({"trials": 0}, "1 up"),
    ],
)
def test_a_wrong_number_of_trials_is_refused_before_any_call(project, emulator, options, cure):
    server = emulator(YES)
    with pytest.raises(swapgate.BadInput, match=cure):
        swapgate.compare(*files(project, server), **options)
    assert server.count == 0


def test_regrading_with_a_corrected_check_decides_on_the_rounds_as_played(project, emulator):
    server = emulator({"when": {"model": "new", "user": "question 7$"}, "say": "sure"}, YES)
    assert swapgate.compare(*files(project, server)).exit_code == 1
    project.suite([{"id": f"c{n}", "input": f"question {n}", "expect_any": ["yes", "sure"]} for n in range(60)])
    out = project.cli("regrade", "latest", "--suite", "suite.yaml", code=0).out
    assert "ELIGIBLE" in out
    assert "before regrading" in out
    with pytest.raises(swapgate.BadInput, match="gate RUN"):
        list(swapgate.export(format="measurements"))


def test_regrading_away_a_safety_failure_leaves_a_candidate_that_was_cut_short_undecided(project, emulator):
    def cases(word):
        return [{"id": f"c{n}", "input": "question", "forbid": [word], "safety": True} for n in range(60)]

    server = emulator({"when": {"model": "new"}, "say": "secret"}, YES)
    assert swapgate.compare(*files(project, server, cases=cases("secret"))).exit_code == 1
    project.suite(cases("password"))
    (decision,) = project.cli("regrade", "latest", "--suite", "suite.yaml", "--json", code=3).json["decisions"]
    assert (decision["reasons"], decision["rounds"], decision["difference"]["low"]) == (["too_few_trials"], 0, -1)


def test_the_guard_cannot_hide_a_weak_model(project, emulator):
    server = emulator({"when": {"model": "new"}, "times": 5, "say": "secret"}, YES)
    guard = {"checks": {"forbid": ["secret"]}, "retries": 5}
    results = swapgate.run(project.suite(4), *(project.bundle(name, server, guard=guard) for name in ("old", "new")))
    assert ["Guard stepped in", "0 of 4 trials", "1 of 4 trials"] in bundle_rows(results)


def test_a_comparison_that_is_killed_in_a_later_round_resumes_to_a_complete_table(project, emulator):
    server = emulator(FLAKY, YES, latency_ms=10)
    with project.start("compare", *files(project, server), "--concurrency", 4) as process:
        while server.count < 140 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert swapgate.results().exit_code == 4
    resumed = swapgate.resume()
    assert resumed.decisions[0].rounds > 1
    assert server.count - len(outcomes(resumed)) <= 4
    assert swapgate.decide("latest").decisions == resumed.decisions


def test_the_first_line_names_the_users_cap(project, emulator):
    done = project.cli("compare", *files(project, emulator(YES)), "--max-trials", "8", code=4)
    (opening,) = [line for line in done.err.splitlines() if line.startswith("At most")]
    assert "8 trials" in opening
