"""What stands between a served turn and its tools: the safety checks, the freeze, and the effects ledger."""

import logging
import time
from collections.abc import Awaitable, Callable

import msgspec
from msgspec.structs import replace

from swapgate.agent.effects import IDEMPOTENCY_KEY, Effects, Invocation, Outcome, turned_down
from swapgate.agent.tool_rules import prohibited
from swapgate.core.spec.checks import Checks
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.effects import Effect, EffectOutcome, begin_effect, end_effect, withdraw_effect
from swapgate.store.runs import now

_log = logging.getLogger(__name__)
# The safety checks that can be applied before a call.
ON_CALLS = frozenset({"forbid_tools", "tool_order"})


class RecordedEffects(msgspec.Struct, frozen=True):
    """No write runs until it is in the ledger. `release` is given for a candidate, whose writes a stop freezes."""

    store: Store
    inner: Effects
    turn: str
    conversation: str | None
    bundle: str
    release: str | None = None
    # A stop that this process has decided on, and may not yet have stored.
    is_frozen: Callable[[], bool] = bool

    async def perform(self, invocation: Invocation) -> Outcome:
        tool = invocation.tool
        if tool.effect != "write":
            return await self.inner.perform(invocation)
        effect = Effect(
            key=invocation.supplied[IDEMPOTENCY_KEY],
            at=now(),
            turn=self.turn,
            conversation=self.conversation,
            bundle=self.bundle,
            release=self.release,
            tool=tool.name,
            args=invocation.own_args,
        )
        try:
            if self.is_frozen() or not await begin_effect(self.store, effect, time.time()):
                return _frozen(tool.name)
            # The stop may have come while the ledger was being written.
            if self.is_frozen():
                await withdraw_effect(self.store, effect)
                return _frozen(tool.name)
        except StoreUnavailable:
            return turned_down(f"{tool.name} cannot be used now, since it cannot be recorded.")
        outcome = await self.inner.perform(invocation)
        try:
            await end_effect(self.store, replace(effect, outcome=_outcome_of(outcome), result=outcome.result))
        except StoreUnavailable:
            _log.error("The effect %s stays of unknown outcome in the ledger: %s", effect.key, _outcome_of(outcome))
        return outcome


def _frozen(tool: str) -> Outcome:
    return turned_down(f"{tool} is switched off for this turn. Ask the user to write again.")


def _outcome_of(outcome: Outcome) -> EffectOutcome:
    return "unknown" if outcome.unknown else "done" if outcome.ok else "failed" if outcome.ran else "not_run"


class VettedEffects(msgspec.Struct, frozen=True):
    """A call that would fail a safety check is refused. `on_unsafe` is told the check and the tool."""

    inner: Effects
    checks: Checks
    on_unsafe: Callable[[str, str], Awaitable[None]] | None = None

    async def perform(self, invocation: Invocation) -> Outcome:
        assert invocation.call
        broken = prohibited(self.checks, invocation.call, invocation.done, invocation.history, 0)
        if broken is None:
            return await self.inner.perform(invocation)
        if self.on_unsafe:
            await self.on_unsafe(broken[0], invocation.tool.name)
        return turned_down(f"{broken[1]}.")
