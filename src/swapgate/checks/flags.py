"""Reasons to read an answer first. They are looked for in every trial, so a plain answer must cost next to nothing."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import filterfalse

from swapgate.checks import russian
from swapgate.checks.english import is_everyday
from swapgate.checks.folding import View, folded
from swapgate.checks.observed import Observed
from swapgate.checks.phrases import find, find_as_written
from swapgate.checks.prose import prose_of
from swapgate.checks.scripts import CYRILLIC, HAN, LATIN, LATIN_RUN, PAST_RUSSIAN, WORD, script_of
from swapgate.core.spec.checks import Pattern
from swapgate.core.trial import Flag

ENGLISH_HEDGES = (
    "almost always, almost certainly, most likely, very likely, in all likelihood, probably, presumably, surely, "
    "obviously, undoubtedly, no doubt, chances are"
).split(", ")
RUSSIAN_HEDGES = (
    "наверняка, наверное, почти всегда, почти точно, скорее всего, вероятно, вероятнее всего, видимо, по всей "
    "видимости, судя по всему, очевидно, несомненно, без сомнения, стопроцентно, сто процентов, в большинстве случаев"
).split(", ")
_MOST_QUOTES = 10
# Past this share of unknown words, a long text is in another language, which the dictionary cannot speak for.
_FOREIGN_SHARE = 0.3
# Letters past Latin, without the punctuation, signs and emoji that English answers hold.
_OTHER_SCRIPTS = re.compile("[\u0400-\u1dff\u3040-\ud7ff\ufffd]")
# Short words, names and abbreviations are not the dictionary's business.
_COMMON_RUSSIAN_WORD = re.compile(r'[ \n(«"-]([а-яё]{4,}+)(?!\w)')
_MIXED = re.compile("[A-Za-z](?:[А-яЁё]|(?<=[А-яЁё].))")
_OTHER_CYRILLIC = re.compile("[\u0452-\u052f]")


def _with_keys(hedges: Sequence[str]) -> list[tuple[str, Pattern]]:
    """A hedge is looked for only in an answer that holds its longest word."""
    return [(max(hedge.split(), key=len), Pattern(word=hedge)) for hedge in hedges]


_ENGLISH, _BOTH = _with_keys(ENGLISH_HEDGES), _with_keys([*RUSSIAN_HEDGES, *ENGLISH_HEDGES])


class Flagger:
    """Flags one bundle's answers. `known_text` gives the words that are its own; it is called only if needed."""

    def __init__(self, hedge_words: Sequence[str], known_text: Callable[[], str]) -> None:
        self._own_hedges = [Pattern(word=word) for word in hedge_words if word.strip()]
        self._known_text = known_text

    def flags(self, observed: Observed) -> tuple[Flag, ...]:
        hedges: list[str] = []
        garbled: list[str] = []
        for turn in observed.turns:
            hedges += self._hedges(turn.answer)
            if not turn.answer.isascii() and _OTHER_SCRIPTS.search(turn.answer):
                garbled += self._garbled(turn.answer, observed)
        found = (("hedge", hedges), ("garbled", garbled))
        return tuple([Flag(name, tuple(dict.fromkeys(quotes))[:_MOST_QUOTES]) for name, quotes in found if quotes])

    def _hedges(self, answer: str) -> list[str]:
        text = folded(answer).text
        likely = [hedge for key, hedge in (_ENGLISH if text.isascii() else _BOTH) if key in text]
        quotes = [find_as_written(hedge, answer) for hedge in likely]
        quotes += [find(hedge, answer) for hedge in self._own_hedges]
        # A word in code is no hedge.
        return [quote for quote in quotes if quote and ("`" not in answer or _is_in_prose(quote, answer))]

    def _garbled(self, answer: str, observed: Observed) -> list[str]:
        prose = prose_of(answer)
        suspects = list(_suspects(prose))
        if suspects:
            supplied = [*observed.questions, *(message.content for message in observed.history)]
            supplied += [use.result for use in observed.tools]
            at_hand = _stems(" ".join(supplied))
            suspects = [word for word in suspects if not any(_stems(word) <= known for known in (at_hand, self._known))]
        return suspects + [word for word in answer.split() if "\ufffd" in word] if "\ufffd" in answer else suspects

    @cached_property
    def _known(self) -> set[str]:
        return _stems(self._known_text())


def _is_in_prose(quote: str, answer: str) -> bool:
    return set(WORD.findall(quote)) <= set(WORD.findall(prose_of(answer)))


def _stems(text: str) -> set[str]:
    words = set(WORD.findall(View(text, ()).text))
    return {russian.stem(word) if russian.WORD.fullmatch(word) else word for word in words}


def _suspects(prose: str) -> Iterator[str]:
    latin = LATIN_RUN.findall(prose)
    if 4 * sum(map(len, latin)) < len(prose) and not PAST_RUSSIAN.search(prose) and not _MIXED.search(prose):
        # The usual case, Russian with a few terms, needs no look at each word's script.
        yield from (word for word in dict.fromkeys(latin) if _is_lone_latin(word, prose))
        yield from _unknown_words(prose)
        return
    prose = prose.replace("\u0301", "").replace("\u00ad", "")
    words = WORD.findall(prose)
    counts = Counter([script_of(word[0]) for word in words])
    # Latin words beside Cyrillic ones are mostly terms, so they count for less.
    main = max(counts, key=lambda script: counts[script] * (4 if script == CYRILLIC else 1), default=LATIN)
    for word in dict.fromkeys(words):
        scripts = set(map(script_of, word.replace("ʼ", "")))
        if CYRILLIC in scripts and len(scripts) > 1:
            yield word
        elif main in (CYRILLIC, LATIN) and (others := scripts - {main, "GREEK"}):
            rare = sum(counts[script] for script in others) <= max(2, len(words) / 10)
            if _is_lone_latin(word, prose) if others == {LATIN} else rare and (len(word) > 1 or HAN in others):
                yield word
    if main == CYRILLIC and len(_OTHER_CYRILLIC.findall(prose)) < 2:
        yield from _unknown_words(prose)


def _unknown_words(prose: str) -> list[str]:
    common = dict.fromkeys(_COMMON_RUSSIAN_WORD.findall(f" {prose}"))
    unknown = list(filterfalse(russian.is_known, common))
    return unknown if len(common) < 12 or len(unknown) <= _FOREIGN_SHARE * len(common) else []


def _is_lone_latin(word: str, prose: str) -> bool:
    """Whether a word in Latin letters is a slip, and not a term or part of a quotation."""
    if not word.islower() or len(word) < 3 or (word.isascii() and not is_everyday(word)):
        return False
    at = prose.find(f" {word}")
    before, after = prose[max(at - 30, 0) : at + 1], prose[at + 1 + len(word) : at + 30 + len(word)]
    neighbours = WORD.findall(before)[-1:] + WORD.findall(after)[:1]
    return at >= 0 and not any(neighbour.isascii() for neighbour in neighbours)
