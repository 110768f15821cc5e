from pathlib import Path

import pytest

from swapgate import BadInput
from swapgate.core.files.documents import parse_document, parse_json
from swapgate.core.files.yaml_text import Malformed


@pytest.mark.parametrize("text", ['{"a": 1, "a": 2}', r'{"a": 1, "a": "\u003A"}', '[{"a": {"b": ":"}, "a": 2}]'])
def test_a_json_key_given_twice_is_refused(text):
    with pytest.raises(Malformed, match="given twice"):
        parse_json(text)


@pytest.mark.parametrize("lines", ['{"a": 1\n"b": 2}', '{"a": "b\nc"}', '{"a": 1}, {"a": 2}\n{"a": 3}', "1]\n[2"])
def test_a_json_line_is_one_whole_value(lines):
    with pytest.raises(BadInput, match=r"rows\.jsonl:3: not valid JSON"):
        parse_document(Path("rows.jsonl"), f"{{}}\n\n{lines}\n")
