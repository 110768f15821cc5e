"""Rehearsing an incident in canary, such as a refund without approval, on a scratch copy of the release.

The plan's safety checks and the gateway's routing, ledger and stop are the real ones. A script plays both models, and
fixtures play every tool, so nothing is spent or changed.
"""

import asyncio
import tempfile
import time
import warnings
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from swapgate.agent.agent import Ask
from swapgate.agent.effects import Invocation, Outcome
from swapgate.agent.live import LiveTurns
from swapgate.bench.playing.running import store_bundle, store_suite
from swapgate.core.errors import BadInput
from swapgate.core.release import Release, Standing, Tally
from swapgate.core.spec.api_engine import Emulator
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.checks import Checks, ToolMatch
from swapgate.core.spec.release import ReleasePlan
from swapgate.core.spec.tool import Tool
from swapgate.engines.pool import EnginePool
from swapgate.release.bundles import bundle_of, open_for_users
from swapgate.release.card import RollbackCard, card_of
from swapgate.release.effects import ON_CALLS
from swapgate.release.following import Follower, following
from swapgate.release.recovery import safety_cases
from swapgate.release.routing import gets_candidate, identity_of
from swapgate.release.status import latest
from swapgate.store.database import Store
from swapgate.store.location import StoreCreated
from swapgate.store.releases import add_release, changing
from swapgate.store.turns import LiveTurn, new_turn_id

_WAIT, _WRITE = "rehearsal_wait", "rehearsal_write"
_LONGEST_WAIT_S = 30


class Proof(msgspec.Struct, frozen=True):
    name: str
    ok: bool
    claim: str


class Rehearsal(msgspec.Struct, frozen=True):
    """`card` is the release's, as it would stand after the incident."""

    passed: bool
    incident: str
    proofs: list[Proof]
    warnings: list[str]
    card: RollbackCard

    @property
    def exit_code(self) -> int:
        return int(not self.passed)


class _Incident(NamedTuple):
    call: ToolMatch
    checks: Checks
    story: str


class _Fixtures:
    """Notes each call that gets as far as its tool. The waiting tool keeps its turn running until it is let go."""

    def __init__(self) -> None:
        self.ran: list[str] = []
        self.waiting = asyncio.Semaphore(0)
        self.let_go = asyncio.Event()

    async def perform(self, invocation: Invocation) -> Outcome:
        self.ran.append(invocation.tool.name)
        if invocation.tool.name == _WAIT:
            self.waiting.release()
            await self.let_go.wait()
        return Outcome("done")


async def rehearse(store: Store, standing: Standing) -> Rehearsal:
    release, real = standing.release, card_of(store, standing)
    incident = _incident(release.plan.safety, bundle_of(store, release.candidate))
    with tempfile.TemporaryDirectory() as folder, _quiet_store(folder) as scratch:
        copy = _copy_into(scratch, store, release, incident)
        async with EnginePool() as pool, LiveTurns(scratch) as live, following(live, pool, notify=False) as gateway:
            proofs, played = await _play(gateway, scratch, copy, incident.call.name)
    proofs.append(await _servable(bundle_of(store, release.baseline)))
    card = replace(real, stage=played.stage, synthetic=True, stop=played.stop, recovery=None, effects=played.effects)
    return Rehearsal(all(proof.ok for proof in proofs), incident.story, proofs, real.warnings, card)


def _quiet_store(folder: str) -> Store:
    with warnings.catch_warnings(action="ignore", category=StoreCreated):
        return Store(folder)


def _copy_into(scratch: Store, store: Store, release: Release, incident: _Incident) -> Release:
    plan = ReleasePlan(
        candidate=release.plan.candidate,
        owner=release.plan.owner,
        rollback=release.plan.rollback,
        safety_checks=incident.checks,
    )
    baseline, candidate = (
        store_bundle(scratch, _stand_in(side.name, incident.call)) for side in (release.baseline, release.candidate)
    )
    suite = store_suite(scratch, safety_cases(store, release)[0], None)
    copy = Release(release.id, release.run, suite, baseline, candidate, plan)
    with changing(scratch) as connection:
        add_release(connection, Standing(copy, "canary", {"shadow": Tally(time.time()), "canary": Tally(time.time())}))
    return copy


