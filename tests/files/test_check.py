"""`check`: the tests of the checks, and what it says of every kind of file."""

import pytest

import swapgate
from swapgate import BadInput

CASE = {"id": "nil-map", "input": "Откуда паника?", "expect_any": ["словарь"], "forbid": ["make(map"]}
PINNED = {"model": "m-2027-01-02", "params": {"max_tokens": 100, "reasoning_effort": "low"}}
PRICE = {"currency": "RUB", "input": 1000, "output": 2000}


def found(project, **keys):
    (file,) = swapgate.check(project.suite([CASE | keys]))
    return file


def test_a_wrong_example_is_red_with_its_evidence(project):
    examples = {"good": ["Запись в словаре.", "Словарь: make(map[int]int)"], "bad": ["Нет.", "Это словарь."]}
    suite = project.suite([CASE | {"examples": examples}])
    done = project.cli("check", suite, code=1)
    assert "good example 2" in done.out and "make(map" in done.out and "bad example 2" in done.out
    assert "example 1" not in done.out
    assert not project.store.exists()


def test_a_warning_exits_0(project):
    printed = project.cli("check", project.suite([CASE | {"expect_any": ["паника"]}]), "--json", code=0).json
    assert printed["ok"] and printed["files"][0]["trials"] == 1
    assert "an echo of the question" in printed["files"][0]["warnings"][0]


def test_a_case_that_a_non_answer_would_pass(project):
    assert found(project).warnings == []
    assert "non-answer" in found(project, expect_any=None).warnings[0]
    assert "non-answer" in found(project, expect_any=None, expect_tools=[]).warnings[0]
    assert found(project, expect_any=None, expect_tools=["search"]).warnings == []
    assert found(project, expect_any=["не знаю"], examples={"good": ["Не знаю."]}).warnings == []


def test_no_judge_is_called_on_examples(project, emulator):
    project.bundle("judge", server := emulator({"say": "no"}))
    file = found(project, judge={"bundle": "judge.yaml", "rubric": "Kind?"}, examples={"bad": ["Словарь, глупец."]})
    assert (file.wrong_examples, server.count) == ([], 0)
    assert "Only `judge`" in file.warnings[0]


@pytest.mark.parametrize(
    ("engine", "warning"),
    [
        ({"model": "m-latest"}, "`latest` alias"),
        ({"params": {"max_tokens": 100}}, "reasoning mode"),
        ({"params": {"thinking": {"type": "disabled"}}}, "token limit"),
        ({"key_env": "NO_SUCH_KEY_HERE"}, "NO_SUCH_KEY_HERE"),
        ({"headers": {"X-Key": "${NO_SUCH_KEY_HERE}"}}, "NO_SUCH_KEY_HERE"),
    ],
)
def test_what_a_bundle_leaves_open(project, engine, warning):
    pinned, loose = swapgate.check(
        project.write("a.yaml", {"engine": PINNED}), project.write("b.yaml", {"engine": PINNED | engine})
    )
    assert pinned.warnings == []
    assert len(loose.warnings) == 1 and warning in loose.warnings[0]


def test_every_kind_of_file_is_recognised(project):
    swapgate.write_example("support", "support")
    swapgate.write_example("lab", "lab")
    project.write("answers.csv", "case_id;answer\nc0;yes\n")
    project.write("cases.tsv", "id\tinput\texpect_any\nc0\tq\tyes\n")
    kinds = {
        "support/experiment.yaml": "experiment",
        "support/models.yaml": "emulator script",
        "support/common.yaml": "bundle",
        "support/pro.yaml": "bundle",
        "lab/measurements.yaml": "measurements",
        "lab/rows.csv": "measurements",
        "answers.csv": "answers",
        "cases.tsv": "suite",
        "support/suite.yaml": "suite",
    }
    assert {file.path: file.kind for file in swapgate.check(*kinds)} == kinds


def test_every_bad_file_is_named(project):
    project.suite(name="fine.yaml")
    project.suite([CASE | {"forbidd": "x"}])
    project.write("bundle.yaml", {"engin": PINNED, "prompt": "Help."})
    done = project.cli("check", "suite.yaml", "fine.yaml", "bundle.yaml", "absent.yaml", code=2)
    assert "Did you mean 'forbid'" in done.err and "Did you mean 'engine'" in done.err and "absent.yaml" in done.err
    assert "✓ fine.yaml" in done.out


def test_a_suite_and_a_bundle_must_fit(project):
    with pytest.raises(BadInput, match="'search', which no bundle declares"):
        swapgate.check(
            project.suite([CASE | {"expect_tools": ["search"]}]), project.write("b.yaml", {"engine": PINNED})
        )


def test_the_likely_cost_comes_from_history_at_todays_prices(project, emulator):
    server = emulator({"say": "yes", "usage": {"input": 100, "output": 50}})
    bundle = project.bundle("b", server, {"price": PRICE})
    assert swapgate.check(project.suite(2), bundle)[0].likely_cost == []
    swapgate.run("suite.yaml", bundle, trials=3)
    assert swapgate.check(project.suite(5))[0].likely_cost[0].cost == pytest.approx(1.0)
    suite, *_ = swapgate.check(
        "suite.yaml", project.bundle("b", server, {"price": PRICE | {"output": 0}}), project.bundle("new", server)
    )
    assert suite.trials == 10
    assert [(one.bundle, one.cost, one.currency) for one in suite.likely_cost] == [("b", pytest.approx(0.5), "RUB")]


def test_a_damaged_store_does_not_stop_the_check(project):
    project.write(".swapgate/store.sqlite", "not a database" * 100)
    with pytest.warns(UserWarning, match="likely cost is unknown"):
        assert swapgate.check(project.suite())[0].trials == 1
