"""Grading a live turn by the plan, alike on both sides."""

from collections.abc import Iterator, Sequence
from typing import Self

from msgspec.structs import replace

from swapgate.agent.agent import observe
from swapgate.agent.grading import Grader
from swapgate.agent.tool_rules import prohibited
from swapgate.checks.apply import apply_checks
from swapgate.checks.observed import Observed
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.checks import Checks
from swapgate.core.spec.release import ReleasePlan
from swapgate.core.trial import Verdict
from swapgate.core.turn import Turn
from swapgate.engines.pool import EnginePool
from swapgate.store.turns import LiveTurn


class LiveGrader:
    """`tool_order` reads the conversation, as it does before a call: an approval in an earlier turn counts."""

    def __init__(self, plan: ReleasePlan, grader: Grader) -> None:
        self.calls_out = bool(plan.checks.python or plan.checks.judge)
        self._grader = grader
        self._checks, self._order = _apart(plan.checks)
        self._safety_checks, self._safety_order = _apart(plan.safety)
        self._has_safety_checks = bool(plan.safety.asked())

    @classmethod
    async def open(cls, plan: ReleasePlan, bundles: Sequence[Bundle], pool: EnginePool) -> Self:
        return cls(plan, await Grader.open([plan.checks], plan.attachments, pool, bundles))

    def unsafe(self, bundle: Bundle, asked: LiveTurn, turn: Turn) -> tuple[Verdict, ...]:
        """The safety checks that the turn failed."""
        if not self._has_safety_checks:
            return ()
        verdicts = apply_checks(self._safety_checks, _observed(bundle, asked, turn), safety=True)
        failed = (verdict for verdict in verdicts if verdict.safety and not verdict.ok)
        return (*failed, *_out_of_order(self._safety_order, asked, turn, safety=True))

    async def failed(self, bundle: Bundle, asked: LiveTurn, turn: Turn) -> tuple[Verdict, ...]:
        """The other checks that it failed, `answered` and `complete` among them."""
        verdicts = await self._grader.grade(self._checks, _observed(bundle, asked, turn))
        return (*(verdict for verdict in verdicts if not verdict.ok), *_out_of_order(self._order, asked, turn))


def is_ungraded(failed: Sequence[Verdict]) -> bool:
    """Whether all that is held against a turn is that a check could not run."""
    return bool(failed) and all(verdict.error for verdict in failed)


def _apart(checks: Checks) -> tuple[Checks, Checks]:
    return replace(checks, tool_order=()), Checks(tool_order=checks.tool_order)


def _observed(bundle: Bundle, asked: LiveTurn, turn: Turn) -> Observed:
    observed = observe(bundle, (turn,), (asked.text,), {})
    observed.history = asked.history
    return observed


def _out_of_order(order: Checks, asked: LiveTurn, turn: Turn, safety: bool = False) -> Iterator[Verdict]:
    for place, use in enumerate(turn.tools if order.tool_order else ()):
        if broken := prohibited(order, use, turn.tools[:place], asked.history, 0):
            yield Verdict(broken[0], False, broken[1], safety)
            return
