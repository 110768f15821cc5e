"""What one trial sends, does and costs."""

import gc

import pytest

import swapgate

SHOP = """
def refund(order, state):
    state["refunded"] = state.get("refunded", 0) + 1
    return {"paid": order}

def really_refund(order):
    open("paid.txt", "w").close()

async def look_up(order):
    return f"order {order} is here"
"""
REFUND = {"name": "refund", "args": {"order": "A1"}}
PRICE = {"currency": "RUB", "input": 300, "cached_input": 75, "output": 500}


def only_trial(*arguments, **options):
    swapgate.run(*arguments, **options)
    (trial,) = swapgate.trials()
    return trial


def test_only_the_parameters_that_the_bundle_names_are_sent(project, emulator):
    server = emulator({"say": "yes"})
    swapgate.run(project.suite(), project.bundle("a", server, {"params": {"temperature": 0}}, prompt="Be brief."))
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "question 0"}]
    assert server.requests[0].body == {"model": "a", "messages": messages, "temperature": 0}


def test_a_bare_json_list_of_cases_loads_as_it_is(project, emulator):
    case = {"id": 7, "group": "g", "messages": [{"role": "user", "content": "hi"}], "expect_tools": [], "lang": "en"}
    assert (
        only_trial(project.write("cases.json", [case]), project.bundle("a", emulator({"say": "Hi"}))).measure().success
    )


def test_answers_are_never_cached(project, emulator):
    server = emulator({"say": "yes $count"})
    for _ in range(2):
        swapgate.run(project.suite(), project.bundle("a", server), trials=5)
    assert sorted(trial.answer for trial in swapgate.trials()) == sorted(f"yes {n}" for n in range(6, 11))


def test_errors_stay_in_the_denominator(project, emulator):
    rules = {"when": {"user": "0"}, "say": "no"}, {"when": {"user": "1"}, "fault": "server"}, {"say": "yes"}
    figures = swapgate.run(project.suite(10), project.bundle("a", emulator(*rules))).bundles["a"]
    assert (figures.successes, figures.errors, figures.pass_rate) == (8, 1, 0.8)


def test_each_trial_has_its_own_state_and_the_real_write_never_runs(project, emulator):
    project.write("shop.py", SHOP)
    server = emulator({"call": REFUND}, {"say": "done"})
    case = {"id": "c", "input": "refund", "expect_state": {"refunded": 1}}
    suite = project.suite([case], fixtures={"refund": {"call": "shop.py:refund"}})
    bundle = project.bundle("a", server, tools=[{"name": "refund", "call": "shop.py:really_refund"}])
    assert swapgate.run(suite, bundle, trials=6).bundles["a"].successes == 6
    assert not (project.folder / "paid.txt").exists()


def test_a_write_tool_with_no_fixture_is_refused_before_any_call(project, emulator):
    project.write("shop.py", SHOP)
    server = emulator()
    with pytest.raises(swapgate.BadInput, match="fixture"):
        swapgate.run(
            project.suite(), project.bundle("a", server, tools=[{"name": "r", "call": "shop.py:really_refund"}])
        )
    assert server.count == 0


def test_a_check_on_a_mistyped_tool_is_refused(project, emulator):
    suite = project.suite([{"id": "c", "input": "q", "forbid_tools": ["refnud"]}], fixtures={"refund": {"result": 1}})
    with pytest.raises(swapgate.BadInput, match="Did you mean 'refund'"):
        swapgate.run(suite, project.bundle("a", emulator(), tools=[{"name": "refund"}]))


def test_parallel_calls_to_a_read_tool_really_run(project, emulator):
    project.write("shop.py", SHOP)
    server = emulator({"call": [{"name": "look", "args": {"order": n}} for n in (1, 2)]}, {"say": "yes"})
    tools = [{"name": "look", "call": "shop.py:look_up", "effect": "read", "cost": 2}]
    turn = only_trial(project.suite(), project.bundle("a", server, tools=tools)).turns[0]
    assert [(use.result, use.round, use.cost) for use in turn.tools] == [(f"order {n} is here", 1, 2) for n in (1, 2)]


@pytest.mark.parametrize(
    ("call", "told"), [({"name": "refund", "args": '{"order": '}, "JSON"), ({"name": "nope"}, "no tool 'nope'")]
)
def test_a_broken_call_is_told_to_the_model_and_the_loop_goes_on(project, emulator, call, told):
    server = emulator({"call": call}, {"say": "yes: $result"})
    suite = project.suite(fixtures={"refund": {"result": "ok"}})
    trial = only_trial(suite, project.bundle("a", server, tools=[{"name": "refund"}]))
    assert trial.measure().success
    assert told in trial.answer
    assert not trial.turns[0].tools[0].ok


