"""Adding to a suite leaves every other character as it was."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from swapgate import BadInput, load_suite
from swapgate.bench.authoring.editing import add_case, add_example

NEW = {"id": "new", "input": "Почему?\n\n    x := 1\n# не так", "expect_any": ["no", "404", "1.10"]}
YAML = """# Our cases
name:   ours   # aligned by hand
cases:
    # the first
    - id: a
      input: |
        Look:
        # a heading
      forbid: [1.10, 'x']   # keep

    - {id: b, input: q, forbid: [x], examples: {good: [fine]}}

    - id: c
      input: q
      forbid: [x]
      examples:
        good:
        - fine  # so far
        bad: x

# Shared by all
defaults: {max_len: 900}
"""
ROWS = [f'{{"id": "{id}", "input": "q", "forbid": [1.10]}}' for id in "abc"]
LAYOUTS = {
    "s.yaml": YAML,
    "windows.yaml": "\ufeff" + YAML.replace("\n", "\r\n"),
    "bare.yml": "---\n" + "\n".join(f"- id: {id}\n  examples:\n  input: q\n  forbid: x" for id in "abc"),
    "s.json": '{\n\t"cases": [\n\t\t' + ",\n\t\t".join(ROWS) + "\n\t]\n}\n",
    "s.jsonl": "\n\n".join(ROWS),
}


def only_adds(old, new):
    rest = iter(new)
    return all(character in rest for character in old)


@pytest.mark.parametrize("name", LAYOUTS)
def test_cases_and_examples_are_added_and_nothing_is_taken(project, name):
    path = project.write(name, LAYOUTS[name])
    path.chmod(0o640)
    inputs = [case.input for case in load_suite(path).cases]
    add_case(path, NEW)
    for case_id in ("a", "b", "c", "new", "new"):
        add_example(path, case_id, "good", "404:\n  yes")
        add_example(path, case_id, "bad", "007")
    cases = load_suite(path).cases
    assert [case.input for case in cases] == [*inputs, NEW["input"]]
    assert cases[3].expect_any == ("no", "404", "1.10")
    assert {(case.examples.good[-1], case.examples.bad[-1]) for case in cases} == {("404:\n  yes", "007")}
    assert len(cases[3].examples.good) == 1
    assert only_adds(LAYOUTS[name].encode(), path.read_bytes())
    assert path.stat().st_mode & 0o777 == 0o640
    assert [file.name for file in project.folder.iterdir()] == [name]


def test_a_new_case_follows_the_layout(project):
    path = project.write("s.yaml", YAML)
    add_case(path, {"id": "d", "input": "q", "lang": "ru"})
    added = "    - id: d\n      input: q\n      lang: ru\n\n"
    assert path.read_text() == YAML.replace("# Shared", added + "# Shared")


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.sampled_from(list("a1 \n\t\r#:-|'\"\\{[&*я\0\x85\u2028\ufeff😀"))))
def test_any_answer_reads_back_as_given(project, answer):
    path = project.write("s.yaml", YAML)
    for case_id in "abc":
        add_example(path, case_id, "good", answer)
    assert [case.examples.good[-1] for case in load_suite(path).cases] == [answer] * 3


@pytest.mark.parametrize("name", ["s.yaml", "s.json", "s.jsonl"])
def test_a_missing_file_is_made_and_edits_at_once_are_all_kept(project, name):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda number: add_case(name, NEW | {"id": f"c{number}"}), range(4)))
    assert sorted(case.id for case in load_suite(name).cases) == ["c0", "c1", "c2", "c3"]


SHARED = "- &a {id: a, input: q, forbid: x, examples: {good: [fine]}}\n- {<<: *a, id: b}\n"


@pytest.mark.parametrize(
    ("name", "content", "edit", "cause"),
    [
        ("s.yaml", YAML, lambda path: add_case(path, NEW | {"id": "a"}), "two cases have the id"),
        ("s.yaml", YAML, lambda path: add_case(path, NEW | {"forbidd": "x"}), "Did you mean 'forbid'"),
        ("s.yaml", YAML, lambda path: add_example(path, "z", "good", "x"), "has no case 'z'"),
        ("s.yaml", YAML, lambda path: add_example(path, "b", "bad", "fine"), "as a good example"),
        ("s.yaml", SHARED, lambda path: add_example(path, "a", "good", "y"), "alias"),
        ("s.yaml", SHARED, lambda path: add_example(path, "b", "bad", "y"), "alias"),
        ("s.csv", "id,input,forbid\na,q,x\n", lambda path: add_case(path, NEW), "is a table"),
    ],
    ids=range(7),
)
def test_a_refused_edit_writes_nothing(project, name, content, edit, cause):
    path = project.write(name, content)
    with pytest.raises(BadInput, match=cause):
        edit(path)
    assert path.read_text() == content
