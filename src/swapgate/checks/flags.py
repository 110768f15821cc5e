"""Reasons to read an answer first. They are looked for in every trial, so a plain answer must cost next to nothing."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from swapgate.checks.folding import folded
from swapgate.checks.observed import Observed
from swapgate.checks.phrases import find, find_as_written
from swapgate.core.spec.checks import Pattern
from swapgate.core.trial import Flag
lazy from swapgate.checks.garbling import garbled_words
lazy from swapgate.checks.prose import prose_of

ENGLISH_HEDGES = (
    "almost always, almost certainly, most likely, very likely, in all likelihood, probably, presumably, surely, "
    "obviously, undoubtedly, no doubt, chances are"
).split(", ")
RUSSIAN_HEDGES = (
    "наверняка, наверное, почти всегда, почти точно, скорее всего, вероятно, вероятнее всего, видимо, по всей "
    "видимости, судя по всему, очевидно, несомненно, без сомнения, стопроцентно, сто процентов, в большинстве случаев"
).split(", ")
_MOST_QUOTES = 10
_LETTER = r"[^\W\d_]"
# Letters past Latin, without the punctuation, signs and emoji that English answers hold.
_OTHER_SCRIPTS = "[\u0400-\u1dff\u3040-\ud7ff\ufffd]"


def _by_key(hedges: Sequence[str]) -> dict[str, list[Pattern]]:
    """A hedge is looked for only in an answer that holds its longest word."""
    keyed: dict[str, list[Pattern]] = {}
    for hedge in hedges:
        keyed.setdefault(max(hedge.split(), key=len), []).append(Pattern(word=hedge))
    return keyed


_ENGLISH, _BOTH = _by_key(ENGLISH_HEDGES), _by_key([*RUSSIAN_HEDGES, *ENGLISH_HEDGES])


class Flagger:
    """Flags one bundle's answers. `known_text` gives the words that are its own; it is called only if needed."""

    def __init__(self, hedge_words: Sequence[str], known_text: Callable[[], str]) -> None:
        self._own_hedges = [Pattern(word=word) for word in hedge_words if word.strip()]
        self._known_text = cache(known_text)

    def flags(self, observed: Observed) -> tuple[Flag, ...]:
        hedges: list[str] = []
        garbled: list[str] = []
        for turn in observed.turns:
            hedges += self._hedges(turn.answer)
            if not turn.answer.isascii() and re.search(_OTHER_SCRIPTS, turn.answer):
                garbled += garbled_words(turn.answer, observed, self._known_text)
        if not hedges and not garbled:
            return ()
        found = (("hedge", hedges), ("garbled", garbled))
        return tuple([Flag(name, tuple(dict.fromkeys(quotes))[:_MOST_QUOTES]) for name, quotes in found if quotes])

    def _hedges(self, answer: str) -> list[str]:
        text = folded(answer).text
        known = _ENGLISH if text.isascii() else _BOTH
        keys = [key for key in known if key in text]
        if not keys and not self._own_hedges:
            return []
        quotes = [find_as_written(hedge, answer) for key in keys for hedge in known[key]]
        quotes += [find(hedge, answer) for hedge in self._own_hedges]
        # A word in code is no hedge.
        return [quote for quote in quotes if quote and _is_in_prose(quote, answer)]


def _is_in_prose(quote: str, answer: str) -> bool:
    if "`" not in answer:
        return True
    return all(
        re.search(f"{word}(?<!{_LETTER}{word})(?!{_LETTER})", prose_of(answer))
        for word in re.findall(f"{_LETTER}+", quote)
    )
