"""Parsing a user's YAML or JSON, and finding the line that an error is about."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from swapgate.core.errors import BadInput
from swapgate.core.files import yaml_text
from swapgate.core.files.excerpts import Place as Place
from swapgate.core.files.excerpts import excerpt
from swapgate.core.files.trees import DISK, MAX_FILE_BYTES, Tree, opened
from swapgate.core.files.yaml_text import FENCE_CURE, Malformed, parse_yaml

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
_PART_CHARACTERS = 1_000_000
_ODD_WHOLE_NUMBER = re.compile(r"[\s\[{,:](?:\+\d|-0|0\w|-?\d+_)")
_NUMBER_LIKE = re.compile(r"[-+.0-9][\w.+-]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class Document:
    """A parsed file. `lines` gives the line of each top-level item, for files that hold one item a line."""

    def __init__(self, path: Path, data: Any, text: str = "", lines: Sequence[int] | None = None) -> None:
        self.path = path
        self.data = data
        self.is_json = path.suffix.lower() in (".json", *JSON_LINES_SUFFIXES)
        # What a table's header names, filled in or not.
        self.columns: frozenset[str] = frozenset()
        self._text = text
        self._lines = lines

    def error(self, place: Place, problem: str) -> BadInput:
        """An error that names the file, the line and the key."""
        line = None
        if self._lines is None:
            line = self._line(place) if place else None
        elif place and isinstance(place[0], int):
            line, place = self._lines[place[0]], place[1:]
        keys = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in place).lstrip(".")
        return BadInput(f"{self._where(line)}: {f'{keys}: ' if keys else ''}{problem}")

    def as_typed(self, value: float | bool | None, place: Place) -> str | None:
        """The spelling of a scalar that was not parsed as text: `1.10` is not `1.1`. None where nothing is written."""
        if type(value) is int and not self._has_odd_whole_numbers:
            return str(value)
        if type(value) is float and len(spellings := self._fractions.get(value, ())) == 1:
            return next(iter(spellings))
        node = self._spellings
        for step in place:
            if isinstance(node, dict):
                node = yaml_text.with_merges(node).get(step)
            elif isinstance(node, list):
                node = node[step] if isinstance(step, int) and step < len(node) else None
        if isinstance(node, str):
            return node.removeprefix(yaml_text.SPELLING_MARK)
        return None if value is None else json.dumps(value)

    @cached_property
    def _has_odd_whole_numbers(self) -> bool:
        return not self.is_json and bool(_ODD_WHOLE_NUMBER.search(self._text))

    @cached_property
    def _fractions(self) -> dict[float, set[str]]:
        """The ways in which the text spells each. Where there is one, no second parse is needed."""
        found: dict[float, set[str]] = {}
        for spelling in set(_NUMBER_LIKE.findall(self._text)):
            if not spelling.isdigit():
                with suppress(ValueError):
                    found.setdefault(float(spelling), set()).add(spelling)
        return found

    @cached_property
    def _spellings(self) -> Any:
        if not self.is_json or not self._text:
            return yaml_text.parse_spellings(self._text)
        decode = json.JSONDecoder(parse_float=str, parse_constant=str, strict=False).decode
        if self._lines is None:
            return decode(self._text)
        return [decode(line) for line in self._text.split("\n") if line.strip()]

    def _where(self, line: int | None) -> str:
        return f"{self.path}:{line}" if line else str(self.path)

    def _line(self, place: Place) -> int | None:
        """The line of the deepest part of `place` that the text holds."""
        start, end, place = excerpt(self._text, place)
        node, line = yaml_text.syntax_tree(self._text[start:end]), None
        for step in place:
            children = node.value if node is not None and isinstance(node.value, list) else []
            if node is not None and node.id == "sequence" and isinstance(step, int) and step < len(children):
                node = marked = children[step]
            elif node is not None and node.id == "mapping" and (pairs := [p for p in children if p[0].value == step]):
                marked, node = pairs[0]
            else:
                break
            line = marked.start_mark.line + yaml_text.line_at(self._text, start)
        return line


def read_text(path: Path, tree: Tree = DISK) -> str:
    """A Unicode text file's content, with plain line ends."""
    content = tree.read(path)
    try:
        return plain_text(content.decode(json.detect_encoding(content)), path)
    except UnicodeDecodeError as error:
        raise _not_unicode(path, content.count(b"\n", 0, error.start) + 1) from None


