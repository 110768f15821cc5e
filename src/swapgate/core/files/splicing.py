"""Adding to YAML or JSON text in place, so that every character already there stays as it is."""

import io
import json
import re
import textwrap
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import LiteralScalarString

from swapgate.core.files.excerpts import Place, excerpt
from swapgate.core.files.yaml_text import Malformed, parse_yaml, syntax_tree

_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LINE_LEAD = re.compile(r"[ -]*")


def one_line(value: Any) -> str:
    """JSON, which is YAML too."""
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def as_block(value: Any) -> str:
    """Indented YAML as a person would write it, where that reads back the same."""
    writer, out = YAML(), io.StringIO()
    writer.width = 10**9
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.dump(_with_literal_text(value), out)
    text = textwrap.dedent(out.getvalue())
    try:
        if parse_yaml(text) == value and not re.search(r"\|\d*\+|\|-?\d|^\.\.\.$", text, re.MULTILINE):
            return text
    except Malformed:
        pass
    if isinstance(value, list):
        return "".join(f"- {one_line(item)}\n" for item in value)
    return "".join(f"{one_line(key)}: {one_line(item)}\n" for key, item in value.items())


def _with_literal_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_literal_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_literal_text(item) for item in value]
    return LiteralScalarString(value) if isinstance(value, str) and "\n" in value else value


def appended(text: str, place: Place, item: Any, is_json: bool) -> str:
    """The text with `item` last in the list at `place`, which is made if it is not there."""
    start, end, place = excerpt(text, place)
    return text[:start] + _appended(text[start:end], place, item, is_json) + text[end:]


def _appended(text: str, place: Place, item: Any, is_json: bool) -> str:
    # Tabs may indent JSON, and not YAML.
    node = syntax_tree(text.replace("\t", " ") if is_json else text, len(text))
    if node is None:
        raise Malformed("its layout cannot be followed")
    for depth, step in enumerate(place):
        if isinstance(step, int):
            if node.id != "sequence":
                raise Malformed("its layout cannot be followed")
            node = node.value[step]
            continue
        pair = next((pair for pair in node.value if pair[0].value == step), None)
        if pair is None:
            return _extended(text, node, _nest(place[depth:], item))
        key, node = pair
        if node.id == "scalar" and str(node.tag).endswith(":null"):
            value, at = _nest(place[depth + 1 :], item), text.index(":", key.end_mark.index) + 1
            return _replaced(text, node, value) if node.value else f"{text[:at]} {one_line(value)}{text[at:]}"
    if node.id == "sequence":
        return _extended(text, node, [item])
    # A lone item stood for the list.
    return _replaced(text, node, [node.value if node.id == "scalar" else parse_yaml(_span(text, node)), item])


def _nest(keys: Place, item: Any) -> Any:
    return {keys[0]: _nest(keys[1:], item)} if keys else [item]


def _span(text: str, node: Any) -> str:
    return text[node.start_mark.index : node.end_mark.index]


def _replaced(text: str, node: Any, value: Any) -> str:
    before, old = text[: node.start_mark.index], _span(text, node)
    return f"{before}{one_line(value)}{text[len(before) + len(old.rstrip()) :]}"


def _extended(text: str, node: Any, more: Any) -> str:
    """Add a list's items, or a mapping's keys, to the end of a collection."""
    if node.flow_style:
        return _extended_in_brackets(text, node, one_line(more)[1:-1])
    if node.id == "mapping":
        column = node.value[0][0].start_mark.column
    else:
        dash = re.compile(r"^( *)-(?!\S)", re.MULTILINE).search(text, node.start_mark.index - node.start_mark.column)
        column = len(dash[1]) if dash else node.start_mark.column
    # A collection ends where the next thing begins, past the comments that belong to that.
    end = node.end_mark.index
    lines = text[:end].split("\n")
    if end < len(text) and _LINE_LEAD.fullmatch(lines[-1]):
        lines.pop()
    while not lines[-1].strip() or (lines[-1].lstrip().startswith("#") and lines[-1].index("#") <= column):
        lines.pop()
    head = "\n".join(lines)
    is_spaced = node.id == "sequence" and f"\n\n{' ' * column}- " in _span(text, node)
    block = "\n".join(f"{' ' * column}{line}" if line else "" for line in as_block(more).split("\n"))
    return head + "\n" * (1 + is_spaced) + block + text[len(head) + 1 :]


def _extended_in_brackets(text: str, node: Any, inner: str) -> str:
    if not node.value:
        at = node.end_mark.index - 1
        return f"{text[:at]}{inner}{text[at:]}"
    first, last = node.value[-1] if node.id == "mapping" else (node.value[-1],) * 2
    lead = text[first.start_mark.index - first.start_mark.column : first.start_mark.index]
    gap, at = " " if lead.strip() else f"\n{lead}", last.end_mark.index
    return f"{text[:at]},{gap}{inner}{text[at:]}"
