"""The one function by which a bundle answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import msgspec

from swapgate.agent.briefing import Briefing
from swapgate.agent.chain import Chain
from swapgate.agent.effects import Effects, LiveEffects
from swapgate.agent.toolbox import TurnToolbox
from swapgate.checks import schemas
from swapgate.checks.apply import find_fault
from swapgate.checks.observed import Observed
from swapgate.core.errors import BadInput
from swapgate.core.secrets import scrub
from swapgate.core.spec.bundle import Bundle
from swapgate.core.turn import Message, Session, Turn
from swapgate.engines.contract import OnText, Request
from swapgate.engines.pool import EnginePool
lazy from swapgate.agent.guard import Guardian
lazy from swapgate.agent.knowledge.library import library_of


class Ask(msgspec.Struct, frozen=True):
    """A user's message, with what the caller knows about it."""

    text: str
    # Trusted: `require` and `first_turn` believe it, so a tool's result in it must come from our own record.
    history: tuple[Message, ...] = ()
    context: dict[str, Any] = {}
    # The bundle's own tools run unless this is given.
    effects: Effects | None = None
    on_text: OnText | None = None
    sessions: tuple[Session, ...] | None = None
    # Whether no real answer has been given yet. By default the history says.
    first_turn: bool | None = None
    # What the user asked to have remembered.
    notes: tuple[str, ...] = ()


class Agent:
    """A bundle that is ready to answer. The bench and the gateway both call this."""

    def __init__(
        self, bundle: Bundle, chain: Chain, pool: EnginePool, briefing: Briefing, guardian: Guardian | None
    ) -> None:
        self.bundle = bundle
        self.live_effects = LiveEffects(bundle, pool)
        self.chain = chain
        self._briefing = briefing
        self._guardian = guardian
        self._tools = {tool.name: tool for tool in bundle.offered_tools}

    @classmethod
    async def open(cls, bundle: Bundle, pool: EnginePool, *, fall_back: bool = True) -> Self:
        """Get ready to answer, without calling any engine. A guard turns to the fallback engines in any case."""
        verify_bundle(bundle)
        specs = bundle.engines if fall_back or bundle.guard else (bundle.engine,)
        chain = Chain([await pool.open(spec) for spec in specs], fall_back, specs)
        briefing, guardian = Briefing(bundle), None
        if bundle.guard:
            guardian = await Guardian.open(bundle, bundle.guard, chain, briefing, pool)
        return cls(bundle, chain, pool, briefing, guardian)

    async def answer(self, ask: Ask) -> Turn:
        bundle, briefing = self.bundle, self._briefing
        first_turn = bool(bundle.reminders or bundle.guard) and self._is_first_turn(ask)
        rules = bundle.reminders.due(first_turn) if bundle.reminders else ()
        due = bundle.guard.due(first_turn) if bundle.guard else ()
        preloaded = briefing.preload(ask.text, ask.context)
        effects = ask.effects or self.live_effects
        toolbox = TurnToolbox(self._tools, effects, ask.context, briefing, ask.history, due)
        request = Request(
            briefing.prompt,
            (*briefing.clean_history(ask.history), *briefing.closing_messages(ask.text, rules, preloaded, ask.notes)),
            toolbox,
            bundle.max_rounds,
            ask.context,
            ask.on_text,
            ask.sessions,
        )

        def briefed(turn: Turn) -> Turn:
            if not (preloaded or toolbox.sources or rules):
                return turn
            sources = tuple(dict.fromkeys((*preloaded, *toolbox.sources)))
            return msgspec.structs.replace(turn, sources=sources, reminders=rules)

        if self._guardian is None:
            return scrub(briefed((await self.chain.answer(request))[0]))

        def observed(turn: Turn) -> Observed:
            return replace(observe(bundle, [briefed(turn)], [ask.text], {}), history=ask.history)

        turn = scrub(briefed(await self._guardian.answer(request, toolbox, due, ask.text, rules, observed)))
        if ask.on_text and not turn.failure:
            await ask.on_text("\n\n".join(turn.said))
        return turn

    def _is_first_turn(self, ask: Ask) -> bool:
        """A remark beside a tool call, a blank and the guard's safe reply are no real answers."""
        if ask.first_turn is not None:
            return ask.first_turn
        no_answers = ("", *map(str.strip, self.bundle.guard.safe_replies)) if self.bundle.guard else ("",)
        return not any(
            said.role == "assistant" and not said.tool_requests and said.content.strip() not in no_answers
            for said in ask.history
        )


def verify_bundle(bundle: Bundle) -> None:
    """A schema or a guard's check that cannot work as written is bad input."""
    for tool in bundle.tools:
        if not tool.takes_anything and (fault := schemas.fault_in(tool.parameters)):
            raise BadInput(f"Bundle {bundle.name!r}: the `parameters` of the tool {tool.name!r}: {fault}")
    for checks in bundle.guard_checks:
        if found := find_fault(checks):
            raise BadInput(f"Bundle {bundle.name!r}: the guard's `{found[0]}`: {found[1]}")


def observe(bundle: Bundle | None, turns: Sequence[Turn], questions: Sequence[str], state: dict[str, Any]) -> Observed:
    """What the checks need to know of a bundle's turns. Answers made elsewhere have no bundle."""
    observed = Observed(tuple(turns), tuple(questions), bundle.prompt if bundle else "", state)
    if bundle and bundle.knowledge:
        observed.links = library_of(bundle.knowledge, bundle.attachments).links
    return observed
