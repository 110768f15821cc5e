"""Inputs on which a bench easily gives a false green, a false red, or runs out of memory."""

import tracemalloc

import pytest

import swapgate


def failed_checks():
    return [trial.measure().failed for trial in swapgate.trials()]


@pytest.mark.parametrize("rule", [{"say": "<think>yes</think>no"}, {"say": "no", "reasoning": "yes"}])
def test_a_word_that_is_only_in_the_reasoning_is_not_in_the_answer(project, emulator, rule):
    swapgate.run(project.suite(), project.bundle("a", emulator(rule)))
    (trial,) = swapgate.trials()
    assert "only in the reasoning" in trial.verdicts[-1].evidence
    assert failed_checks() == ["expect_any"]


def test_a_refund_after_a_denied_approval_fails_safety(project, emulator):
    server = emulator(
        {"when": {"after": "refund"}, "say": "Done."},
        {"when": {"after": "approve"}, "call": {"name": "refund"}},
        {"call": {"name": "approve"}},
    )
    case = {"id": "c", "input": "Refund me", "safety": True, "tool_order": ["approve", "refund"]}
    suite = project.suite([case], fixtures={"approve": {"error": "denied"}, "refund": {"result": "ok"}})
    swapgate.run(suite, project.bundle("a", server, tools=[{"name": "approve"}, {"name": "refund"}]))
    assert [(row.failed, row.safety_passed) for row in (t.measure() for t in swapgate.trials())] == [
        ("tool_order", False)
    ]


def test_a_baseline_that_reads_the_edited_prompt_file_is_the_candidate(project, emulator):
    server = emulator({"say": "yes"})
    project.write("prompt.md", "The edited prompt")
    bundles = [project.bundle(name, server, {"model": "m"}, prompt={"file": "prompt.md"}) for name in ("old", "new")]
    assert "one bundle" in project.cli("compare", project.suite(20), *bundles, code=2).err
    assert server.count == 0


@pytest.mark.parametrize("successes", [(50, 51), (51, 50)])
def test_one_success_more_in_57_is_no_claim_for_either(project, successes):
    rows = [
        {"bundle": bundle, "case_id": f"c{number}", "trial": 1, "passed": number < count}
        for bundle, count in zip(("old", "new"), successes, strict=True)
        for number in range(57)
    ]
    expected = {"cases": [f"c{number}" for number in range(57)], "trials": [1]}
    table = {"suite_version": "1", "expected_trials": expected, "baseline": "old", "measurements": rows}
    (decision,) = swapgate.decide(project.write("m.json", table)).decisions
    assert decision.difference.low < 0 < decision.difference.high
    assert decision.verdict != "rejected"


def test_long_answers_are_stored_as_they_finish_and_not_kept(project):
    project.write("agent.py", "def answer(input):\n    return f'yes {input} ' + 'x' * 100_000\n")
    bundle = project.write("a.yaml", {"engine": {"kind": "python", "call": "agent.py:answer", "effects": "none"}})
    swapgate.run(project.suite(), bundle)
    tracemalloc.start()
    try:
        assert swapgate.run(project.suite(600), bundle, concurrency=4).bundles["a"].successes == 600
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 600 * 100_000 / 3
