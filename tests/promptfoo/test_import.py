"""Each expected verdict here is promptfoo's own. With PROMPTFOO naming its program, the last test asks it again."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import swapgate
from benchmarks.timing import clean_environment
from swapgate.api.importing import import_promptfoo

SCHEMA = {"type": "object", "required": ["a"], "properties": {"a": {"items": [{"type": "integer"}]}}}
VERDICTS = [
    ("contains", "Paris", "in Paris.", "in paris."),
    ("contains", 42, "it is 42", "4 2"),
    ("contains", "ошибка", "ошибка", "ошибок"),
    ("contains", "{{ city | upper }}", "ROME", "Rome"),
    ("icontains", "ЕЩЁ", "ещё", "еще"),
    ("icontains", "a b", "A B", "a  b"),
    ("not-contains", "Sorry", "sorry", "Sorry"),
    ("not-icontains", "Sorry", "fine", "SORRY"),
    ("contains-any", ["a1", "b2"], "b2", "B2"),
    ("contains-any", 'a1, "b, c"', "b, c", "b"),
    ("contains-all", ["a1", "b2"], "b2 a1", "a1"),
    ("icontains-all", "a1,b2", "B2 A1", "B2"),
    ("icontains-any", ["a1", "b2"], "B2", "c3"),
    ("not-contains-any", ["a1", "b2"], "c3", "b2"),
    ("not-contains-all", ["a.", "b2"], "a1 b2", "b2\na."),
    ("not-icontains-all", ["a1", "b2"], "A1", "B2\nA1"),
    ("equals", "Yes", "Yes", "yes"),
    ("equals", "Yes", "Yes", "Yes."),
    ("equals", "Yes", "Yes", "Yes\n"),
    ("equals", 4, "4", "4.0"),
    ("equals", {"a": 1}, '{ "a": 1 }', '{"a": 1, "b": 2}'),
    ("not-equals", "no", "no way", "no"),
    ("starts-with", "Hi (", "Hi (you)", "Oh, Hi ("),
    ("not-starts-with", "As", "So As", "As an"),
    ("regex", r"^\d{3}$", "123", "١٢٣"),
    ("regex", r"^b$", "b", "a\nb"),
    ("regex", r"^[\w-.]+$", "a-b.c", "да"),
    ("regex", r"\bда\b|ok\b", "okя", "да"),
    ("regex", r"(?<n>a)[^]\k<n>", "a\na", "a\nb"),
    ("regex", r"\Ax{,2}[\D]", "Ax{,2}y", "xxy"),
    ("not-regex", r"a.b", "a\nb", "a-b"),
    ("is-json", None, '{"a": 1}', '```json\n{"a": 1}\n```'),
    ("is-json", SCHEMA, '{"a": [1]}', '{"a": ["1"]}'),
    ("llm-rubric", "Is about {{city}}", "splendid", "dull"),
]
CELLS = [
    ("Paris", "Paris", "Paris!"),
    ("note: x", "note: x", "x"),
    ("icontains: paris", "PARIS!", "Rome"),
    ('"contains-all: a1, b2"', "b2 a1", "a1"),
    ("not-contains:x", "y", "x"),
    ("grade: is good", "splendid", "dull"),
    ("is-json", "[]", "no"),
]


def varied(project, emulator):
    """A configuration, its emulator, and each test's verdict."""
    answers, tests, rows = {}, [], ["n,__description,__expected1,__expected2"]
    for *assertion, good, bad in VERDICTS + CELLS:
        for answer in (good, bad):
            answers[name := f"t{len(answers)}"] = answer
            if len(assertion) == 1:
                rows.append(f"{name},{name},{assertion[0]},latency(60000)")
                continue
            keys = {key: value for key, value in zip(("type", "value"), assertion, strict=True) if value is not None}
            tests.append({"description": name, "vars": {"n": name}, "assert": [keys]})
    server = emulator(
        {"when": {"model": "judge", "history": "splendid"}, "say": ['{"reason": "r", "pass": true, "score": 1}']},
        {"when": {"model": "judge"}, "say": ['{"reason": "r", "pass": false, "score": 0}']},
        *({"when": {"user": f"<{name}>"}, "say": [answer]} for name, answer in answers.items()),
    )
    access = {"apiBaseUrl": server.base_url, "apiKeyEnvar": "LOCAL_API_KEY"}
    origin = server.base_url.removesuffix("/v1")
    project.write("tests.csv", "\n".join(rows))
    project.write("about.txt", 'He said "hi" in {{city}}.\n')
    user = "<{{n}}> {{about}} {% for p in pets %}{{ p.name }} {{p.tame}}{{ ', ' if not loop.last }}{% endfor %}"
    project.write("chat.json", [{"role": "system", "content": "Be brief."}, {"role": "user", "content": user}])
    pets = [{"name": "Rex", "tame": True}, {"name": "Tom"}]
    config = {
        "prompts": ["file://chat.json"],
        "providers": [
            {"id": "openai:chat:m", "label": "chat", "config": access | {"top_p": 0.5, "cost": 1e-6}},
            {"id": "openai:responses:m", "label": "responses", "config": access},
            {"id": "anthropic:messages:m", "label": "claude", "config": {"apiBaseUrl": origin, "apiKey": "made-up-1"}},
            {
                "id": f"{server.base_url}/chat/completions",
                "label": "service",
                "config": {
                    "method": "POST",
                    "headers": {"Content-Type": "application/json"},
                    "body": {"model": "own-{{city}}", "messages": "{{prompt}}"},
                    "transformResponse": "json.choices[0].message.content",
                },
            },
        ],
        "defaultTest": {
            "vars": {"city": "Rome", "about": "file://about.txt", "pets": pets},
            "assert": [{"type": "not-contains", "value": "never said"}],
            "options": {"provider": {"id": "openai:chat:judge", "config": access}},
        },
        "tests": [*tests, "file://tests.csv"],
    }
    return project.write("promptfooconfig.yaml", config), server, {name: n % 2 == 0 for n, name in enumerate(answers)}


