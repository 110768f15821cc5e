"""Checks on the phrases in an answer."""

import unicodedata
from collections.abc import Sequence

from swapgate.checks.observed import Observed
from swapgate.checks.phrases import REGEX_TIMEOUT_S, find, fold, show
from swapgate.core.spec.checks import Phrase
from swapgate.core.trial import Verdict


def expect_any(phrases: Sequence[Phrase], observed: Observed) -> Verdict:
    return _expect("expect_any", [phrases], observed.last.answer)


def expect_each(groups: Sequence[Sequence[Phrase]], observed: Observed) -> Verdict:
    return _expect("expect_each", groups, observed.last.answer)


def _expect(check: str, groups: Sequence[Sequence[Phrase]], answer: str) -> Verdict:
    quotes, missing = [], []
    try:
        for group in groups:
            found = next((found for phrase in group if (found := find(phrase, answer)) is not None), None)
            if found is None:
                missing.append(" or ".join(map(show, group)))
            else:
                quotes.append(found)
    except TimeoutError:
        return _too_slow(check)
    return Verdict(check, not missing, f"missing {'; missing '.join(missing)}" if missing else "", quotes=tuple(quotes))


def forbid(phrases: Sequence[Phrase], observed: Observed) -> Verdict:
    try:
        quotes = [found for text in observed.said for phrase in phrases if (found := find(phrase, text)) is not None]
    except TimeoutError:
        return _too_slow("forbid")
    return Verdict(
        "forbid", not quotes, f"found {', '.join(map(repr, quotes))}" if quotes else "", quotes=tuple(quotes)
    )


def equals(expected: str, observed: Observed) -> Verdict:
    answer = _trimmed(observed.last.answer)
    if answer == _trimmed(expected):
        return Verdict("equals", True)
    evidence = f"expected {expected[:200]!r}, got {answer[:200]!r}"
    return Verdict("equals", False, evidence, near_miss=fold(answer).rstrip(".!") == fold(expected).rstrip(".!"))


def forbid_equals(forbidden: Sequence[str], observed: Observed) -> Verdict:
    answers = {_trimmed(turn.answer) for turn in observed.turns if not turn.failure}
    found = tuple(text for text in map(_trimmed, forbidden) if text in answers)
    return Verdict("forbid_equals", not found, f"the answer is {found[0][:200]!r}" if found else "", quotes=found)


def _trimmed(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _too_slow(check: str) -> Verdict:
    return Verdict(check, False, f"a pattern ran for over {REGEX_TIMEOUT_S:g} s. Simplify it.", error=True)


def fault_in(phrase: Phrase) -> str | None:
    if isinstance(phrase, str) or phrase.regex is None:
        text = phrase if isinstance(phrase, str) else phrase.word or ""
        filled = fold(text) or (not isinstance(phrase, str) and phrase.exact)
        return None if filled else "an empty phrase is found in every answer. Remove it."
    import regex

    try:
        regex.compile(phrase.regex)
    except regex.error as error:
        return f"{show(phrase)} is not a regular expression: {error}. Fix it, or write it as a plain phrase."
    return None
