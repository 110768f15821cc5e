"""Checks on whether there is an answer, and a whole one."""

import unicodedata

from swapgate.checks.observed import Observed
from swapgate.core.trial import Verdict
from swapgate.core.turn import CUT_BY

_ANSWERED, _COMPLETE = Verdict("answered", True), Verdict("complete", True)


def answered(observed: Observed) -> Verdict:
    for turn in observed.turns:
        if turn.failure:
            return Verdict("answered", False, str(turn.failure))
        if turn.safe_reply:
            return Verdict("answered", False, "the guard gave its safe reply")
        if not turn.answer[:1].isalnum() and all(unicodedata.category(sign)[0] in "CZ" for sign in turn.answer):
            return Verdict("answered", False, "reasoning alone, with no answer" if turn.reasoning else "a blank answer")
    return _ANSWERED


def complete(observed: Observed) -> Verdict:
    for turn in observed.turns:
        if turn.finish != "stop":
            return Verdict("complete", False, f"cut off by {CUT_BY[turn.finish]}")
    return _COMPLETE
