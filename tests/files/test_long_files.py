"""The quick ways through long files give what the plain parsers give."""

import json

import pytest

from swapgate.core.files.documents import parse_json
from swapgate.core.files.yaml_rows import parse_with_rows
from swapgate.core.files.yaml_text import Malformed, parse_yaml

VALUES = ["1", "-0.50", "1e3", "true", "no", "null", "0x1f", ".inf", "a-b/c", "ёж", '"1"', "'a: b, c'", '"}"', "..."]
FLOW = "".join(f"  - {{id: c{n}, value: {VALUES[n % len(VALUES)]}}}\n" for n in range(1000))
BLOCK = "".join(f"- id: c{n}\n  value: {VALUES[n % len(VALUES)]}\n" for n in range(1000))


def outcome(parse, text):
    try:
        return repr(parse(text))
    except Malformed as error:
        return str(error), error.line


@pytest.mark.parametrize("rows", [FLOW, BLOCK], ids=["flow", "block"])
@pytest.mark.parametrize(
    "layout",
    [
        "rows:\n@",
        "name: x\nrows:\n@\nmore:\n@last: |+\n  text\n",
        "rows:\n@rows:\n@",
        "rows:\n@rows: 1\n",
        "rows:\n@# a note\n@",
        "rows:\n@\n@",
        "rows:\n@  - {id: odd}\n",
        "rows:\n@  more: 1\n",
        "rows:\n@   runs on\n",
        "rows:\n@name: [\n",
        "rows:\n@---\nrows: 1\n",
        'text: "\nrows:\n@end"\n',
        "- a\nrows:\n@",
    ],
)
def test_rows_read_by_columns_mean_what_they_mean_to_the_parser(rows, layout):
    text = layout.replace("@", rows)
    assert outcome(parse_with_rows, text) == outcome(parse_yaml, text)


def test_a_key_given_twice_in_every_row_is_refused():
    with pytest.raises(Malformed, match="given twice"):
        parse_with_rows("rows:\n" + FLOW.replace("value", "id"))


@pytest.mark.parametrize("text", ['{"a": 1, "a": 2}', r'{"a": 1, "a": "\u003A"}', '[{"a": {"b": ":"}, "a": 2}]'])
def test_a_json_key_given_twice_is_refused(text):
    with pytest.raises(Malformed, match="given twice"):
        parse_json(text)


@pytest.mark.parametrize("text", ["null", "[1e999, NaN]", f"[{10**40}, -0, -0.0, 1.0, 1E2]", r'{"a:": "\u003a\u044f"}'])
def test_json_values_are_the_standard_parsers(text):
    assert repr(parse_json(text)) == repr(json.loads(text))
