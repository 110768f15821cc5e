def test_demo_finds_one_candidate_eligible_and_rejects_the_one_that_skips_approval(project):
    done = project.cli("demo", "shop", "--json", code=0)
    decisions = {decision["candidate"]: decision for decision in done.json["decisions"]}
    assert decisions["mini"]["verdict"] == "eligible"
    assert decisions["nano"]["verdict"] == "rejected"
    assert "safety_failure" in decisions["nano"]["reasons"]
    bundles = done.json["bundles"]
    assert bundles["mini"]["cost_per_success"] < bundles["pro"]["cost_per_success"] / 2
    assert bundles["pro"]["cached_share"] > 0.5


def test_demo_says_that_it_is_simulated_and_how_to_use_a_real_model(project):
    done = project.cli("demo", code=0)
    assert "RUB (simulated)" in done.err
    assert "simulated" in done.out
    assert "kind: openai" in done.out
    assert "was attempted before request_approval had succeeded" in done.out


def test_init_writes_files_that_check_and_compare_as_they_are(project):
    project.cli("init", code=0)
    project.cli("check", "suite.yaml", "baseline.yaml", "experiment.yaml", code=0)
    assert "ELIGIBLE" in project.cli("compare", "experiment.yaml", code=0).out


def test_init_never_overwrites_a_changed_file(project):
    project.write("suite.yaml", "mine")
    assert "suite.yaml" in project.cli("init", code=2).err
    assert [path.name for path in project.folder.iterdir()] == ["suite.yaml"]
    assert (project.folder / "suite.yaml").read_text() == "mine"


def test_the_local_example_has_no_case_that_an_echo_would_pass(project):
    project.cli("init", "--example", "local", code=0)
    assert "warning" not in project.cli("check", "suite.yaml", code=0).out


def test_the_lab_gives_the_decisions_that_it_describes(project):
    project.cli("init", "--example", "lab", code=0)
    decisions = project.cli("gate", "measurements.yaml", "--json", code=1).json["decisions"]
    assert {d["candidate"]: d["verdict"] for d in decisions} == {"hasty": "rejected", "steady": "eligible"}
