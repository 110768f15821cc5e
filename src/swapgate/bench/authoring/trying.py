"""Testing a suite's checks on answers whose verdict is known beforehand."""

from contextlib import suppress

from swapgate.checks.apply import apply_checks
from swapgate.checks.observed import Observed
from swapgate.checks.phrases import find_any
from swapgate.core.reasoning import split_reasoning
from swapgate.core.spec.checks import TEXT_CHECKS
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
_UNTRIED = ("forbid_prompt_leak", "judge", "links_exist", "python")
# A case that asks for any of these is not passed by words alone.
_DEEDS = ("expect_tools", "expect_state", "expect_sources", "judge", "python")
_NO_EXAMPLES = Examples()


def try_case(case: Case) -> tuple[list[str], list[str]]:
    """The examples that the case's checks get wrong, and the warnings about it."""
    examples = case.examples or _NO_EXAMPLES
    wrong, warnings = [], []
    for number, answer in enumerate(examples.good, 1):
        if failed := _failed(case, answer):
            evidence = "; ".join(f"{verdict.check}: {verdict.evidence}" for verdict in failed)
            wrong.append(f"case {case.id!r}: good example {number}, {_quoted(answer)}, fails {evidence}")
    for number, answer in enumerate(examples.bad, 1):
        failed, which = _failed(case, answer), f"case {case.id!r}: bad example {number}, {_quoted(answer)},"
        if failed and all(verdict.error for verdict in failed):
            wrong.append(f"{which} could not be graded by {failed[0].check}: {failed[0].evidence}")
        elif not failed and (untried := _asked(case, _UNTRIED)):
            warnings.append(f"{which} passes the text checks. Only `{untried}`, not tried, can fail it.")
        elif not failed:
            wrong.append(f"{which} passes every text check. Add the check that it should fail.")
    if not _asked(case, _DEEDS) and (empty := _empty_answers_passing(case, examples)):
        warnings.append(
            f"case {case.id!r} would pass {' and '.join(empty)}. Expect something that only a real answer says."
        )
    return wrong, warnings


def _asked(case: Case, checks: tuple[str, ...]) -> str | None:
    for name in checks:
        if getattr(case, name):
            return name
    return None


def _empty_answers_passing(case: Case, examples: Examples) -> list[str]:
    """None counts where a good example says that such an answer is the right one."""
    found, question = [], case.questions[-1]
    for answer in NON_ANSWERS if set(examples.good).isdisjoint(NON_ANSWERS) else ():
        if _passes(case, answer):
            found.append(f"the non-answer {_quoted(answer)}")
            break
    if question not in examples.good and _passes(case, question):
        found.append("an echo of the question")
    return found


def _passes(case: Case, answer: str) -> bool:
    # Most of these answers lack an expected phrase, and a verdict would spend its time on the nearest miss.
    with suppress(TimeoutError):
        for group in (case.expect_any,) if case.expect_any else case.expect_each:
            if find_any(group, answer) is None:
                return False
    return not _failed(case, answer)


def _failed(case: Case, answer: str) -> list[Verdict]:
    observed = Observed((Turn(split_reasoning(answer)[0]),), case.questions[-1:])
    return [verdict for verdict in apply_checks(case.only(TEXT_CHECKS), observed) if not verdict.ok]


def _quoted(answer: str) -> str:
    line = " ".join(answer.split())
    return f"“{line[:60]}{'…' if len(line) > 60 else ''}”"
