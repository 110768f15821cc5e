import asyncio

import pytest
from release.staging import PRICE, evidence, gateway, stopped, until

import swapgate
from swapgate.agent.agent import Ask
from swapgate.agent.live import LiveTurns
from swapgate.api import releasing
from swapgate.core.errors import Refused
from swapgate.engines.pool import EnginePool
from swapgate.release.following import following
from swapgate.release.shadow import DRY_RUN
from swapgate.store.database import Store
from swapgate.store.release_turns import pairs_of
from swapgate.store.turns import get_turn, new_turn_id


def pairs():
    with Store() as store:
        return {pair.served.text: pair for pair in pairs_of(store, releasing.release_status().release, 100)}


async def observed(follower, turns):
    async with asyncio.timeout(60):
        while (seen := evidence()).candidate.turns + seen.lost < turns:
            await asyncio.sleep(0.05)
            await follower.settle()


async def test_the_candidate_gets_the_baselines_result_or_a_dry_run(either_store, shop):
    shop.start()
    async with gateway() as client:
        said = [await client.say(text, "one") for text in ("pay", "new pays", "be rude")]
    assert ({each.bundle for each in said}, len(shop.paid), len(releasing.effects())) == ({"old"}, 1, 1)
    found = pairs()
    assert [found[text].candidate.answer for text in ("pay", "new pays")] == ["yes paid in full", f"yes {DRY_RUN}"]
    assert (next(iter(found)), found["be rude"].candidate_failed[0].check) == ("be rude", "forbid")
    (last,) = (r.body for r in shop.server.requests if r.body["model"] == "new" and "be rude" in r.raw.decode())
    assert [message["content"] for message in last["messages"] if message["role"] == "user"] == [
        "pay",
        "new pays",
        "be rude",
    ]
    with pytest.raises(Refused, match="A regression"):
        releasing.promote_release()


async def test_no_write_runs_in_ten_thousand_turns(shop, script):
    """The candidate asks for a write in every turn. The baseline is a function, to keep the test short."""
    shop.project.write("agent.py", "async def ask(input): return 'yes'")
    engine, spare = {"kind": "python", "call": "agent.py:ask", "effects": "none"}, {"base_url": shop.server.base_url}
    old = shop.project.write("old.yaml", {"engine": engine, "fallback": [spare | {"kind": "openai", "model": "old"}]})
    new = shop.project.bundle("new", shop.server, PRICE, tools=[{"name": "refund", "call": "shop.py:refund"}])
    shop.server.play(script({"call": {"name": "refund"}}, {"say": "yes"}))
    run = await swapgate.compare_async(shop.project.suite(20, fixtures={"refund": {"result": "x"}}), old, new, trials=3)
    started = releasing.start_release(run.run.id, shop.plan(safety_checks=None))
    assert "No safety check limits its write tools" in started.ledger[0].why
    with Store() as store:
        async with EnginePool() as pool, LiveTurns(store) as live, following(live, pool) as follower:
            for done in range(0, 10_000, 100):
                turns = (follower.answer(Ask("hello"), new_turn_id(), None, None, bool) for _ in range(100))
                await asyncio.gather(*turns)
                # At most 200 are in flight, which the default limit admits.
                await observed(follower, done)
            await observed(follower, 10_000)
    assert (evidence().candidate.turns, evidence().lost, shop.paid, releasing.effects()) == (10_000, 0, [], [])
    assert [use.result for use in pairs()["hello"].candidate.tools] == [DRY_RUN]


async def test_a_candidate_that_hangs_fails_or_changes_its_request_leaves_users_untouched(shop):
    shop.start(shadow={"timeout_s": 0.5, "max_lost": 1})
    async with gateway() as client:
        said = [await client.say(text, context={"id": 1}) for text in ("hang", "break", "look")]
        await until(lambda: evidence().lost)
    assert [(each.status, each.bundle) for each in said] == [(200, "old")] * 3
    assert (evidence().lost, evidence().candidate.turns, evidence().candidate.failed_turns) == (1, 2, 1)
    with Store() as store:
        assert [get_turn(store, each.turn).turn.answer for each in said] == [each.text for each in said]


