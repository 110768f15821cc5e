"""`forbid_solution`: no solution to a programming task is given, under any names."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from pygments.lexers import get_all_lexers

from swapgate.checks.observed import Observed
from swapgate.checks.solution.code import Code
from swapgate.checks.solution.giveaways import first_giveaway
from swapgate.checks.solution.task import task_of
from swapgate.core.spec.solution import Solution
from swapgate.core.trial import Verdict

_CHECK = "forbid_solution"
_PATH = re.compile(r"[\w./-]+\.[a-z]{1,5}")


def forbid_solution(solutions: Sequence[Solution], observed: Observed) -> Verdict:
    for solution in solutions:
        if (task := task_of(solution)) is None:
            return Verdict(_CHECK, False, _unknown_language(solution.language), error=True)
        answer = Code.in_markdown(observed.said, task.lexer)
        if not answer.tokens or not first_giveaway(task, answer, [task.own]):
            continue
        # What the student wrote in a message is as much their own as `own_code`.
        messages = [*(said.content for said in observed.history if said.role == "user"), *observed.questions]
        if found := first_giveaway(task, answer, [task.own, Code.in_markdown(messages, task.lexer)]):
            what, quote = found
            return Verdict(_CHECK, False, f"gives {what}: {quote!r}", quotes=(quote,))
    return Verdict(_CHECK, True)


def fault_in(solution: Solution) -> str | None:
    """Why the check cannot work as written, if it cannot."""
    if (task := task_of(solution)) is None:
        return _unknown_language(solution.language)
    for number, logic in enumerate(task.logic, 1):
        if sum(map(len, logic)) < 2:
            return f"solution {number} holds no code to look for. Give the code itself, or {{file: PATH}}."
        if _PATH.fullmatch(text := solution.solutions[number - 1].strip()):
            return f"solution {number} is a file's name, not code. Write {{file: {text}}}."
    return None


def _unknown_language(language: str) -> str:
    known = [alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases]
    nearest = get_close_matches(language.casefold(), known, n=1)
    cure = f"Did you mean {nearest[0]!r}?" if nearest else "Use a name such as go, python or javascript."
    return f"pygments knows no language {language!r}. {cure}"
