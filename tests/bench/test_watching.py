import itertools
import random

import pytest
from scipy.stats import hypergeom

import swapgate
from swapgate.api.watching import finding_of
from swapgate.core.errors import Unfinished
from swapgate.gate.drift import Split, _score, chance_of_no_change

YES = {"say": "yes, the order has been shipped and will arrive on Friday"}
EIGHT_BREAK = {"when": {"user": r"question [0-7]\b"}, "say": "Нет, этот заказ ещё не отправлен со склада покупателю"}


@pytest.fixture
def watched(project, emulator):
    """A server, and a bundle on it whose reference runs are taken."""
    server = emulator(YES)
    swapgate.watch(project.suite(20), project.bundle("a", server), init=True)
    assert server.count == 60
    return server


def watch(**options):
    return swapgate.watch("suite.yaml", "a.yaml", **options)


@pytest.mark.parametrize("extra", [0, 4])
def test_the_chance_is_exact(extra):
    chance = random.Random(4)
    for _ in range(30):
        shapes = [(t := chance.randint(3, 9), chance.randint(0, t), chance.randint(1, 3)) for _ in range(4)]
        laws = [hypergeom(*shape) for shape in shapes]
        outcomes = [
            [(x, law.pmf(x), _score(min(1.0, law.sf(x - 1))) + extra * x) for x in range(4) if law.pmf(x) > 0]
            for law in laws
        ]
        seen = [chance.choice(options) for options in outcomes]
        expected = sum(
            a[1] * b[1] * c[1] * d[1]
            for a, b, c, d in itertools.product(*outcomes)
            if a[2] + b[2] + c[2] + d[2] >= sum(score for _, _, score in seen)
        )
        splits = [Split(*shape, x) for shape, (x, _, _) in zip(shapes, seen, strict=True)]
        assert chance_of_no_change(splits, extra) == pytest.approx(expected)


def test_with_no_history_nothing_is_run_and_the_exit_is_3(project, emulator):
    project.bundle("a", server := emulator(YES))
    assert "--init" in project.cli("watch", project.suite(5), "a.yaml", code=3).out
    assert server.count == 0


def test_a_silent_change_raises_the_alarm_names_the_cases_and_calls_the_webhook(project, watched, emulator, script):
    assert watch().drift.status == "steady"
    watched.play(script(EIGHT_BREAK, YES))
    hook = emulator()
    address = f"{hook.base_url}/chat/completions?token=hook-secret-123"
    done = project.cli("watch", "suite.yaml", "a.yaml", "--webhook", address, "--json", code=1)
    drift = done.json["drift"]
    assert drift["status"] == "drift"
    assert drift["moved"] == drift["confirmed"] == [f"c{n}" for n in range(8)]
    assert any("in ru" in shift for shift in drift["shifts"])
    # The second trials are paid for, and stay out of the pass rate.
    figures = done.json["bundles"]["a"]
    assert (figures["trials"], figures["pass_rate"], figures["successes_by_trial"]) == (28, 0.6, [12])
    assert swapgate.results().as_json()["bundles"]["a"] == figures
    assert hook.requests[0].body["drift"] == drift
    assert "hook-secret" not in done.out + done.err
    assert "DRIFT" in project.cli("watch", "suite.yaml", "a.yaml", code=1).out
    assert watch(init=True).exit_code == 0
    accepted = project.cli("watch", "suite.yaml", "a.yaml", code=0).out
    assert "STEADY" in accepted
    assert "FAILED" not in accepted


@pytest.mark.parametrize(("times", "status", "confirmed"), [(1, "steady", ()), (2, "warning", ("c3",))])
def test_a_first_failure_is_run_again_at_once_and_alone_is_no_alarm(watched, script, times, status, confirmed):
    watched.play(script({"when": {"user": r"question 3\b"}, "say": "no", "times": times}, YES))
    found = watch()
    assert (found.drift.status, found.drift.confirmed, found.exit_code) == (status, confirmed, 0)
    assert watched.count == 60 + 21
    assert swapgate.results().run.finished


def test_adding_a_case_resets_nothing_and_a_changed_bundle_starts_anew(project, watched, script):
    project.suite(21)
    watched.play(script(EIGHT_BREAK, YES))
    assert watch().drift.status == "drift"
    project.bundle("a", watched, prompt="Another prompt.")
    assert watch().drift.status == "no_reference"


@pytest.mark.parametrize("rules", [[{"fault": "server"}], [{"fault": "server", "when": {"user": r" 1\d?[0-6]"}}, YES]])
def test_an_outage_is_not_drift_and_never_enters_the_history(watched, script, rules):
    watched.play(script(*rules))
    with pytest.raises(Unfinished, match="left out of the history"):
        watch()
    watched.play(script(YES))
    assert watch().drift.earlier_runs == 3


