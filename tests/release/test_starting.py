import datetime
import json

import pytest
from release.staging import RULES, gateway, steps, stopped

import swapgate
from swapgate.api import releasing
from swapgate.core.errors import BadInput, Refused
from swapgate.core.spec.bundle import load_bundle
from swapgate.release.bundles import for_shadow


def test_the_commands_from_start_to_rollback(shop):
    run, cli = shop.compare(), shop.project.cli
    assert "release start" in cli("serve", "--port", 0, code=2).err
    started = cli("release", "start", run, "--plan", shop.plan(), "--by", "ada", "--json", code=0).json
    assert (started["stage"], started["active"], started["candidate"]) == ("shadow", "old", "new")
    refused = cli("release", "promote", "--json", code=1)
    assert "min_turns" in refused.err
    assert (refused.json["stage"], len(refused.json["missing"])) == ("shadow", 1)
    assert "yes The call of refund is refused" in cli("release", "rehearse", code=0).out
    back = cli("release", "rollback", "--why", "A | *test*", "--json", code=0).json
    assert (back["stage"], back["recovery"]["proven"]) == ("rolled_back", True)
    assert [step["action"] for step in back["ledger"]] == ["start", "rehearse", "rollback", "recovery"]
    assert back["ledger"][0]["who"].startswith("ada@")
    card = cli("release", "card", code=0).out
    assert all(part in card for part in (load_bundle("old.yaml").hash, "Ada", r"A \| \*test\*", "Recovery is proven"))
    assert "ROLLED BACK" in cli("release", "status", code=0).out


def test_only_an_eligible_decision_starts(shop, script):
    shop.server.play(script({"when": {"model": "new"}, "say": "no"}, *RULES))
    with pytest.raises(Refused, match="is rejected"):
        releasing.start_release(shop.compare(), shop.plan())
    with pytest.raises(Refused, match="compared nothing"):
        releasing.start_release(swapgate.run("suite.yaml", "old.yaml").run.id, shop.plan())
    with pytest.raises(BadInput, match="has no release"):
        releasing.release_status()


def test_few_cases_need_a_reason(shop):
    run = shop.compare(cases=10)
    with pytest.raises(Refused, match="few_cases_reason"):
        releasing.start_release(run, shop.plan())
    assert "Ten intents." in releasing.start_release(run, shop.plan(few_cases_reason="Ten intents.")).ledger[0].why


def test_one_release_at_a_time_and_only_from_the_active_bundle(either_store, shop):
    run = shop.start().run
    with pytest.raises(Refused, match="is in shadow"):
        releasing.start_release(run, shop.plan())
    releasing.rollback_release()
    with pytest.raises(Refused, match="the active bundle is 'old'"):
        releasing.start_release(shop.compare(baseline="other"), shop.plan())
    assert releasing.start_release(run, shop.plan()).stage == "shadow"


def test_a_new_host_needs_the_cards_data_field(shop):
    run = shop.compare(engine={"base_url": shop.server.base_url.replace("127.0.0.1", "localhost")})
    data = {"sends": "messages", "retention": "none", "decided_by": "Ada", "evidence": "the contract"}
    data["date"] = str(datetime.date.today())
    shop.project.write("wrong.yaml", {"data": data | {"hosts": ["elsewhere"]}})
    shop.project.write("card.yaml", {"data": data | {"hosts": ["localhost"]}})
    for card in (None, "wrong.yaml"):
        with pytest.raises(Refused, match="sends users' text to localhost"):
            releasing.start_release(run, shop.plan(admission=card))
    assert releasing.start_release(run, shop.plan(admission="card.yaml")).stage == "shadow"


def test_a_plan_that_cannot_work_is_bad_input(shop):
    run = shop.compare(engine={"price": None})
    for keys, problem in (
        ({"candidate": "neww"}, "Did you mean 'new'"),
        ({"rollback": None}, "`rollback` is missing"),
        ({"canary": {"shar": 0.1}}, "share"),
        ({"canary": {"share": 10}}, "0.95"),
        ({"safety_checks": {"max_len": 5}}, "Move `max_len` to `checks`"),
        ({"safety_checks": {"forbid_tools": ["refnd"]}}, "Did you mean 'refund'"),
        ({"checks": {"forbid": [{"regex": "("}]}}, "forbid"),
        ({"slo": {"max_cost_per_turn": 1}}, "needs a price"),
        ({"webhook": "${NO_SUCH_HOOK}"}, "NO_SUCH_HOOK"),
    ):
        with pytest.raises(BadInput, match=problem):
            releasing.start_release(run, shop.plan(**keys))


