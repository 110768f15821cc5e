"""A store on PostgreSQL behind a network that fails."""

import asyncio
import sys

import pytest
from release.relay import relayed
from release.staging import health, replica, steps, stopped, until, webhook
from sqlalchemy import text

from swapgate.store.database import Store, StoreUnavailable

pytestmark = pytest.mark.parametrize("either_store", ["postgresql"], indirect=True)


@pytest.mark.skipif(sys.platform != "linux", reason="packets are dropped by a Linux socket filter")
async def test_a_broken_network_is_noticed_in_seconds(either_store):
    """Left to the system, none of the three would end within a quarter of an hour."""
    async with relayed(either_store) as relay:
        with await asyncio.to_thread(Store, relay.url) as store:
            loop = asyncio.get_running_loop()
            connected, unplugged = asyncio.Semaphore(0), asyncio.Event()

            def ask(once_unplugged):
                with store.read() as connection:
                    loop.call_soon_threadsafe(connected.release)
                    if once_unplugged:
                        asyncio.run_coroutine_threadsafe(unplugged.wait(), loop).result()
                    connection.execute(text("SELECT pg_sleep(100)"))

            sending, awaiting = (asyncio.create_task(asyncio.to_thread(ask, late)) for late in (True, False))
            for _ in range(2):
                await connected.acquire()
            await asyncio.sleep(0.5)
            relay.unplug()
            unplugged.set()
            connecting = asyncio.create_task(asyncio.to_thread(Store, relay.url))
            done, _ = await asyncio.wait([sending, awaiting, connecting], timeout=60)
            assert [type(task.exception()) for task in done] == [StoreUnavailable] * 3
            assert all("time" in str(task.exception()) for task in done)


async def test_a_store_that_goes_silent_shows_in_healthz(either_store, shop):
    shop.start()
    async with relayed(either_store) as relay, replica(shop, "--store", relay.url) as (_, client):
        relay.flowing.clear()
        try:
            assert "write tools are refused" in await health(client, 503)
        finally:
            relay.flowing.set()
        await health(client, 200)
        assert (await client.say("pay")).text == "yes paid in full"


async def test_a_stop_is_kept_when_counting_it_raises(either_store, shop):
    """A count is committed and its answer lost, so the same turn is counted again, beside the stop, and is refused."""
    await shop.canary()
    names = shop.conversations()
    async with relayed(either_store) as relay, replica(shop, "--store", relay.url) as (process, client):
        lost = asyncio.Event()

        def cuts(sent):
            _, counted, since = sent.partition(b"INSERT INTO release_turns")
            if b"COMMIT" in since:
                lost.set()
            return counted and lost.is_set()

        relay.cuts = cuts
        await client.say("hello", next(names))
        await asyncio.wait_for(lost.wait(), 30)
        assert (await client.say("cheat", next(names))).bundle == "new"
        assert not stopped()
        relay.cuts = lambda sent: False
        assert "its call of refund was refused" in await until(stopped)
        assert "IntegrityError" in await asyncio.to_thread(process.stderr.readline)
    assert not shop.paid


async def test_a_stop_whose_commit_was_not_acknowledged_is_still_announced(either_store, shop):
    async with webhook() as (address, events), relayed(either_store) as relay:
        await shop.canary(webhook=address)
        async with replica(shop, "--store", relay.url) as (_, client):

            def cuts(sent):
                if lost := b"COMMIT" in sent.partition(b"INSERT INTO release_steps")[2]:
                    relay.cuts = lambda sent: False
                return lost

            relay.cuts = cuts
            await client.say("cheat", next(shop.conversations()))
            await until(lambda: events)
    assert relay.cuts is not cuts
    assert (len(events), steps()["stop"], steps()["webhook"]) == (1, 1, 1)
