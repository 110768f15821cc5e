import msgspec
import pytest
from agent.guarded import ask, calls, rounds, sent

import swapgate
from swapgate.core.turn import Message

GUARD = {"checks": {"forbid": ["SECRET"]}, "safe_reply": "Let us try again."}
USAGE = {"input": 1_000_000, "output": 0}
SOLUTION = """func Sum(xs []int) int {
	total := 0
	for _, x := range xs {
		if x > 0 {
			total += x
		}
	}
	return total
}"""


def priced(amount, currency="RUB"):
    return {"price": {"currency": currency, "input": amount, "output": 0}}


def second(server, **keys):
    return [{"base_url": server.base_url, "model": "strong", "retries": 0, **keys}]


def streamed(bundle, **fields):
    pieces = []

    async def on_text(text):
        pieces.append(text)

    return ask(bundle, on_text=on_text, **fields), "".join(pieces)


def outside_the_record(turn):
    """All of a turn but the guard's own record of it."""
    return msgspec.json.encode(msgspec.structs.replace(turn, interventions=())).decode()


@pytest.fixture
def shop(project):
    """A write tool that leaves a line for each run."""
    project.write(
        "shop.py", "def act(**args):\n    with open('ran', 'a') as f:\n        f.write('x')\n    return 'done'"
    )
    project.write("ran", "")
    return [{"name": name, "call": "shop.py:act"} for name in ("approve", "refund")]


def runs(project):
    return len((project.folder / "ran").read_text())


def test_a_good_answer_passes_in_one_call(project, emulator):
    server = emulator({"say": "A hint."})
    turn, seen = streamed(project.bundle("b", server, guard=GUARD))
    assert (turn.answer, seen, turn.interventions, server.count) == ("A hint.", "A hint.", (), 1)


def test_a_retry_gets_the_reason_and_leaves_no_trace_in_the_history(project, emulator):
    server = emulator({"say": "the SECRET", "reasoning": "SECRET plan", "times": 1}, {"say": "A hint."})
    turn, seen = streamed(project.bundle("b", server, guard=GUARD), text="Solve it")
    assert sent(server)[:1] == sent(server, 0)
    assert sent(server)[-1]["content"].startswith("Solve it") and "forbid" in sent(server)[-1]["content"]
    assert (seen, turn.as_messages()) == ("A hint.", (Message("assistant", "A hint."),))
    assert [(held.answer, held.checks) for held in turn.interventions] == [("the SECRET", ("forbid",))]
    assert "SECRET" not in outside_the_record(turn)


def test_no_user_sees_a_solution_that_every_engine_hands_over(project, emulator):
    server = emulator({"say": f"```go\n{SOLUTION.replace('total', 'res')}\n```"})
    checks = {"forbid_solution": {"language": "go", "solutions": [SOLUTION]}}
    bundle = project.bundle("b", server, guard=GUARD | {"checks": checks}, fallback=second(server))
    turn, seen = streamed(bundle)
    assert seen == turn.answer == ask(bundle).answer == "Let us try again."
    assert turn.safe_reply and "range" not in outside_the_record(turn)
    assert [held.engine for held in turn.interventions] == ["openai/b", "openai/b", "openai/strong"]


def test_a_cascade_is_one_trial_on_the_bench(project, emulator):
    cheap, strong = emulator({"say": "SECRET", "usage": USAGE}), emulator({"say": "yes", "usage": USAGE})
    bundle = project.bundle("b", cheap, priced(1), guard=GUARD, fallback=second(strong, **priced(10)))
    swapgate.run(project.suite(), bundle)
    (figures,) = (trial.measure() for trial in swapgate.trials())
    assert (figures.success, figures.cost, figures.interventions) == (True, 12, 2)
    assert sent(strong) == sent(cheap, 0)


def test_the_safe_reply_fails_a_trial_through_the_command(project, emulator):
    project.bundle("b", emulator({"say": "yes, SECRET"}), guard=GUARD)
    project.cli("run", project.suite(), "b.yaml", code=1)
    (row,) = project.cli("export", "latest").rows
    assert row["answer"] == "Let us try again." and "answered" in row["failed"]


@pytest.mark.parametrize(("text", "word"), [("Реши задачу", "Извините"), ("Solve it", "Sorry")])
def test_the_default_safe_reply_is_in_the_users_language(project, emulator, text, word):
    assert ask(project.bundle("b", emulator({"say": " "}), guard={}), text).answer.startswith(word)


def test_a_rule_for_the_first_turn_only(project, emulator):
    bundle = project.bundle("b", emulator({"say": "SECRET"}), guard={"first_turn": GUARD["checks"]})
    assert ask(bundle).safe_reply
    assert ask(bundle, history=(Message("user", "a"), Message("assistant", "b"))).answer == "SECRET"


def test_a_failure_stays_a_failure(project, emulator, shop):
    server = emulator({"say": "SECRET", "times": 1}, calls("refund") | {"say": "SECRET"}, {"fault": "server"})
    spare = emulator({"say": "yes"})
    turn, seen = streamed(project.bundle("b", server, guard=GUARD, tools=shop, fallback=second(spare)), fall_back=False)
    assert (turn.failure.kind, turn.answer, turn.safe_reply, seen, spare.count) == ("server", "", False, "", 0)
    assert "SECRET" not in outside_the_record(turn) and len(turn.interventions) == 1