def plain_text(text: str, path: Path) -> str:
    # YAML's parser takes a NUL for the end of the file, and would drop the rest without a word.
    if (position := text.find("\0")) >= 0:
        line = yaml_text.line_at(text, position)
        raise BadInput(f"{path}:{line}: there is a NUL byte here, so this is not text. Save the file again as UTF-8.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").removesuffix("\x1a")


def _not_unicode(path: Path, line: int | None = None) -> BadInput:
    return BadInput(f"{path}{f':{line}' if line else ''}: this is not UTF-8 text. Save the file as UTF-8.")


def read_document(path: Path, tree: Tree = DISK) -> Document:
    """Parse a YAML, JSON or JSON Lines file, by its name's ending."""
    return parse_document(path, read_text(path, tree))


def parse_document(path: Path, text: str) -> Document:
    if path.suffix.lower() in JSON_LINES_SUFFIXES:
        return _json_lines(path, enumerate(text.split("\n"), 1))
    try:
        return Document(path, parse_json(text) if path.suffix.lower() == ".json" else parse_yaml(text), text)
    except Malformed as error:
        raise BadInput(f"{path}{f':{error.line}' if error.line else ''}: {error}") from None


def json_lines_in_parts(path: Path) -> Iterator[Document]:
    """A JSON Lines file of any length, a few lines at a time."""
    part: list[tuple[int, str]] = []
    size = 0
    with opened(path) as file, io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4])) as lines:
        try:
            for number, line in enumerate(iter(lambda: lines.readline(MAX_FILE_BYTES), ""), 1):
                part.append((number, line.rstrip("\n")))
                if (size := size + len(line)) > _PART_CHARACTERS:
                    yield _json_lines(path, part)
                    part, size = [], 0
        except UnicodeDecodeError:
            raise _not_unicode(path) from None
    yield _json_lines(path, part)


def _json_lines(path: Path, lines: Iterable[tuple[int, str]]) -> Document:
    # Files that were joined end to end each bring a byte-order mark.
    filled = {number: text for number, line in lines if (text := line.strip("\ufeff\x1a \t"))}
    text = "\n".join(filled.values())
    # One list is parsed in half the time that its lines take. They are parsed alone to name the one at fault.
    with suppress(Malformed):
        if len(data := parse_json("[" + text.replace("\n", "\n,") + "]")) == len(filled):
            return Document(path, data, text, list(filled))
    return Document(path, [_json_line(path, *line) for line in filled.items()], text, list(filled))


def _json_line(path: Path, number: int, text: str) -> Any:
    try:
        return parse_json(text)
    except Malformed as error:
        raise BadInput(f"{path}:{number}: {error}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


_decode_json = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False).decode


def parse_json(text: str) -> Any:
    try:
        data = _decode_json(text)
        if "\\u" in text and _SURROGATE.search(text):
            msgspec.json.encode(data)
    except KeyError as error:
        raise yaml_text.repeated_key(error.args[0], text) from None
    except UnicodeEncodeError as error:
        half = f"\\u{ord(error.object[error.start]):x}"
        problem = f"{half} is half of a character (a lone surrogate), as when an emoji is cut in two. Remove it."
        raise Malformed(problem, yaml_text.line_at(text, text.lower().find(half))) from None
    except RecursionError:
        raise Malformed("this is nested past the limit. Flatten it.") from None
    except json.JSONDecodeError as error:
        raise Malformed(f"not valid JSON: {error.msg}. {_json_cure(text, error)}", error.lineno) from None
    except ValueError:
        raise Malformed("a number here has thousands of digits. Put it in quotes.") from None
    return data


def _json_cure(text: str, error: json.JSONDecodeError) -> str:
    after = text[error.pos : error.pos + 1]
    if not text.strip():
        return "The file is empty."
    if text.startswith("```"):
        return FENCE_CURE
    if text == "[":
        return "A list that spans lines belongs in a file named .json."
    if after in ("/", "#"):
        return "JSON has no comments. Remove this one, or use YAML."
    if error.msg.startswith("Illegal trailing comma"):
        return "Remove the comma before the closing bracket."
    if error.msg == "Extra data":
        return "A .json file holds one value, and a .jsonl file one on each line."
    return f"Fix it at column {error.colno}." if after else "It ends too soon: was it cut off?"
