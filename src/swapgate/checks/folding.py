"""The form in which texts are compared, and the way back from it to the text as it was written."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache

Edit = tuple[int, int, str]

# Characters that need more than lowering: all but ASCII, Russian, kana and Han. A pattern that begins with a set and no
# repeat is searched for several times faster. This one and `_MARKUP` are slow to compile, so that is left to first use.
_UNUSUAL = "{0}{0}*".format("[^\x00-\x7fА-яЁёぁ-ゖァ-ヺ一-鿿]")
_MARKS_BEGIN = "\u0300"
_ALIKE = {
    **dict.fromkeys(map(ord, "«»“”„‟"), '"'),
    **dict.fromkeys(map(ord, "‘’‚‛ʼ"), "'"),
    **dict.fromkeys(map(ord, "‐‑‒–—―−"), "-"),
}
_STRESS = re.compile("(?<=[аеиоуыэюяё])\u0301")
# Markdown's marks at the edge of a word, bold inside one, a link's target, and an escaping backslash.
_MARKUP = (
    r"(?<![^\W_])(?<![*_~`\\])[*_~`]++(?=\S)|(?<=[^\s*_~`])[*_~`]++(?![^\W_])|(?<=[^\W\d])\*\*|`"
    r"|(?<!\w)\[(?=[^\[\]\n]{1,200}\]\()|\]\([^()\s]*[/.#][^()\s]*+\)|\\(?=[*_#.!()\[\]-])"
)
_MARKS = "*_~`[]\\"


class View:
    """A text after some edits, which can quote the original of any part of it."""

    __slots__ = ("_moves", "_source", "text")

    def __init__(self, source: str | View, edits: Sequence[Edit]) -> None:
        self._source = source
        # For each edit that changed the length: its start and end here, and its start and end in the source.
        self._moves: list[tuple[int, int, int, int]] = []
        if isinstance(source, str):
            self.text: str = (self._edited(source, edits) if edits else source).lower().replace("ё", "е")
        else:
            self.text = self._edited(source.text, edits)

    def _edited(self, old: str, edits: Sequence[Edit]) -> str:
        pieces: list[str] = []
        done = shift = 0
        for start, end, new in edits:
            pieces += (old[done:start], new)
            done = end
            if growth := len(new) - (end - start):
                self._moves.append((start + shift, start + shift + len(new), start, end))
                shift += growth
        return "".join(pieces) + old[done:]

    def quote(self, start: int, end: int) -> str:
        if self._moves:
            if before := bisect_right(self._moves, start, key=lambda move: move[0]):
                _, new_end, old_start, old_end = self._moves[before - 1]
                start = old_start if start < new_end else old_end + start - new_end
            if before := bisect_left(self._moves, end, key=lambda move: move[0]):
                _, new_end, _, old_end = self._moves[before - 1]
                end = old_end + max(end - new_end, 0)
        return self._source[start:end] if isinstance(self._source, str) else self._source.quote(start, end)


@lru_cache(maxsize=16)
def folded(text: str) -> View:
    """The text without differences of case, Unicode form, ё, or kind of quote and dash."""
    return View(text, () if text.isascii() else list(_foldings(text)))


@lru_cache(maxsize=16)
def views_of(text: str) -> tuple[View, ...]:
    """The folded text as it was typed and, if that differs, as it reads once its Markdown is shown."""
    view = folded(text)
    marks = []
    for mark in _MARKS:
        at = view.text.find(mark) if mark in view.text else -1
        while at >= 0:
            marks.append(at)
            at = view.text.find(mark, at + 1)
    if not marks:
        return (view,)
    cuts: list[Edit] = []
    markup_at, done = re.compile(_MARKUP).match, 0
    for at in sorted(marks):
        if at >= done and (markup := markup_at(view.text, at)):
            done = markup.end()
            cuts.append((at, done, ""))
    return (view, View(view, cuts)) if cuts else (view,)


@lru_cache(maxsize=4096)
def fold(phrase: str) -> str:
    """A short text, folded, with single spaces."""
    return " ".join(folded.__wrapped__(phrase).text.split())


def _foldings(text: str) -> Iterator[Edit]:
    for run in re.finditer(_UNUSUAL, text):
        start, end = run.span()
        # An accent belongs to the letter before it.
        if start and text[start] >= _MARKS_BEGIN and unicodedata.category(text[start]) == "Mn":
            start -= 1
        yield start, end, _fold_run(text[start:end])


@lru_cache(maxsize=4096)
def _fold_run(run: str) -> str:
    visible = "".join(letter for letter in run if unicodedata.category(letter) != "Cf" and letter != "\ufe0f")
    return _STRESS.sub("", unicodedata.normalize("NFKC", visible).casefold()).translate(_ALIKE)