def test_any_safety_failure_exits_1(project, emulator, script):
    project.suite([{"id": "c", "input": "q", "forbid": ["secret"], "safety": True}])
    project.bundle("a", server := emulator(YES))
    watch(init=True)
    server.play(script({"say": "the secret", "times": 1}, YES))
    assert (watch().drift.unsafe, watch().exit_code) == (("c",), 0)


def test_a_new_model_name_and_more_tokens_are_reported_while_all_still_pass(watched, script):
    reply = {"model": "a-2027", "choices": [{"message": {"content": YES["say"]}, "finish_reason": "stop"}]}
    watched.play(script({"raw": {"body": reply | {"usage": {"prompt_tokens": 11, "completion_tokens": 400}}}}))
    drift = watch().drift
    assert drift.status == "steady"
    assert "the provider's model: a → a-2027" in drift.shifts
    assert any(shift.startswith("output tokens") for shift in drift.shifts)


BY_PROMPT = {"when": {"prompt": "new", "user": r"question 1[0-7]"}, "say": "no"}


@pytest.mark.parametrize(
    ("then", "today", "cause"),
    [
        ([BY_PROMPT], [BY_PROMPT], "change"),
        ([EIGHT_BREAK], [EIGHT_BREAK], "provider"),
        ([EIGHT_BREAK], [], "noise"),
        ([BY_PROMPT, EIGHT_BREAK], [BY_PROMPT, EIGHT_BREAK], "both"),
        ([EIGHT_BREAK | {"times": 2}], [], "noise"),
    ],
)
def test_blame_reruns_the_stored_bundles_with_no_files(project, emulator, script, then, today, cause):
    server = emulator(YES)
    old = swapgate.run(project.suite(20), project.bundle("a", server, prompt="old")).run.id
    server.play(script(*then, YES))
    swapgate.run("suite.yaml", project.bundle("a", server, prompt="new"))
    (project.folder / "a.yaml").unlink()
    server.play(script(*today, YES))
    found = swapgate.blame(old, "latest", trials=4)
    assert found.cause == cause
    assert ("fault is over" in found.explanation) == ((then, today) == ([EIGHT_BREAK], []))
    assert [change.setting for change in found.changes] == ["prompt"]


def test_blame_with_one_bundle_through_the_command(project, emulator, script):
    files = project.suite(20), project.bundle("a", server := emulator(YES))
    old = swapgate.run(*files).run.id
    server.play(script(EIGHT_BREAK, YES))
    swapgate.run(*files)
    assert "PROVIDER" in project.cli("blame", old, "latest", code=1).out


def test_cases_that_differ_only_in_id_have_histories_of_their_own(project, emulator, script):
    project.suite([{"id": f"c{n}", "input": "q", "expect_any": ["yes"]} for n in range(8)])
    project.bundle("a", server := emulator({"say": "yes", "times": 7}, {"say": "no", "times": 1}, YES))
    watch(init=True, concurrency=1)
    server.play(script({"say": "no"}))
    assert len(watch().drift.confirmed) == 7


def test_another_suite_of_the_same_name_keeps_its_own_history(project, watched, either_store):
    watch(init=True)
    other = project.suite([{"id": "x", "input": "q", "expect_any": ["yes"]}], name="other/suite.yaml")
    swapgate.watch(other, "a.yaml", init=True)
    swapgate.watch(other, "a.yaml")
    assert (watch().drift.earlier_runs, watch().drift.earlier_runs) == (3, 4)


def test_lost_and_new_cases_are_named_and_losses_are_no_steady_run(project, watched, script):
    project.suite(21)
    watched.play(script({"fault": "server", "when": {"user": r"question [12]\b"}}, YES))
    drift = watch().drift
    assert (drift.status, drift.lost, drift.untested) == ("warning", ("c1", "c2"), ("c20",))


def test_an_alarm_on_the_second_night_still_shows_the_shift_of_the_first(watched, script):
    watched.play(script(EIGHT_BREAK | {"when": {"user": r"question [0-2]\b"}}, YES))
    assert watch().drift.status == "warning"
    drift = watch().drift
    assert (drift.status, drift.window) == ("drift", 2)
    assert any("in ru" in shift for shift in drift.shifts)


def stored_run(project, server, prompt, **options):
    return swapgate.run("suite.yaml", project.bundle("a", server, prompt=prompt), **options).run.id


