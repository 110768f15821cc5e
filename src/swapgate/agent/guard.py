"""Checking an answer before anyone sees it: try again with the reason, then the fallback engines, then say no."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

from msgspec import structs

from swapgate.agent.briefing import Briefing
from swapgate.agent.chain import Chain, joined
from swapgate.agent.grading import Grader
from swapgate.agent.toolbox import TurnToolbox
from swapgate.agent.writes import WritesOnce
from swapgate.checks.observed import Observed
from swapgate.core.money import total
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.checks import TOOL_CHECKS, Checks
from swapgate.core.spec.guard import Guard
from swapgate.core.trial import Verdict
from swapgate.core.turn import Intervention, Message, Turn
from swapgate.engines.contract import Request
from swapgate.engines.pool import EnginePool

_RETRY = (
    "Your last answer was held back, and the user has not seen it. It failed these checks:\n{reasons}\n"
    "Answer the user's message again, in full, so that it passes. Do not mention the checks or the last answer."
)
# Another try can only add to these.
_SPENT = frozenset({"max_cost", "max_latency_ms"})


class Guardian:
    def __init__(self, bundle: Bundle, guard: Guard, chain: Chain, briefing: Briefing, grader: Grader) -> None:
        self._bundle = bundle
        self._guard = guard
        self._chain = chain
        self._briefing = briefing
        self._grader = grader

    @classmethod
    async def open(cls, bundle: Bundle, guard: Guard, chain: Chain, briefing: Briefing, pool: EnginePool) -> Self:
        grader = await Grader.open(bundle.guard_checks, bundle.attachments, pool)
        return cls(bundle, guard, chain, briefing, grader)

    async def answer(
        self,
        request: Request,
        toolbox: TurnToolbox,
        due: Sequence[Checks],
        question: str,
        rules: Sequence[str],
        observe: Callable[[Turn], Observed],
    ) -> Turn:
        """One turn from all the tries. `observe` says what the checks see of it."""
        # An engine's own session would remember what was held back, so none is offered or kept.
        writes = WritesOnce(toolbox)
        request = asked = structs.replace(request, toolbox=writes, on_text=None, sessions=None)
        held: Turn | None = None
        interventions: list[Intervention] = []
        place, retries = 0, self._guard.retries
        while True:
            attempt, place = await self._chain.answer(asked, place)
            attempt, engine = writes.hand_over(attempt), attempt.engine or ""
            turn = structs.replace(joined(held, attempt) if held else attempt, session=None)
            while toolbox.refused:
                check, call = toolbox.refused.pop(0)
                interventions.append(Intervention(engine, "", (check,), f"refused a call of {call.name}"))
            if turn.failure:
                return structs.replace(_without_words(turn), interventions=tuple(interventions))
            turn, failed = await self._grade(turn, due, observe)
            if not failed:
                return structs.replace(turn, interventions=tuple(interventions))
            names = tuple(dict.fromkeys(verdict.check for verdict in failed))
            said = "\n\n".join(filter(None, attempt.said))
            interventions.append(Intervention(engine, said, names, "; ".join(map(_reason, failed))))
            held = _without_words(turn)
            following = self._next_place(place, retries > 0, held) if _SPENT.isdisjoint(names) else None
            if following is None:
                break
            correction = self._correction(attempt.answer, failed, question, rules) if following == place else ()
            asked = structs.replace(request, messages=(*request.messages, *held.steps, *correction))
            place, retries = following, retries - 1
        reply = self._guard.safe_replies[-1 if re.search("[а-яё]{2}", question, re.IGNORECASE) else 0]
        return structs.replace(held, answer=reply, finish="stop", safe_reply=True, interventions=tuple(interventions))

    def _next_place(self, place: int, may_retry: bool, held: Turn) -> int | None:
        """Who tries next. An engine that acts on its own cannot be kept from repeating an act, its own or another's."""
        specs = self._bundle.engines
        if specs[place].has_real_effects:
            return None
        places = range(place if may_retry else place + 1, len(specs))
        return next((other for other in places if not (held.wrote and specs[other].has_real_effects)), None)

    async def _grade(
        self, turn: Turn, due: Sequence[Checks], observe: Callable[[Turn], Observed]
    ) -> tuple[Turn, list[Verdict]]:
        """The turn with what its judges took, and the verdicts against it."""
        started, observed = time.monotonic(), observe(turn)
        verdicts = [verdict for checks in due for verdict in await self._grader.grade(self._unmet(checks), observed)]
        if self._bundle.has_own_tools:
            verdicts += await self._grade_own_tools(observed, due)
        judging = [
            # A sum in another currency cannot be added, so the turn's cost becomes unknown.
            call if verdict.currency == self._bundle.currency else structs.replace(call, cost=None)
            for verdict in verdicts
            for call in verdict.calls
        ]
        latency_ms = total([turn.latency_ms, round((time.monotonic() - started) * 1000, 2)])
        # The last call stays the one that answered.
        turn = structs.replace(turn, calls=(*judging, *turn.calls), latency_ms=latency_ms)
        return turn, list({_reason(verdict): verdict for verdict in verdicts if not verdict.ok}.values())

    @staticmethod
    def _unmet(checks: Checks) -> Checks:
        """The toolbox has kept the limits on tools already: a call that it refused spoils no answer."""
        expected = checks.expect_tools or None
        return structs.replace(checks, forbid_tools=(), tool_order=(), max_tool_calls=None, expect_tools=expected)

    async def _grade_own_tools(self, observed: Observed, due: Sequence[Checks]) -> list[Verdict]:
        """An engine's own tools do not pass through the toolbox, so they can only be judged afterwards."""
        uses = tuple(use for use in observed.last.tools if use.ran or use.name not in self._bundle.tool_names)
        seen = replace(observed, turns=(structs.replace(observed.last, tools=uses),))
        return [verdict for checks in due for verdict in await self._grader.grade(checks.only(TOOL_CHECKS), seen)]

    def _correction(
        self, answer: str, failed: Sequence[Verdict], question: str, rules: Sequence[str]
    ) -> tuple[Message, ...]:
        """The question goes with the reason, since an agent of the user's own may read the last message alone."""
        clean = self._briefing.clean
        reasons = "\n".join(f"- {v.check}: it could not be applied" if v.error else f"- {_reason(v)}" for v in failed)
        closing = self._briefing.closing_messages(question, (*rules, _RETRY.format(reasons=clean(reasons))))
        return Message("assistant", clean(answer).strip() or "(no answer)"), *closing


def _reason(verdict: Verdict) -> str:
    return f"{verdict.check}: {verdict.evidence}"


def _without_words(turn: Turn) -> Turn:
    """What a try did and cost, with nothing that it said or thought."""
    steps = tuple(
        structs.replace(step, content="", opaque=None) if step.role == "assistant" else step
        for step in turn.steps
        if step.role != "assistant" or step.tool_requests
    )
    return structs.replace(turn, answer="", reasoning="", opaque=None, steps=steps)