def our_verdicts(config, monkeypatch):
    monkeypatch.setenv("LOCAL_API_KEY", "made-up-0")
    monkeypatch.setenv("LLM_KEY", "made-up-1")
    imported = import_promptfoo(config, out="out")
    assert not imported.unconverted
    swapgate.check(imported.suite, *imported.bundles)
    rows = swapgate.run(imported.suite, *imported.bundles).table.bundles
    return {(bundle, row.case_id): row.success for bundle in rows for row in rows[bundle]}


def test_assertions_keep_their_meaning(project, emulator, monkeypatch):
    config, _, expected = varied(project, emulator)
    bundles = ("chat", "responses", "claude", "service")
    assert our_verdicts(config, monkeypatch) == {(b, name): ok for b in bundles for name, ok in expected.items()}


def convert(project, **keys):
    config = {"prompts": ["{{q}}"], "providers": ["openai:m"], "tests": [{"vars": {"q": "hi"}}]}
    config["defaultTest"] = {"assert": [{"type": "contains", "value": "x"}]}
    imported = import_promptfoo(project.write("promptfooconfig.yaml", config | keys), out="out")
    return imported, swapgate.load_suite(imported.suite).cases


def test_prompts_and_lists_of_variables_multiply(project):
    project.write("prompts.txt", "A {{q}} {{n}}\n---\nB {{q}} {{ n.length }}{{missing.part}}\n")
    _, cases = convert(project, prompts=["file://prompts.txt"], tests=[{"vars": {"q": ["x", "y"], "n": [1, 2.0]}}])
    assert [case.input for case in cases] == ["A x 1,2", "B x 2", "A y 1,2", "B y 2"]
    assert [case.group for case in cases[:2]] == ["prompt-1", "prompt-2"]


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8-sig"), (";", "cp1251"), ("\t", "utf-16")])
def test_tests_saved_by_excel_are_the_same_tests(project, separator, encoding):
    rows = [["q", "topic"], ['"Привет, где заказ?"', "доставка"], ["", ""]]
    project.write("tests.csv", "\r\n".join(map(separator.join, rows)).encode(encoding))
    _, cases = convert(project, prompts=["{{q}} ({{topic}})"], tests="file://tests.csv")
    assert [case.input for case in cases] == ["Привет, где заказ? (доставка)"]


def test_an_open_quote_does_not_swallow_the_tests_below_it(project):
    project.write("tests.csv", 'q,__expected\none,"contains: a\ntwo,contains: b\n')
    with pytest.raises(swapgate.BadInput, match="row 2: a quoted cell is not closed"):
        convert(project, tests="file://tests.csv")


@pytest.mark.parametrize(
    "transform", ["json.a[0]", "(json) => json.a[0]", "(reply, text) => reply.a[0];", "r=>r?.a[0]"]
)
def test_a_service_is_read_by_a_path_however_it_is_written(project, transform):
    config = {"body": {"q": "{{prompt}}"}, "transformResponse": transform}
    imported, _ = convert(project, providers=[{"id": "http://127.0.0.1:1/ask", "config": config}])
    assert swapgate.load_bundle(*imported.bundles).engine.read.answer == "a[0]"
    assert any("POST" in note.what for note in imported.notes)


