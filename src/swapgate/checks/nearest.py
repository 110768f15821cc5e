"""The part of an answer that comes nearest to a phrase which it lacks."""

import re
from collections.abc import Iterable
from functools import lru_cache

from swapgate.checks.folding import fold, folded

# Likeness runs from 0 to 1. Below the first nothing is shown; from the second on, the check itself may be at fault.
WORTH_SHOWING, NEAR = 0.45, 0.7
_MOST_PLACES = 30
_LONGEST_PHRASE = 120
_REST_OF_WORD = re.compile(r"\w{0,20}")


def nearest(phrases: Iterable[str], text: str) -> tuple[float, str]:
    """The likeness of the nearest part, and that part as it stands."""
    view = folded(text)
    best = (0.0, 0, 0)
    for phrase in phrases:
        wanted = fold(phrase)[:_LONGEST_PHRASE]
        for start, end in _likely_places(wanted, view.text):
            best = max(best, (_likeness(wanted, view.text[start:end]), start, end))
    return (best[0], view.quote(*best[1:])) if best[0] >= WORTH_SHOWING else (0.0, "")


def _likely_places(phrase: str, text: str) -> Iterable[tuple[int, int]]:
    """Each piece of the phrase that is in the text votes for where the phrase would begin."""
    votes: dict[int, int] = {}
    for offset, piece in _pieces(phrase):
        at, left = -1, _MOST_PLACES
        while left and (at := text.find(piece, at + 1)) >= 0:
            votes[at - offset] = votes.get(at - offset, 0) + 1
            left -= 1
    fewest = 2 if len(phrase) > 7 else 1
    for start in sorted(votes, key=votes.__getitem__, reverse=True)[:2]:
        if votes[start] >= fewest:
            yield _whole_words(text, max(start, 0), min(start + len(phrase), len(text)))


@lru_cache(maxsize=4096)
def _pieces(phrase: str) -> list[tuple[int, str]]:
    size = 3 if len(phrase) > 5 else 2
    return [(at, phrase[at : at + size]) for at in range(0, len(phrase) - size + 1, 1 + len(phrase) // 24)]


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span to whole words, less a scrap of a word at either end."""
    part = text[start:end]
    if " " in part[-2:] and len(part) > 3:
        end = start + len(part[: part.rindex(" ")].rstrip())
    if " " in part[:2] and len(part) > 3:
        start += part.index(" ") + 1
    before = _REST_OF_WORD.match(text[max(start - 20, 0) : start][::-1])
    after = _REST_OF_WORD.match(text, end)
    return start - (before.end() if before else 0), after.end() if after else end


@lru_cache(maxsize=512)
def _likeness(one: str, other: str) -> float:
    """The share of pairs of neighbouring letters that they have in common."""
    ours, theirs = (set(zip(f" {text}", f"{text} ", strict=True)) for text in (one, other))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs))
