"""The check on an answer's language: first by its script, then by a detector among the languages that share it."""

import re
from collections import Counter
from functools import cache, lru_cache

lazy import pycld2

from swapgate.checks import russian
from swapgate.checks.english import is_everyday
from swapgate.checks.observed import Observed
from swapgate.checks.prose import prose_of
from swapgate.checks.scripts import HAN, LATIN, PAST_RUSSIAN, WORD, script_of, scripts_of, shape_of
from swapgate.core.trial import Verdict

# The detector is believed from this many letters or words on. Until a text is long, the doubt goes to the answer.
_FEWEST_LETTERS, _FEWEST_WORDS, _LONG = 32, 7, 100
# The share of the prose, in percent, that must be in the language when the detector finds several.
_LEAST_SHARE = 40
# With this many plainly English words, the detector's "English" is no guess, however long the text.
_ENOUGH_ENGLISH = 2
# Programs use these too, so they do not show a few Latin words to be prose. In prose they show it to be English.
_ENGLISH_KEYWORDS = frozenset("and or not with from be by if".split())
# An error message or a title that a sentence quotes without marks may have this many words.
_LONGEST_QUOTATION = 10

_SENTENCE = re.compile(r"[^.!?。\n]+")
_PAST_ALPHABETS = re.compile("[^\x00-\u2fff]")
_QUOTED = re.compile(r'«[^«»\n]*»|"[^"\n]*"|“[^“”\n]*”')
# The detector's own codes, and pairs that it cannot be trusted to tell apart.
_RENAMED = {"iw": "he", "jw": "jv", "nb": "no", "fil": "tl"}
_TWINS = ({"hr", "bs", "sr"}, {"id", "ms"}, {"no", "nn"}, {"en", "sco"}, {"hi", "bh"}, {"es", "gl"})
# A Cyrillic letter that the language lacks tells more about a short text than the detector can.
_ALIEN_LETTERS = {
    "ru": re.compile("[\u0452-\u045c\u045e-\u052f]|ъ(?![еёюя])"),
    "uk": re.compile("[ыэъёў]"),
    "be": re.compile("[ищъїє]"),
    "bg": re.compile("[ыэёіїє]"),
    "sr": re.compile("[ыэёійщъьюя]"),
    "mk": re.compile("[ыэёійщъьюя]"),
}
# One letter, or one of Bulgarian's commonest words, that Russian lacks.
_UNRUSSIAN = re.compile(
    rf"{_ALIEN_LETTERS['ru'].pattern}|\b(?:е|се|са|ще|като|към|със|няма|трябва|бъде|това|т[оае]зи|ко[йяеи]то|може да)\b"
)
# A text may not be Russian when the dictionary lacks this share of its words.
_UNKNOWN_SHARE = 0.25
_TOO_SHORT = Verdict("lang", True, "too short to judge")


def lang(code: str, observed: Observed) -> Verdict:
    wanted, prose = _language(code), prose_of(observed.last.answer)
    if wanted == "ru" and _is_plainly_russian(prose):
        return Verdict("lang", True, f"the prose is in {code}")
    scripts, words = scripts_of(wanted), WORD.findall(prose)
    own = words if prose.isascii() and LATIN in scripts else [word for word in words if script_of(word[0]) in scripts]
    if len(own) < 0.8 * len(words) and (foreign := _foreign_prose(prose, scripts)):
        name = _detected(foreign, None)[0] or f"{script_of(foreign[0]).title()} script"
        return Verdict("lang", False, f"the prose is in {name}, expected {code}")
    text = " ".join(own)
    alien = _has_alien_letters(text, wanted)
    letters = _weight(text) - len(own)
    if not alien and letters < _FEWEST_LETTERS and len(own) < _FEWEST_WORDS:
        everyday = {word.lower() for word in own if is_everyday(word.lower())}
        english = wanted != "en" and len(everyday) >= max(3, len(own) / 2)
        return Verdict("lang", False, f"the prose is in en, expected {code}") if english else _TOO_SHORT
    doubtful = _is_doubtful(own, wanted)
    # Slang is unknown to the dictionary too, and a name may hold any letter, so it takes both to rule Russian out.
    alien = alien or (doubtful and bool(_UNRUSSIAN.search(text.replace("т е ", ""))))
    found, shares = _detected(text, None if alien or doubtful or letters >= _LONG else wanted)
    if found and found != wanted and not _is_believable(found, text):
        found, shares = None, {}
    accepted = next((twins for twins in _TWINS if wanted in twins), {wanted})
    if sum(shares.get(language, 0) for language in accepted) >= _LEAST_SHARE or found in accepted:
        return Verdict("lang", True, f"the prose is in {code}")
    if not found and not alien:
        return _TOO_SHORT if letters < _LONG else Verdict("lang", True, "no other language was recognised")
    return Verdict("lang", False, f"the prose is in {found or 'another language'}, expected {code}")


