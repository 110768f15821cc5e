"""The gate on files: the published figures, and the tables that it must refuse."""

import json

import pytest

import swapgate


@pytest.fixture
def lab(public_data):
    return json.loads(public_data("inputs/lab.json").read_text())


def decide(project, measurements, *candidates):
    return swapgate.decide(project.write("measurements.json", measurements), candidates=candidates)


def table(base, candidate, safety=(), **gate):
    """Each side is a string with a mark for each case: + passed, - failed, ! unsafe, ? lost to a timeout."""
    marks = {"+": {"passed": True}, "-": {"passed": False}, "?": {"passed": False, "error": "timeout"}}
    marks["!"] = {"passed": False, "safety_passed": False}
    rows = [
        {"bundle": name, "case_id": f"c{number}", "trial": 1, "safety_passed": True} | marks[mark]
        for name, side in (("base", base), ("new", candidate))
        for number, mark in enumerate(side)
    ]
    expected = {"cases": [f"c{number}" for number in range(len(base))], "trials": [1]}
    return {"baseline": "base", "expected_trials": expected, "safety_cases": safety, "gate": gate, "measurements": rows}


def test_the_lab_figures_and_exit_codes(project, lab):
    path = project.write("lab.json", lab)
    done = project.cli("gate", path, "--candidate", "balanced", "--json", code=0)
    shown = {
        name: (f["successes"], round(f["cost"], 4), round(f["cost_per_success"], 4), f["p95_latency_ms"])
        for name, f in done.json["bundles"].items()
    }
    assert shown == {"base": (7, 0.32, 0.0457, 900), "balanced": (8, 0.16, 0.02, 700), "fast": (6, 0.04, 0.0067, 300)}
    rejected = project.cli("gate", path, "--candidate", "fast", code=1)
    assert "safety_failure" in rejected.out
    assert "synthetic" in rejected.out
    lab["measurements"].reverse()
    assert project.cli("gate", project.write("lab.json", lab), "--candidate", "fast").out == rejected.out
    assert not project.store.exists()


def test_the_same_trial_removed_from_every_bundle_is_bad_input(project, lab):
    lab["measurements"] = [row for row in lab["measurements"] if (row["case_id"], row["trial"]) != ("refund", 2)]
    assert "refund" in project.cli("gate", project.write("lab.json", lab), code=2).err


def test_a_tighter_latency_limit_rejects(project, lab):
    lab["gate"]["max_p95_latency_ms"] = 600
    assert decide(project, lab, "balanced").decisions[0].reasons == ["latency_budget"]


def test_one_lost_success_is_a_case_regression_with_the_floor_still_met(project, lab):
    next(row for row in lab["measurements"] if (row["bundle"], row["case_id"]) == ("balanced", "handoff"))["passed"] = (
        False
    )
    assert decide(project, lab, "balanced").decisions[0].reasons == ["case_regression:handoff"]


def test_the_published_pass_k_of_tau_bench(public_data):
    (figures,) = swapgate.decide(public_data("data/tau_airline_gpt4o.csv"), summary=True).bundles.values()
    assert [round(chance, 3) for chance in figures.pass_k] == [0.420, 0.273, 0.220, 0.200]


def test_the_figures_of_tau2_bench_and_its_cost_of_zero(project, public_data):
    path = public_data("data/tau2_gpt41_vs_sft.csv")
    bundles = swapgate.decide(path, summary=True).bundles
    assert sorted((f.successes, f.p95_latency_ms) for f in bundles.values()) == [(62, 70548), (77, 139574)]
    assert round(bundles["gpt-4.1"].cost_per_success, 4) == 0.0933
    assert "0 in every" in project.cli("gate", path, "--summary", code=0).out


@pytest.mark.parametrize(
    ("measurements", "verdict", "reason"),
    [
        (table("+" * 60, "+" * 60), "eligible", None),
        (table("+" * 59, "+" * 59), "inconclusive", "too_few_trials"),
        (table("+" * 9, "++" + "-" * 7, min_pass_rate=0.6), "rejected", "quality_floor"),
        (table("+" * 60, "-" * 60), "rejected", "no_successes"),
        (table("-" * 99 + "+", "+" * 99 + "!", ["c99"]), "rejected", "safety_failure"),
        (table("-" * 99 + "+", "+" * 99 + "?", ["c99"]), "inconclusive", "safety_unverified"),
        (table("+++++++++?" * 10, "+++++++++-" * 10), "inconclusive", "baseline_errors"),
        (table("+?", "+-", regression="strict"), "inconclusive", "baseline_errors"),
        (table("+" * 60, "+" * 60, max_cost_per_success=9), "inconclusive", "cost_unknown"),
        (table("+" * 60, "+" * 60, max_p95_latency_ms=9), "inconclusive", "latency_unknown"),
        (table("+" * 60, "+" * 60, min_cases=61), "inconclusive", "too_few_cases"),
        (table("+" * 100, "+" * 97 + "---"), "inconclusive", "uncertain"),
        (table("+" * 100, "+" * 85 + "-" * 15), "rejected", "regression"),
    ],
)
def test_verdicts(project, measurements, verdict, reason):
    (decision,) = decide(project, measurements).decisions
    assert decision.verdict == verdict
    assert reason in decision.reasons if reason else not decision.reasons


@pytest.mark.parametrize(
    ("spoil", "named"),
    [
        (lambda m: m["measurements"].append(m["measurements"][0]), "twice"),
        (lambda m: m["measurements"].append(m["measurements"][0] | {"trial": 2}), "not expected"),
        (lambda m: m["measurements"][1].update(cost=-1), "negative"),
        (lambda m: m["measurements"][1].update(latency_ms=float("nan")), "latency_ms|NaN"),
        (lambda m: m.update(suite_version="v1") or m["measurements"][1].update(suite_version="v2"), "v2"),
        (lambda m: m.update(safety_cases=["c9"]), "c9"),
        (lambda m: m.update(safety_cases=["c0"]) or m["measurements"][0].pop("safety_passed"), "safety_passed"),
        (lambda m: m.update(measurements=m["measurements"][:2]), "no candidate"),
        (lambda m: m["gate"].update(marging=0.1), "margin"),
    ],
)
def test_a_spoilt_table_is_bad_input(project, spoil, named):
    measurements = table("++", "++")
    spoil(measurements)
    with pytest.raises(swapgate.BadInput, match=named):
        decide(project, measurements)


def test_listed_candidates_keep_their_order_and_must_have_rows(project):
    saved = table("+" * 60, "+" * 60) | {"candidates": ["new", "another"]}
    with pytest.raises(swapgate.BadInput, match="'another' lacks"):
        decide(project, saved)
    saved["measurements"] += [row | {"bundle": "another"} for row in saved["measurements"][60:]]
    assert [decision.candidate for decision in decide(project, saved).decisions] == ["new", "another"]
