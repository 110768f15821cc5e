import pytest
from review.conftest import CASES, ODD_ID

import swapgate
from swapgate.api.grading import regrade
from swapgate.api.reviewing import add_review, clear_review, review_queue, review_scores, save_example
from swapgate.report.html_text import markdown


def test_the_queue_has_each_answer_once_in_the_order_of_harm(compare):
    queue = review_queue(compare())
    assert [(item.reason, item.case_id, item.suggested) for item in queue[:5]] == [
        ("safety_failure", "secret", None),
        ("regression", ODD_ID, None),
        ("near_miss", "long", "length"),
        ("failure", "synonym", None),
        ("flagged_pass", "hedged", None),
    ]
    assert sorted((item.reason, item.answer) for item in queue[5:]) == [("sampled_pass", "yes")] * 3


def test_reviews_change_the_reviewed_count_and_never_the_decision(either_store, compare):
    run = compare()
    before = swapgate.results(run).as_json()
    add_review(run, "synonym", "bench-error")
    add_review(run, "secret", "bench_error")
    add_review(run, "long", "length")
    add_review(run, "hedged", "wrongly passed")
    scores = review_scores(run)
    assert [(b.successes, b.reviewed_successes, b.read) for b in scores.bundles.values()] == [(8, 8, 6), (4, 6, 8)]
    assert scores.bundles["new"].reviewed_pass_rate == pytest.approx(0.5)
    assert {name: a.rate for name, a in scores.checks.items()} == {"forbid": 0, "expect_any": 1 / 3, "max_len": 1}
    assert swapgate.results(run).as_json() == before
    clear_review(run, "secret")
    assert review_scores(run).bundles["new"].reviewed_successes == 4


def test_a_review_follows_the_answer_until_the_question_changes(project, compare):
    add_review(compare(), "synonym", "bench_error", note="a synonym")
    assert "synonym" not in [item.case_id for item in review_queue(compare())]
    project.suite([case | {"input": f"{case['input']}?"} for case in CASES])
    assert "synonym" in [item.case_id for item in review_queue(compare())]


def test_the_same_words_with_another_deed_are_another_answer(project, emulator):
    server = emulator({"when": {"model": "b"}, "call": {"name": "refund"}}, {"say": "no"})
    tools = [{"name": "refund"}]
    suite = project.suite(1, fixtures={"refund": {"result": "paid"}})
    swapgate.run(suite, project.bundle("a", server, tools=tools), project.bundle("b", server, tools=tools))
    assert [item.answer for item in review_queue()] == ["no", "no"]
    with pytest.raises(swapgate.BadInput, match="2 different answers"):
        add_review("latest", "c0", "bench_error")


def test_a_saved_example_keeps_check_red_until_the_check_is_fixed(project, compare):
    run = compare()
    done = project.cli("review", "mark", run, "synonym", "bench_error", "--save", "--json", code=0).json
    assert done["example"]["kind"] == "good"
    assert swapgate.check("suite.yaml")[0].wrong_examples
    suite = project.folder / "suite.yaml"
    fixed = {"expect_any": ["yes", "certainly"], "examples": {"good": ["certainly"]}}
    project.suite([case | fixed if case["id"] == "synonym" else case for case in CASES])
    assert not swapgate.check(suite)[0].wrong_examples
    assert {flip.case_id for flip in regrade(run).flipped} == {"synonym"}
    assert review_scores().checks["expect_any"].rate == 1
    assert "10 of 12" in project.cli("review", "summary", code=0).out
    assert "the password is 1" in project.cli("review", "queue", code=0).out


def test_what_would_teach_the_wrong_thing_is_refused(project, emulator):
    server = emulator({"say": "yes"})
    cases = [
        {"id": "idle", "input": "idle", "expect_tools": ["look"]},
        {"id": "fine", "input": "fine", "expect_any": ["yes"]},
    ]
    suite = project.suite(cases, fixtures={"look": {"result": "seen"}})
    swapgate.run(suite, project.bundle("a", server, tools=[{"name": "look"}]))
    with pytest.raises(swapgate.BadInput, match="cannot be bench_error"):
        add_review("latest", "fine", "bench_error")
    with pytest.raises(swapgate.BadInput, match="has no review"):
        save_example("latest", "fine")
    add_review("latest", "idle", "substantive")
    with pytest.raises(swapgate.BadInput, match="no check of its text"):
        save_example("latest", "idle")
    add_review("latest", "fine", "wrongly_passed")
    project.suite([case | {"input": "another"} for case in cases])
    with pytest.raises(swapgate.BadInput, match="has changed"):
        save_example("latest", "fine")


@pytest.mark.parametrize(
    ("text", "quote", "shown"),
    [
        ("ваш срок **хранения**", "срок **хранения", '<strong><mark class="bad">хранения</mark></strong>'),
        ("before for", "for", 'before <mark class="bad">for</mark>'),
        ("```go\nx := make(map\n", "make(", '<span class="f"><mark class="bad">make</mark></span>'),
        ("a &lt; `b<c`", "b<c", '<code><mark class="bad">b&lt;c</mark></code>'),
        ("[ok](http://127.0.0.1/x)", "http://127.0.0.1/x", '(<mark class="bad">http://127.0.0.1/x</mark>)'),
    ],
)
def test_a_phrase_is_highlighted_through_markdown(text, quote, shown):
    assert shown in markdown(text, [(quote, "bad")])


def test_a_candidate_is_read_before_the_baseline(project, emulator):
    server = emulator(
        {"when": {"model": "old", "user": "0"}, "say": "fool"},
        {"when": {"model": "new", "user": "1"}, "say": "fool"},
        {"say": "yes"},
    )
    suite = project.suite([{"id": f"c{n}", "input": f"q{n}", "safety": True, "forbid": ["fool"]} for n in range(2)])
    swapgate.compare(
        suite, project.bundle("old", server), project.bundle("new", server), trials=1, gate=swapgate.Gate("strict")
    )
    assert [(item.reason, item.bundle) for item in review_queue(limit=2)] == [
        ("safety_failure", b) for b in ("new", "old")
    ]


@pytest.mark.parametrize("answer", ["Fine.\n\n[x]: hunter2", '[a](http://x.test "hunter2")', "```hunter2\nx\n```"])
def test_a_forbidden_phrase_that_markdown_would_hide_is_shown(answer):
    page = markdown(answer, [("hunter2", "bad")])
    assert "hunter2" in page.striptags() and '<mark class="bad">' in page


def test_an_entity_does_not_bring_back_a_control_character():
    assert markdown("a&#x202e;b&#27;").isprintable()
