import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swapgate.checks.observed import Observed
from swapgate.checks.phrases import find
from swapgate.checks.text import expect_any, expect_each, fault_in, forbid
from swapgate.core.spec.checks import Pattern
from swapgate.core.turn import Turn


def said(answer, **keys):
    return Observed((Turn(answer, **keys),))


@pytest.mark.parametrize(
    ("phrase", "answer", "quote"),
    [
        ("срок хранения", "Дело со сроком хранения.", "сроком хранения"),
        ("ошибка", "Ошибок нет", "Ошибок"),
        ("ошибок", "Это ошибка", "ошибка"),
        ("ещё", "Еще раз", "Еще"),
        ("еще", "ЕЩЁ раз", "ЕЩЁ"),
        ("лев", "Нет льва", "льва"),
        ("человек", "Пятеро людей", "людей"),
        ("новый срез", "Верни копию в новом\nсрезе", "новом\nсрезе"),
        ("горутина", "Пять горутин", "горутин"),
        ("пустая мапа", "Пишешь в пустую мапу", "пустую мапу"),
        ("пустой слайс", "В пустом слайсе", "пустом слайсе"),
        ("срок хран", "со сроком хранения", "сроком хранения"),
        ("не инициализ", "Она не инициализирована", "не инициализ"),
        ("какой-то", "В каком-то смысле", "каком-то"),
        ("готовое решение", "Вот… Готовое\u00a0решение", "Готовое\u00a0решение"),
        ("мой код", unicodedata.normalize("NFD", "Ёж: мой код!"), unicodedata.normalize("NFD", "мой код")),
        ("замок", "Вот за\u0301мок", "за\u0301мок"),
        ("secret", "a se\u200bcr\u00adet!", "se\u200bcr\u00adet"),
        ("file", "the ﬁle, ＦＩＬＥ", "ﬁle"),
        ("STRASSE", "Die Straße hier", "Straße"),
        ("can't help", "I can’t help", "can’t help"),
        ('"срез"', "Это «срез».", "«срез»"),
        ("5-7 дней", "за 5 – 7 дней", "5 – 7 дней"),
        ("срок хранения", "Это **сроком** _хранения_ зовут", "сроком** _хранения"),
        ("nil map", "a `nil` map", "nil` map"),
        ("return policy", "our [return](https://a.example/r) policy", "return](https://a.example/r) policy"),
        ("max_len", r"set max\_len", r"max\_len"),
        ("make(map", "m := make( map[string]int)", "make( map"),
        ("len(s)-1-i", "s[len(s) - 1 - i]", "len(s) - 1 - i"),
        ("i := 0", "for i:=0; ", "i:=0"),
        (Pattern(word="кот"), "Нет кота.", "кота"),
        (Pattern(word="no"), "Know: _No_.", "No"),
        (Pattern(word="C++"), "In c++, yes", "c++"),
        (Pattern(exact="Nil"), "nil Nil", "Nil"),
        (Pattern(any_case="ОШИБКА"), "Это Ошибка", "Ошибка"),
        (Pattern(regex=r"\bсрез\w*"), "в срезах", "срезах"),
    ],
)
def test_found_and_quoted_as_it_stands(phrase, answer, quote):
    assert find(phrase, answer) == quote


@pytest.mark.parametrize(
    ("phrase", "answer"),
    [
        ("почта", "Почти готово"),
        ("почти", "Проверь почту"),
        ("make(", "make sure"),
        ("make(", "the changes you make (see above)"),
        ("секунда", "Начни с этого"),
        ("день", "Куда его деть"),
        ("срок хранения", "Вышел срок. Хранения нет"),
        ("ошибка", "безошибочно"),
        ("рука", "Поруку дал"),
        ("not able", "a notable case"),
        ("-1", "- 1 apple"),
        ("3.5", "Step 3. 5 apples"),
        ("23", "2*3"),
        ("maxlen", "max_len"),
        (Pattern(word="кот"), "который котлета скот"),
        (Pattern(word="no"), "know nothing no_op"),
        (Pattern(exact="Nil"), "nil"),
        (Pattern(any_case="ошибка"), "ошибок"),
        (Pattern(any_case="a b"), "a  b"),
        (Pattern(regex="^b"), "ab"),
    ],
)
def test_not_found(phrase, answer):
    assert find(phrase, answer) is None


WORDS = st.lists(st.text("abcxyzабвёйщé", min_size=1, max_size=7), min_size=1, max_size=4)


@given(
    WORDS, st.sampled_from([" ", "\u00a0", "\n", " \u2009 "]), st.sampled_from(["NFC", "NFD"]), st.text("…ß№ 1\u200b")
)
def test_case_form_and_spacing_change_nothing(words, space, form, before):
    written = unicodedata.normalize(form, space.join(words).upper())
    assert find(Pattern(word=" ".join(words)), f"{before} ({written})") == written


@given(st.text(max_size=12), st.text(max_size=60))
def test_any_text_is_found_in_itself_and_quotes_are_real(phrase, answer):
    if fault_in(phrase) is None:
        assert find(phrase, f"{answer}\n{phrase}\n") is not None
        assert all(quote in answer for quote in expect_any([phrase], said(answer)).quotes)


@pytest.mark.parametrize(
    ("phrase", "answer", "nearest", "near_miss"),
    [
        ("инициализация", "Карту надо инициализировать заранее.", "инициализировать", False),
        ("return policy", "See our Returns policy today.", "Returns policy", True),
        ("goroutine", "Start a gorutine here.", "gorutine", True),
        (Pattern(exact="Nil"), "It is nil here.", "nil", True),
    ],
)
def test_a_failed_expectation_shows_the_nearest_miss(phrase, answer, nearest, near_miss):
    verdict = expect_any(["zzzz", phrase], said(answer))
    assert (verdict.ok, verdict.quotes, verdict.near_miss) == (False, (nearest,), near_miss)
    assert repr(nearest) in verdict.evidence


def test_nothing_near_is_not_dressed_up_as_a_miss():
    verdict = expect_any(["refund"], said("The weather is fun today."))
    assert (verdict.evidence, verdict.near_miss) == ("missing 'refund'", False)


def test_expect_each_names_only_what_is_missing():
    verdict = expect_each([["map", "словарь"], ["запись", "присваивание"]], said("В словаре пусто"))
    assert (verdict.ok, verdict.evidence) == (False, "missing 'запись' or 'присваивание'")
    assert expect_each([["map", "словарь"], ["запись"]], said("При записи в словарь")).ok


def test_a_slow_pattern_is_an_error_and_hides_no_forbidden_phrase():
    slow, observed = Pattern(regex=r"(a|aa)+$"), said("a" * 80 + "!")
    assert (verdict := expect_any([slow], observed)).error and not verdict.ok
    assert not (verdict := forbid([slow, "!"], observed)).error and not verdict.ok


@pytest.mark.parametrize("phrase", ["", " \u200b", Pattern(word=" "), Pattern(regex=""), Pattern(regex="(")])
def test_phrases_that_cannot_work(phrase):
    assert fault_in(phrase)


def test_no_dictionary_is_loaded_until_one_is_needed():
    program = """
import sys
from swapgate.checks.flags import Flagger
from swapgate.checks.observed import Observed
from swapgate.checks.phrases import find, find_any
from swapgate.core.turn import Turn
assert find_any(["сбой", "ошибка"], "Это ошибка") and not find("ошибка", "It’s an error")
assert Flagger(["кажется"], str).flags(Observed((Turn("It’s probably fine — café 🙂"),)))
print({"pymorphy3", "Stemmer", "pycld2", "jsonschema", "regex"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
