"""YAML and JSON: strict about keys, true to what was typed, and bounded."""

import subprocess

import pytest

import swapgate
from swapgate import BadInput, load_bundle, load_suite
from swapgate.core.files.trees import MAX_FILE_BYTES, Commit

CASE = "- id: a\n  input: q\n  forbid: [x]\n"
LINE = '{"id": "a", "input": "q", "forbid": ["x"]'


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("s.yaml", CASE.replace("forbid", "forbidd"), r"s.yaml:3: .*Did you mean 'forbid'"),
        ("s.yaml", CASE + "  forbid: [y]\n", r"s.yaml:4: the key 'forbid' is given twice"),
        ("s.json", f'[{LINE},\n"forbid": []}}]', r"s.json:2: the key 'forbid' is given twice"),
        ("s.jsonl", f'\n{LINE}, "forbid": []}}', r"s.jsonl:2: the key 'forbid' is given twice"),
        ("s.yaml", "- {id: a, input: q}", "has no check"),
        ("s.yaml", CASE + "  expect_any: #tag\n", "s.yaml:4: .*this check has no value"),
        ("s.yaml", CASE * 2, r"s.yaml:4: .*two cases have the id 'a'"),
    ],
    ids=range(7),
)
def test_a_slip_that_would_switch_a_check_off_stops_before_any_call(project, emulator, name, content, cause):
    server = emulator({"say": "yes"})
    with pytest.raises(BadInput, match=cause):
        swapgate.run(project.write(name, content), project.bundle("b", server))
    assert not server.requests
    assert not project.store.exists()


def test_phrases_are_kept_as_typed(project):
    typed = ["no", "12:30", "404", "1.10", "1.1", "007", "7", "+7", "True", "null", "1e3", "0x1F", ".inf", "2027-01-02"]
    suite = load_suite(project.write("s.yaml", f"- id: 01\n  input: 2.50 # sum\n  expect_any: [{', '.join(typed)}]\n"))
    assert (suite.cases[0].id, suite.cases[0].input, list(suite.cases[0].expect_any)) == ("01", "2.50", typed)
    for name, content in (("s.json", "[%s]"), ("s.jsonl", "%s")):
        path = project.write(name, content % '{"id": 1, "input": "q", "expect_any": [1.10, 1.1, true]}')
        assert load_suite(path).cases[0].expect_any == ("1.10", "1.1", "true")


def test_spelling_survives_aliases_and_lone_items(project):
    text = "- &base {id: a, input: q, forbid: 1.50}\n- {<<: *base, id: b}\n"
    assert [case.forbid for case in load_suite(project.write("s.yaml", text)).cases] == [("1.50",), ("1.50",)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.yaml", CASE.replace("\n", "\r\n").encode("utf-8-sig")),
        ("s.yaml", CASE.encode("utf-16")),
        ("s.yaml", f"%YAML 1.2\n# cases\n---\n{CASE}...\n---\n"),
        ("s.yaml", CASE + "  safety: нет\n"),
        ("s.jsonl", f'\n{LINE}, "expect_each": null, "safety": null}}\r\n\n'),
    ],
    ids=range(5),
)
def test_other_ways_of_saving_give_the_same_suite(project, name, content):
    assert load_suite(project.write(name, content)).cases == load_suite(project.write("clean.yaml", CASE)).cases