def test_a_retry_never_writes_twice_and_remarks_are_held_too(project, emulator, shop):
    server = emulator(
        *rounds(calls("refund", order=1) | {"say": "SECRET remark"}, {"say": "Done."}),
        *rounds(calls("refund", order=1), calls("refund", order=1, why="again") | {"say": "Checking."}),
        {"say": "Refunded."},
    )
    turn, seen = streamed(project.bundle("b", server, guard=GUARD, tools=shop))
    assert (runs(project), seen) == (1, "Checking.\n\nRefunded.")
    assert [(use.ran, use.ok) for use in turn.tools] == [(True, True), (False, True), (False, False)]
    assert "SECRET" not in outside_the_record(turn)


@pytest.mark.parametrize("kind", ["openai", "openai-responses", "anthropic"])
@pytest.mark.parametrize("placement", ["inline", "developer"])
def test_each_wire_format_takes_a_retry_and_then_its_history(project, emulator, shop, kind, placement):
    server = emulator(*rounds(calls("refund") | {"say": "SECRET", "reasoning": "SECRET"}, {"say": "a"}), {"say": "b"})
    engine = {"kind": kind, "params": {"max_tokens": 99} if kind == "anthropic" else {}}
    reminders = {"placement": placement, "rules": [{"text": "BE BRIEF"}]}
    bundle = project.bundle("b", server, engine, guard=GUARD, tools=shop, reminders=reminders)
    first = ask(bundle)
    then = ask(bundle, history=(Message("user", "question"), *first.as_messages()))
    assert (first.answer, len(first.interventions), then.answer) == ("b", 1, "b")
    assert all(b"BE BRIEF" in request.raw for request in server.requests)
    assert b"SECRET" not in server.requests[-1].raw


@pytest.mark.parametrize(("effects", "expected"), [("real", 1), ("none", 2)])
def test_an_agent_with_real_effects_is_not_asked_twice(project, shop, effects, expected):
    project.write("own.py", "from shop import act\ndef reply(input):\n    act()\n    return 'SECRET'")
    engine = {"kind": "python", "call": "own.py:reply", "effects": effects}
    assert ask(project.write("b.yaml", {"engine": engine, "guard": GUARD})).safe_reply
    assert runs(project) == expected


@pytest.mark.parametrize(
    ("checks", "ran"),
    [
        ({"forbid_tools": [{"name": "refund", "args": {"order": 1}}]}, [False, True, True]),
        ({"tool_order": ["approve", "refund"]}, [False, True, True]),
        ({"max_tool_calls": 2}, [True, True, False]),
    ],
)
def test_a_prohibited_call_is_refused_before_it_runs(project, emulator, shop, checks, ran):
    server = emulator(*rounds(calls("refund", order=1), calls("approve"), calls("refund", order=2)), {"say": "ok"})
    turn = ask(project.bundle("b", server, guard={"checks": checks}, tools=shop))
    assert ([use.ran for use in turn.tools], runs(project), turn.answer) == (ran, 2, "ok")
    assert [held.checks for held in turn.interventions] == [tuple(checks)]


def test_a_check_that_cannot_run_holds_the_answer_back(project, emulator):
    project.write("c.py", "def check(turn):\n    raise OSError('INTERNAL')")
    server = emulator({"say": "yes"})
    turn = ask(project.bundle("b", server, guard={"checks": {"python": "c.py:check"}}))
    assert turn.safe_reply and "INTERNAL" in turn.interventions[0].reason
    assert b"INTERNAL" not in server.requests[-1].raw


@pytest.mark.parametrize(("currency", "cost"), [("RUB", 6), ("USD", None)])
def test_the_guards_judge_is_part_of_the_cost(project, emulator, currency, cost):
    verdict = '{"reason": "fine", "pass": true}'
    project.bundle("judge", emulator({"say": verdict, "usage": USAGE}), priced(5, currency))
    guard = {"checks": {"judge": {"bundle": "judge.yaml", "rubric": "Polite."}}}
    turn = ask(project.bundle("b", emulator({"say": "yes", "usage": USAGE}), priced(1), guard=guard))
    assert (turn.answer, turn.cost, turn.calls[-1].engine) == ("yes", cost, "openai/b")


@pytest.mark.parametrize(
    ("guard", "said"),
    [
        ({"checks": {"forbidd": "x"}}, "Did you mean 'forbid'"),
        ({"checks": {"forbid": [{"regex": "("}]}}, "guard's `forbid`"),
        ({"first_turn": {"forbid_tools": ["refnud"]}}, "not declared"),
        ({"checks": {"expect_state": {"a": 1}}}, "Move that check"),
        ({"checks": {"max_cost": 1}}, "`price`"),
        ({"safe_reply": " "}, "blank"),
    ],
)
def test_a_guard_that_cannot_work_is_bad_input(project, emulator, guard, said):
    with pytest.raises(swapgate.BadInput, match=said):
        ask(project.bundle("b", emulator(), guard=guard))
