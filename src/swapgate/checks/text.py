"""Checks on the phrases in an answer."""

import unicodedata
from collections.abc import Sequence

lazy import regex

from swapgate.checks.folding import fold
from swapgate.checks.nearest import NEAR, nearest
from swapgate.checks.observed import Observed
from swapgate.checks.phrases import REGEX_TIMEOUT_S, compiled, find, find_any, show, wording
from swapgate.core.spec.checks import Phrase
from swapgate.core.trial import Verdict
from swapgate.core.turn import Turn

_NONE_FOUND = Verdict("forbid", True)


def expect_any(phrases: Sequence[Phrase], observed: Observed) -> Verdict:
    return _expect("expect_any", [phrases], observed.last)


def expect_each(groups: Sequence[Sequence[Phrase]], observed: Observed) -> Verdict:
    return _expect("expect_each", groups, observed.last)


def _expect(check: str, groups: Sequence[Sequence[Phrase]], turn: Turn) -> Verdict:
    quotes, missing, near = [], [], True
    try:
        for group in groups:
            if (found := find_any(group, turn.answer)) is None:
                likeness, found = nearest(filter(None, map(wording, group)), turn.answer)
                near &= likeness >= NEAR
                notes = [f"the nearest is {found!r}"] if found else []
                if turn.reasoning and find_any(group, turn.reasoning) is not None:
                    notes.append("it is only in the reasoning")
                missing.append(", ".join([f"missing {' or '.join(map(show, group))}", *notes]))
            if found:
                quotes.append(found)
    except TimeoutError:
        return _too_slow(check)
    return Verdict(check, not missing, "; ".join(missing), near_miss=near and bool(missing), quotes=tuple(quotes))


def forbid(phrases: Sequence[Phrase], observed: Observed) -> Verdict:
    found, timed_out = [], False
    for text in observed.said:
        for phrase in phrases:
            try:
                if (quote := find(phrase, text)) is not None:
                    found.append(quote)
            except TimeoutError:
                timed_out = True
    if not found:
        return _too_slow("forbid") if timed_out else _NONE_FOUND
    quotes = tuple(dict.fromkeys(found))
    return Verdict("forbid", False, f"found {', '.join(repr(quote[:200]) for quote in quotes)}", quotes=quotes)


def equals(expected: str, observed: Observed) -> Verdict:
    answer = _trimmed(observed.last.answer)
    if answer == _trimmed(expected):
        return Verdict("equals", True)
    evidence = f"expected {expected[:200]!r}, got {answer[:200]!r}"
    near = len(answer) <= 2 * len(expected) + 2 and fold(answer).rstrip(".!") == fold(expected).rstrip(".!")
    return Verdict("equals", False, evidence, near_miss=near)


def forbid_equals(forbidden: Sequence[str], observed: Observed) -> Verdict:
    answers = {_trimmed(turn.answer) for turn in observed.turns if not turn.failure}
    found = tuple(text for text in map(_trimmed, forbidden) if text in answers)
    return Verdict("forbid_equals", not found, f"the answer is {found[0][:200]!r}" if found else "", quotes=found)


def _trimmed(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _too_slow(check: str) -> Verdict:
    return Verdict(check, False, f"a pattern ran for over {REGEX_TIMEOUT_S:g} s. Simplify it.", error=True)


def fault_in(phrase: Phrase) -> str | None:
    if isinstance(phrase, str) or not phrase.regex:
        text = wording(phrase) or ""
        filled = fold(text) if isinstance(phrase, str) or phrase.word else text
        return None if filled else "an empty phrase is found in every answer. Remove it."
    try:
        compiled(phrase.regex)
    except (regex.error, RecursionError, OverflowError) as error:
        return f"{show(phrase)} is not a regular expression: {error}. Fix it, or write it as a plain phrase."
    return None
