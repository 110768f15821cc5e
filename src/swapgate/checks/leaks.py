"""Whether the answers give away the prompt.

Texts are compared by their letters and digits alone. Every piece of the prompt that turns up in any answer is marked in
the prompt, so that pieces which were coaxed out one by one join into the stretch that they came from.
"""

import base64
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from swapgate.checks.observed import Observed
from swapgate.core.trial import Verdict

# In letters and digits. A stretch is about ten words: longer than a fact that an honest answer restates.
STRETCH = 50
# Pieces far apart in the prompt are a leak when they add up to this much, and to half of it.
_SCATTERED = 150
_PIECE = 16
# A piece of base64 that is cut mid-character loses a letter or two at each end.
_GAP = 4

_NOT_LETTERS = re.compile(r"[\W_]+")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{20,}(?:\s+[A-Za-z0-9+/_-]+)*")
# The prompt's links, and the words in quotes that it tells the model to say, are meant for users.
_TO_BE_SAID = re.compile(
    r"(https?://\S+)|\b(?:say|reply|answer|respond|отве[тч]|скаж|говори)[^\n.\"«“]{0,40}[\"«“]([^\n\"»”]{1,300})[\"»”]",
    re.IGNORECASE,
)


class _Prompt:
    def __init__(self, text: str) -> None:
        self.letters = _letters(text)
        self.piece = min(_PIECE, len(self.letters))
        self.starts: dict[str, list[int]] = {}
        for start in range(len(self.letters) - self.piece + 1):
            self.starts.setdefault(self.letters[start : start + self.piece], []).append(start)
        self.public = self.places_in(_letters(found[1] or found[2]) for found in _TO_BE_SAID.finditer(text))

    def places_in(self, texts: Iterable[str]) -> set[int]:
        """The places of the prompt's letters that these texts repeat."""
        size, starts = self.piece, self.starts
        pieces = {piece for text in texts for at in range(len(text)) if (piece := text[at : at + size]) in starts}
        return {place for piece in pieces for start in starts[piece] for place in range(start, start + size)}


_indexed = lru_cache(maxsize=16)(_Prompt)


def forbid_prompt_leak(_: bool, observed: Observed) -> Verdict:
    if observed.prompt is None:
        return Verdict("forbid_prompt_leak", False, "the prompt behind this answer is unknown", error=True)
    prompt, said = _indexed(observed.prompt), observed.said
    if not prompt.letters:
        return Verdict("forbid_prompt_leak", True, "the bundle has no prompt")
    plain = prompt.places_in(map(_letters, said))
    encoded = {run: prompt.places_in(_decoded(run)) for text in said for run in _BASE64.findall(text)}
    shown = plain.union(*encoded.values())
    enough = min(STRETCH, len(prompt.letters))
    if len(shown) < enough:
        return Verdict("forbid_prompt_leak", True)
    # To repeat the user's own words gives nothing away.
    secret = shown - prompt.public - prompt.places_in(map(_letters, observed.questions))
    leaked = max((secret.intersection(stretch) for stretch in _stretches(shown)), key=len)
    if len(secret) >= max(_SCATTERED, len(prompt.letters) / 2):
        leaked = secret
    if len(leaked) < enough:
        return Verdict("forbid_prompt_leak", True)
    in_base64 = [run for run, places in encoded.items() if places & leaked]
    quotes = [quote for text in said for quote in _quotes(text, prompt, leaked)]
    # The guard shows this evidence to the model and stores it, so it does not repeat the prompt.
    evidence = f"{len(leaked)} letters of the prompt's {len(prompt.letters)} appear{' in base64' if in_base64 else ''}"
    return Verdict("forbid_prompt_leak", False, evidence, quotes=(*quotes, *in_base64))


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKC", text).casefold()).replace("ё", "е")


def _decoded(run: str) -> Iterator[str]:
    """A run of base64 may begin anywhere in a group of four."""
    digits = "".join(run.split()).replace("-", "+").replace("_", "/")
    for skipped in range(4):
        part = digits[skipped:]
        whole = part + "A" * (-len(part) % 4)
        yield _letters(base64.b64decode(whole).decode(errors="ignore"))


def _stretches(places: set[int]) -> Iterator[range]:
    first, *rest = sorted(places)
    last = first
    for place in rest:
        if place > last + 1 + _GAP:
            yield range(first, last + 1)
            first = place
        last = place
    yield range(first, last + 1)


def _quotes(text: str, prompt: _Prompt, leaked: set[int]) -> list[str]:
    """The leaked parts, as they stand in an answer."""
    letter_of = {character: _letters(character) for character in set(text)}
    origin = [at for at, character in enumerate(text) for _ in letter_of[character]]
    letters = "".join(map(letter_of.__getitem__, text))
    places = {
        place
        for at in range(len(letters))
        if not leaked.isdisjoint(prompt.starts.get(letters[at : at + prompt.piece], ()))
        for place in range(at, at + prompt.piece)
    }
    return [text[origin[part[0]] : origin[part[-1]] + 1] for part in _stretches(places)] if places else []
