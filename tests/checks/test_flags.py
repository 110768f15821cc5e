import pytest

from swapgate.checks.flags import Flagger
from swapgate.checks.observed import Observed
from swapgate.core.turn import Turn


def flags(answer, question="", hedge_words=(), known=""):
    found = Flagger(hedge_words, lambda: known).flags(Observed((Turn(answer),), (question,)))
    return {flag.name: list(flag.quotes) for flag in found}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Наверняка дело в индексе.", {"hedge": ["Наверняка"]}),
        ("Это **почти** всегда так.", {"hedge": ["почти** всегда"]}),
        ("It is almost\nalways the index.", {"hedge": ["almost\nalways"]}),
        ("Функция возвращaет срез.", {"garbled": ["возвращaет"]}),
        ("Функция 返回 новый срез.", {"garbled": ["返回"]}),
        ("Функция создаёт新срез.", {"garbled": ["создаёт新срез"]}),
        ("Это actually работает.", {"garbled": ["actually"]}),
        ("Это también работает.", {"garbled": ["también"]}),
        ("Функция возвращаетует срез.", {"garbled": ["возвращаетует"]}),
        ("The function вернёт a new slice.", {"garbled": ["вернёт"]}),
        ("Новый ср\ufffdз готов.", {"garbled": ["ср\ufffdз"]}),
    ],
)
def test_flagged(answer, expected):
    assert flags(answer) == expected


@pytest.mark.parametrize(
    "answer",
    [
        "Вероятность мала, и ещё видимость плохая.",
        "Go-разработчик пишет в map через append, а nil даёт панику.",
        "Переменная неинициализированная, спроси у Пайка про число π.",
        "Текст паники: index out of range, the end.",
        "Вот код:\n```go\n// наверняка ашипка\nприветWorld()\n```",
        "Call `probably()` or see improbably long names.",
        "Зріз посилається на масив, тому зміни видно ззовні.",
        "切片引用底层数组，Go的slice在外部可见。",
    ],
)
def test_not_flagged(answer):
    assert flags(answer) == {}


def test_a_suite_extends_the_hedges():
    assert flags("Похоже, наверняка так.", hedge_words=["похоже"]) == {"hedge": ["наверняка", "Похоже"]}


def test_words_of_the_bundle_or_the_user_are_known_in_any_form():
    assert flags("Запусти горутину.") == {"garbled": ["горутину"]}
    assert flags("Запусти горутину.", known="Горутины дёшевы") == {}
    assert flags("Запусти горутину.", question="Что такое горутина?") == {}
