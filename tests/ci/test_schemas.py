import re
import shlex
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

import swapgate
from swapgate.api.schemas import SCHEMA_NAMES, json_schema
from swapgate.core.files.documents import read_document

EXAMPLES = Path(swapgate.__file__).parent / "examples"
KIND_BY_KEY = {
    "cases": "suite",
    "candidates": "experiment",
    "measurements": "measurements",
    "rollback": "release",
    "interface": "admission",
    "rules": "script",
}
VALIDATORS = {name: Draft7Validator(json_schema(name)) for name in SCHEMA_NAMES}


@pytest.mark.parametrize("path", sorted(EXAMPLES.rglob("*.yaml")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_an_example_is_valid_until_a_key_is_misspelt(path):
    data = read_document(path).data
    validator = VALIDATORS[next((kind for key, kind in KIND_BY_KEY.items() if key in data), "bundle")]
    validator.validate(data)
    assert not validator.is_valid(data | {"nmae": "x"})


@pytest.mark.parametrize(
    ("keys", "valid"),
    [
        ({"expect_any": "lone"}, True),
        ({"expect_any": [404, None, {"word": "a"}, {"file": "text.txt"}]}, True),
        ({"expect_each": ["a", ["b", "c"]]}, True),
        ({"max_len": "1 500", "safety": "Да"}, True),
        ({"tool_order": ["a", "b"]}, True),
        ({"tool_order": [["a", "b"], ["c", "d"]]}, True),
        ({"json_schema": True}, True),
        ({"python": "own.py:check"}, True),
        ({"forbidd": ["a"]}, False),
        ({"expect_any": [{"wrod": "a"}]}, False),
        ({"expect_any": []}, False),
        ({"tool_order": ["a"]}, False),
        ({"max_len": "long"}, False),
        ({"max_len": 0}, False),
        ({"safety": "perhaps"}, False),
    ],
)
def test_the_schema_agrees_with_the_reader(project, keys, valid):
    project.write("text.txt", "text")
    project.write("own.py", "def check(turn): return True")
    path = project.suite([{"id": 1, "input": "q", "forbid": "x", **keys}])
    try:
        read = bool(swapgate.load_suite(path))
    except swapgate.BadInput:
        read = False
    assert (read, VALIDATORS["suite"].is_valid(read_document(path).data)) == (valid, valid)


def test_an_engine_is_told_by_its_kind_and_may_be_half_of_one():
    valid = VALIDATORS["bundle"].is_valid
    assert valid({"extends": "base.yaml", "engine": {"url": "http://127.0.0.1", "price": {"input": 1}}})
    assert not valid({"engine": {"kind": "anthropic", "url": "http://127.0.0.1"}})
    assert not valid({"engine": {"modle": "m"}})
    assert valid({"fallback": {"model": "m"}}) and not valid({"fallback": [{"kind": "openai"}]})


def test_the_command_prints_and_writes_them(project):
    Draft7Validator.check_schema(project.cli("schema", "bundle", code=0).json)
    assert len(project.cli("schema", "--out", "schemas", "--json", code=0).json["files"]) == len(SCHEMA_NAMES)


def test_the_steps_that_init_prints_turn_completion_on(project):
    said = project.cli("init", "my agent", code=0).out
    command, line = re.search(r"swapgate (schema .*)", said)[1], re.search(r"\$schema=(\S+)", said)[1]
    project.cli(*shlex.split(command), code=0)
    assert (project.folder / "my agent" / line).is_file()
