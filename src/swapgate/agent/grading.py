"""The one way to grade a turn, for the bench, the guard and the canary: the pure checks, then those that call out."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from typing import Any, Self

import msgspec

from swapgate.checks.apply import apply_checks
from swapgate.checks.judging import no_verdict, question_for, shown_to_judge, verdict_of
from swapgate.checks.observed import Observed
from swapgate.core.calling import call_function, parameter_names
from swapgate.core.errors import BadInput
from swapgate.core.failure import Failure
from swapgate.core.programs import describe_error, load_function
from swapgate.core.secrets import scrub
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.checks import Checks, PythonCheck
from swapgate.core.trial import Verdict
from swapgate.engines.pool import EnginePool
lazy from swapgate.agent.agent import Agent, Ask

# After this many incurable faults in a row, a judge is tried only once in each rest.
JUDGE_FAULTS_IN_A_ROW = 3
JUDGE_REST_S = 60


def judges_of(checks: Iterable[Checks], attachments: dict[str, Any]) -> dict[str, Bundle]:
    """The bundles that these checks name as judges, by reference."""
    references = dict.fromkeys(judge.bundle for each in checks for judge in each.judge)
    return {reference: msgspec.convert(attachments[reference], Bundle) for reference in references}


def functions_of(checks: Iterable[Checks], attachments: dict[str, Any]) -> dict[str, Callable[..., Any]]:
    """The functions that these checks name, by reference. One that does not load is bad input."""
    references = dict.fromkeys(check.call for each in checks for check in each.python)
    return {reference: load_function(reference, attachments) for reference in references}


def verify_judges(judges: Iterable[Bundle], judged: Iterable[Bundle] = ()) -> None:
    """A judge reads what others wrote, so it may change nothing, and it may not be one of those it grades."""
    names = {bundle.hash: bundle.name for bundle in judged}
    for judge in judges:
        if judge.hash in names:
            raise BadInput(
                f"The judge {judge.name!r} is the bundle under test, {names[judge.hash]!r}, and would grade its own "
                "answers. Name an independent bundle under `judge`."
            )
        if any(tool.effect == "write" for tool in judge.tools) or any(e.has_real_effects for e in judge.engines):
            raise BadInput(
                f"The judge {judge.name!r} has a write tool or real effects, which an answer could set off. "
                "Give `judge` a bundle that only reads."
            )


def verify_graders(checks: Sequence[Checks], attachments: dict[str, Any], judged: Iterable[Bundle] = ()) -> None:
    """Find the faults in the functions and judges that these checks name, opening no engine."""
    functions_of(checks, attachments)
    verify_judges(judges_of(checks, attachments).values(), judged)


class _Judge:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.fault: Failure | None = None
        self._faults_in_a_row = 0
        self._works = False
        self._rests_until = 0.0
        self._trying = asyncio.Lock()

    async def grade(self, rubric: str, observed: Observed) -> Verdict:
        # One call at a time until it is seen to work, so that a wrong key costs few requests.
        if not self._works:
            async with self._trying:
                if self.fault and time.monotonic() < self._rests_until:
                    return no_verdict(self.agent.bundle.name, f"{self.fault} {self.fault.cure}")
                if not self._works:
                    return await self._ask(rubric, observed)
        return await self._ask(rubric, observed)

    async def _ask(self, rubric: str, observed: Observed) -> Verdict:
        reply = await self.agent.answer(Ask(question_for(rubric, observed)))
        self._works = not (reply.failure and reply.failure.stop_rule == "incurable")
        self._faults_in_a_row = 0 if self._works else self._faults_in_a_row + 1
        self.fault = reply.failure if self._faults_in_a_row >= JUDGE_FAULTS_IN_A_ROW else None
        self._rests_until = time.monotonic() + JUDGE_REST_S
        verdict = verdict_of(self.agent.bundle.name, reply, shown_to_judge(rubric, observed))
        return msgspec.structs.replace(verdict, calls=reply.calls, currency=self.agent.bundle.currency)


class Grader:
    def __init__(self, functions: dict[str, Callable[..., Any]], judges: dict[str, _Judge]) -> None:
        self._functions = functions
        self._judges = judges

    @classmethod
    async def open(
        cls, checks: Iterable[Checks], attachments: dict[str, Any], pool: EnginePool, judged: Iterable[Bundle] = ()
    ) -> Self:
        """Get ready to apply these checks to the `judged` bundles, calling no engine. Faults are found here."""
        calling_out = [each for each in checks if each.python or each.judge]
        if not calling_out:
            return cls({}, {})
        bundles = judges_of(calling_out, attachments)
        verify_judges(bundles.values(), judged)
        judges = {reference: _Judge(await Agent.open(bundle, pool)) for reference, bundle in bundles.items()}
        return cls(functions_of(calling_out, attachments), judges)

    @property
    def judges(self) -> list[Bundle]:
        return [judge.agent.bundle for judge in self._judges.values()]

    @property
    def judge_faults(self) -> dict[str, Failure]:
        """By name, the judges that are down with a fault that the next request will not cure."""
        return {judge.agent.bundle.name: judge.fault for judge in self._judges.values() if judge.fault}

    async def grade(self, checks: Checks, observed: Observed, safety: bool = False) -> list[Verdict]:
        """A verdict for each check, `answered` and `complete` first. With `safety`, prohibitions are safety checks."""
        verdicts = apply_checks(checks, observed, safety)
        if checks.python and not observed.last.failure:
            verdicts += [await self._call(check, observed) for check in checks.python]
        # No judge is paid to read an answer that is not there.
        if checks.judge and verdicts[0].ok:
            verdicts += await asyncio.gather(*(self._judges[j.bundle].grade(j.rubric, observed) for j in checks.judge))
        return verdicts

    async def _call(self, check: PythonCheck, observed: Observed) -> Verdict:
        function = self._functions[check.call]
        name = f"{check.call.rpartition('@')[0]}:{check.call.rpartition(':')[2]}"
        question = observed.questions[-1] if observed.questions else ""
        offered = {"question": question, "turns": observed.turns, "state": observed.state}
        try:
            extras = {key: deepcopy(offered[key]) for key in parameter_names(function) & offered.keys()}
            async with asyncio.timeout(check.timeout_s) as deadline:
                result = await call_function(function, deepcopy(observed.last), **extras)
        except (Exception, SystemExit) as error:
            late = isinstance(error, TimeoutError) and deadline.expired()
            problem = f"gave no result within {check.timeout_s:g} s" if late else f"raised {describe_error(error)}"
            return Verdict("python", False, f"the grader {name} {problem}"[:1000], error=True)
        match result:
            case bool(ok):
                return Verdict("python", ok, f"{name} returned {ok}")
            case (bool(ok), str(reason)):
                return Verdict("python", ok, scrub(f"{name}: {reason}".encode(errors="replace").decode())[:1000])
        got = "None" if result is None else f"a {type(result).__name__}"
        cure = "Return True or False, alone or with a reason."
        return Verdict("python", False, f"the grader {name} returned {got}. {cure}", error=True)
