"""Gateways as processes of their own, which share a store, and die or lose it."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import islice

import aiohttp
import pytest
from release.staging import gateway, health, replica, steps, until

from swapgate.api import releasing
from swapgate.release.moving import roll_back
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.releases import changing
from swapgate.store.turns import get_turn

on_postgresql = pytest.mark.parametrize("either_store", ["postgresql"], indirect=True)


@on_postgresql
async def test_a_safety_failure_on_one_replica_stops_writes_on_both_under_load(either_store, shop):
    await shop.canary()
    names, said, ended = shop.conversations(), [], asyncio.Event()

    async def load(client, conversation):
        for _ in range(200):
            said.append(await client.say("pay", conversation))
            if ended.is_set() and said[-1].bundle == "old":
                return

    async with replica(shop) as (_, one), replica(shop) as (_, two), asyncio.timeout(120):
        loads = asyncio.gather(*(load(client, next(names)) for client in (one, two) for _ in range(6)))
        await until(lambda: len(shop.paid) >= 60)
        await one.say("cheat", next(names))
        ended.set()
        await loads
    assert {each.status for each in said} == {200}
    assert {each.bundle for each in said} == {"old", "new"}
    effects = releasing.effects()
    assert sorted(effect.key for effect in effects) == sorted(payment["key"] for payment in shop.paid)
    assert ({effect.outcome for effect in effects}, steps()["stop"]) == ({"done"}, 1)
    card = releasing.rollback_card()
    last_begun = max(datetime.fromisoformat(effect.at) for effect in card.effects)
    assert (last_begun - datetime.fromisoformat(card.stop.at)).total_seconds() < 1


async def test_killing_a_replica_mid_turn_loses_no_delivered_turn(either_store, shop):
    await shop.canary()
    first, second = islice(shop.conversations(), 2)
    async with replica(shop) as (process, client):
        delivered = [await client.say("hello", first), *await client.many("hello", 20)]
        cut_off = [asyncio.create_task(client.say("pay slowly", first))]
        await shop.waiting()
        delivered.append(await client.say("pay", second))
        process.kill()
        (error,) = await asyncio.gather(*cut_off, return_exceptions=True)
    assert isinstance(error, aiohttp.ClientError)
    with Store() as store:
        assert all(get_turn(store, each.turn) for each in delivered)
    assert [effect.key for effect in releasing.release_status().unknown_effects] == [shop.paid[0]["key"]]
    async with gateway() as survivor:
        assert (await survivor.say("hello again", first)).status == 200
    assert b"may have taken effect" in shop.server.requests[-1].raw
    await releasing.rollback_release_async()
    assert [effect.outcome for effect in releasing.rollback_card().effects] == ["unknown", "done"]


@on_postgresql
@pytest.mark.parametrize("bundle", [None, "old.yaml"])
async def test_no_write_runs_while_the_store_is_unreachable(either_store, shop, bundle):
    import psycopg

    shop.start()
    name = either_store.rpartition("/")[2]

    with psycopg.connect(os.environ["TEST_POSTGRES_URL"], autocommit=True) as admin:
        async with gateway(bundle) as client:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])
            assert "write tools are refused" in await health(client, 503)
            assert ((await client.say("pay")).status, shop.paid) == (503, [])
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
            await health(client, 200)
            assert (await client.say("pay")).text == "yes paid in full"
    assert [effect.key for effect in releasing.effects()] == [payment["key"] for payment in shop.paid]


@on_postgresql
def test_a_replica_that_goes_silent_while_it_counts_does_not_block_a_rollback(either_store, shop):
    shop.start()
    with Store() as store, ThreadPoolExecutor(1) as other, pytest.raises(StoreUnavailable), changing(store):
        assert other.submit(roll_back, store, None, None).result(timeout=60)[0].stage == "rolled_back"
