"""Playing one trial: a bundle answers a case, and is graded."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Self

import msgspec

from swapgate.agent.agent import Agent, Ask
from swapgate.bench.grading import TrialGrader
from swapgate.bench.playing.fixtures import FixtureEffects, fixture_functions
from swapgate.bench.preflight.fit import verify_fit
from swapgate.core.failure import Failure
from swapgate.core.nested import MAX_DEPTH, TooDeep, shallow
from swapgate.core.secrets import scrub
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.suite import Case, Suite
from swapgate.core.trial import Slot, Trial
from swapgate.core.turn import Message, Turn
from swapgate.engines.pool import EnginePool

_DEEP_STATE = Failure(
    "protocol", f"a fixture left state that is nested past the limit of {MAX_DEPTH} levels", fix="Have it store less."
)


class Player:
    def __init__(self, suite: Suite, agents: dict[str, Agent], grader: TrialGrader) -> None:
        self.agents = agents
        self._suite = suite
        self._cases = {case.id: case for case in suite.cases}
        self._functions = fixture_functions(suite)
        self.grader = grader

    @classmethod
    async def open(
        cls, suite: Suite, cases: Sequence[Case], bundles: Sequence[Bundle], pool: EnginePool, fall_back: bool = False
    ) -> Self:
        """Everything that can be bad input is found here, before any call."""
        verify_fit(suite, cases, bundles)
        agents = {bundle.name: await Agent.open(bundle, pool, fall_back=fall_back) for bundle in bundles}
        for agent in agents.values():
            for tool in agent.bundle.tools:
                if any(tool.name not in suite.fixtures_of(case) for case in cases):
                    agent.live_effects.load(tool)
        return cls(suite, agents, await TrialGrader.open(suite, bundles, pool, cases))

    async def play(self, slot: Slot) -> Trial:
        agent, case = self.agents[slot.bundle], self._cases[slot.case_id]
        start = self._suite.state_of(case)
        state, context = deepcopy(start) if start else {}, deepcopy(case.context) if case.context else {}
        effects = FixtureEffects(self._suite.fixtures_of(case), self._functions, state, agent.live_effects)
        history = case.history
        turns: list[Turn] = []
        for question in case.questions:
            if turns:
                history += (Message("user", case.questions[len(turns) - 1]), *turns[-1].as_messages())
            turns.append(
                await agent.answer(Ask(question, history, context, effects, first_turn=case.first_turn or None))
            )
            if turns[-1].failure:
                break
        try:
            # The checks see the state as it will be stored, so that regrading gives the same verdicts.
            left = scrub(shallow(msgspec.json.decode(msgspec.json.encode(state, enc_hook=str)))) if state else state
        except TooDeep, RecursionError:
            left, turns[-1] = {}, msgspec.structs.replace(turns[-1], answer="", failure=_DEEP_STATE)
        return await self.grader.grade(slot, case, agent.bundle, turns, left)
