"""Finding a phrase in a text, whatever its case, Unicode form, ё/е or spacing."""

import re
import unicodedata
from functools import lru_cache

from swapgate.core.spec.checks import Phrase

REGEX_TIMEOUT_S = 1.0
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")


@lru_cache(maxsize=64)
def fold(text: str) -> str:
    """The form in which texts are compared."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return " ".join(text.casefold().replace("ё", "е").split())


def find(phrase: Phrase, text: str) -> str | None:
    """What the phrase matches in the text, if anything. A pattern that runs too long raises TimeoutError."""
    if isinstance(phrase, str):
        return phrase if fold(phrase) in fold(text) else None
    if phrase.exact is not None:
        return phrase.exact if phrase.exact in text else None
    if phrase.word is not None:
        return phrase.word if re.search(rf"(?<!\w){re.escape(fold(phrase.word))}(?!\w)", fold(text)) else None
    import regex

    found = regex.search(str(phrase.regex), text, timeout=REGEX_TIMEOUT_S)
    return found[0] if found else None


def show(phrase: Phrase) -> str:
    if isinstance(phrase, str):
        return repr(phrase)
    return f"/{phrase.regex}/" if phrase.regex is not None else repr(phrase.word or phrase.exact)
