"""Telling a model's visible answer from the reasoning that some servers leave inside it."""

import re
from functools import lru_cache

from swapgate.core.secrets import hidden_in_answers, scrub

_OPEN, _CLOSE = "<think>", "</think>"
# A tag right after a backtick is being talked about, not used.
_TAG = re.compile(r"(?<!`)<think>|(?<!`)</think>")


def split_reasoning(text: str) -> tuple[str, str]:
    """The visible answer, and the reasoning."""
    if "think>" not in text:
        return text, ""
    visible: list[str] = []
    thoughts: list[str] = []
    start, inside = 0, False
    for tag in _TAG.finditer(text):
        piece = text[start : tag.start()]
        # Some chat templates open the block themselves, so a reply can begin inside one.
        (thoughts if inside or (start == 0 and tag[0] == _CLOSE) else visible).append(piece)
        start, inside = tag.end(), tag[0] == _OPEN
    (thoughts if inside else visible).append(text[start:])
    return "".join(visible).strip(), "\n".join(thoughts).strip()


class VisibleStream:
    """Passes on a stream's visible text, holding back what may yet turn out to be reasoning or a key."""

    def __init__(self) -> None:
        self._held = ""
        self._before = ""
        self._inside = False
        self._after_thought = False

    def feed(self, delta: str) -> str:
        if not (self._held or self._inside or self._after_thought or _beginnings(*hidden_in_answers()).search(delta)):
            self._before = delta[-1:] or self._before
            return delta
        text, start, visible = self._before + self._held + delta, len(self._before), ""
        for tag in _TAG.finditer(text, start):
            if not self._inside:
                visible += text[start : tag.start()]
            start, self._inside, self._after_thought = tag.end(), tag[0] == _OPEN, not visible
        text = text[:start] + scrub(text[start:])
        end = len(text) - _unfinished(text[start:], (_OPEN, _CLOSE, *hidden_in_answers()))
        if not self._inside:
            visible += text[start:end]
        self._before, self._held = text[max(end - 1, 0) : end], text[end:]
        if self._after_thought:
            visible = visible.lstrip()
            self._after_thought = not visible
        return scrub(visible)

    def finish(self) -> str:
        return "" if self._inside else self._held


@lru_cache(maxsize=1)
def _beginnings(*keys: str) -> re.Pattern[str]:
    """Finds where a tag or a key may begin. Most pieces of a stream have no such place."""
    return re.compile("|".join(rf"{re.escape(text[0])}(?:{re.escape(text[1])}|\Z)" for text in (_OPEN, _CLOSE, *keys)))


def _unfinished(text: str, wholes: tuple[str, ...]) -> int:
    """The length of the longest ending of `text` that begins one of `wholes`."""
    longest = 0
    for whole in wholes:
        at = text.find(whole[0], max(len(text) - len(whole) + 1, 0))
        while at >= 0 and not whole.startswith(text[at:]):
            at = text.find(whole[0], at + 1)
        if at >= 0:
            longest = max(longest, len(text) - at)
    return longest
