import asyncio
from itertools import islice

import pytest
from release.staging import evidence, gateway, steps, stopped, until, webhook

from swapgate.agent.effects import IDEMPOTENCY_KEY, Invocation
from swapgate.api import releasing
from swapgate.core.errors import Refused
from swapgate.core.spec.tool import Tool
from swapgate.release.effects import RecordedEffects
from swapgate.store.database import Store


async def test_the_whole_way_with_one_gateway_and_no_restart(either_store, shop):
    shop.start(canary={"share": 0.5, "slices": [{"name": "ru", "context": {"lang": "ru"}, "min_turns": 1}]})
    async with gateway() as client:
        await client.many("hello", 3)
        await until(lambda: releasing.release_status().can_promote)
        releasing.promote_release()
        early = next(shop.conversations())
        await client.follows("new", early)
        for step in (releasing.promote_release, releasing.finish_release):
            with pytest.raises(Refused):
                step()
        assert 100 < sum(each.bundle == "new" for each in await client.many("hello", 300)) < 200
        await until(lambda: len(releasing.release_status().missing) == 1)
        assert "slice 'ru'" in releasing.release_status().missing[0]
        await client.say("hello", early, context={"lang": "ru"})
        await until(lambda: releasing.release_status().can_promote)
        late = set(islice(shop.conversations(False), 20))
        assert (releasing.promote_release().share, releasing.release_status().active) == (0.95, "old")
        await client.follows("new", next(name for name in shop.conversations() if name in late))
        assert (await client.say("hello", early)).bundle == "new"
        last = next(shop.conversations(False))
        assert (await client.say("hello", last)).bundle == "old"
        assert releasing.finish_release().active == "new"
        await client.follows("new", last)
        await releasing.rollback_release_async()
        await client.follows("old", early)
        releasing.start_release(shop.compare(candidate="newer"), shop.plan(candidate="newer"))
        async with asyncio.timeout(30):
            while not evidence().candidate.turns:
                await client.say("hello")


async def test_a_share_is_sticky_by_conversation_user_or_opening(shop):
    await shop.canary()
    async with gateway() as client:
        for number in range(10):
            opening = [{"role": "user", "content": f"hello {number}"}]
            later = [*opening, {"role": "assistant", "content": "yes"}, {"role": "user", "content": "more"}]
            for turns in (
                [client.say(text, f"c{number}", user=text) for text in "ab"],
                [client.say(text, user=f"u{number}") for text in "ab"],
                [client.say("", messages=messages) for messages in (opening, later)],
            ):
                assert len({each.bundle for each in await asyncio.gather(*turns)}) == 1
    seen = evidence()
    assert seen.baseline.conversations + seen.candidate.conversations == 30
    assert seen.baseline.turns + seen.candidate.turns == 60


async def test_a_conversation_has_one_outcome_and_the_latest_feedback_stands(either_store, shop):
    await shop.canary()
    names = shop.conversations()
    async with gateway() as client, gateway() as other:
        rude = next(names)
        await other.feedback([await client.say("be rude", rude) for _ in range(8)][-1].turn, False)
        turn = (await client.say("hello", next(names))).turn
        for _ in range(3):
            await other.feedback(turn, False)
        await until(lambda: evidence().candidate.failed_conversations == 2)
        await client.feedback(turn, True)
    side = evidence().candidate
    assert (side.conversations, side.failed_conversations, side.failed_turns, stopped()) == (2, 1, 8, None)


@pytest.mark.parametrize("text", ["be rude", "break"])
async def test_the_monitor_stops_a_candidate_that_fails(shop, text):
    await shop.canary()
    async with gateway() as client:
        await client.many(text, 80)
        assert "The monitor stopped it" in await until(stopped)


async def test_late_feedback_stops_what_could_have_been_promoted_and_it_stays_stopped(shop):
    await shop.canary()
    async with gateway() as client:
        turns = [each.turn for each in await client.many("hello", 250) if each.bundle == "new"][:20]
        await until(lambda: releasing.release_status().can_promote)
        for turn in turns:
            await client.feedback(turn, False)
        await until(stopped)
        for turn in turns:
            await client.feedback(turn, True)
    with pytest.raises(Refused, match="rolled back"):
        releasing.promote_release()


async def test_a_breached_slo_stops_it(shop):
    await shop.canary(slo={"max_cost_per_turn": 1})
    async with gateway() as client:
        await client.many("hello " * 2000, 100)
        assert "cost SLO is breached" in await until(stopped)


async def test_a_slow_candidate_is_stopped(shop, script):
    await shop.canary(slo={"max_p95_latency_ms": 1000})
    shop.server.play(script({"when": {"model": "new"}, "say": "yes", "latency_ms": 1001}, {"say": "yes"}))
    async with gateway() as client:
        await client.many("hello", 90, at_once=90)
        assert "latency SLO is breached" in await until(stopped)


async def test_a_check_that_gives_no_verdict_is_no_pass(shop):
    shop.project.write("check.py", "def fine(turn, question): return {'hello': True}[question]")
    await shop.canary(checks={"python": "check.py:fine"})
    async with gateway() as client:
        await client.many("other", 10)
    assert (evidence().lost, evidence().candidate.conversations) == (10, 0)
    assert "could not be graded" in releasing.release_status().missing[-1]


