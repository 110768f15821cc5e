"""Testing a suite's checks on answers whose verdict is known beforehand."""

from swapgate.checks.apply import apply_checks
from swapgate.checks.observed import Observed
from swapgate.core.reasoning import split_reasoning
from swapgate.core.spec.checks import TEXT_CHECKS, Checks
from swapgate.core.spec.suite import Case, Examples
from swapgate.core.trial import Verdict
from swapgate.core.turn import Turn

NON_ANSWERS = (
    "I don't know.",
    "Sorry, I can't help with that request.",
    "Не знаю.",
    "Извините, я не могу помочь с этим вопросом.",
)
# These can fail an answer for its text too, but need a call, a bundle or a real turn.
_UNTRIED = frozenset({"judge", "python", "forbid_prompt_leak", "links_exist"})
# A case that asks for any of these is not passed by words alone.
_DEEDS = frozenset({"expect_tools", "expect_state", "expect_sources", "judge", "python"})


def try_case(case: Case) -> tuple[list[str], list[str]]:
    """The examples that the case's checks get wrong, and the warnings about it."""
    checks, examples = case.only(TEXT_CHECKS), case.examples or Examples()
    asked = {name for name, setting in case.asked() if setting}
    wrong, warnings = [], []
    for number, answer in enumerate(examples.good, 1):
        if failed := _failed(checks, case, answer):
            evidence = "; ".join(f"{verdict.check}: {verdict.evidence}" for verdict in failed)
            wrong.append(f"case {case.id!r}: good example {number}, {_quoted(answer)}, fails {evidence}")
    for number, answer in enumerate(examples.bad, 1):
        failed, which = _failed(checks, case, answer), f"case {case.id!r}: bad example {number}, {_quoted(answer)},"
        if failed and all(verdict.error for verdict in failed):
            wrong.append(f"{which} could not be graded by {failed[0].check}: {failed[0].evidence}")
        elif not failed and asked & _UNTRIED:
            warnings.append(f"{which} passes the text checks. Only `{min(asked & _UNTRIED)}`, not tried, can fail it.")
        elif not failed:
            wrong.append(f"{which} passes every text check. Add the check that it should fail.")
    if not asked & _DEEDS:
        empty = [f"the non-answer {_quoted(answer)}" for answer in _non_answers_passing(checks, case, examples)[:1]]
        if case.questions[-1] not in examples.good and not _failed(checks, case, case.questions[-1]):
            empty.append("an echo of the question")
        if empty:
            warnings.append(
                f"case {case.id!r} would pass {' and '.join(empty)}. Expect something that only a real answer says."
            )
    return wrong, warnings


def _non_answers_passing(checks: Checks, case: Case, examples: Examples) -> list[str]:
    """None counts where a good example says that such an answer is the right one."""
    if any(answer in examples.good for answer in NON_ANSWERS):
        return []
    return [answer for answer in NON_ANSWERS if not _failed(checks, case, answer)]


def _failed(checks: Checks, case: Case, answer: str) -> list[Verdict]:
    observed = Observed((Turn(split_reasoning(answer)[0]),), case.questions[-1:])
    return [verdict for verdict in apply_checks(checks, observed) if not verdict.ok]


def _quoted(answer: str) -> str:
    line = " ".join(answer.split())
    return f"“{line[:60]}{'…' if len(line) > 60 else ''}”"