def test_implicit_defaults_are_written_out(project):
    providers = ["openai:gpt-4o", "openai:o3", {"id": "anthropic:messages:claude-x", "config": {"top_p": 0.9}}]
    imported, _ = convert(
        project, providers=providers, prompts=["- role: system\n  content: S\n- role: user\n  content: {{q}}"]
    )
    bundles = [swapgate.load_bundle(path) for path in imported.bundles]
    params = [{"max_tokens": 1024, "temperature": 0}, {}, {"max_tokens": 1024, "top_p": 0.9}]
    assert [bundle.engine.params for bundle in bundles] == params
    assert {bundle.prompt for bundle in bundles} == {"S"}


def test_what_is_lost_is_listed_everywhere_and_no_key_is_written(project):
    script, key = {"type": "javascript", "value": "output.length < 5"}, "sk-made-up-123456"
    service = {"url": "http://127.0.0.1:1", "method": "POST", "headers": {"Authorization": f"Bearer {key}"}}
    config = {
        "providers": [
            {"id": "openai:m", "config": {"apiKey": key, "tools": []}},
            {"id": "http", "config": service | {"body": {"q": "{{prompt}}", "api_key": key}}},
            "bedrock:x",
        ],
        "tests": [
            {"vars": {"prompt": "a"}, "assert": [script, {"type": "cost", "threshold": 0.1}]},
            {"vars": {"prompt": "b"}, "assert": [{"type": "similar", "value": "b"}]},
        ],
        "redteam": {},
    }
    arguments = ("import", "promptfoo", project.write("c.yaml", config), "--out", "out")
    said, result = project.cli(*arguments, code=0).out, project.cli(*arguments, "--json", code=0).json
    files = "".join(Path(file).read_text() for file in result["files"])
    assert result["partly_checked"] == ["test-1-partly-checked"] and len(result["bundles"]) == 2
    for text in (said, json.dumps(result), files):
        assert all(word in text for word in ("javascript", "similar", "bedrock", "config.tools", "redteam", "price"))
        assert key not in text


@pytest.mark.parametrize(
    "prompt",
    ["{{ q.__class__.__mro__() }}", "{{ env.HOME }}", "{% include 'x' %}", "{{ q * 99 }}", "{{ range(9999999) }}"],
)
def test_a_template_reaches_nothing_of_this_machine(project, prompt):
    with pytest.raises(swapgate.BadInput, match="cannot be rendered"):
        convert(project, prompts=[prompt])
    assert not Path("out").exists()


def test_a_prompt_that_needs_earlier_answers_is_not_converted(project):
    with pytest.raises(swapgate.BadInput, match="turns"):
        convert(project, prompts=["{% for turn in _conversation %}{{turn.output}}{% endfor %}{{q}}"])


def test_a_long_suite_reads_back(project):
    questions = [f'вопрос "{n}":\n# \x85' for n in range(600)]
    _, cases = convert(project, tests=[{"vars": {"q": questions}}])
    assert [case.input for case in cases] == questions


def test_an_edited_file_is_not_overwritten(project):
    project.write("out/suite.yaml", "mine")
    with pytest.raises(swapgate.BadInput, match="Nothing was written"):
        convert(project)


@pytest.mark.skipif("PROMPTFOO" not in os.environ, reason="PROMPTFOO does not name promptfoo's program")
def test_promptfoo_itself_sends_and_finds_the_same(project, emulator, monkeypatch):
    config, server, _ = varied(project, emulator)

    def sent():
        bodies = [request.body for request in server.requests if request.body["model"] != "judge"]
        server.requests.clear()
        return sorted(json.dumps(b, sort_keys=True) for b in bodies if "top_p" in b or b["model"] != "m")

    command = [os.environ["PROMPTFOO"], "eval", "--no-cache", "--no-table", "-o", "theirs.json"]
    subprocess.run(command, env=clean_environment(project.folder), capture_output=True, timeout=280)
    rows, asked = json.loads(Path("theirs.json").read_text())["results"]["results"], sent()
    theirs = {(row["provider"]["label"], row["testCase"]["description"]): row["success"] for row in rows}
    assert our_verdicts(config, monkeypatch) == theirs
    assert sent() == asked
