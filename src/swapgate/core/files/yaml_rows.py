"""A quick way through YAML that is mostly long lists of like rows, as saved measurements are.

The rows are cut out by a pattern and read by columns, each distinct value once. The parser still gives every value its
meaning, and a list with anything unusual in it is left to the parser whole.
"""

import re
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from swapgate.core.files.yaml_text import Malformed, parse_yaml

_FEWEST_ROWS = 1000
_MOST_KEYS = 50
# `a-z0-9` adds nothing to `\w` but speed.
_VALUE = r"""(?:-?[.a-z0-9\w][a-z0-9./+\w-]*+|"[^"\\\n]*+"|'[^'\n]*+')"""
_PAIR = rf"[a-z_]++: {_VALUE}"
_MORE = f"{{0,{_MOST_KEYS}}}+"
# A top-level key, and the first row of its list: on one line in braces, or a key a line.
_LIST = re.compile(
    rf"\n(?P<key>[a-z_]++):\n(?P<row>(?P<indent> *+)- "
    rf"(?:\{{{_PAIR}(?:, {_PAIR}){_MORE}\}}|{_PAIR}(?:\n(?P=indent)  {_PAIR}){_MORE})\n)"
)
_END_OF_LIST = re.compile(r"\n(?![ -])")
_NEXT_KEY = re.compile(r"\n++(?:[a-z_]|\Z)")
_KEYED_VALUE = re.compile(rf"([a-z_]+): {_VALUE}")


def parse_with_rows(text: str) -> Any:
    """The same as `parse_yaml`."""
    lists: dict[str, list[dict[str, Any]]] = {}
    whole, mark, rest, done, start = f"\n{text}\n", f"rows{secrets.token_hex(8)}", [], 0, 0
    with suppress(Malformed):
        while (found := _LIST.search(whole, start)) and (after := _END_OF_LIST.search(whole, found.start("row"))):
            start = after.start()
            if _NEXT_KEY.match(whole, start) and (rows := _rows(whole[found.start("row") : start + 1], found["row"])):
                lists[found["key"]] = rows
                rest += [whole[done : found.end("key")], f": {mark}"]
                done = start
        data = parse_yaml("".join([*rest, whole[done:-1]])) if lists else None
        # What looked like a list could have been part of a quoted text.
        if isinstance(data, dict) and len(rest) == 2 * sum(data.get(key) == mark for key in lists):
            return data | lists
    return parse_yaml(text)


def _rows(text: str, first: str) -> list[dict[str, Any]] | None:
    """None unless every row is laid out as the first."""
    parts = _KEYED_VALUE.split(first)
    keys = parts[1::2]
    if text.count("\n") < _FEWEST_ROWS * first.count("\n") or list(parse_yaml(first)[0]) != keys:
        return None
    pattern = "".join(f"{re.escape(lead)}{key}: ({_VALUE})" for lead, key in zip(parts[::2], keys, strict=False))
    cells = re.split(f"(?m)^{pattern}{re.escape(parts[-1])}", text)
    if any(cells[:: (step := len(keys) + 1)]):
        return None
    return rows_of({key: _values(cells[at::step]) for at, key in enumerate(keys, 1)}, len(cells) // step)


def rows_of(columns: Mapping[str, Sequence[Any]], count: int) -> list[dict[str, Any]]:
    """Copying a blank row and filling it in is twice as quick as building each."""
    rows = list(map(dict.copy, [dict.fromkeys(columns)] * count))
    for key, values in columns.items():
        for row, value in zip(rows, values, strict=True):
            row[key] = value
    return rows


def _values(cells: list[str]) -> list[Any]:
    distinct = list(dict.fromkeys(cells))
    meanings = dict(zip(distinct, parse_yaml("- " + "\n- ".join(distinct)), strict=True))
    return list(map(meanings.__getitem__, cells))
