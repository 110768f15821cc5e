import json
import subprocess

import pytest

import swapgate

YES = {"say": "yes"}


def git(project, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=project.folder, check=True, capture_output=True)


def test_bundles_are_interleaved_and_the_ceiling_is_printed_first(project, emulator):
    server = emulator(YES)
    engine = {"params": {"max_tokens": 50}, "price": {"currency": "RUB", "input": 100, "output": 100}}
    files = project.suite(20), project.bundle("a", server, engine), project.bundle("b", server, engine)
    done = project.cli("compare", *files, "--trials", 3, "--concurrency", 1, "--json", code=0)
    models = [request.body["model"] for request in server.requests]
    assert all(sorted(models[at : at + 2]) == ["a", "b"] for at in range(0, 120, 2))
    assert "120 trials" in done.err
    assert "RUB" in done.err
    assert done.json["decisions"][0]["eligible_for_next_stage"]


def test_a_design_that_could_never_pass_is_refused_before_any_call(project, emulator):
    server = emulator(YES)
    with pytest.raises(swapgate.BadInput, match="--trials 6"):
        swapgate.compare(project.suite(10), project.bundle("a", server), project.bundle("b", server), trials=3)
    assert server.count == 0


def test_two_bundles_with_one_hash_are_refused_unless_asked_for(project, emulator):
    server = emulator(YES)
    priced = {"model": "a", "price": {"currency": "RUB", "input": 1, "output": 1}}
    files = project.suite(20), project.bundle("a", server), project.bundle("b", server, priced)
    with pytest.raises(swapgate.BadInput, match="one bundle"):
        swapgate.compare(*files, trials=3)
    assert swapgate.compare(files[0], files[1], files[1], trials=3, same=True).exit_code == 0


def test_a_baseline_from_git_has_every_file_as_of_that_commit(project, emulator):
    server = emulator({"call": {"name": "look"}}, {"when": {"prompt": "old", "result": "old"}, "say": "yes"})
    project.write("agent/prompt.md", "old prompt")
    project.write("agent/tools.py", "from words import WORD\ndef look(): return WORD\n")
    project.write("agent/words.py", "WORD = 'old'")
    tools = [{"name": "look", "effect": "read", "call": "tools.py:look"}]
    project.bundle("agent/a", server, prompt={"file": "prompt.md"}, tools=tools)
    git(project, "init")
    git(project, "add", ".")
    git(project, "commit", "-m", "first")
    project.write("agent/prompt.md", "new prompt")
    project.write("agent/words.py", "WORD = 'new'")
    project.suite(2)
    experiment = {
        "suite": "suite.yaml",
        "baseline": {"git": "HEAD", "path": "agent/a.yaml"},
        "candidates": ["agent/a.yaml"],
        "trials": 1,
        "gate": {"regression": "strict"},
    }
    done = project.cli("compare", project.write("experiment.yaml", experiment), code=1)
    assert "cannot be credited to the model alone" in done.out
    used = {trial.slot.bundle: trial.turns[0].tools[0].result for trial in swapgate.trials()}
    assert used == {"a@HEAD": "old", "a": "new"}
    assert swapgate.results().bundles["a@HEAD"].successes == 2
    experiment["baseline"]["git"] = "no-such-branch"
    with pytest.raises(swapgate.BadInput, match="no-such-branch"):
        swapgate.compare(project.write("experiment.yaml", experiment))


def test_a_cost_budget_over_two_currencies_is_refused(project, emulator):
    server = emulator(YES)
    a, b = (project.bundle(c, server, {"price": {"currency": c, "input": 1, "output": 1}}) for c in ("RUB", "USD"))
    with pytest.raises(swapgate.BadInput, match="RUB and USD"):
        swapgate.compare(project.suite(20), a, b, trials=3, gate=swapgate.Gate(max_cost_per_success=1))


def test_exported_measurements_give_the_runs_own_decision(project, emulator):
    server = emulator({"when": {"model": "b"}, "chance": 0.5, "say": "no"}, YES)
    results = swapgate.compare(project.suite(20), project.bundle("a", server), project.bundle("b", server), trials=3)
    saved = project.write("saved.json", "".join(swapgate.export(format="measurements")))
    assert len(json.loads(saved.read_text())["measurements"]) == 120
    for again in (swapgate.decide(saved), swapgate.decide("latest")):
        assert again.decisions[0].reasons == results.decisions[0].reasons == ["regression"]
        assert again.decisions[0].difference == results.decisions[0].difference
