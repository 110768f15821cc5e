"""Parsing a user's YAML or JSON, and finding the line that an error is about."""

import json
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml_rs

from swapgate.core.errors import BadInput
from swapgate.core.trees import DISK, Tree

Place = tuple[str | int, ...]

_SCALAR = re.compile(r"(?<![\w.+-])(?:[-+]?\.?\d[\w.+-]*|true|True|TRUE|false|False|FALSE)")


class Document:
    """A parsed file. `lines` gives the line of each top-level item, for files that hold one item a line."""

    def __init__(self, path: Path, data: Any, text: str = "", lines: list[int] | None = None) -> None:
        self.path = path
        self.data = data
        self._text = text
        self._lines = lines

    def error(self, place: Place, problem: str) -> BadInput:
        """An error that names the file, the line and the key."""
        line = self._line(place)
        keys = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).lstrip(".")
        return BadInput(f"{self.path}{f':{line}' if line else ''}: {f'{keys}: ' if keys else ''}{problem}")

    def as_typed(self, value: float | bool, place: Place) -> str:
        """The spelling of a scalar that was parsed as a number or a boolean: `1.10` is not `1.1`."""
        spellings = self._spellings.get((type(value), value), ())
        if len(spellings) == 1:
            return next(iter(spellings))
        node = self._node(place)[1] if spellings else None
        return node.value if node is not None and isinstance(node.value, str) else str(value)

    @cached_property
    def _spellings(self) -> dict[tuple[type, Any], set[str]]:
        found: dict[tuple[type, Any], set[str]] = {}
        for spelling in set(_SCALAR.findall(self._text)):
            with suppress(yaml_rs.YAMLDecodeError):
                value: Any = yaml_rs.loads(spelling, parse_datetime=False)
                found.setdefault((type(value), value), set()).add(spelling)
        return found

    def _line(self, place: Place) -> int | None:
        if self._lines is not None:
            return self._lines[place[0]] if place and isinstance(place[0], int) else None
        return self._node(place)[0] if place else None

    def _node(self, place: Place) -> tuple[int | None, Any]:
        """The line of the deepest part of `place` that the text holds, and its node if all of it is there."""
        node, line = self._syntax_tree, None
        for step in place:
            children = node.value if node is not None and isinstance(node.value, list) else []
            if node is not None and node.id == "sequence" and isinstance(step, int) and step < len(children):
                node = marked = children[step]
            elif node is not None and node.id == "mapping" and (pairs := [p for p in children if p[0].value == step]):
                marked, node = pairs[0]
            else:
                return line, None
            line = marked.start_mark.line + 1
        return line, node

    @cached_property
    def _syntax_tree(self) -> Any:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        with suppress(YAMLError, RecursionError):
            return YAML(typ="safe", pure=True).compose(self._text)
        return None


def read_text(path: Path, tree: Tree = DISK) -> str:
    """A text file's content, with plain line ends."""
    try:
        return tree.read(path).decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_document(path: Path, tree: Tree = DISK) -> Document:
    """Parse a YAML, JSON or JSON Lines file, by its name's ending."""
    text = read_text(path, tree)
    match path.suffix.lower():
        case ".json":
            return Document(path, _parse_json(text, path), text)
        case ".jsonl" | ".ndjson":
            rows = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
            data = [_parse_json(line, path, number) for number, line in rows]
            return Document(path, data, text, [number for number, _ in rows])
    try:
        return Document(path, yaml_rs.loads(text, parse_datetime=False), text)
    except yaml_rs.YAMLDecodeError as error:
        raise _yaml_error(path, text, str(error)) from None


def _parse_json(text: str, path: Path, line: int | None = None) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            keys = [key for key, _ in pairs]
            repeated = next(key for key in keys if keys.count(key) > 1)
            raise _repeated_key(path, repeated, line or _line_of_repeated_key(text))
        return mapping

    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}:{line or error.lineno}: not valid JSON: {error.msg}. Fix it there.") from None


def _yaml_error(path: Path, text: str, message: str) -> BadInput:
    if repeated := re.match(r"duplicate mapping key: '?(.*?)'?$", message):
        return _repeated_key(path, repeated[1], _line_of_repeated_key(text))
    # The parser quotes the line, which could hold a key, so only its number and the last sentence are kept.
    line = re.search(r"at line (\d+)", message)
    return BadInput(
        f"{path}{f':{line[1]}' if line else ''}: not valid YAML: {message.splitlines()[-1]}. "
        "Check the indentation, and quote text that holds `: ` or begins with a bracket."
    )


def _line_of_repeated_key(text: str) -> int | None:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        return mark.line + 1 if mark else None
    return None


def _repeated_key(path: Path, key: str, line: int | None) -> BadInput:
    return BadInput(f"{path}{f':{line}' if line else ''}: the key {key!r} is given twice. Keep one, or join them.")
