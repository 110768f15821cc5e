"""Finding broken words in an answer: mixed scripts, a stray foreign word, Russian that no dictionary knows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import filterfalse

from swapgate.checks import russian
from swapgate.checks.english import is_everyday
from swapgate.checks.folding import View
from swapgate.checks.observed import Observed
from swapgate.checks.prose import prose_of
from swapgate.checks.scripts import CYRILLIC, HAN, LATIN, LATIN_RUN, WORD, script_of, shape_of

# Past this share of unknown words, a long text is in another language, which the dictionary cannot speak for.
_FOREIGN_SHARE = 0.3
# Latin words beside Cyrillic ones are mostly terms, so it takes this many to outweigh one.
_TERMS = 4
# Short words, names and abbreviations are not the dictionary's business.
_COMMON_RUSSIAN_WORD = re.compile(r'[ \n(«"-]([а-яё]{4,}+)(?!\w)')
_OTHER_CYRILLIC = re.compile("[\u0452-\u052f]")


def garbled_words(answer: str, observed: Observed, known_text: Callable[[], str]) -> list[str]:
    """Words that the conversation or `known_text` holds are not garbled."""
    suspects = [word for word in _suspects(prose_of(answer)) if not _stems(word) <= _own_stems(known_text())]
    if suspects:
        supplied = [*observed.questions, *(message.content for message in observed.history)]
        supplied += [use.result for use in observed.tools]
        at_hand = _stems(" ".join(supplied))
        suspects = [word for word in suspects if not _stems(word) <= at_hand]
    return suspects + [word for word in answer.split() if "\ufffd" in word] if "\ufffd" in answer else suspects


def _stems(text: str) -> set[str]:
    words = set(WORD.findall(View(text, ()).text))
    return {russian.stem(word) if russian.WORD.fullmatch(word) else word for word in words}


_own_stems = lru_cache(maxsize=64)(_stems)


def _suspects(prose: str) -> Iterator[str]:
    shape = shape_of(prose)
    if shape and b"lr" not in shape and b"rl" not in shape and shape.count(b" l") < _TERMS * shape.count(b" r"):
        # The usual case, Russian with some terms, needs no look at each word's script.
        everyday = filter(is_everyday, dict.fromkeys(LATIN_RUN.findall(prose))) if b"lll" in shape else ()
        yield from (word for word in everyday if _is_lone_latin(word, prose))
        yield from _unknown_words(prose)
        return
    prose = prose.replace("\u0301", "").replace("\u00ad", "")
    words = WORD.findall(prose)
    counts = Counter([script_of(word[0]) for word in words])
    main = max(counts, key=lambda script: counts[script] * (_TERMS if script == CYRILLIC else 1), default=LATIN)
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
