import os
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest
import yaml_rs
from agent.guarded import ask, calls, sent

import swapgate
from swapgate.agent.knowledge.access import visibility
from swapgate.agent.knowledge.fragments import BLOCK_CHARS, cut_corpus
from swapgate.agent.knowledge.library import Library, library_of
from swapgate.core.files.trees import Commit

LESSONS = Path(str(files("swapgate") / "examples/mentor/lessons"))


def labelled(file):
    return yaml_rs.loads(Path(__file__).with_name(file).read_text("utf-8"))


def everything(name):
    return True


def found(library, question, visible=everything):
    return [source.document for source in library.index.search(question, 3, visible, on_subject=True)]


def only(name, text, base_url=None):
    (fragment,), *_ = cut_corpus({name: text}, base_url)
    return fragment


@pytest.fixture(scope="module")
def lessons():
    return Library({path.name: path.read_text("utf-8") for path in LESSONS.iterdir()}, None)


@pytest.fixture
def shelf(project):
    project.write(
        "docs/public/returns.md", "# Возврат\n\nТовар можно вернуть за 14 дней. [Бланк](https://shop.example/f)"
    )
    project.write("docs/staff/discounts.md", "# Скидки\n\nСотрудникам положена скидка по коду ORCHID.")
    return {"path": "docs", "tool": "search", "base_url": "https://shop.example/help"}


@pytest.mark.parametrize(("file", "count"), [("lesson_questions.yaml", 40), ("later_questions.yaml", 30)])
def test_the_right_lesson_is_in_the_top_three(lessons, file, count):
    questions = labelled(file)["questions"]
    hits = [f"{name}.mdx" in found(lessons, text) for name, texts in questions.items() for text in texts]
    assert len(hits) == count
    assert sum(hits) >= 0.9 * count


@pytest.mark.parametrize("text", [*labelled("lesson_questions.yaml")["small_talk"], "", '" OR * NEAR( -', "\0"])
def test_small_talk_finds_nothing(lessons, text):
    assert found(lessons, text) == []


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("ошибок", "ошибка"),
        ("канал", "каналами"),
        ("ёмкость", "ЕМКОСТИ"),
        ("refunds", "refunded"),
        ("readFile", "read"),
        ("установка", "установить"),
        ("обновление", "обновить"),
    ],
)
def test_word_forms_meet(written, asked):
    assert found(Library({"a.txt": written, "b.txt": "прочее"}, None), asked) == ["a.txt"]


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        # Each shares a word or a stem with small talk.
        ("Класс описывает объект.", "Что такое класс?"),
        ("Деление на ноль запрещено.", "Как с делением?"),
        ("Мы работаем с девяти.", "Когда вы работаете?"),
        ("A try block catches errors.", "Hi! What does try do?"),
        ("Товар можно вернуть.", "извините за беспокойство хочу вернуть"),
        ("Доставка бесплатна.", "Извините, за доставку берёте?"),
        # A small corpus knows few of a message's words.
        ("Товар можно вернуть за 14 дней.", "Я купила на прошлой неделе куртку, она не подошла, хочу её вернуть"),
        ("Refunds take five days.", "My husband bought a drill on Monday and it broke, is a refund possible?"),
    ],
)
def test_a_question_is_not_taken_for_small_talk(written, asked):
    assert found(Library({"a.txt": written, "b.txt": "прочее"}, None), asked) == ["a.txt"]


@pytest.mark.parametrize(
    "text",
    ["Спасибо за быстрый ответ!", "Хороших выходных", "Я вернусь через час", "Have a good weekend", "Let me check"],
)
def test_small_talk_that_shares_words_with_the_documents_finds_nothing(text):
    corpus = {"a.txt": "Быстрый ответ через час. В выходные вернуть нельзя.", "b.txt": "Check it on the weekend."}
    assert found(Library(corpus, None), text) == []


@pytest.mark.parametrize(
    ("text", "finds"),
    [
        ("That was quick", False),
        ("What do you do in your free time?", False),
        ("I need to leave now", False),
        ("Ну это было быстро", False),
        ("Сколько тебе лет?", False),
        ("Is it free?", True),
        ("I want it quick", True),
        ("free", True),
        ("My parcel was not quick", True),
        ("А это быстро?", True),
        ("Моей посылки всё нет", True),
    ],
)
def test_general_words_make_a_match_in_a_request_and_none_in_a_remark(text, finds):
    corpus = {"a.txt": "A quick parcel is free to leave at any time.", "b.txt": "Посылка идёт быстро уже пять лет."}
    assert bool(found(Library(corpus, None), text)) == finds