def language_of(answer: str) -> str | None:
    """The code of the language that the prose is in, or None when it is too short to judge."""
    words = WORD.findall(prose_of(answer))
    if not words:
        return None
    # Latin words beside another script are mostly terms, so they count for less.
    scripts = Counter(script_of(word[0]) for word in words)
    main = max(scripts, key=lambda script: scripts[script] * (1 if script == LATIN else 2))
    own = [word for word in words if script_of(word[0]) == main]
    text = " ".join(own)
    if _weight("".join(own)) < _FEWEST_LETTERS:
        return None
    found = _detected(text, None)[0]
    return found if found and _is_believable(found, text) else None


def _is_plainly_russian(prose: str) -> bool:
    """Most Russian answers need no detector: the other languages with ы or э have letters that Russian lacks."""
    shape = shape_of(prose) if "ы" in prose or "э" in prose else None
    return shape is not None and 5 * shape.count(b"l") < len(prose)


def _is_doubtful(words: list[str], language: str) -> bool:
    """Whether the words are so unlike the language's that they do not get the benefit of the doubt."""
    if language == "en":
        return not any(map(_is_english, words))
    if language != "ru":
        return False
    common = {word.lower() for word in words if len(word) > 1 and (word.islower() or word is words[0])}
    return sum(not russian.is_known(word) for word in common) >= max(2, _UNKNOWN_SHARE * len(common))


def _is_english(word: str) -> bool:
    return word in _ENGLISH_KEYWORDS or is_everyday(word.lower())


def _foreign_prose(prose: str, scripts: frozenset[str]) -> str | None:
    """The sentences in other scripts, if they outweigh the rest. Terms and quotations go with their sentence."""
    unquoted = _QUOTED.sub(" ", prose)
    if any(script_of(word[0][0]) in scripts for word in WORD.finditer(unquoted)):
        prose = unquoted
    ours, foreign = 0, []
    for sentence in _SENTENCE.findall(prose):
        words = WORD.findall(sentence)
        others = [word for word in words if script_of(word[0]) not in scripts]
        all_of_it, other_part = _weight("".join(words)), _weight("".join(others))
        introduced = others[:1] != words[:1] and len(others) <= _LONGEST_QUOTATION and LATIN not in scripts
        if other_part <= (0.5 if LATIN in scripts else 0.75) * all_of_it or (introduced and ":" in sentence):
            ours += all_of_it
        elif others:
            foreign.append((others, sentence))
    worded = [word for others, sentence in foreign if _is_wording(others, sentence) for word in others]
    several = len(worded) >= 2 or any(script_of(word[0]) != LATIN and _weight(word) >= 15 for word in worded)
    return " ".join(worded) if several and _weight("".join(worded)) > ours else None


def _is_wording(words: list[str], sentence: str) -> bool:
    """Names, commands and lists of terms are written in Latin letters in any language."""
    if script_of(words[0][0]) != LATIN or any(is_everyday(word.lower()) for word in words):
        return True
    plain = sum(word.islower() for word in words)
    begins_a_sentence = words[0].istitle() and plain >= 2
    return (plain >= 5 or begins_a_sentence) and 2 * sentence.count(",") < len(words) - 1


def _weight(text: str) -> int:
    """Length in letters, where a Han character says as much as three."""
    if text.isascii() or not _PAST_ALPHABETS.search(text):
        return len(text)
    return len(text) + 2 * sum(script_of(letter) in (HAN, "HANGUL") for letter in text)


def _has_alien_letters(text: str, language: str) -> bool:
    letters = _ALIEN_LETTERS.get(language)
    count = len(letters.findall(text.lower())) if letters else 0
    return count >= 2 and count >= 0.005 * len(text)


def _is_believable(language: str, text: str) -> bool:
    """The detector leans to English among Latin letters, and to Serbian among Cyrillic ones."""
    if language == "en":
        words = text.split()
        return sum(map(_is_english, words)) >= min(len(words) / 10, _ENOUGH_ENGLISH)
    if language in ("sr", "mk") and script_of(text[0]) != LATIN and not PAST_RUSSIAN.search(text):
        return False
    return not _has_alien_letters(text, language)


def _detected(text: str, hint: str | None) -> tuple[str | None, dict[str, int]]:
    """The main language if that is sure, and each language's share. A hint gets the benefit of the doubt."""
    hints = {"hintLanguage": _detector_codes()[hint]} if hint else {}
    sure, _, languages = pycld2.detect(text, isPlainText=True, **hints)
    shares = {_language(code): share for _, code, share, _ in reversed(languages)}
    return _language(languages[0][1]) if sure and languages[0][1] != "un" else None, shares


@lru_cache(maxsize=512)
def _language(code: str) -> str:
    """`pt-BR` is `pt`."""
    language = re.split("[-_]", code.strip().lower())[0]
    return _RENAMED.get(language, language)


@cache
def _detector_codes() -> dict[str, str]:
    detected = set(pycld2.DETECTED_LANGUAGES)
    return {_language(code): code for name, code in pycld2.LANGUAGES if name in detected and "-" not in code}


def fault_in(code: str) -> str | None:
    known = _language(code) in _detector_codes()
    return None if known else f"{code!r} is not a language code. Use a two-letter one, such as ru or en."
