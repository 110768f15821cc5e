"""Russian word forms. Words come in lower case, and the dictionary loads on first use."""

import re
from functools import cache, lru_cache
from typing import Any

lazy from pymorphy3 import MorphAnalyzer
lazy from pymorphy3.units import DictionaryAnalyzer
lazy from Stemmer import Stemmer

WORD = re.compile("[а-я]+")
# A reading of a word counts when it is at least this likely beside the likeliest.
_LIKELY = 0.1
_NAMES = frozenset({"Name", "Surn", "Patr", "Geox", "Abbr"})
# The dictionary lists few of the words that these make.
_PREFIXES = "не|пере|пред|под|недо|сверх|супер|микро|мини|мульти|много|авто|анти|полу|само|меж|де|ре|за|от"


@cache
def _analyzer() -> Any:
    return MorphAnalyzer(units=[DictionaryAnalyzer()])


@cache
def _stemmer() -> Any:
    return Stemmer("russian", 0)


def stem(word: str) -> str:
    return str(_stemmer().stemWord(word))


@lru_cache(maxsize=20_000)
def forms_of(word: str) -> frozenset[str]:
    """Every inflection of a word, or none if the dictionary lacks it."""
    readings = _analyzer().parse(word)
    # A word given in its dictionary form is that word: "почти" is no form of "почтить".
    likely = [
        reading
        for reading in readings
        if reading.normal_form.replace("ё", "е") == word and _NAMES.isdisjoint(reading.tag.grammemes)
    ] or [reading for reading in readings if reading.score >= _LIKELY * readings[0].score]
    # Abbreviations are left out, or "секунда" would be found in every "с".
    forms = {form.word for reading in likely for form in reading.lexeme if "Abbr" not in form.tag}
    return frozenset({word, *(form.replace("ё", "е") for form in forms)}) if readings else frozenset()


def is_form_of(candidate: str, word: str) -> bool:
    """By lemma where the dictionary knows the word, and else by stem."""
    if forms := forms_of(word):
        return candidate in forms
    root = stem(word)
    return candidate == word or (len(root) >= 3 and candidate.startswith(root) and root in (candidate, stem(candidate)))


@lru_cache(maxsize=8192)
def is_known(word: str) -> bool:
    analyzer = _analyzer()
    # The lookup that lets е stand for ё is the slow one.
    if word in analyzer.dictionary.words or ("е" in word and analyzer.word_is_known(word)):
        return True
    prefix = re.match(_PREFIXES, word)
    return bool(prefix and len(word) - prefix.end() >= 5 and analyzer.word_is_known(word[prefix.end() :]))
