"""Fixing a check or a tariff costs no call to the agent."""

import json
import tracemalloc

import pytest

import swapgate
from swapgate import BadInput
from swapgate.api.grading import grade, regrade

PRICE = {"currency": "RUB", "input": 1000, "output": 2000}
USAGE = {"input": 100, "output": 50}


def cases(number=2, **keys):
    return [{"id": f"c{n}", "input": f"question {n}", "expect_any": ["yes"]} | keys for n in range(number)]


@pytest.fixture
def server(emulator):
    return emulator({"when": {"model": "new"}, "say": "sure", "usage": USAGE}, {"say": "yes", "usage": USAGE})


def test_a_fixed_check_applies_to_every_bundle_and_the_flips_are_listed(project, server):
    first = swapgate.run(project.suite(cases()), project.bundle("old", server), project.bundle("new", server))
    project.suite([cases()[0] | {"expect_any": ["sure"]}, cases()[1]])
    printed = project.cli("regrade", "latest", "--json", code=1).json
    flips = [(flip["bundle"], flip["case_id"], flip["after"], flip["checks"]) for flip in printed["flipped"]]
    assert flips == [("new", "c0", "passed", ["expect_any"]), ("old", "c0", "failed", ["expect_any"])]
    assert printed["regraded_from"] == first.run.id and printed["suite_version"] != first.run.suite.hash
    assert "failed → passed  c0  new, trial 1" in project.cli("regrade", first.run.id, code=1).out
    assert swapgate.results(first.run.id).bundles == first.bundles
    assert server.count == 4


@pytest.mark.parametrize("trials", [3, "auto"])
def test_a_comparison_is_decided_anew(project, server, trials, either_store):
    bundles = project.bundle("old", server), project.bundle("new", server)
    assert swapgate.compare(project.suite(cases(30)), *bundles, trials=trials).exit_code == 1
    paid = server.count
    assert regrade().exit_code == 1
    fixed = regrade(suite=project.suite(cases(30, expect_any=["yes", "sure"]), name="fixed.yaml"))
    assert fixed.decisions[0].verdict in (("eligible",) if trials == 3 else ("eligible", "inconclusive"))
    assert swapgate.decide("latest").decisions == fixed.decisions
    assert server.count == paid
    fewer = regrade(suite=project.suite(cases(29), name="fewer.yaml"))
    assert (fewer.exit_code, list(fewer.left_out)) == (1, ["c29"])
    with pytest.raises(BadInput, match="'c30' cannot be regraded: new"):
        regrade(suite=project.suite(cases(31)[:29] + cases(31)[30:]))
    with pytest.raises(BadInput, match="input changed"):
        regrade(suite=project.suite([*cases(28), cases(29, input="other")[28]]), skip_changed=True)


@pytest.mark.parametrize("change", [{"input": "other"}, {"state": {"a": 1}}, {"fixtures": {"t": {"result": 1}}}])
def test_a_case_whose_input_changed_cannot_be_regraded(project, server, change):
    swapgate.run(project.suite(cases()), project.bundle("old", server))
    project.suite([cases()[0] | change, *cases(3)[1:]])
    with pytest.raises(BadInput, match="'c0' cannot be regraded: the input changed"):
        regrade()
    assert len(swapgate.runs()) == 1
    rest = regrade(skip_changed=True)
    assert (rest.bundles["old"].trials, list(rest.left_out)) == (1, ["c0", "c2"])


def test_prices_are_applied_to_stored_usage(project, server):
    suite = project.suite(cases(max_cost=0.15))
    swapgate.run(suite, project.bundle("old", server, {"price": PRICE}), project.bundle("new", server))
    cheaper = project.bundle("old", server, {"price": PRICE | {"output": 0}})
    results = regrade(prices=cheaper)
    assert (results.bundles["old"].cost, results.bundles["new"].cost) == (pytest.approx(0.2), None)
    assert [(flip.after, flip.checks) for flip in results.flipped] == [("passed", ("max_cost",))] * 2
    suite.unlink()
    regrade(prices=project.bundle("new", server, {"price": PRICE | {"currency": "USD"}}))
    stored = swapgate.results().bundles
    assert [(round(one.cost, 6), one.currency) for one in stored.values()] == [(0.2, "RUB"), (0.4, "USD")]
    with pytest.raises(BadInput, match="is not in this run"):
        regrade(prices=project.bundle("old", server, {"price": PRICE}, prompt="Changed."))
    with pytest.raises(BadInput, match="--suite"):
        regrade()
    assert server.count == 4


def test_a_judge_is_paid_again_only_where_it_changed_or_gave_no_verdict(project, server, emulator, script, monkeypatch):
    verdict = {"say": json.dumps({"reason": "Fine.", "pass": True})}
    judge = emulator({"times": 1, "fault": "server"}, verdict)
    monkeypatch.setenv("JUDGE_KEY", "made-up-judge-key")
    project.bundle("judge", judge, {"key_env": "JUDGE_KEY"})
    kind, brief = ({"bundle": "judge.yaml", "rubric": rubric} for rubric in ("Kind?", "Brief?"))
    assert swapgate.run(project.suite(cases(judge=kind)), project.bundle("old", server)).bundles["old"].errors == 1
    assert [(flip.before, flip.after) for flip in regrade().flipped] == [("error", "passed")]
    assert judge.count == 3
    judge.play(script({"say": json.dumps({"reason": "Long.", "pass": False})}))
    regrade(suite=project.suite(cases(judge=[brief, kind])))
    assert judge.count == 5
    monkeypatch.delenv("JUDGE_KEY")
    assert regrade().flipped == []
    assert [[v.ok for v in trial.verdicts if v.check == "judge"] for trial in swapgate.trials()] == [[False, True]] * 2


def test_an_unfinished_run_is_resumed_first(project, server):
    with pytest.raises(swapgate.RunStopped):
        swapgate.run(project.suite(cases()), project.bundle("old", server), max_trials=1)
    with pytest.raises(BadInput, match="swapgate resume"):
        regrade()


def test_answers_are_streamed(project):
    row = json.dumps({"case_id": "c0", "answer": "long " * 4000}) + "\n"
    suite, rows = project.suite([{"id": "c0", "input": "q", "equals": "yes"}]), project.write("a.jsonl", row * 1500)
    tracemalloc.start()
    try:
        grade(suite, rows)
        assert regrade().bundles["answers"].trials == 1500
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < rows.stat().st_size * 0.6