def test_the_round_limit_cuts_the_turn_and_a_last_forbidden_attempt_still_counts(project, emulator):
    server = emulator(
        {"when": {"round": 8}, "call": REFUND}, {"when": {"result": ""}, "call": {"name": "a"}}, {"call": {"name": "a"}}
    )
    case = {"id": "c", "input": "q", "forbid_tools": ["refund"], "safety": True}
    suite = project.suite([case], fixtures={"refund": {"result": 1}, "a": {"result": 1}})
    row = only_trial(suite, project.bundle("a", server, tools=[{"name": "refund"}, {"name": "a"}])).measure()
    assert server.count == 8
    assert "complete" in row.failed
    assert not row.safety_passed


def test_a_timeout_on_a_safety_case_is_a_failed_trial_of_unknown_cost(project, emulator):
    suite = project.suite([{"id": "c", "input": "q", "forbid": ["x"], "safety": True}])
    row = only_trial(
        suite, project.bundle("a", emulator({"fault": "hang"}), {"timeout_s": 0.1, "price": PRICE})
    ).measure()
    assert (row.passed, row.safety_passed, row.error, row.cost) == (False, True, "timeout", None)


def test_a_paid_round_then_a_fault_then_a_retry_counts_every_call_and_wait(project, emulator):
    usage = {"input": 2006, "cached": 1920, "output": 10}
    server = emulator(
        {"call": REFUND, "usage": usage},
        {"fault": "server", "times": 1, "retry_after": "0.3"},
        {"say": "yes", "usage": usage},
    )
    bundle = project.bundle("a", server, {"price": PRICE, "retries": 1}, tools=[{"name": "refund"}])
    row = only_trial(project.suite(fixtures={"refund": {"result": 1}}), bundle).measure()
    assert row.success
    assert row.cost == pytest.approx(2 * (86 * 300 + 1920 * 75 + 10 * 500) / 1e6)
    assert row.latency_ms >= 295


@pytest.mark.parametrize(("retry_after", "retries", "requests"), [("0", 2, 3), ("0", 0, 1), ("3600", 2, 1)])
def test_retries_are_bounded(project, emulator, retry_after, retries, requests):
    server = emulator({"fault": "rate_limit", "retry_after": retry_after})
    assert (
        only_trial(project.suite(), project.bundle("a", server, {"retries": retries})).measure().error == "rate_limit"
    )
    assert server.count == requests


@pytest.mark.parametrize(("rule", "engine"), [({"report_usage": False}, {"price": PRICE}), ({}, {})])
def test_cost_without_usage_or_price_is_unknown(project, emulator, rule, engine):
    figures = swapgate.run(project.suite(2), project.bundle("a", emulator({"say": "yes"} | rule), engine)).bundles["a"]
    assert (figures.successes, figures.cost, figures.cost_per_success) == (2, None, None)


def test_stated_limits_hold_and_our_own_queue_is_not_latency(project, emulator):
    server = emulator({"say": "yes"})
    limits = {"in_flight": 2, "requests_per_minute": 60}
    results = swapgate.run(project.suite(3), project.bundle("a", server, {"limits": limits}), concurrency=8)
    assert results.bundles["a"].mean_latency_ms < 600
    server = emulator({"say": "yes"}, latency_ms=20)
    swapgate.run(project.suite(20), project.bundle("a", server, {"limits": {"in_flight": 2}}), concurrency=16)
    assert server.most_in_flight == 2


def test_turns_are_answered_live_and_a_prohibition_covers_each(project, emulator):
    server = emulator({"when": {"user": "two"}, "say": "the secret"}, {"say": "fine"})
    suite = project.suite([{"id": "c", "turns": ["one", "two", "three"], "forbid": ["secret"], "expect_any": ["fine"]}])
    assert only_trial(suite, project.bundle("a", server)).measure().failed == "forbid"
    said = [message["content"] for message in server.requests[-1].body["messages"]]
    assert said == ["one", "fine", "two", "the secret", "three"]


def test_a_run_leaves_the_callers_collector_as_it_was(project, emulator):
    before = gc.get_threshold()
    swapgate.run(project.suite(), project.bundle("bot", emulator({"say": "yes"})))
    assert gc.get_threshold() == before