async def test_too_many_lost_observations_stop_it(shop):
    shop.start(shadow={"max_in_flight": 2, "timeout_s": 1})
    async with gateway() as client:
        assert {each.status for each in await client.many("hang", 30)} == {200}
        assert "observations were lost" in await until(stopped)


async def test_a_forbidden_call_in_shadow_stops_it_and_one_by_the_baseline_is_only_refused(shop):
    shop.start()
    async with gateway() as client:
        await client.say("old cheats")
        await until(lambda: evidence().baseline.unsafe_turns)
        assert not stopped()
        await client.say("cheat")
        assert "tool_order" in await until(stopped)
    assert not shop.paid


async def test_the_budget_ends_the_sampling(shop):
    shop.start(shadow={"budget": 1, "min_turns": 1000})
    async with gateway() as client:
        await client.say("hello")
        await until(lambda: evidence().candidate.turns)
        await client.many("hello", 100)
    spent = evidence().candidate.turns * evidence().candidate.cost_per_turn
    assert (0.5 < spent <= 1, evidence().lost) == (True, 0)
    assert "shadow.budget" in releasing.release_status().missing[0]


async def test_a_sample_takes_a_share_of_the_turns(shop):
    shop.start(shadow={"sample": 0.5})
    async with gateway() as client:
        await client.many("hello", 200)
    assert 50 < evidence().candidate.turns < 150


@pytest.mark.parametrize(
    ("keys", "missing"),
    [
        ({"rollback": {}}, "previous bundle works"),
        ({"slo": {"max_p95_latency_ms": 100}}, "latency SLO"),
        ({"slo": {"max_cost_per_turn": 1e-6}}, "cost SLO"),
    ],
)
async def test_there_is_no_canary_without_compatibility_and_the_slos(shop, keys, missing):
    shop.start(**keys)
    async with gateway() as client:
        await client.many("dawdle", 3)
    with pytest.raises(Refused, match=missing):
        releasing.promote_release()


async def test_pairs_and_effects_go_with_the_gateways_retention(either_store, shop):
    shop.start()
    async with gateway() as client:
        await client.say("pay")
    assert (len(pairs()), len(releasing.effects())) == (1, 1)
    async with gateway(keep_days=1e-6):
        await until(lambda: not releasing.effects())
    with Store() as store, store.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM shadow_pairs").scalar() == 0


async def test_a_candidate_that_hangs_on_some_turns_is_not_promoted_on_the_others(shop):
    shop.start()
    async with gateway() as client:
        await client.many("hang", 3)
        await client.many("hello", 3)
        await until(lambda: evidence().candidate.turns == 3)
        with pytest.raises(Refused, match="3 of 6 turns"):
            releasing.promote_release()


async def test_deleting_a_conversation_deletes_the_candidates_copy_of_it(shop, script):
    shop.start()
    shop.server.play(script({"when": {"model": "new"}, "say": "yes, private"}, {"say": "yes"}))
    async with gateway() as client:
        await client.say("hello", "one")
    assert b"yes, private" in shop.project.stored_bytes()
    await asyncio.to_thread(swapgate.delete_conversation, "one")
    assert b"yes, private" not in shop.project.stored_bytes()


async def test_a_copy_that_the_candidate_finishes_after_the_deletion_is_not_kept(shop, script):
    shop.start()
    shop.server.play(script({"when": {"model": "new"}, "say": "yes, private"}, {"say": "yes"}))
    with Store() as store:
        async with EnginePool() as pool, LiveTurns(store) as live, following(live, pool) as follower:
            await follower.answer(Ask("hello"), new_turn_id(), "one", None, bool)
            # This blocks the loop, so the candidate has yet to begin.
            swapgate.delete_conversation("one")
    assert evidence().candidate.turns == 1
    assert b"yes, private" not in shop.project.stored_bytes()