async def test_a_refund_without_approval(either_store, shop):
    async with webhook() as (address, events):
        await shop.canary(webhook=address)
        names = shop.conversations()
        async with gateway() as client, gateway() as other:
            earlier = await client.say("pay", returning := next(names))
            running = [asyncio.create_task(other.say(text, next(names))) for text in ("wait", "wait and pay")]
            await until(
                lambda: sum(b'"wait and pay"' in r.raw or b'"wait"}]' in r.raw for r in shop.server.requests) > 1
            )
            await asyncio.gather(client.say("cheat", next(names)), other.say("cheat", next(names)))
            assert "its call of refund was refused" in stopped()
            shop.let_go()
            reader, writer = await asyncio.gather(*running)
            assert (await client.say("hello", returning)).bundle == "old"
            assert b"paid in full" in shop.server.requests[-1].raw
        await releasing.rollback_release_async()
    assert (reader.status, reader.bundle, writer.bundle, "switched off" in writer.text) == (200, "new", "new", True)
    assert evidence().candidate.failed_conversations == evidence().candidate.unsafe_turns > 0
    (effect,) = releasing.rollback_card().effects
    assert ([effect.key], effect.turn, effect.outcome) == ([each["key"] for each in shop.paid], earlier.turn, "done")
    assert [(event["candidate"], event["automatic"]) for event in events] == [("new", True)]
    assert steps() == {"start": 1, "promote": 1, "stop": 1, "webhook": 1, "recovery": 1}
    assert b"made-up-hook-token" not in shop.project.stored_bytes()


async def test_an_approval_in_an_earlier_turn_counts_and_forbidden_words_stop_it(shop):
    await shop.canary(safety_checks={"tool_order": ["approve", "refund"], "forbid": ["fool"]})
    name = next(shop.conversations())
    async with gateway() as client:
        for text in ("approve", "cheat"):
            await client.say(text, name)
        assert (len(shop.paid), stopped()) == (1, None)
        await client.say("be rude", name)
        assert "safety check forbid" in stopped()


async def test_a_gateway_without_the_candidates_key_keeps_serving_the_baseline(shop, monkeypatch):
    monkeypatch.setenv("NEW_KEY", "made-up-key-for-new")
    releasing.start_release(shop.compare(engine={"key_env": "NEW_KEY"}), shop.plan())
    monkeypatch.delenv("NEW_KEY")
    async with gateway() as client:
        assert (await client.say("hello")).bundle == "old"
        async with client.session.get(client.base_url.replace("v1", "healthz")) as response:
            assert (response.status, (await response.json())["status"]) == (200, "degraded")
    assert evidence().lost == 1


async def test_dialogues_that_open_alike_and_have_no_id_are_shared_out_and_sticky(either_store, shop, script):
    await shop.canary()
    shop.server.play(script({"when": {"model": "new"}, "say": "yes, new"}, {"say": "yes, old"}))
    dialogues, sides = [[] for _ in range(30)], []
    async with gateway() as one, gateway() as other:
        for client, text in ((one, "/start"), (other, "more"), (one, "thanks")):
            sides.append([])
            for messages in dialogues:
                messages.append({"role": "user", "content": text})
                said = await client.say("", messages=messages)
                messages.append({"role": "assistant", "content": f"{said.text}\n"})
                sides[-1].append(said.bundle)
    assert set(sides[0]) == {"old", "new"}
    assert sides[0] == sides[1] == sides[2]
    seen = evidence()
    assert (seen.baseline.conversations, seen.candidate.conversations) == (sides[0].count("old"), sides[0].count("new"))


async def test_a_finished_release_needs_the_old_key_only_to_go_back(shop, monkeypatch):
    monkeypatch.setenv("OLD_KEY", "made-up-key-for-old")
    run = shop.compare(old_engine={"key_env": "OLD_KEY"})
    releasing.start_release(run, shop.plan(canary={"share": 0.9, "margin": 0.9}))
    for turns in (3, 15):
        async with gateway() as client:
            await client.many("hello", turns)
        releasing.promote_release()
    releasing.finish_release()
    monkeypatch.delenv("OLD_KEY")
    async with gateway() as client:
        assert ((await client.say("pay")).bundle, len(shop.paid)) == ("new", 1)
        assert (await releasing.rollback_release_async()).recovery.result == "unverified"
        assert ((await client.say("pay")).status, len(shop.paid)) == (200, 1)
        monkeypatch.setenv("OLD_KEY", "made-up-key-for-old")
        await client.follows("old", "any")


async def test_a_write_that_waited_for_the_ledger_is_frozen_by_a_stop_meanwhile(either_store):
    ran, stops = [], []

    class Paying:
        async def perform(self, invocation):
            ran.append(invocation)

    with Store() as store:
        effects = RecordedEffects(store, Paying(), "turn", None, "new", "release", lambda: bool(stops))
        asyncio.get_running_loop().call_soon(stops.append, True)
        outcome = await effects.perform(Invocation(Tool("refund", effect="write"), {}, {IDEMPOTENCY_KEY: "key"}))
    assert (ran, outcome.ran, releasing.effects()) == ([], False, [])
