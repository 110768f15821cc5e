"""The terms of a text: the stems of its Russian and English words, without those that say nothing of a subject."""

import re
import unicodedata

from Stemmer import Stemmer

WORD = re.compile(r"[^\W_]+")
_CAMEL_PART = re.compile(r"[A-Z]?[a-z]{2,}")
_FLEETING_VOWEL = re.compile(r"(?<=\w[^аеиоуыэюя])[ое](?=[кц]$)")
# What keeps "установка" apart from "установить", and "обновление" from "обновить".
_NOUN_SUFFIX = re.compile(r"(?<=\w{5}[^аеиоуыэюя])к$|(?<=\w{4}[бвмпф])л$")
_LONGEST_WORD = 40

_EMPTY_WORDS = frozenset(
    """
    а без бы был была были было быть в вам вас ваш ведь во вообще вот все всего всех вы где да даже для до его ее ей
    ему если есть еще же за зачем здесь и из или им их к как какая какие каким каких какого какое какой каком какую ко
    когда кто куда ли либо меня мне мной мое моего моей моем мои мой мою моя мы на над надо нам нас наш не него нее ней
    нет ни них ничего но ну о об он она они оно от откуда очень по под потом почему почти при про раз с сам свой себе
    себя сейчас сколько со так такая также такие такое такой там те тебе тебя тем теперь то тобой тогда того тоже
    только том тот тут ты у уже чего чем чему через что чтоб чтобы эта эти этим этих это этого этой этом этот эту я
    будет можно можешь могу может нужен нужна нужно нужны должен должна пожалуйста объясни подскажи расскажи скажи
    покажи делать сделать значит значат
    a about am an and are as at be been but by can could did do does for from had has have he her here his how i in
    into is it its just m me my no not of on or our please s she should so some t than that the their them then there
    these they this those to too us very was we were what when where which who why will with would you your ll re ve
    don explain tell want need
    """.split()
)


def folded(text: str) -> str:
    return text.lower().replace("ё", "е")


class Terms(dict[str, str]):
    """Maps each word that it has met to its terms, so that a corpus's words are stemmed once each."""

    def __init__(self) -> None:
        self._russian, self._english = Stemmer("russian", 0), Stemmer("english", 0)

    def of(self, text: str) -> str:
        """The terms, with spaces between."""
        return " ".join(filter(None, map(self.__getitem__, unicodedata.normalize("NFKC", text).split())))

    def __missing__(self, token: str) -> str:
        words = WORD.findall(token)
        if words == [token]:
            # `readFile` is found by its own name, and by "read a file".
            parts = _CAMEL_PART.findall(token)
            stems = map(self._stem, [token, *parts] if len(parts) > 1 else words)
        else:
            stems = map(self.__getitem__, words)
        self[token] = terms = " ".join(filter(None, stems))
        return terms

    def _stem(self, word: str) -> str:
        word = folded(word)
        if word in _EMPTY_WORDS or len(word) > _LONGEST_WORD:
            return ""
        if word.isascii():
            return str(self._english.stemWord(word))
        # One pass leaves "каналы" as "канал" but cuts "канал" to "кана", and keeps "ошибок" apart from "ошибки".
        while (shorter := self._shortened(word)) != word and len(shorter) > 2:
            word = shorter
        return word

    def _shortened(self, word: str) -> str:
        return _NOUN_SUFFIX.sub("", _FLEETING_VOWEL.sub("", self._russian.stemWord(word)))
