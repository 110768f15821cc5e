"""One release as one gateway serves it: routing each turn, shadowing it, and grading what came of it."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from msgspec.structs import replace

from swapgate.agent.agent import Agent, Ask
from swapgate.agent.effects import Effects
from swapgate.agent.live import LiveTurns
from swapgate.core.programs import describe_error
from swapgate.core.release import UNDER_WAY, Stage, Standing
from swapgate.core.spec.bundle import Bundle
from swapgate.core.trial import Verdict
from swapgate.release.counting import Alarm, Begun, Lost, Paired, Seen, Served, graded
from swapgate.release.effects import ON_CALLS, RecordedEffects, VettedEffects
from swapgate.release.evidence import shadow_allowance
from swapgate.release.grading import LiveGrader, is_ungraded
from swapgate.release.routing import Dialogues, gets_candidate, identity_of, is_in
from swapgate.release.shadow import ShadowEffects
from swapgate.store.release_turns import Placement, Shadowed
from swapgate.store.turns import LiveTurn

_log = logging.getLogger(__name__)
# Work off the user's path begins on a beat, so that it comes between few of the users' turns and not between all.
_BEAT_S = 0.025
_SHARED = ("canary", "rollout")


@dataclass(frozen=True)
class Challenger:
    """The candidate, its copy for shadow, and what grades both sides."""

    agent: Agent
    shadow: Agent
    grader: LiveGrader


class ServedRelease:
    """`seen` waits to be counted. `report` has it counted at once."""

    def __init__(self, standing: Standing, live: LiveTurns, report: Callable[[], Awaitable[None]]) -> None:
        self.standing = standing
        self.release = standing.release
        # Each is None while this process cannot open it, or has had no need to. One at least is open.
        self.baseline: Agent | None = None
        self.challenger: Challenger | None = None
        self.seen: list[Seen] = []
        self.background: set[asyncio.Task[None]] = set()
        # Shadow turns that have begun, and are not yet in the stored sums.
        self.uncounted_shadows = 0
        self._live = live
        self._report = report
        self._plan = standing.release.plan
        self._rules_on_calls = self._plan.safety.only(ON_CALLS)
        self._vets_calls = bool(self._rules_on_calls.asked())
        self._dialogues = Dialogues(live.store, standing.release.id)
        self._halted = False

    @property
    def stage(self) -> Stage:
        """A stop holds here from the moment that it is found, even if the store cannot be told."""
        return "rolled_back" if self._halted and self.standing.stage in UNDER_WAY else self.standing.stage

    @property
    def name(self) -> str:
        most_get_it = self.challenger and (self.baseline is None or self.release.share_in(self.stage) > 0.5)
        return (self.release.candidate if most_get_it else self.release.baseline).name

    async def answer(
        self, ask: Ask, turn_id: str, conversation: str | None, user: str | None, on_routed: Callable[[Bundle], None]
    ) -> LiveTurn:
        stage, challenger = self.stage, self.challenger
        identity = await self._identity(ask, turn_id, conversation, user) if stage in _SHARED else ""
        agent = self._agent_for(identity, stage)
        on_candidate = agent is not self.baseline
        on_routed(agent.bundle)
        if agent.bundle.tools:
            ask = replace(ask, effects=self._effects(ask.effects or agent.live_effects, agent, turn_id, conversation))
        # A tool may change the context that it is given.
        context = deepcopy(ask.context) if ask.context and stage == "shadow" else {}
        beside = partial(self._dialogues.rows, identity, ask) if identity and not (conversation or user) else None
        record = await self._live.answer(agent, ask, turn_id, conversation, beside)
        if stage == "shadow" and self.stage == "shadow":
            self._sample(record, Ask(ask.text, record.history, context, first_turn=ask.first_turn, notes=record.notes))
        elif challenger and stage in _SHARED:
            placement = Placement(turn_id, self.release.id, stage, f"{stage[0]}{identity}", on_candidate)
            unsafe = challenger.grader.unsafe(agent.bundle, record, record.turn)
            if on_candidate and unsafe:
                await self._stop_if_unsafe(turn_id, unsafe)
            if not challenger.grader.calls_out:
                self.seen.append(await self._grade(challenger, agent, record, placement, unsafe))
            elif self._has_room(stage):
                self._begin(stage, self._grade(challenger, agent, record, placement, unsafe))
        return record

    async def _identity(self, ask: Ask, turn_id: str, conversation: str | None, user: str | None) -> str:
        if conversation:
            return identity_of(self.release.id, "conversation", conversation)
        return identity_of(self.release.id, "user", user) if user else await self._dialogues.identity(ask, turn_id)

    def _agent_for(self, identity: str, stage: Stage) -> Agent:
        chosen = gets_candidate(identity, self.release.share_in(stage)) if identity else stage == "finished"
        candidate = self.challenger.agent if self.challenger else None
        agent = (candidate or self.baseline) if chosen else (self.baseline or candidate)
        assert agent
        return agent

    def _effects(self, inner: Effects, agent: Agent, turn_id: str, conversation: str | None) -> Effects:
        where = (self._live.store, inner, turn_id, conversation, agent.bundle.name)
        if agent is self.baseline:
            return self._vetted(RecordedEffects(*where), None)
        return self._vetted(RecordedEffects(*where, self.release.id, lambda: self.stage == "rolled_back"), turn_id)

    def _vetted(self, effects: Effects, candidates_turn: str | None) -> Effects:
        if not self._vets_calls:
            return effects
        on_unsafe = partial(self._stop, candidates_turn) if candidates_turn else None
        return VettedEffects(effects, self._rules_on_calls, on_unsafe)

    async def _stop_if_unsafe(self, turn_id: str, failed: Sequence[Verdict]) -> None:
        if check := next((verdict.check for verdict in failed if not verdict.error), None):
            await self._stop(turn_id, check)

    async def _stop(self, turn_id: str, check: str, tool: str | None = None) -> None:
        """The reason goes into the ledger and the webhook, so it holds none of the users' text."""
        if self.stage in UNDER_WAY:
            self._halted = True
            refused = f", and its call of {tool} was refused" if tool else ""
            self.seen.append(Alarm(f"The candidate failed the safety check {check} in turn {turn_id}{refused}."))
            await asyncio.shield(self._report())

    async def _grade(
        self, challenger: Challenger, agent: Agent, record: LiveTurn, placement: Placement, unsafe: Sequence[Verdict]
    ) -> Seen:
        failed = (*unsafe, *await challenger.grader.failed(agent.bundle, record, record.turn))
        if is_ungraded(failed):
            return _lost(placement.stage, failed[0].evidence)
        slices = self._plan.canary.slices if placement.on_candidate else ()
        return Served(placement, graded(record.turn, failed), [each.name for each in slices if is_in(each, record)])

    def _sample(self, record: LiveTurn, ask: Ask) -> None:
        is_sampled = random.random() < self._plan.shadow.sample
        if not is_sampled or not shadow_allowance(self._plan, self.standing.tallies["shadow"], self.uncounted_shadows):
            return
        if self.challenger is None:
            self.seen.append(Lost("shadow"))
        elif self._has_room("shadow"):
            self.uncounted_shadows += 1
            self.seen.append(Begun())
            self._begin("shadow", self._shadow(self.challenger, record, ask))

    async def _shadow(self, challenger: Challenger, record: LiveTurn, ask: Ask) -> Seen:
        assert self.baseline
        grader, baseline, candidate = challenger.grader, self.baseline.bundle, challenger.shadow.bundle
        writers = {tool.name for tool in (*baseline.tools, *candidate.tools) if tool.effect == "write"}
        effects = self._vetted(ShadowEffects(record.turn, writers, challenger.shadow.live_effects), record.id)
        turn = await challenger.shadow.answer(replace(ask, effects=effects))
        await self._stop_if_unsafe(record.id, unsafe := grader.unsafe(candidate, record, turn))
        own = (*unsafe, *await grader.failed(candidate, record, turn))
        served = (*grader.unsafe(baseline, record, record.turn), *await grader.failed(baseline, record, record.turn))
        if ungraded := next(filter(is_ungraded, (own, served)), None):
            return _lost("shadow", ungraded[0].evidence)
        return Paired(record.id, graded(record.turn, served), Shadowed(turn, served, own))

    def _has_room(self, stage: Stage) -> bool:
        """Work off the user's path is never queued: what does not fit is counted as lost."""
        if len(self.background) < self._plan.shadow.max_in_flight:
            return True
        self.seen.append(Lost(stage))
        return False

    def _begin(self, stage: Stage, observing: Coroutine[Any, Any, Seen]) -> None:
        task = asyncio.create_task(self._observe(stage, observing))
        self.background.add(task)
        task.add_done_callback(self.background.discard)

    async def _observe(self, stage: Stage, observing: Coroutine[Any, Any, Seen]) -> None:
        seen: Seen = Lost(stage, begun=True)
        try:
            await asyncio.sleep(-time.monotonic() % _BEAT_S)
            async with asyncio.timeout(self._plan.shadow.timeout_s):
                seen = await observing
        except Exception as error:
            seen = _lost(stage, describe_error(error))
        finally:
            observing.close()
            self.seen.append(seen)


@lru_cache(maxsize=100)
def _lost(stage: Stage, why: str) -> Lost:
    """Each cause is logged once, since it may strike every turn."""
    _log.warning("An observation in %s was lost: %r", stage, why)
    return Lost(stage, begun=True)
