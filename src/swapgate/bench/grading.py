"""Grading the turns of a trial, whether they were just played or stored long ago."""

from collections.abc import Sequence
from typing import Any, Self

import msgspec

from swapgate.agent.agent import observe
from swapgate.agent.grading import Grader
from swapgate.checks.flags import Flagger
from swapgate.core.nested import strings_in
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.own_engine import OWN_ENGINES
from swapgate.core.spec.suite import Case, Suite
from swapgate.core.trial import Slot, Trial
from swapgate.core.turn import Turn
from swapgate.engines.pool import EnginePool


class TrialGrader:
    def __init__(self, suite: Suite, grader: Grader) -> None:
        self.grader = grader
        self._suite = suite
        self._flaggers: dict[str | None, Flagger] = {}

    @classmethod
    async def open(
        cls, suite: Suite, bundles: Sequence[Bundle], pool: EnginePool, cases: Sequence[Case] | None = None
    ) -> Self:
        """Get ready to grade these bundles' answers to these cases, or to all, without calling any engine."""
        chosen = suite.cases if cases is None else cases
        return cls(suite, await Grader.open(chosen, suite.attachments, pool, bundles))

    async def grade(
        self, slot: Slot, case: Case, bundle: Bundle | None, turns: Sequence[Turn], state: dict[str, Any]
    ) -> Trial:
        observed = observe(bundle, turns, case.questions, state)
        observed.history = case.history
        # The user's own agent keeps its prompt to itself, unless the bundle repeats it.
        if bundle is None or (not bundle.prompt and isinstance(bundle.engine, OWN_ENGINES)):
            observed.prompt = None
        verdicts = await self.grader.grade(case, observed, case.safety)
        return Trial(slot, tuple(turns), tuple(verdicts), self._flagger(bundle).flags(observed), state)

    def _flagger(self, bundle: Bundle | None) -> Flagger:
        key = bundle.hash if bundle else None
        if key not in self._flaggers:
            self._flaggers[key] = Flagger(self._suite.hedge_words, lambda: self._known_text(bundle))
        return self._flaggers[key]

    def _known_text(self, bundle: Bundle | None) -> str:
        """What the bundle tells its model, and the words that the suite expects."""
        parts: list[Any] = [(case.expect_any, case.expect_each) for case in self._suite.cases]
        if bundle:
            corpus = bundle.attachments[bundle.knowledge.path] if bundle.knowledge else None
            parts += [bundle.prompt, bundle.tools, bundle.reminders, bundle.guard, corpus]
        return " ".join(strings_in(msgspec.to_builtins(parts)))
