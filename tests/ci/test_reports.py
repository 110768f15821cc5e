import re
from xml.etree import ElementTree

import pyromark
import pytest

import swapgate
from swapgate.api.reporting import write_report
from swapgate.report.explain import labelled_findings
from swapgate.report.markdown import MOST_BYTES

NASTY = (
    "@octocat #12 GH-3 :tada: https://x.test www.x.test a@x.test <img src=x> ![i](u) [l](u) | a | $x$ _b_ *c* "
    "\n```\n</details>\n# h\n````\n]]> \x00\x1b[31m\ufffe"
)


def written(project, name):
    write_report(out=project.folder / "reports" / name)
    return (project.folder / "reports" / name).read_text()


def compare(project, emulator, cases=4):
    server = emulator({"when": {"model": "new", "user": "1$"}, "say": ["no"]}, {"say": ["yes"]})
    bundles = [project.bundle(name, server) for name in ("old", "new")]
    return swapgate.compare(project.suite(cases), *bundles, trials=2, gate=swapgate.Gate("strict"))


def test_markdown_gives_the_decision_the_manifest_and_the_changed_cases(project, emulator):
    results = compare(project, emulator)
    text = written(project, "r.md")
    assert text.startswith("## ❌ Rejected: new")
    assert all(part in text for part in (results.run.id, results.run.suite.hash, results.run.bundles[1].hash))
    assert "| c1 | 2 of 2 | 0 of 2 (expect_any) |" in text
    assert "| c0 |" not in text
    assert "missing 'yes'" in text


def test_nothing_in_an_answer_or_a_name_takes_effect_in_markdown(project, emulator):
    name = NASTY.replace("\0", "")
    suite = project.suite([{"id": name, "input": "q", "expect_any": ["yes"]}])
    swapgate.run(suite, project.bundle("b", emulator({"say": [NASTY]})))
    options = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_MATH | pyromark.Options.ENABLE_STRIKETHROUGH
    page = pyromark.html(written(project, "r.md"), options=options)
    assert "@octocat" in page
    outside_code = re.sub(r"<pre>.*?</pre>", "", page, flags=re.DOTALL)
    assert not re.search(r"@\w|#12|GH-3|:tada:|://|www\.|<(img|a|em|h1|span)\b|[\x00\x1b]", outside_code)
    assert page.count("</details>") == page.count("<details>") == 2
    assert re.search(r"\| a \|[^<]*</td><td[^>]*>0 of 1", page)


def test_markdown_fits_a_comment(project, emulator):
    cases = [{"id": f"{n}" + "ж" * 190, "input": "q", "expect_each": ["я" * 700]} for n in range(60)]
    swapgate.run(project.suite(cases), project.bundle("b", emulator({"say": ["ю" * 5000]})))
    text = written(project, "r.md")
    assert len(text.encode()) <= MOST_BYTES
    assert "And 20 more." in text and "The rest is left out" in text
    assert text.count("<details>") == text.count("</details>")


def test_junit_tells_failures_from_errors_whatever_the_answer_holds(project, emulator):
    rules = [{"when": {"user": "1"}, "say": [NASTY]}, {"when": {"user": "2"}, "fault": "context"}, {"say": ["yes"]}]
    swapgate.run(project.suite(3), project.bundle("b", emulator(*rules)))
    root = ElementTree.fromstring(written(project, "r.xml").encode())
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    tests = {test.get("name"): [inner.tag for inner in test] for test in root.iter("testcase")}
    assert tests == {"c0": [], "c1": ["failure"], "c2": ["error"]}
    assert "<img src=x>" in root.find(".//failure").text
    assert root.find(".//error").get("type") == "context"


def test_junit_holds_the_decision(project, emulator):
    compare(project, emulator)
    failure = ElementTree.fromstring(written(project, "r.xml").encode()).find("testsuite/testcase/failure")
    assert failure.get("type") == "rejected" and "case_regression:c1" in failure.text