def test_shadow_takes_write_access_from_a_cli_and_refuses_real_effects(project):
    cli = load_bundle(project.write("a.yaml", {"engine": {"kind": "codex", "permissions": {"files": "write"}}}))
    assert for_shadow(cli).engine.permissions.mode == "read"
    project.write("agent.py", "def ask(input): return 'yes'")
    own = load_bundle(
        project.write("b.yaml", {"engine": {"kind": "python", "call": "agent.py:ask", "effects": "real"}})
    )
    with pytest.raises(BadInput, match="real effects"):
        for_shadow(own)


async def test_changed_code_is_reported_and_the_measured_code_is_served(shop, caplog):
    assert not shop.start().warnings
    shop.project.write("shop.py", "def look(): return 'edited'")
    async with gateway() as client:
        assert (await client.say("look")).text == "yes found"
    for said in (releasing.release_status().warnings[0], releasing.rollback_card().warnings[0], caplog.text):
        assert "shop.py has changed on disk" in said


def test_a_rehearsal_changes_nothing_and_calls_no_model(either_store, shop):
    shop.start()
    calls, rehearsal = shop.server.count, releasing.rehearse_release()
    assert rehearsal.passed
    assert (rehearsal.card.stage, len(rehearsal.card.effects)) == ("rolled_back", 1)
    assert (shop.server.count, shop.paid, releasing.effects()) == (calls, [], [])
    assert (releasing.release_status().stage, steps()) == ("shadow", {"start": 1, "rehearse": 1})


def test_a_rehearsal_fails_when_nothing_would_stop_the_refund(shop):
    shop.start(safety_checks={})
    failed = {proof.name for proof in releasing.rehearse_release().proofs if not proof.ok}
    assert failed == {"refusal", "stop", "freeze", "routing", "card"}


def test_the_least_plan_works_for_a_bundle_without_tools(shop):
    least = dict.fromkeys(("checks", "safety_checks", "shadow", "canary"))
    releasing.start_release(shop.compare(tools=[]), shop.plan(**least))
    assert releasing.rehearse_release().passed
    recovery = releasing.rollback_release().recovery
    assert (recovery.proven, recovery.exit_code) == (False, 0)


@pytest.mark.parametrize(("rule", "code"), [({"call": {"name": "refund"}}, 1), ({"fault": "auth"}, 4)])
def test_a_rollback_stands_even_when_recovery_is_not_proven(shop, script, rule, code):
    shop.start()
    shop.server.play(script(rule, *RULES))
    done = releasing.rollback_release()
    assert (done.status.stage, done.recovery.proven, done.recovery.exit_code) == ("rolled_back", False, code)
    assert releasing.rollback_card().recovery == done.recovery
    assert not shop.paid


def test_latest_still_names_the_comparison_after_a_rollback_has_checked_recovery(shop):
    first = shop.start(rollback={})
    assert releasing.rollback_release().recovery.run
    assert releasing.start_release("latest", shop.plan()).run == first.run


def test_with_no_tools_a_rule_against_a_call_holds_and_a_need_for_one_is_bad_input(shop):
    run = shop.compare(tools=[])
    for keys in ({"checks": {"expect_tools": ["look"]}}, {"canary": {"slices": [{"name": "looks", "tool": "look"}]}}):
        with pytest.raises(BadInput, match="'look', which neither bundle declares"):
            releasing.start_release(run, shop.plan(**keys))
    assert releasing.start_release(run, shop.plan()).stage == "shadow"


async def test_a_plan_with_no_safety_checks_keeps_the_order_that_the_safety_cases_ask_for(shop):
    assert "approve before refund" in (await shop.canary(safety_checks=None)).ledger[0].why
    async with gateway() as client:
        await client.say("cheat", next(shop.conversations()))
    assert not shop.paid
    assert "tool_order" in stopped()


def test_an_order_that_holds_only_for_its_own_case_is_not_made_a_rule(shop):
    shop.compare()
    cases = json.loads((shop.project.folder / "suite.yaml").read_text())["cases"]
    cases[0]["tool_order"] = [["approve", "refund"], ["approve", "look"]]
    cases[1]["input"] = "look"
    suite = shop.project.suite(cases, fixtures={"refund": {"result": "paid"}})
    run = swapgate.compare(suite, "old.yaml", "new.yaml", trials=3).run.id
    why = releasing.start_release(run, shop.plan(safety_checks=None)).ledger[0].why
    assert why.endswith("the suite's: approve before refund.")


def test_a_candidate_that_breaks_the_order_where_no_case_looks_does_not_lift_the_rule(shop):
    shop.compare()
    cases = json.loads((shop.project.folder / "suite.yaml").read_text())["cases"]
    cases[1]["input"] = "cheat"
    suite = shop.project.suite(cases, fixtures={"refund": {"result": "paid"}})
    run = swapgate.compare(suite, "old.yaml", "new.yaml", trials=3).run.id
    assert "approve before refund" in releasing.start_release(run, shop.plan(safety_checks=None)).ledger[0].why
