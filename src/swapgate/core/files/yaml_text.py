"""Parsing YAML within limits, and finding lines and spellings in it."""

import re
from contextlib import suppress
from typing import Any

lazy from ruamel.yaml import YAML
lazy from ruamel.yaml.error import YAMLError

from swapgate.core.files.yaml_library import yaml_rs

MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = 250_000_000
MAX_INDENT = 500
_SAFE_DEPTH = 4000
# The parser that knows lines is a hundred times slower. Past this size an error names its keys alone.
_MOST_TO_LOCATE = 1_000_000

_DEEP_LINE = re.compile(rf"\n(?=[ \t?:-]{{{MAX_INDENT}}})(?:[ \t]|[-?:](?=[ \t])){{{MAX_INDENT}}}")
_DOCUMENT_MARK = re.compile(r"\n(?:---|\.\.\.)(?!\S)")
_CONTENT = re.compile(r"^[ \t]*[^\s#%]", re.MULTILINE)
_NOT_TEXT = re.compile(
    r"(?<![^\s\[{,:])(?=(?:[-+]?\.?\d[\w.+-]*|[-+]?\.[a-zA-Z]{3}|(?i:true|false|null)|~)[ \t]*(?:[\]},#\n]|\Z))"
)
SPELLING_MARK = "\ue000"
FENCE_CURE = "Remove the ``` lines that were copied with it."


class Malformed(ValueError):
    """Text that cannot be parsed, with the cure."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem)
        self.line = line


def parse_yaml(text: str) -> Any:
    # The parser recurses on the machine's stack, where going too deep ends the process.
    if deep := _DEEP_LINE.search(f"\n{text}"):
        problem = f"this is nested past the limit of {MAX_INDENT} columns of indentation. Flatten it."
        raise Malformed(problem, line_at(text, deep.start()))
    text = _only_document(text)
    try:
        try:
            return _load(text, min(_SAFE_DEPTH, MAX_ALIASED_CHARACTERS // (len(text) + 1)))
        except yaml_rs.YAMLDecodeError as error:
            if not str(error).startswith("alias"):
                raise
        return _load(text, _safe_to_repeat(_load(text.replace("*", "x"), 1)))
    except ValueError as error:
        raise _explained(text, str(error)) from None
    except TypeError:
        braces = re.search(r"(?:^|[:,\[-])[ \t]*\{[ \t]*[{\[]", text, re.MULTILINE)
        problem = "a list or a mapping stands as a key. Put text that begins with `{` in quotes."
        raise Malformed(problem, line_at(text, braces.end()) if braces else None) from None


def _load(text: str, aliased_values: int) -> Any:
    return yaml_rs.loads(text, parse_datetime=False, alias_limits=yaml_rs.AliasLimits(aliased_values))


def _safe_to_repeat(unexpanded: Any) -> int:
    """How many values aliases may repeat. The parser counts them alone, whatever their length and depth."""
    longest, depth, level = 1, 0, [unexpanded]
    while level:
        longest = max([longest, *(len(value) for value in level if isinstance(value, str))])
        nested = (value for value in level if isinstance(value, dict | list | tuple | set | frozenset))
        level = [part for value in nested for part in ((*value, *value.values()) if type(value) is dict else value)]
        depth += 1
    # A chain of aliases, each this deep, nests as deep as the square root of values times depth.
    return min(MAX_ALIASED_VALUES, MAX_ALIASED_CHARACTERS // longest, _SAFE_DEPTH**2 // depth)


def _only_document(text: str) -> str:
    """The parser would make a list of several documents, and the second would pass for something else."""
    marks = list(_DOCUMENT_MARK.finditer(f"\n{text}"))
    starts, ends = [0, *(mark.end() - 1 for mark in marks)], [*(mark.start() for mark in marks), len(text)]
    filled = [(start, end) for start, end in zip(starts, ends, strict=True) if _CONTENT.search(text[start:end])]
    if len(filled) > 1:
        problem = "a second YAML document begins here. Keep one a file: remove the `---`, or split the file."
        raise Malformed(problem, line_at(text, filled[1][0]))
    return "\n" * text.count("\n", 0, filled[0][0]) + text[slice(*filled[0])] if filled else ""


def _explained(text: str, message: str) -> Malformed:
    if repeated := re.match(r"duplicate mapping key: '?(.*?)'?$", message):
        return repeated_key(repeated[1], text)
    if message.startswith("alias"):
        return Malformed(
            f"its aliases repeat more than the limit of {MAX_ALIASED_VALUES:,} values or "
            f"{MAX_ALIASED_CHARACTERS:,} characters, or nest too deep. Share checks through `defaults`."
        )
    # The parser quotes the line, which could hold a key, so only its number and the last sentence are kept.
    found = re.search(r"at line (\d+)", message)
    line, said = int(found[1]) if found else None, message.splitlines()[-1].partition(";")[0]
    if "recursion" in said:
        return Malformed("this is nested past the limit. Flatten it.", line)
    cure = "Check the indentation, and quote text that holds `: ` or begins with a bracket or a sign."
    if text.lstrip().startswith("```"):
        cure = FENCE_CURE
    elif space := re.search(r"^ *\xa0|:\xa0", text, re.MULTILINE):
        cure = f"Line {line_at(text, space.start())} has a no-break space, as copied text may. Type a plain one."
    return Malformed(f"not valid YAML: {said}. {cure}", line)


def repeated_key(key: str, text: str) -> Malformed:
    pending, seen, line = [syntax_tree(text)], set(), None
    while pending and line is None:
        node = pending.pop()
        if node is None or node.id == "scalar" or id(node) in seen:
            continue
        seen.add(id(node))
        if node.id == "mapping" and len(same := [name for name, _ in node.value if name.value == key]) > 1:
            line = same[1].start_mark.line + 1
        pending.extend(reversed([value for _, value in node.value] if node.id == "mapping" else node.value))
    return Malformed(f"the key {key!r} is given twice. Keep one, or join them.", line)


def syntax_tree(text: str, most: int = _MOST_TO_LOCATE) -> Any:
    """The nodes of YAML or JSON text, each with its position, or None where they cannot be had."""
    with suppress(YAMLError, RecursionError):
        parser = YAML(typ="safe", pure=True)
        parser.composer.warn_double_anchors = False
        return next(iter(parser.compose_all(text)), None) if len(text) <= most else None
    return None


def parse_spellings(text: str) -> Any:
    """The same data, with each number, boolean and null left as its text, behind SPELLING_MARK."""
    with suppress(Malformed):
        return parse_yaml(_NOT_TEXT.sub(SPELLING_MARK, _only_document(text)))
    return None


def with_merges(mapping: dict[Any, Any]) -> dict[Any, Any]:
    """Apply `<<: *anchor`, which YAML 1.2 dropped and people still write."""
    if "<<" not in mapping:
        return mapping
    result = {key: value for key, value in mapping.items() if key != "<<"}
    for base in mapping["<<"] if isinstance(mapping["<<"], list) else [mapping["<<"]]:
        result = {**(with_merges(base) if isinstance(base, dict) else {"<<": base}), **result}
    return result


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