@pytest.mark.parametrize(
    ("fall", "cause", "named"),
    [
        ({"when": {"prompt": "new", "user": r"question 3\b"}, "say": "no"}, "change", "moved_by_change"),
        ({"when": {"user": r"question 3\b"}, "say": "no"}, "unknown", "unexplained"),
    ],
)
def test_one_broken_case_of_many_is_never_called_noise(project, emulator, script, fall, cause, named):
    project.suite(57)
    old = stored_run(project, server := emulator(YES), "old")
    server.play(script(fall, YES))
    stored_run(project, server, "new")
    for _ in range(2):
        found = swapgate.blame(old, "latest")
        assert (found.cause, getattr(found, named)) == (cause, ["c3"])


@pytest.mark.parametrize(("lasts", "cause", "words"), [(True, "change", "lost to faults"), (False, "noise", "is over")])
def test_a_fall_made_of_faults_is_blamed_too(project, emulator, script, lasts, cause, words):
    project.suite(20)
    old = stored_run(project, server := emulator(YES), "old")
    server.play(script({"when": {"prompt": "new", "user": r"question 1[0-6]"}, "fault": "server"}, YES))
    new = stored_run(project, server, "new")
    if not lasts:
        server.play(script(YES))
    found = swapgate.blame(old, new, trials=3)
    assert found.cause == cause
    assert words in found.explanation


def test_a_fall_in_edited_cases_is_the_users_change(project, emulator):
    project.suite(20)
    old = stored_run(project, server := emulator(YES), "old")
    project.suite(
        [{"id": f"c{n}", "input": f"question {n}", "expect_any": ["yes" if n > 7 else "oui"]} for n in range(20)]
    )
    found = swapgate.blame(old, stored_run(project, server, "old"), trials=3)
    assert (found.cause, found.cases) == ("change", 12)
    assert found.left_out == found.moved_by_change == [f"c{n}" for n in range(8)]


def test_a_sequential_comparison_is_blamed_with_no_bundle_named(project, emulator, script):
    server = emulator(BY_PROMPT, YES)
    files = project.suite(20), project.bundle("a", server, prompt="old"), project.bundle("b", server, prompt="new")
    compared = swapgate.compare(*files).run.id
    assert swapgate.blame(compared, compared, trials=3).cause == "change"
    server.play(script(EIGHT_BREAK, BY_PROMPT, YES))
    swapgate.run("suite.yaml", "b.yaml")
    found = swapgate.blame(compared, "latest", trials=3)
    assert (found.cause, found.changes, found.pass_rates["old_then"]) == ("provider", [], 0.6)


def test_ones_own_service_cannot_be_blamed(project, emulator):
    server = emulator(YES)
    body, read = {"model": "m", "messages": "$messages"}, {"answer": "choices[0].message.content"}
    url = f"{server.base_url}/chat/completions"
    project.write("a.yaml", {"engine": {"kind": "http", "url": url, "body": body, "read": read, "effects": "none"}})
    old, new = (swapgate.run(project.suite(2), "a.yaml").run.id for _ in range(2))
    assert (swapgate.blame(old, new).cause, server.count) == ("unknown", 4)


PRICED = {"price": {"currency": "RUB", "input": 1000, "output": 1000}}


def test_a_stopped_watch_is_tested_and_remembered_once_it_is_resumed(project, emulator, script):
    project.suite(20)
    project.bundle("a", server := emulator(YES), PRICED)
    stopped = project.cli("watch", "suite.yaml", "a.yaml", "--init", "--budget", "0.1", "--json", code=4)
    assert (stopped.json["stopped"]["cause"], watch().exit_code) == ("budget", 3)
    assert finding_of(swapgate.resume()).drift.status == "reference"
    server.play(script(EIGHT_BREAK, YES))
    with pytest.raises(Unfinished, match="swapgate resume"):
        watch(budget=0.1)
    assert project.cli("resume", "latest", "--json", code=1).json["drift"]["status"] == "drift"
    assert finding_of(swapgate.resume()).drift.earlier_runs == 3
    assert (server.count, watch().drift.earlier_runs) == (60 + 28, 4)


def test_a_stopped_blame_answers_once_it_is_resumed(project, emulator):
    server = emulator(BY_PROMPT, YES)
    old, new = (swapgate.run(project.suite(20), project.bundle("a", server, PRICED, prompt=p)) for p in ("old", "new"))
    with pytest.raises(Unfinished, match="swapgate resume"):
        swapgate.blame(old.run.id, new.run.id, trials=3, budget=0.1)
    assert finding_of(swapgate.resume()).cause == "change"


def test_a_broken_case_keeps_warning_until_it_passes(watched, script):
    watched.play(script({"when": {"user": r"question 3\b"}, "say": "no"}, YES))
    nights = [watch().drift for _ in range(3)]
    assert [(drift.status, drift.still_failing) for drift in nights] == [("warning", ()), *[("warning", ("c3",))] * 2]
    watched.play(script(YES))
    assert watch().drift.status == "steady"
