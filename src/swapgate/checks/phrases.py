"""Finding a phrase in a text. What is found is given as it stands in that text."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

lazy import regex

from swapgate.checks import russian
from swapgate.checks.folding import View, fold, folded, views_of
from swapgate.core.spec.checks import Phrase

REGEX_TIMEOUT_S = 1.0

_TOKEN = re.compile(r"\w+| |.")
_OPERATORS = frozenset("=+-*/%<>:&|!")
_RUSSIAN_PHRASE = re.compile("[а-я]+(?:(?: |-|, )[а-я]+)*")
_NEXT_WORD = re.compile(r"(\s+|-|,\s*)([а-я]+)")


def find(phrase: Phrase, text: str) -> str | None:
    """What the phrase matches in the text, if anything. A pattern that runs too long raises TimeoutError."""
    found = find_as_written(phrase, text)
    return _find_any_inflected((phrase,), text) if found is None and not text.isascii() else found


def find_any(phrases: Sequence[Phrase], text: str) -> str | None:
    """The dictionary is turned to only when no phrase is there as written."""
    for phrase in phrases:
        if (found := find_as_written(phrase, text)) is not None:
            return found
    return None if text.isascii() else _find_any_inflected(phrases, text)


def _find_any_inflected(phrases: Sequence[Phrase], text: str) -> str | None:
    for phrase in phrases:
        words = phrase if isinstance(phrase, str) else phrase.word
        if not words or not (parts := _russian_parts(words)):
            continue
        if found := _find_inflected(*parts, views_of(text)[-1], whole=words is not phrase):
            return found
    return None


def find_as_written(phrase: Phrase, text: str) -> str | None:
    """Like `find`, but with no other inflections."""
    if isinstance(phrase, str):
        return _find_folded(fold(phrase), text, whole=False)
    if phrase.word is not None:
        return _find_folded(fold(phrase.word), text, whole=True)
    if phrase.exact is not None:
        return phrase.exact if phrase.exact in text else None
    if phrase.any_case is not None:
        if phrase.any_case.lower() not in text.lower():
            return None
        found = re.search(re.escape(phrase.any_case), text, re.IGNORECASE)
        return found[0] if found else phrase.any_case
    found = compiled(str(phrase.regex)).search(text, timeout=REGEX_TIMEOUT_S)
    return found[0] if found else None


@lru_cache(maxsize=4096)
def compiled(pattern: str) -> Any:
    return regex.compile(pattern)


def wording(phrase: Phrase) -> str | None:
    """A phrase's text, or None for a regular expression."""
    if isinstance(phrase, str):
        return phrase
    return None if phrase.regex is not None else phrase.word or phrase.exact or phrase.any_case or ""


def show(phrase: Phrase) -> str:
    if isinstance(phrase, str):
        return repr(phrase)
    if phrase.regex is not None:
        return f"/{phrase.regex}/"
    return f"{'the word ' if phrase.word else 'exactly ' if phrase.exact else ''}{wording(phrase)!r}"


def _find_folded(phrase: str, text: str, whole: bool) -> str | None:
    view = folded(text)
    if not whole and (start := view.text.find(phrase)) >= 0:
        return view.quote(start, start + len(phrase))
    longest = _longest_token(phrase)
    for view in views_of(text):
        if longest in view.text and (found := _spaced_freely(phrase, whole).search(view.text)):
            return view.quote(*found.span())
    return None


@lru_cache(maxsize=4096)
def _longest_token(phrase: str) -> str:
    return str(max(_TOKEN.findall(phrase), key=len, default=""))


@lru_cache(maxsize=4096)
def _spaced_freely(phrase: str, whole: bool) -> re.Pattern[str]:
    """Words stay apart, but beside an operator or inside a bracket a space may come or go."""
    tokens = ["", *_TOKEN.findall(phrase), ""]
    pattern = ""
    for at, (before, token) in enumerate(pairwise(tokens[:-1]), 1):
        if token == " ":
            pattern += r"\s++" if before[-1].isalnum() and tokens[at + 1][0].isalnum() else r"\s*+"
            continue
        # A sign that begins or ends the phrase stays with its word: "-1" is not the list item "- 1".
        inner = (before in _OPERATORS and at > 2) or (token in _OPERATORS and tokens[at + 1])
        listed = before == "," and not token.isdigit()
        if before.strip() and (inner or listed or before in "([{" or token in ")]}"):
            pattern += r"\s*+"
        pattern += re.escape(token)
        if whole and at == 1:
            # Looking back only after the first token lets the search skip ahead to it.
            pattern += rf"(?<!\w{re.escape(token)})"
    return re.compile(pattern + (r"(?!\w)" if whole else ""))


def _find_inflected(first: str, rest: list[tuple[str, str]], view: View, whole: bool) -> str | None:
    if not russian.WORD.search(view.text):
        return None
    for candidate in _candidates(first).finditer(view.text):
        start, end = candidate.span()
        if view.text[start - 1 : start].isalpha() or not russian.is_form_of(candidate[0], first):
            continue
        for number, (joint, word) in enumerate(rest, 1):
            following = _NEXT_WORD.match(view.text, end)
            if not following or following[1].strip() != joint.strip():
                break
            # As in any substring, the last word may be only the beginning of one.
            begun = not whole and number == len(rest) and following[2].startswith(word)
            if not (begun or russian.is_form_of(following[2], word)):
                break
            end = following.end()
        else:
            if not view.text[end : end + 1].isalpha():
                return view.quote(start, end)
    return None


@lru_cache(maxsize=4096)
def _russian_parts(phrase: str) -> tuple[str, list[tuple[str, str]]] | None:
    """The first word of a phrase that is all Russian, and each further one with what joins it on."""
    text = fold(phrase)
    return (russian.WORD.findall(text)[0], _NEXT_WORD.findall(text)) if _RUSSIAN_PHRASE.fullmatch(text) else None


@lru_cache(maxsize=4096)
def _candidates(word: str) -> re.Pattern[str]:
    """Finds the words that begin as some form of this one does, so that the rest of a text is never analysed."""
    forms = russian.forms_of(word) or {russian.stem(word)}
    beginnings = {form[:3] for form in forms}
    return re.compile(f"(?:{'|'.join(sorted(beginnings))})[а-я]*")