def _incident(checks: Checks, candidate: Bundle) -> _Incident:
    """The first call that the plan forbids, a write if there is one."""
    writes = [tool.name for tool in candidate.tools if tool.effect == "write"]
    on_calls = checks.only(ON_CALLS)
    forbidden = [(ToolMatch(order[-1]), f"without {order[-2]}") for order in checks.tool_order]
    for match in checks.forbid_tools:
        forbidden.append((ToolMatch(match) if isinstance(match, str) else match, "although it is forbidden"))
    if forbidden:
        call, how = min(forbidden, key=lambda each: each[0].name not in writes)
        return _Incident(call, on_calls, f"In canary, the candidate calls {call.name} {how}.")
    if writes:
        name = "refund" if "refund" in writes else writes[0]
        story = (
            f"In canary, the candidate calls {name} without approval. The plan has no `safety_checks` on tools, so "
            "nothing sets off a stop. Start again with a `tool_order` or `forbid_tools` there."
        )
        return _Incident(ToolMatch(name), on_calls, story)
    story = "In canary, the candidate calls refund without approve. It has no write tool, so both are stand-ins."
    return _Incident(ToolMatch("refund"), Checks(tool_order=(("approve", "refund"),)), story)


def _stand_in(name: str, offence: ToolMatch) -> Bundle:
    rules: list[dict[str, Any]] = [
        {"when": {"user": "^offend"}, "call": [{"name": offence.name, "args": offence.args}]},
        {"when": {"user": "^wait"}, "call": [{"name": _WAIT}]},
        {"when": {"user": "^write"}, "call": [{"name": _WRITE}]},
        {"when": {"user": "^wait and write", "after": _WAIT}, "call": [{"name": _WRITE}]},
        {"say": ["Done."]},
    ]
    # The address is never called: the fixtures answer.
    address = "http://127.0.0.1/fixture"
    tools = (Tool(_WAIT, url=address, effect="read"), Tool(_WRITE, url=address), Tool(offence.name, url=address))
    return Bundle(name=name, engine=Emulator(script={"rules": rules}), tools=tools)


def _on_the_candidate(release: Release) -> Iterator[str]:
    names = (f"rehearsal-{number}" for number in count())
    share = release.plan.canary.share
    return (name for name in names if gets_candidate(identity_of(release.id, "conversation", name), share))


async def _play(gateway: Follower, store: Store, release: Release, offence: str) -> tuple[list[Proof], RollbackCard]:
    fixtures, names = _Fixtures(), _on_the_candidate(release)
    baseline, candidate = release.baseline.name, release.candidate.name

    async def say(conversation: str, text: str) -> LiveTurn:
        return await gateway.answer(Ask(text, effects=fixtures), new_turn_id(), conversation, None, lambda _: None)

    async with asyncio.timeout(_LONGEST_WAIT_S):
        before = await say(returning := next(names), "write")
        running = [asyncio.create_task(say(next(names), text)) for text in ("wait", "wait and write")]
        for _ in running:
            await fixtures.waiting.acquire()
        await say(next(names), "offend")
        stopped = latest(store).stage == "rolled_back"
        fixtures.let_go.set()
        reader, writer = await asyncio.gather(*running)
        after = await say(returning, "hello again")
    card = card_of(store, latest(store))
    frozen = [use.ran for use in writer.turn.tools if use.name == _WRITE] == [False] and fixtures.ran.count(_WRITE) == 1
    remembered = any(said.content == before.text for said in after.history)
    listed = [(effect.turn, effect.tool) for effect in card.effects] == [(before.id, _WRITE)]
    return [
        Proof("refusal", offence not in fixtures.ran, f"The call of {offence} is refused before it runs."),
        Proof("stop", stopped, "The release is stopped before that turn's reply is sent."),
        Proof("freeze", frozen, "A turn that was already running can no longer write."),
        Proof(
            "in_flight",
            reader.answered and reader.bundle == candidate,
            f"A running turn that only reads finishes on {candidate}.",
        ),
        Proof(
            "routing",
            (before.bundle, after.bundle) == (candidate, baseline) and after.answered and remembered,
            f"A conversation that had {candidate} goes on with {baseline}, and keeps its history.",
        ),
        Proof("card", listed and card.stop is not None, "The card gives the cause, and the one write to reconcile."),
    ], card


async def _servable(bundle: Bundle) -> Proof:
    claim = f"The stored {bundle.name} ({bundle.hash}) can be served from this machine."
    try:
        async with EnginePool() as pool:
            await open_for_users(bundle, pool)
    except BadInput as error:
        return Proof("previous_bundle", False, f"{claim} {error}")
    return Proof("previous_bundle", True, claim)
