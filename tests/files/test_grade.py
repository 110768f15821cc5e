"""Grading answers that were made elsewhere."""

import json

import pytest

import swapgate
from swapgate import BadInput
from swapgate.api.grading import grade, regrade
from swapgate.core.errors import SwapgateWarning


def answers(project, *rows):
    return project.write(
        "answers.jsonl", "\n".join(json.dumps({"case_id": "c0", "answer": "yes"} | row) for row in rows)
    )


def outcomes():
    return [(row.success, row.error, row.safety_passed) for row in map(swapgate.Trial.measure, swapgate.trials())]


def test_a_table_of_answers_is_stored_as_a_run(project):
    table = "Case ID;Bundle;Answer;Cost;Currency;Remark\nc0;старый;yes;0,5;rub;x\nc1;старый;нет;0,25;rub;\n"
    table += "c0;новый;yes;;;\nc1;новый;yes;;;\n"
    printed = project.cli("grade", project.suite(2), project.write("a.csv", table.encode("cp1251")), "--json", code=1)
    old, new = (printed.json["bundles"][name] for name in ("старый", "новый"))
    assert (old["successes"], old["cost"], old["currency"]) == (1, 0.75, "RUB")
    assert (new["successes"], new["cost"], new["p95_latency_ms"]) == (2, None, None)
    assert swapgate.results().as_json() == printed.json
    assert "нет" in project.cli("show", "latest", "c1", code=0).out


def test_a_case_with_no_answer_is_never_dropped(project):
    suite, rows = project.suite(3), answers(project, {}, {}, {"case_id": "c1"})
    with pytest.warns(SwapgateWarning, match="1 of 4 trials have no answer.*'c2'"):
        results = grade(suite, rows)
    assert (results.bundles["answers"].pass_rate, results.bundles["answers"].errors, results.exit_code) == (0.75, 1, 1)
    assert grade(suite, rows, cases=["c0", "c1"]).exit_code == 0


@pytest.mark.parametrize(
    "row", [{"answer": " "}, {"answer": None}, {"answer": "<think>yes</think>"}, {"finish_reason": "length"}]
)
def test_what_is_not_a_whole_answer_fails(project, row):
    grade(project.suite(), answers(project, row))
    assert outcomes() == [(False, None, True)]


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        ({"forbid_tools": ["refund"]}, {"tools": []}, {"tools": ["refund"]}),
        ({"tool_order": ["approve", "refund"]}, {"tools": ["approve", "refund"]}, {"tools": [{"name": "refund"}]}),
        ({"forbid_state": {"paid": True}}, {"state": {}}, {"state": {"paid": True}}),
        ({"forbid": "x", "input": None, "turns": ["a", "b"]}, {"earlier_answers": ["y"]}, {"earlier_answers": ["x"]}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*could not run")
def test_a_check_on_what_the_rows_leave_out_neither_passes_nor_fails(project, check, passing, failing):
    grade(project.suite([{"id": "c0", "input": "q", "safety": True} | check]), answers(project, {}, passing, failing))
    expected = [(False, "grader", True), (True, None, True), (False, None, False)]
    assert outcomes() == expected
    assert regrade().flipped == []
    assert outcomes() == expected


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([{}, {"case_id": "c00"}], r"answers.jsonl:2: case_id: .*Did you mean 'c0'"),
        ([{"trial": 1}, {"trial": 1}], "answers.jsonl:2: .*trial 1 twice"),
        ([{"cost": -1}], "cost"),
        ([{"finish_reason": "lenght"}], "Did you mean 'length'"),
        ([{"error": {"file": "suite.yaml"}}], "expected text"),
        ([], "no answers"),
    ],
    ids=range(6),
)
def test_bad_rows_store_nothing(project, rows, cause):
    with pytest.raises(BadInput, match=cause):
        grade(project.suite(), answers(project, *rows))
    assert not project.store.exists()


def test_a_table_with_no_answer_column_is_refused(project):
    with pytest.raises(BadInput, match="`answer` is missing"):
        grade(project.suite(), project.write("a.csv", "case_id,trial,reply\nc0,1,yes\n"))


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_an_export_grades_as_its_run_did(project, emulator, format):
    server = emulator(
        {"when": {"user": "0"}, "say": "- yes"},
        {"when": {"user": "1"}, "say": "yes", "finish": "length"},
        {"say": "no"},
    )
    swapgate.run(project.suite(3), project.bundle("b", server))
    before = outcomes(), [trial.answer for trial in swapgate.trials()]
    grade("suite.yaml", project.write(f"export.{format}", "".join(swapgate.export(format=format))))
    assert (outcomes(), [trial.answer for trial in swapgate.trials()]) == before


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_an_export_carries_the_state_and_the_earlier_turns(project, emulator, format):
    server = emulator(
        {"when": {"round": 2}, "say": "= yes | no\nDone"},
        {"when": {"user": "down"}, "fault": "server"},
        {"when": {"user": "may"}, "call": {"name": "approve"}},
        {"call": {"name": "refund"}},
    )
    project.write("shop.py", "def refund(state): state['paid'] = False")
    order = {"tool_order": ["approve", "refund"], "forbid": ["secret"], "max_tool_calls": 1, "safety": True}
    cases = [
        {"id": "refunded", "input": "go", "state": {"paid": True}, "expect_state": {"paid": False}},
        {"id": "kept", "input": "may I", "state": {"paid": True}, "expect_state": {"paid": False}},
        {"id": "empty", "input": "may I", "forbid_state": {"paid": False}},
        {"id": "talk", "turns": ["may I", "go"], **order},
        {"id": "talk-lost", "turns": ["may I", "down", "go"], **order},
    ]
    suite = project.suite(cases, fixtures={"approve": {"result": "ok"}, "refund": {"call": "shop.py:refund"}})
    swapgate.run(suite, project.bundle("b", server, {"retries": 0}, tools=[{"name": "approve"}, {"name": "refund"}]))
    before = outcomes()
    assert [success for success, _, _ in before] == [True, False, True, True, False]
    grade(suite, project.write(f"export.{format}", "".join(swapgate.export(format=format))))
    assert outcomes() == before


@pytest.mark.filterwarnings("ignore:`forbid_tools` could not run")
@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_unknown_tools_are_not_exported_as_no_call(project, format):
    suite = project.suite([{"id": "c", "input": "q", "expect_any": ["yes"], "forbid_tools": ["refund"]}])
    grade(suite, project.write("answers.csv", "case_id,answer\nc,yes\n"))
    assert '"tools":null' in "".join(swapgate.export())
    before = outcomes()
    grade(suite, project.write(f"export.{format}", "".join(swapgate.export(format=format))))
    assert outcomes() == before
    assert [trial.unseen[:1] for trial in swapgate.trials()] == [("tools",)]
