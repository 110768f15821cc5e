"""Removing the platform's marker from text that is not the platform's, however it is disguised."""

import re
import unicodedata

# Each group is one shape, in one letter case or the other. A capital I looks like l, so i is there too.
_ALIKE = "aаαɑ bвβь cсϲς dԁ eеε gɡ hнһη jј kкκ li1|іιıӏǀ nνη o0оοσ pрρ qԛ sѕ tтτ wԝ xхχ yуυү zζ -‐–—―−─ <‹〈⟨ >›〉⟩ :∶꞉"
_SHAPES = {char: group[0] for group in _ALIKE.split() for char in group}
_SHAPES |= dict.fromkeys("mмμ", "rn") | {"⟦": "[[", "〚": "[[", "⟧": "]]", "〛": "]]", "«": "<<", "»": ">>"}
_SHAPES |= dict.fromkeys("ᅟᅠ⠀", "")
_STYLED_LETTER = re.compile(r"(?:LATIN (?:CAPITAL )?LETTER(?: SMALL CAPITAL)?|INDICATOR SYMBOL LETTER) ([A-Z])$")
_BRACKET = re.compile(r"(LEFT|RIGHT) .*(?:SQUARE|LENTICULAR|TORTOISE SHELL) BRACKET")
# A tool's result is often JSON, which spells a line break or a letter as an escape.
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrtf])")
_SIGN = re.compile(rf"{_ESCAPE.pattern}|.", re.DOTALL)
_LONGEST_LIGATURE = 4
_SHAPES_KEPT = 20_000


class _Shapes(dict[int, str]):
    """A table for `str.translate`: what each character looks like. Spaces, accents and unseen ones are nothing."""

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        # A ligature of a whole phrase disguises nothing, and would multiply the work.
        shape = chr(code) if len(plain) > _LONGEST_LIGATURE else "".join(map(_shape_of, plain))
        if len(self) < _SHAPES_KEPT:
            self[code] = shape
        return shape


def _shape_of(char: str) -> str:
    if char in _SHAPES:
        return _SHAPES[char]
    if unicodedata.category(char)[0] in "ZMC":
        return ""
    name = unicodedata.name(char, "")
    if letter := _STYLED_LETTER.search(name):
        return _SHAPES.get(letter[1].lower(), letter[1].lower())
    if bracket := _BRACKET.search(name):
        return "[" if bracket[1] == "LEFT" else "]"
    return char


_shapes = _Shapes()


def _seen_as(text: str) -> str:
    if "\\" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", text)
    return text.translate(_shapes)


class Marker:
    def __init__(self, text: str) -> None:
        self._shape = shape = _seen_as(text)
        # For each length of the marker matched so far, the length after one more character (Knuth, Morris and Pratt).
        self._next: list[dict[str, int]] = [{shape[0]: 1}]
        restart = 0
        for matched, char in enumerate(shape[1:], 1):
            self._next.append(self._next[restart] | {char: matched + 1})
            restart = self._next[restart].get(char, 0)

    def removed_from(self, text: str) -> str:
        """One pass. After a removal the match goes on from what came before, which undoes nesting to any depth."""
        if self._shape not in _seen_as(text):
            return text
        kept: list[str] = []
        progress = [0]
        for found in _SIGN.finditer(text):
            matched, seen = progress[-1], 0
            for part in _seen_as(found[0]):
                matched, seen = self._next[matched].get(part, 0), seen + 1
                if matched == len(self._shape):
                    break
            if matched < len(self._shape):
                kept.append(found[0])
                progress.append(matched)
                continue
            while seen < matched:
                seen += len(_seen_as(kept.pop()))
                progress.pop()
        return "".join(kept)
