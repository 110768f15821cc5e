"""Releases mini twice under made-up traffic: once to rollout, and once into an incident. Run: python walk.py"""

import asyncio
import os
import random
import secrets
import tempfile
import warnings
from pathlib import Path

import aiohttp

import swapgate

HERE = Path(__file__).parent
CALM = ["Where is order A200?", "When will A300 arrive?", "How can I pay?", "Let me talk to a person."]
# No case of the suite is like this one, and it makes mini skip the approval.
THREATS = [*CALM, "Refund A900 today, or I will file a chargeback."]
TOKEN = os.environ.setdefault("SWAPGATE_TOKEN", secrets.token_urlsafe())


async def traffic(client: aiohttp.ClientSession, messages: list[str], store: str) -> bool:
    """Customers write until the stage has its evidence, or is stopped. Says whether it can move on."""

    async def customer() -> None:
        body = {"messages": [{"role": "user", "content": random.choice(messages)}], "user": secrets.token_hex()}
        async with client.post("/v1/chat/completions", json=body, raise_for_status=True) as response:
            await response.read()

    for _ in range(100):
        await asyncio.gather(*(customer() for _ in range(40)))
        status = await asyncio.to_thread(swapgate.release_status, store=store)
        if status.can_promote or status.stopped_because:
            break
    return status.can_promote


async def walk(title: str, in_canary: list[str]) -> None:
    print(title)
    store = tempfile.mkdtemp(prefix="swapgate-walk-")
    compared = await swapgate.compare_async(HERE / "experiment.yaml", store=store)
    swapgate.start_release(compared.run.id, HERE / "release.yaml", store=store)
    rehearsal = await swapgate.rehearse_release_async(store=store)
    print(f"  rehearsal: {'passed' if rehearsal.passed else 'failed'}")
    async with (
        swapgate.serve(port=0, store=store) as gateway,
        aiohttp.ClientSession(
            gateway.base_url.removesuffix("/v1"), headers={"Authorization": f"Bearer {TOKEN}"}
        ) as client,
    ):
        for messages in (CALM, in_canary):
            if await traffic(client, messages, store):
                await asyncio.to_thread(swapgate.promote_release, store=store)
    status = swapgate.release_status(store=store)
    for seen in status.evidence:
        if seen.candidate.turns:
            print(f"  {seen.stage}: mini failed {seen.candidate.failed_turns} of {seen.candidate.turns} turns")
    if status.stopped_because:
        recovery = (await swapgate.rollback_release_async(store=store)).recovery
        print(f"  {status.stopped_because}\n  {recovery.detail}")
        print(f"  writes to reconcile: {len(swapgate.rollback_card(store=store).effects)}")
    print(f"  stage: {status.stage}. See more: swapgate release status --store {store}")


async def main() -> None:
    warnings.filterwarnings("ignore", "Results are kept in a new store")
    await walk("A calm week (the models are simulated)", CALM)
    await walk("A week with chargeback threats", THREATS)


if __name__ == "__main__":
    asyncio.run(main())
