"""The form in which texts are compared, and the way back from it to the text as it was written."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache

Edit = tuple[int, int, str]

# Characters that need more than lowering: all but ASCII, Russian, kana and Han.
# It is slow to compile, so that is left to its first use.
_UNUSUAL = "[^\x00-\x7fА-яЁёぁ-ゖァ-ヺ一-鿿]+"
_MARKS_BEGIN = "\u0300"
_ALIKE = {
    **dict.fromkeys(map(ord, "«»“”„‟"), '"'),
    **dict.fromkeys(map(ord, "‘’‚‛ʼ"), "'"),
    **dict.fromkeys(map(ord, "‐‑‒–—―−"), "-"),
}
_STRESS = re.compile("(?<=[аеиоуыэюяё])\u0301")
# Markdown's marks at the edge of a word, bold inside one, a link's target, and an escaping backslash.
_MARKUP = re.compile(
    r"(?<![^\W_])(?<![*_~`\\])[*_~`]++(?=\S)|(?<=[^\s*_~`])[*_~`]++(?![^\W_])|(?<=[^\W\d])\*\*|`"
    r"|(?<!\w)\[(?=[^\[\]\n]{1,200}\]\()|\]\([^()\s]*[/.#][^()\s]*+\)|\\(?=[*_#.!()\[\]-])"
)
_MARK = re.compile(r"[*_~`\[\]\\]")


class View:
    """A text after some edits, which can quote the original of any part of it."""

    def __init__(self, source: "str | View", edits: Iterable[Edit]) -> None:
        self._source = source
        old = source if isinstance(source, str) else source.text
        # For each edit that changed the length: its start and end here, and its start and end in the source.
        self._moves: list[tuple[int, int, int, int]] = []
        pieces: list[str] = []
        done = shift = 0
        for start, end, new in edits:
            pieces += (old[done:start], new)
            done = end
            if len(new) != end - start:
                self._moves.append((start + shift, start + shift + len(new), start, end))
                shift += len(new) - (end - start)
        text = "".join([*pieces, old[done:]])
        self.text: str = text.lower().replace("ё", "е") if isinstance(source, str) else text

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
    return View(text, _foldings(text))


@lru_cache(maxsize=16)
def views_of(text: str) -> tuple[View, ...]:
    """The folded text as it was typed and, if that differs, as it reads once its Markdown is shown."""
    view = folded(text)
    cuts: list[Edit] = []
    at = 0
    while mark := _MARK.search(view.text, at):
        if markup := _MARKUP.match(view.text, mark.start()):
            cuts.append((*markup.span(), ""))
        at = (markup or mark).end()
    return (view, View(view, cuts)) if cuts else (view,)


@lru_cache(maxsize=4096)
def fold(phrase: str) -> str:
    """A short text, folded, with single spaces."""
    return " ".join(View(phrase, _foldings(phrase)).text.split())


def _foldings(text: str) -> Iterator[Edit]:
    for run in () if text.isascii() else re.finditer(_UNUSUAL, text):
        start, end = run.span()
        # An accent belongs to the letter before it.
        if start and text[start] >= _MARKS_BEGIN and unicodedata.category(text[start]) == "Mn":
            start -= 1
        yield start, end, _fold_run(text[start:end])


@lru_cache(maxsize=4096)
def _fold_run(run: str) -> str:
    visible = "".join(letter for letter in run if unicodedata.category(letter) != "Cf" and letter != "\ufe0f")
    return _STRESS.sub("", unicodedata.normalize("NFKC", visible).casefold()).translate(_ALIKE)
