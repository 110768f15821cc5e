"""Writing systems: which one a letter belongs to, and which ones a language is written in."""

import re
import unicodedata
from functools import lru_cache

LATIN, CYRILLIC, HAN = "LATIN", "CYRILLIC", "CJK"
# Chinese, Japanese and Korean put no space beside a Latin term. Vowel signs of Indian scripts and Thai are no letters
# to `\w`, and would cut words apart. The first branch is only a quicker way to the usual word.
WORD = re.compile(
    r"[А-яЁёA-Za-z]++(?![^\x00-\x7f])|[A-Za-z]++(?=[\u3040-\ud7ff])|[\u3040-\ud7ff]++(?=[A-Za-z])"
    r"|(?:[^\W\d_]+|[\u0900-\u0963\u0970-\u0e3a\u0e47-\u0e4e]+)+"
)
LATIN_RUN = re.compile("[A-Za-z][A-Za-z]*")
# Any letter that is neither English nor Russian.
PAST_RUSSIAN = re.compile("[\u00c0-\u00d6\u00d8-\u0400\u0402-\u040f\u0450\u0452-\u1fff\u3040-\ud7ff]")

# Named by the first word of their letters' Unicode names. A language that is not here is written in Latin letters.
_LANGUAGES = {
    CYRILLIC: "ru uk be bg kk ky mk mn sr tg tt ba ab uz",
    LATIN: "sr uz ku",
    "ARABIC": "ar fa ur ps sd ug ks ku",
    "DEVANAGARI": "hi mr ne sa bh",
    HAN: "zh ja za",
    "BENGALI": "bn as",
    "HEBREW": "he yi",
    "ETHIOPIC": "am ti",
    "TIBETAN": "bo dz",
    **dict(
        pair.split(":")
        for pair in "GREEK:el ARMENIAN:hy GEORGIAN:ka HANGUL:ko THAI:th LAO:lo KHMER:km MYANMAR:my SINHALA:si "
        "TAMIL:ta TELUGU:te KANNADA:kn MALAYALAM:ml GUJARATI:gu GURMUKHI:pa ORIYA:or THAANA:dv SYRIAC:syr "
        "CHEROKEE:chr CANADIAN:iu LIMBU:lif".split()
    ),
}

_SHAPES = "".join(
    "r" if re.match("[А-яЁё]", sign) else "l" if re.match("[A-Za-z]", sign) else " "
    for sign in bytes(range(256)).decode("cp1251", "replace")
).encode()


@lru_cache(maxsize=16)
def shape_of(text: str) -> bytes | None:
    """After a space, `r` for each Russian letter, `l` for each Latin one, and a space for any other sign.

    Counting in this is far quicker than a pattern is. A text with any other letter has no shape.
    """
    return None if PAST_RUSSIAN.search(text) else f" {text}".encode("cp1251", "replace").translate(_SHAPES)


@lru_cache(maxsize=256)
def scripts_of(language: str) -> frozenset[str]:
    return frozenset([script for script, codes in _LANGUAGES.items() if language in codes.split()] or [LATIN])


@lru_cache(maxsize=20_000)
def script_of(letter: str) -> str:
    """Kana count as Han, since Japanese mixes them."""
    name = re.split("[ -]", unicodedata.name(unicodedata.normalize("NFKC", letter)[0], LATIN))[0]
    return HAN if name in ("HIRAGANA", "KATAKANA", "IDEOGRAPHIC") else LATIN if name == "MODIFIER" else name