def aliases(first, levels, width):
    lines = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * width)}]" for n in range(1, levels + 1)]
    return "\n".join([f"k0: &k0 {first}", *lines])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("s.yaml", f"{CASE}---\n{CASE}", "s.yaml:4: a second YAML document"),
        ("s.yaml", f"{CASE}\0- id: b", "s.yaml:4: there is a NUL"),
        ("s.yaml", CASE.replace("q", "вопрос").encode("cp1251"), "s.yaml:2: this is not UTF-8"),
        ("s.yaml", CASE + "  state: {a: .nan}", "state.a: nan is not a finite number"),
        ("s.yaml", CASE + "  state: {a: {{name}}}", "stands here as a key"),
        ("s.yaml", CASE + "  state: {1: a, '1': b}", "'1' is given twice"),
        ("s.yaml", CASE + "  state: {a: !!set {x}}", "JSON cannot hold"),
        ("s.yaml", CASE + "  max_len: " + "9" * 5000, "hundreds of digits"),
        ("s.yaml", CASE + "  expect_any:\n  - y\n  -\n", r"expect_any\[1\]"),
        ("s.json", f'[{LINE},\n"note": "\\ud83d"}}]', "s.json:2: .*lone surrogate"),
        ("s.jsonl", f'{LINE}, "note": "\\uD83D"}}', "s.jsonl:1: .*lone surrogate"),
        ("s.jsonl", f"{LINE}}} {LINE}}}", "one on each line"),
        ("s.json", f"[{LINE},}}]", "Remove the comma"),
        ("s.yaml", CASE + "  state: {a: " + "[" * 100 + "]" * 100 + "}", "limit of 64 levels"),
        ("s.yaml", CASE.replace("input: ", "input:\xa0"), "Line 2 has a no-break space"),
        ("s.yaml", f"```yaml\n{CASE}```", "Remove the ```"),
        ("s.jsonl", f"[\n{LINE}}}\n]", "named .json"),
        ("s.yaml", CASE.replace("q", "''"), "empty `input`"),
        ("s.yaml", "- " * 100_000 + "a", "nested past the limit"),
        ("s.yaml", "? - " * 50_000 + "a", "nested past the limit"),
        ("s.yaml", "[" * 100_000, "nested past the limit"),
        ("s.json", "[" * 100_000, "nested past the limit"),
        ("s.yaml", aliases("[x]", 40, 2), "aliases repeat more than the limit"),
        ("s.yaml", aliases("x" * 500_000, 3, 20), "aliases repeat more than the limit"),
        ("s.yaml", aliases("x", 59, 1).replace("[", "[" * 240).replace("]", "]" * 240), "nest too deep"),
        ("s.yaml", aliases("[x]", 1200, 1), "aliases repeat more than the limit"),
    ],
    ids=range(26),
)
def test_what_cannot_be_read_truly_is_refused(project, name, content, cause):
    with pytest.raises(BadInput, match=cause):
        load_suite(project.write(name, content))


def test_a_large_suite_may_use_aliases_freely(project):
    cases = "".join(f"- {{id: c{n}, input: {'q' * 200}, forbid: *words}}\n" for n in range(2000))
    suite = load_suite(project.write("s.yaml", f"- {{id: a, input: q, forbid: &words [x, y, z]}}\n{cases}"))
    assert suite.cases[-1].forbid == ("x", "y", "z")


def test_keys_that_are_not_text_become_text(project):
    suite = load_suite(project.write("s.yaml", CASE + "  state: {orders: {17: {true: 1}}}"))
    assert suite.cases[0].state == {"orders": {"17": {"true": 1}}}


def test_a_file_past_the_limit_is_refused_unread(project):
    with (project.folder / "s.yaml").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(BadInput, match="limit of 256 MB"):
        load_suite("s.yaml")


@pytest.mark.parametrize(
    "engine",
    [
        "{model: m, api_key: KEY}",
        "{model: m, key_env: KEY}",
        "{model: m, params: {api_key: KEY}}",
        "{model: m, base_url: 'https://user:KEY@example.org/v1'}",
        "{model: m, headers: {X-Key: KEY: oops}}",
    ],
)
def test_a_key_typed_in_the_wrong_place_is_refused_and_not_repeated(project, engine):
    key = "sk-made-up-0123456789"
    with pytest.raises(BadInput) as refusal:
        load_bundle(project.write("b.yaml", f"engine: {engine.replace('KEY', key)}"))
    assert key not in str(refusal.value)


def test_a_commit_lists_no_link_that_leads_out_of_the_folder(project):
    for name in ("docs/a.md", "docs/b c.md", "docs/.hidden.md", "secret.md"):
        project.write(name, name)
    for link, target in (("in.md", "a.md"), ("out.md", "../secret.md"), ("shy.md", ".hidden.md")):
        (project.folder / "docs" / link).symlink_to(target)
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.org commit -qm first"):
        subprocess.run(["git", *command.split()], check=True)
    commit = Commit("HEAD", project.folder)
    read = {path.name: commit.read(path).decode() for path in commit.files_under(project.folder / "docs")}
    assert read == {".hidden.md": "docs/.hidden.md", "a.md": "docs/a.md", "b c.md": "docs/b c.md", "in.md": "docs/a.md"}
    with pytest.raises(BadInput, match="not in the commit"):
        commit.read(project.folder / "no such.md")


@pytest.mark.parametrize(("head", "lead"), [("name: big\ncases:  # all\n\n", "  "), ("cases:\n", ""), ("# all\n", "")])
def test_an_error_in_a_suite_of_megabytes_names_its_line(project, head, lead):
    case = f"{lead}- id: c{{}}\n{lead}  input: |\n{lead}    - {'word ' * 200}\n# aside\n{lead}  {{}}: [x]\n"
    text = head + "".join(case.format(number, "forbidd" if number == 1500 else "forbid") for number in range(2000))
    line = text[: text.index("forbidd")].count("\n") + 1
    with pytest.raises(BadInput, match=rf"big.yaml:{line}: .*forbidd"):
        load_suite(project.write("big.yaml", text))