def test_html_is_one_page_with_the_answers(project, emulator):
    swapgate.run(project.suite(1), project.bundle("b", emulator({"say": ["peculiar <img src=x>"]})))
    page = written(project, "r.HTML")
    assert "peculiar" in page and "<img src=x>" not in page


def test_an_unfinished_run_is_never_green(project, emulator):
    with pytest.raises(swapgate.RunStopped):
        swapgate.run(project.suite(3), project.bundle("b", emulator({"say": ["yes"]})), max_trials=1)
    assert ElementTree.fromstring(written(project, "r.xml").encode()).get("errors") == "1"
    assert written(project, "r.md").startswith("## ⚠️ Unfinished")


def test_the_command_and_the_job_summary(project, emulator):
    compare(project, emulator)
    assert ".xml" in project.cli("report", "latest", "--out", "r.pdf", code=2).err
    assert project.cli("report", "latest", "--out", "r.md", "--json", code=0).json["file"] == "r.md"
    summary = project.write("summary.md", "earlier")
    env = {"GITHUB_STEP_SUMMARY": str(summary)}
    assert project.cli("gate", "latest", "--json", env=env, code=1).json["decisions"]
    assert summary.read_text().startswith("earlier\n## ❌ Rejected")
    project.cli("watch", "suite.yaml", "old.yaml", env=env, code=3)
    assert "## No reference" in summary.read_text()
    unwritable = project.cli("gate", "latest", env={"GITHUB_STEP_SUMMARY": str(project.folder)}, code=1)
    assert "Nothing was added to the job summary" in unwritable.err


def test_report_writes_the_job_summary_once(project, emulator):
    compare(project, emulator)
    summary = project.write("summary.md", "")
    for name in ("r.md", "r.xml"):
        project.cli("report", "latest", "--out", name, env={"GITHUB_STEP_SUMMARY": str(summary)}, code=0)
    assert summary.read_text().count("## ❌ Rejected") == 1


def test_every_account_of_a_watch_begins_with_its_finding(project, emulator, script):
    files = project.suite(20), project.bundle("a", server := emulator({"say": "yes"}))
    swapgate.watch(*files, init=True)
    server.play(script({"say": "no"}))
    swapgate.watch(*files)
    assert written(project, "r.md").startswith("## Drift")
    assert ElementTree.fromstring(written(project, "r.xml").encode()).find(".//failure").get("type") == "drift"
    assert project.cli("show", "latest", "--json", code=0).json["drift"]["status"] == "drift"


def test_an_html_report_of_long_answers_stays_small_enough_to_open(project):
    answers = [{"case_id": f"c{n}", "answer": f"{'yes' if n < 59 else 'no'} {'x' * 500_000}"} for n in range(60)]
    swapgate.grade(project.suite(60), project.write("answers.json", answers))
    swapgate.write_report(out="report.html")
    html = (project.folder / "report.html").read_text()
    assert len(html) < 11_000_000
    assert "holds the answers of 20 trials" in html
    assert "no xxx" in html


def test_engines_of_two_kinds_differ_in_one_short_line(project, emulator):
    project.write("agent.py", "def answer(input):\n    return 'yes'\n")
    old = project.bundle("old", emulator({"say": "yes"}), {"params": {"temperature": 0, "seed": 1}}, prompt="Be brief.")
    new = project.write("new.yaml", {"engine": {"kind": "python", "call": "agent.py:answer", "effects": "none"}})
    results = swapgate.compare(project.suite(60), old, new, trials=1)
    line = dict(labelled_findings(results, results.decisions[0]))["Differs in"]
    assert line.startswith("engine.kind (openai → python), engine.model (old → not set), prompt (Be brief. → ")
    assert "other engine settings. More than the model differs" in line
    assert "engine.params.seed" in [change["setting"] for change in results.as_json()["decisions"][0]["changes"]]
