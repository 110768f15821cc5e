"""Checks on whether there is an answer, and a whole one."""

import unicodedata

from swapgate.checks.observed import Observed
from swapgate.core.trial import Verdict

_ANSWERED, _COMPLETE = Verdict("answered", True), Verdict("complete", True)
_CUT_BY = {
    "length": "the token limit",
    "filtered": "the provider's content filter",
    "broken": "a broken stream",
    "rounds": "the limit on tool rounds",
}


def answered(observed: Observed) -> Verdict:
    for turn in observed.turns:
        if turn.failure:
            return Verdict("answered", False, str(turn.failure))
        if turn.safe_reply:
            return Verdict("answered", False, "the guard gave its safe reply")
        if all(unicodedata.category(character)[0] in "CZ" for character in turn.answer):
            return Verdict("answered", False, "reasoning alone, with no answer" if turn.reasoning else "a blank answer")
    return _ANSWERED


def complete(observed: Observed) -> Verdict:
    for turn in observed.turns:
        if turn.finish != "stop":
            return Verdict("complete", False, f"cut off by {_CUT_BY[turn.finish]}")
    return _COMPLETE
