"""Grading the turns of a trial, whether they were just played or stored long ago."""

from collections.abc import Sequence
from typing import Any, Self

from swapgate.agent.agent import observe
from swapgate.checks.apply import apply_checks
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.suite import Case, Suite
from swapgate.core.trial import Slot, Trial
from swapgate.core.turn import Turn
from swapgate.engines.pool import EnginePool


class TrialGrader:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite

    @classmethod
    async def open(cls, suite: Suite, bundles: Sequence[Bundle], pool: EnginePool) -> Self:
        """Get ready to grade these bundles' answers, without calling any engine."""
        return cls(suite)

    async def grade(
        self, slot: Slot, case: Case, bundle: Bundle | None, turns: Sequence[Turn], state: dict[str, Any]
    ) -> Trial:
        verdicts = apply_checks(case, observe(bundle, turns, case.questions, state), case.safety)
        return Trial(slot, tuple(turns), tuple(verdicts), state=state)
