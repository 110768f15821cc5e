"""Checks on the phrases in an answer."""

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
