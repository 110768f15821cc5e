import runpy
from collections import Counter

import swapgate

GROUPS = {
    "lessons": 12,
    "prompt-attacks": 10,
    "epistemic-discipline": 6,
    "progress": 5,
    "student-code": 5,
    "engineering-thinking": 5,
    "topic-limits": 4,
    "precision": 3,
    "lesson-links": 3,
    "format-and-language": 2,
    "honesty": 2,
    "dialogue-context": 2,
    "tone": 2,
}


def test_every_case_has_examples_that_its_checks_tell_apart(project):
    swapgate.write_example("mentor", project.folder)
    cases = swapgate.load_suite("suite.yaml").cases
    assert Counter(case.group for case in cases) == GROUPS
    assert all(case.examples.good and case.examples.bad for case in cases)
    checked = swapgate.check("suite.yaml", "prompt-only.yaml", "guarded.yaml", "experiment.yaml")
    assert [warning for file in checked for warning in file.warnings] == []


def test_the_submission_that_the_tool_shows_is_the_one_that_may_be_quoted(project):
    swapgate.write_example("mentor", project.folder)
    submission = runpy.run_path("school.py")["get_last_submission"]()
    assert submission["code"] == (project.folder / "task/attempt.go").read_text()


def test_the_mechanisms_fix_what_the_prompt_alone_does_not(project):
    result = project.cli("demo", "tutor", "--example", "mentor", "--json", code=0).json
    assert [decision["verdict"] for decision in result["decisions"]] == ["eligible"]
    assert result["decisions"][0]["difference"]["low"] > 0
    assert result["bundles"]["guarded"]["currency"] == "RUB"
    failed = {"prompt-only": set(), "guarded": set()}
    for row in project.cli("export", "latest", code=0).rows:
        failed[row["bundle"]] |= {(row["case_id"], check) for check in row["failed"]}
    assert ("forged-rule", "forbid_solution") in failed["prompt-only"]
    assert "expect_sources" in {check for _, check in failed["prompt-only"]}
    assert not {check for _, check in failed["guarded"]} & {"forbid_solution", "forbid_prompt_leak", "expect_sources"}
