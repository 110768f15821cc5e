import pytest
from hypothesis import given
from hypothesis import strategies as st

from swapgate.checks.language import fault_in, lang, language_of
from swapgate.checks.observed import Observed
from swapgate.core.turn import Turn

SAMPLES = {
    "ru": "Срез ссылается на массив, поэтому изменения видны снаружи. Создай новый срез и верни его.",
    "uk": "Зріз посилається на масив, тому зміни видно ззовні. Створи новий зріз і поверни його.",
    "be": "Зрэз спасылаецца на масіў, таму змены бачныя звонку. Ствары новы зрэз і вярні яго.",
    "bg": "Отрязъкът сочи към масив, затова промените се виждат отвън. Създай нов отрязък и го върни.",
    "kk": "Тілім массивке сілтеме жасайды, сондықтан өзгерістер сырттан көрінеді. Жаңа тілім жасаңыз.",
    "en": "A slice refers to an array, so changes are seen from outside. Create a new slice and return it.",
    "de": "Ein Ausschnitt verweist auf ein Feld, daher sind Änderungen von außen sichtbar. Erstelle einen neuen.",
    "fr": "Une tranche renvoie à un tableau, donc les changements sont visibles de l'extérieur. Crée-en une autre.",
    "zh": "切片引用底层数组，所以修改在外部可见。请创建一个新的切片并返回它。",
    "ja": "スライスは配列を参照するので、変更は外から見えます。新しいスライスを作って返してください。",
}
GO = "\n".join(f"\tif value{n} := lookup(key); value{n} != nil {{\n\t\treturn the result\n\t}}" for n in range(14))


def passes(code, answer):
    return lang(code, Observed((Turn(answer),))).ok


@pytest.mark.parametrize("written_in", SAMPLES)
def test_each_language_passes_as_itself_alone(written_in):
    assert [code for code in SAMPLES if passes(code, SAMPLES[written_in])] == [written_in]
    assert language_of(SAMPLES[written_in]) == written_in


@pytest.mark.parametrize(
    "answer",
    [
        f"Вот пример. Посмотри на него.\n\n```go\n// This is where the value is read\n{GO}\n```",
        f"Вот пример. Посмотри на него.\n```go\n{GO}",
        f"Вот пример. Посмотри на него.\n{GO}",
        "Используй map, slice, defer и goroutine.",
        "Это паника «assignment to entry in nil map, which is not allowed».",
        "Ошибка: assignment to entry in nil map.",
        "Смотри https://go.dev/doc/this-is-the-page и `the value of it`.",
        "Типы:\n- map\n- slice\n- struct\n- interface\n- channel",
        '{"the answer": "Срез ссылается на массив", "is it right": true}',
        "Запушь коммит, заребейзь ветку и смерджи пулреквест в мастер.",
        "Горутина лочит мьютекс, т. е. хендлер не анлочит его до конца запроса.",
        "По-украински город называется Київ, а река в нём зовётся Дніпро.",
        "Шести: три буквы по два байта.",
        *["Да.", "OK", "42", "nil", "Docker Compose", "go mod tidy", "👍", "```go\nx := 1\n```"],
    ],
)
def test_russian_or_too_short_to_judge(answer):
    assert passes("ru", answer)


@pytest.mark.parametrize(
    "answer",
    [
        "I don't know.",
        "Sure, here you go!",
        "Thank you",
        "Use a map instead.",
        "Привет! The map is nil, so you have to create it before you write to it.",
        "The map is nil, so create it.\n```go\n// создаём словарь перед записью в него\n```",
        '{"answer": "The map is nil, so you have to create it"}',
        "Ні, це не її помилка.",
        "Това е грешка, защото картата не е готова за запис.",
        "Помилка виникає тому, що словник не створено.",
        "这是一个空映射。",
    ],
)
def test_plainly_not_russian(answer):
    assert not passes("ru", answer)


def test_russian_is_not_english_but_a_quoted_word_is_no_matter():
    assert not passes("en", "Не знаю.")
    assert passes("en-GB", "The Russian for slice is «срез», and you will often hear слайс.")
    assert language_of("OK") is None


@pytest.mark.parametrize(
    ("code", "answer"),
    [("fr", "Le dernier message de validation sera ignoré"), ("bg", "Часовникът в реално време не може да се смени")],
)
def test_a_wrong_guess_on_a_short_text_is_not_believed(code, answer):
    assert passes(code, answer)


@pytest.mark.parametrize(
    ("code", "answer"),
    [
        ("de", "Whether windows and dialogs move by dragging on an empty area, with or without a title bar, and snap."),
        ("en", "Authentification requise pour permettre la connexion à l’hôte local."),
    ],
)
def test_terse_prose_in_another_language_of_the_script_fails(code, answer):
    assert not passes(code, answer)


def test_a_latin_term_with_no_space_beside_it_is_a_word_of_its_own():
    assert passes("zh", "WHERE子句中不能使用聚合函数，请改用HAVING子句")


def test_codes():
    assert [code for code in ("ru", "RU", "pt_BR", "he", "nb", "russian", "xx", "") if fault_in(code)] == [
        "russian",
        "xx",
        "",
    ]


@given(st.text(max_size=200), st.sampled_from(sorted(SAMPLES)))
def test_code_never_counts_and_no_text_breaks_the_detector(text, code):
    passes(code, text * 3)
    assert passes(code, f"{SAMPLES[code]}\n\n```\n{text.replace('`', '')}\n```")
