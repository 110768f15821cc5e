import pytest

from swapgate.core.files.documents import parse_json
from swapgate.core.files.yaml_text import Malformed


@pytest.mark.parametrize("text", ['{"a": 1, "a": 2}', r'{"a": 1, "a": "\u003A"}', '[{"a": {"b": ":"}, "a": 2}]'])
def test_a_json_key_given_twice_is_refused(text):
    with pytest.raises(Malformed, match="given twice"):
        parse_json(text)
