import json

import pytest

import swapgate
from swapgate.report.export import measurements_lines

SIGNED = {"evidence": "the provider's manual", "date": "2025-01-02"}
CARD = {
    "interface": {"languages": ["en"], "tools": False},
    "context": {"window_tokens": 1000},
    "data": {"sends": "questions", "hosts": ["127.0.0.1"], "retention": "30 days", "decided_by": "Ann"},
    "terms": {"licence": "API terms"},
    "operations": {"requests_per_minute": 100, "pinned": True, "fallback": "none"},
    "economics": {"turns_per_month": 1000, "peak_turns_per_minute": 10, "monthly_limit": 50},
}
ENGINE = {"params": {"max_tokens": 200}, "price": {"currency": "RUB", "input": 100, "output": 100}}


def experiment(project, server, changes=(), candidates=("new",), lang="en", engine=(), trials="auto", **bundle):
    card = {field: SIGNED | entry | dict(changes).get(field, {}) for field, entry in CARD.items()}
    project.write("card.yaml", card)
    project.suite(60, defaults={"lang": lang})
    project.bundle("old", server, ENGINE)
    for name in candidates:
        project.bundle(name, server, ENGINE | dict(engine), **bundle)
    plan = {"suite": "suite.yaml", "baseline": "old.yaml", "candidates": [f"{name}.yaml" for name in candidates]}
    return project.write("experiment.yaml", plan | {"trials": trials, "admission": {"new": "card.yaml"}})


@pytest.fixture
def server(emulator):
    return emulator({"say": "Yes, that is certainly what we will do for you."})


def test_a_full_card_admits_and_goes_into_the_record(project, server):
    results = swapgate.compare(experiment(project, server))
    assert results.exit_code == 0
    found = swapgate.results().as_json()["experiment"]["admission"]["new"]
    assert [(f["field"], f["ok"], f["date"]) for f in found] == [(field, True, "2025-01-02") for field in CARD]


@pytest.mark.parametrize(
    ("field", "options", "why"),
    [
        ("interface", {"lang": "ru"}, "asks for ru"),
        ("interface", {"tools": [{"name": "look"}]}, "has tools"),
        ("interface", {"engine": {"params": {"max_tokens": 9, "response_format": {}}}}, "structured_output"),
        ("context", {"prompt": "word " * 500}, "prompt 834"),
        ("context", {"engine": {"params": {"max_tokens": 1000}}}, "answer 1,000"),
        ("context", {"engine": {"params": {}}}, "answer_reserve_tokens"),
        ("data", {"changes": {"data": {"hosts": ["api.example.com"]}}}, "127.0.0.1"),
        ("data", {"changes": {"data": {"decided_by": " "}}}, "decided_by"),
        ("terms", {"changes": {"terms": {"evidence": None}}}, "evidence"),
        ("terms", {"changes": {"terms": {"date": "2999-01-01"}}}, "future"),
        ("terms", {"changes": {"terms": {"ok": False}}}, "ok: false"),
        ("operations", {"engine": {"model": "flash-latest"}}, "alias"),
        ("operations", {"changes": {"economics": {"peak_turns_per_minute": 500}}}, "500"),
        ("economics", {"changes": {"economics": {"turns_per_month": 10**7}}}, "limit is 50"),
        ("economics", {"engine": {"price": None}}, "price"),
    ],
)
def test_a_failing_field_rejects_before_any_call(project, server, field, options, why):
    results = swapgate.compare(experiment(project, server, **options))
    assert (results.decisions[0].reasons, results.exit_code, server.count) == ([f"not_admitted:{field}"], 1, 0)
    assert why in next(finding.note for finding in results.run.admission["new"] if not finding.ok)


@pytest.mark.parametrize("trials", ["auto", 1])
def test_the_other_candidates_go_on_and_the_export_keeps_the_refusal(project, server, trials):
    path = experiment(project, server, {"terms": {"ok": False}}, ["new", "other"], trials=trials)
    with pytest.raises(swapgate.RunStopped):
        swapgate.compare(path, max_trials=10)
    results = swapgate.resume()
    assert [decision.verdict for decision in results.decisions] == ["rejected", "eligible"]
    assert {request.body["model"] for request in server.requests} == {"old", "other"}
    exported = swapgate.decide(project.write("m.json", "".join(swapgate.export(format="measurements"))))
    assert sorted(exported.decisions, key=lambda decision: decision.candidate) == results.decisions


def test_the_card_that_init_writes_admits_nobody_until_it_is_filled_in(project):
    swapgate.write_example("starter", ".")
    project.write(
        "experiment.yaml", (project.folder / "experiment.yaml").read_text().replace("# admission", "admission")
    )
    out = project.cli("compare", "experiment.yaml", code=1).out
    assert all(f"not_admitted:{field}" in out for field in CARD)
    assert "fill in `evidence`, `date`, `licence`" in out


def test_a_mistyped_card_or_name_is_bad_input(project, server):
    with pytest.raises(swapgate.BadInput, match="Did you mean 'retention'"):
        swapgate.compare(experiment(project, server, {"data": {"retension": "a day"}}))
    with pytest.raises(swapgate.BadInput, match=r"terms\.date.*year first"):
        swapgate.compare(experiment(project, server, {"terms": {"date": "02.01.2025"}}))
    with pytest.raises(swapgate.BadInput, match="Did you mean 'news'"):
        swapgate.compare(experiment(project, server, candidates=["news"]))


@pytest.mark.parametrize(
    ("card", "code"), [({f: SIGNED | e for f, e in CARD.items()}, 0), ({"file": "card.yaml"}, 0), (None, 1)]
)
def test_a_card_can_be_written_in_the_experiment(project, server, card, code):
    plan = json.loads(experiment(project, server).read_text()) | {"admission": {"new": card}}
    assert swapgate.compare(project.write("experiment.yaml", plan)).exit_code == code


@pytest.mark.parametrize("trials", ["auto", 1])
def test_the_export_of_a_run_that_admitted_nobody_gives_its_decision(project, server, trials):
    results = swapgate.compare(experiment(project, server, lang="ru", trials=trials))
    saved = project.write("saved.json", "".join(measurements_lines(results)))
    assert swapgate.decide(saved).decisions == results.decisions