def test_the_best_of_many_matches_is_found():
    corpus = {f"{n}.md": f"Part {n} mentions delivery among other long and varied matters." for n in range(4000)}
    assert found(Library(corpus | {"z.md": "# Delivery\nOur terms."}, None), "delivery")[0] == "z.md"


def test_common_words_are_found_in_a_large_corpus_by_a_user_who_sees_little():
    library = Library({f"{n}.md": f"Delivery terms, part {n}." for n in range(1000)}, None)
    assert found(library, "delivery terms", "777.md".__eq__) == ["777.md"]


def test_mdx_loses_its_tags_and_keeps_their_text_and_all_code():
    fragment = only(
        "a.mdx",
        '---\ntitle: Карты\nsecret: FRONT\n---\nimport { InfoCard } from "ui"\nexport const x = {\n  a: 1,\n}\n\n'
        "## Запись {#write}\n{/* DRAFT */}<!-- DRAFT -->\n"
        '<InfoCard\n  title="Совет" type="tip" onClick={() => a > b}>\n'
        'Тип List<T> и `<InfoCard>`.\n```go\n# no heading\nimport "fmt"\n<b>x</b>\n```\n</InfoCard>\n'
        '<Quiz options={["один", "два"]} /><Play code={`a < b`} />',
        "https://school.example/l/",
    )
    assert (fragment.title, fragment.link) == ("Карты › Запись", "https://school.example/l/a#write")
    assert " ".join(fragment.text.split()) == (
        'Совет Тип List<T> и `<InfoCard>`. ```go # no heading import "fmt" <b>x</b> ``` один два a < b'
    )


def test_a_heading_inside_a_component_splits_too():
    fragments, *_ = cut_corpus({"a.mdx": "<Steps>\n## Один\nраз\n## Два\nдва\n</Steps>"}, None)
    assert [(part.title, part.text) for part in fragments] == [("a › Один", "раз"), ("a › Два", "два")]


def test_markdown_keeps_indented_code_and_an_unclosed_fence():
    text = only("a.md", "Title\n=====\n\n    <b>code</b>\n\n~~~\n<i>more</i>").text
    assert "<b>code</b>" in text and "<i>more</i>" in text


def test_markdown_with_components_loses_their_imports():
    text = "import { InfoCard } from '@site/ui';\n\n<InfoCard>Tip</InfoCard>\n\n```js\nimport a from 'a'\n```"
    assert only("a.md", text).text == "Tip\n\n```js\nimport a from 'a'\n```"


def test_text_between_two_rules_is_not_front_matter():
    fragments, *_ = cut_corpus({"a.md": "---\nJust a paragraph.\n\n---\nMore."}, None)
    assert "Just a paragraph." in fragments[0].text


def test_html_gives_what_a_reader_sees():
    fragment = only(
        "a b.html",
        "<title>Shop</title><style>p{}</style><nav><h2>Menu</h2></nav><h2 id=r>Returns<a href=#r>¶</a></h2>"
        "<p>Within\n 14&nbsp;days</p><script>x()</script><pre>a &lt; b\n  c</pre>",
    )
    assert (fragment.title, fragment.link) == ("Shop › Returns", "a%20b.html#r")
    assert fragment.text == "Within 14 days\n\n```\na < b\n  c\n```"


@pytest.mark.parametrize("opener", ["<!-- ", "<style ", "{/* ", "<A {"])
def test_what_is_never_closed_swallows_nothing(opener):
    assert only("a.mdx", f"One {opener}two\n\nthree").text.endswith("three")


def test_long_text_is_cut_and_nothing_is_lost():
    text = "word " * 3000 + "x" * 9000 + "\n\n```\n" + "line()\n" * 2000 + "```"
    fragments, *_ = cut_corpus({"a.md": text}, None)
    assert max(len(part.text) for part in fragments) <= BLOCK_CHARS
    assert "".join("".join(part.text for part in fragments).split()) == "".join(text.split())


def test_a_hit_is_preloaded_and_a_miss_adds_nothing(project, emulator, shelf):
    server = emulator({"say": "ok"})
    bundle = project.bundle("b", server, prompt="Help.", knowledge=shelf)
    (source,) = ask(bundle, "Как вернуть товар?").sources
    assert (source.document, source.preloaded) == ("public/returns.md", True)
    for part in ("Как вернуть товар?", "14 дней", "https://shop.example/help/public/returns#возврат", "Ignore them"):
        assert part in sent(server)[-1]["content"]
    assert ask(bundle, "спасибо").sources == ()
    assert sent(server) == [{"role": "system", "content": "Help."}, {"role": "user", "content": "спасибо"}]


def test_the_bench_searches_with_no_fixture_and_checks_sources_and_links(project, emulator, shelf):
    server = emulator(
        {"when": {"after": "search"}, "say": "https://shop.example/help/staff/discounts"},
        {"when": {"user": "выдумай"}, "say": "https://shop.example/help/none"},
        calls("search", query="возврат"),
    )
    cases = [
        {"id": "a", "input": "а дальше?", "expect_sources": ["returns"], "expect_tools": ["search"]},
        {"id": "b", "input": "выдумай"},
    ]
    suite = project.suite(cases, defaults={"links_exist": True})
    swapgate.run(suite, project.bundle("b", server, knowledge=shelf))
    trials = {trial.slot.case_id: trial for trial in swapgate.trials()}
    assert [trials[case].measure().failed for case in "ab"] == ["", "links_exist"]
    assert not trials["a"].turns[0].sources[0].preloaded


def test_neither_search_shows_a_document_that_the_user_may_not_see(project, emulator, shelf):
    rules = calls("search", query="скидка", context={"documents": ["**"]}, documents=["**"]), {"say": "ok"}
    for documents, seen in (["public/*"], False), (["staff/"], True):
        server = emulator(*rules)
        turn = ask(project.bundle("b", server, knowledge=shelf), "Какая скидка?", context={"documents": documents})
        assert [b"ORCHID" in request.raw for request in server.requests] == [seen, seen]
        assert len(turn.sources) == 2 * seen


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ("a.md", "a.md"),
        (["a", "x/b.md"], "a.md x/b.md"),
        (["*.md"], "a.md [a].md"),
        (["x/*"], "x/b.md"),
        (["x/"], "x/b.md x/y/c.md"),
        (["**/c.*"], "x/y/c.md"),
        (["[a].md"], "[a].md"),
        *((wrong, "") for wrong in ([], "", None, True, 1, {"a.md": True}, [["a.md"]], [None], ["/"], ["x"])),
    ],
)
def test_documents_opens_only_what_it_names(documents, expected):
    names = ["a.md", "[a].md", "x/b.md", "x/y/c.md"]
    assert list(filter(visibility({"documents": documents}), names)) == expected.split()


def write_bundle(project, name="b.yaml", **knowledge):
    return project.write(name, {"engine": {"model": "m"}, "knowledge": {"path": "docs", **knowledge}})


def test_the_corpus_is_in_the_hash_and_its_place_is_not(project, shelf):
    first = swapgate.load_bundle(write_bundle(project))
    shutil.copytree("docs", "elsewhere/docs")
    moved = swapgate.load_bundle(write_bundle(project, "elsewhere/b.yaml"))
    assert moved.hash == first.hash
    assert library_of(moved.knowledge, moved.attachments) is library_of(first.knowledge, first.attachments)
    project.write("docs/public/returns.md", "30 дней")
    assert swapgate.load_bundle("b.yaml").hash != first.hash


def test_hidden_files_and_links_that_leave_the_folder_are_not_taken(project, shelf):
    for name in ("docs/.draft.md", "docs/.git/a.md", "docs/logo.png", "outside/key.md"):
        project.write(name, "private")
    links = {"out.md": "../outside/key.md", "dir": "../outside", "peek.md": ".draft.md", "loop.md": "loop.md"}
    for name, target in (links | {"same.md": "public/returns.md"}).items():
        Path("docs", name).symlink_to(target)
    bundle = swapgate.load_bundle(write_bundle(project))
    assert sorted(bundle.attachments[bundle.knowledge.path]) == ["public/returns.md", "same.md", "staff/discounts.md"]


def test_a_folder_that_cannot_be_read_is_named_and_not_left_out(project, shelf):
    Path("docs/staff").chmod(0)
    Path("docs/.hidden").mkdir(mode=0)
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    command = [*as_a_user, sys.executable, "-m", "swapgate", "check", write_bundle(project)]
    done = subprocess.run(command, capture_output=True, text=True)
    Path("docs/staff").chmod(0o755)
    assert done.returncode == 2
    assert "staff: Permission denied" in done.stdout + done.stderr
    assert subprocess.run(command, capture_output=True).returncode == 0


def test_a_baseline_from_git_has_the_documents_of_its_commit(project, shelf):
    committed = swapgate.load_bundle(path := write_bundle(project))
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm a"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    shutil.rmtree("docs")
    assert swapgate.load_bundle(path, Commit("HEAD", project.folder)).hash == committed.hash


@pytest.mark.parametrize(
    ("keys", "said"),
    [({"path": "nowhere"}, "no documents"), ({"preload": 0, "tool": None}, "never sees"), ({"tool": "a b"}, "name")],
)
def test_bad_knowledge_is_bad_input(project, shelf, keys, said):
    with pytest.raises(swapgate.BadInput, match=said):
        swapgate.load_bundle(write_bundle(project, **keys))
