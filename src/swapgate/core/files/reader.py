"""Turning a parsed file into typed records.

The types lead the walk. Where one wants text, `{file: PATH}` is read and a number keeps its spelling. Where one wants
a list, a lone item will do. A field marked with `resolved_by` is handed to that function, which is how paths, Python
functions and keys are dealt with while it is still known which file they are relative to.
"""

import math
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect as types

from swapgate.core.errors import BadInput, suggest
from swapgate.core.files.documents import Document, Place, read_text
from swapgate.core.files.scalars import as_boolean, as_number, as_whole_number
from swapgate.core.files.trees import DISK, Tree
from swapgate.core.files.yaml_text import with_merges
from swapgate.core.nested import MAX_DEPTH

_LONGEST_NUMBER_BITS = 1000

_TOO_DEEP = f"this is nested past the limit of {MAX_DEPTH} levels. Flatten it."

Step = Callable[[Any, "Reader", Place], Any]


def resolved_by(step: Step) -> msgspec.Meta:
    """Mark a field: `step(value, reader, place)` gives what is kept in place of what the user wrote."""
    return msgspec.Meta(extra={"step": step})


class Reader:
    """Reads one document. `attachments` collects the code and other content that its references stand for."""

    def __init__(self, document: Document, tree: Tree = DISK, attachments: dict[str, Any] | None = None) -> None:
        self.document = document
        self.tree = tree
        self.attachments = {} if attachments is None else attachments
        self.memo: dict[Any, Any] = {}
        # Off for data from elsewhere, which must not name files of this machine for us to read.
        self.follows_files = True

    def read[T](self, kind: type[T], value: Any, place: Place = ()) -> T:
        return self.convert(kind, self.resolve(kind, value, place), place)

    def resolve(self, kind: Any, value: Any, place: Place = ()) -> Any:
        """Plain data with references followed and unknown keys refused. Missing keys are not yet an error."""
        try:
            return _step_for(kind)(value, self, place)
        except RecursionError:
            raise self.error(place, _TOO_DEEP) from None

    def convert[T](self, kind: type[T], value: Any, place: Place = ()) -> T:
        try:
            return msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError as error:
            problem, _, path = str(error).partition(" - at `")
            steps = [name or int(index) for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", path)]
            raise self.error((*place, *steps), _in_plain_words(problem)) from None

    def error(self, place: Place, problem: str) -> BadInput:
        return self.document.error(place, problem)

    def locate(self, value: Any, place: Place) -> Path:
        """A path, taken as relative to the file that holds it."""
        if not isinstance(value, str) or not value or "\0" in value:
            raise self.error(place, "expected a path here.")
        return Path(os.path.normpath(self.document.path.absolute().parent / os.path.expanduser(value)))

    def existing_file(self, value: Any, place: Place) -> Path:
        path = self.locate(value, place)
        if not self.tree.is_file(path):
            at_commit = "" if self.tree is DISK else " at that commit"
            raise self.error(place, f"there is no file {path}{at_commit}. Paths are relative to the file they are in.")
        return path

    def attach(self, label: str, content_hash: str, content: Any) -> str:
        """Keep content with the record. The reference carries the hash, so the record's own hash covers it."""
        reference = f"{label}@{content_hash}"
        self.attachments[reference] = content
        return reference


def _in_plain_words(problem: str) -> str:
    if missing := re.match(r"Object missing required field `(.+)`", problem):
        return f"`{missing[1]}` is missing. Add it."
    if not problem.startswith(("Expected", "Invalid")):
        return problem
    names = {"str": "text", "int": "a whole number", "float": "a number", "bool": "true or false"}
    names |= {"array": "a list", "object": "a mapping of keys", "null": "nothing"}
    problem = re.sub(r"`([\w |]+)`", lambda m: " or ".join(names.get(n, n) for n in m[1].split(" | ")), problem)
    return f"{problem[0].lower()}{problem[1:].replace(' or nothing', '')}. Correct the value."


@cache
def _step_for(kind: Any) -> Step:
    return _compile(types.type_info(kind))


def _unchanged(value: Any, reader: Reader, place: Place) -> Any:
    return value


def _compile(kind: types.Type) -> Step:
    match kind:
        case types.Metadata(extra={"step": step}):
            return step  # type: ignore[no-any-return]
        case types.Metadata():
            return _compile(kind.type)
        case types.StrType():
            return _text
        case types.BoolType():
            return _spelt(as_boolean)
        case types.IntType():
            return _spelt(as_whole_number)
        case types.FloatType():
            return _spelt(as_number)
        case types.AnyType():
            return _free
        case types.LiteralType():
            return _choice([value for value in kind.values if isinstance(value, str)])
        case types.VarTupleType() | types.ListType():
            return _list(_compile(kind.item_type), _takes_text(kind.item_type))
        case types.DictType():
            return _mapping(_compile(kind.value_type))
        case types.StructType():
            return _struct(kind)
        case types.UnionType():
            return _union(kind)
    return _unchanged


def _takes_text(kind: types.Type) -> bool:
    """Whether text is kept as it is written, so that the walk can pass it by."""
    if isinstance(kind, types.Metadata):
        return "step" not in (kind.extra or {}) and _takes_text(kind.type)
    return any(map(_takes_text, kind.types)) if isinstance(kind, types.UnionType) else isinstance(kind, types.StrType)


def _takes_null(kind: types.Type) -> bool:
    if isinstance(kind, types.Metadata):
        return _takes_null(kind.type)
    return isinstance(kind, types.AnyType) or (isinstance(kind, types.UnionType) and kind.includes_none)


def _text(value: Any, reader: Reader, place: Place) -> Any:
    if type(value) is str:
        return value
    if isinstance(value, int | float):
        return reader.document.as_typed(value if isinstance(value, float) else _free(value, reader, place), place)
    if isinstance(value, dict) and list(value) == ["file"] and reader.follows_files:
        return read_text(reader.existing_file(value["file"], place), reader.tree)
    if isinstance(value, dict):
        raise reader.error(place, "expected text, got a mapping. Put text that holds `: ` in quotes.")
    return value


def _spelt(parse: Callable[[str], Any]) -> Step:
    def step(value: Any, reader: Reader, place: Place) -> Any:
        try:
            return _free(parse(value) if type(value) is str else value, reader, place)
        except ValueError as error:
            raise reader.error(place, str(error)) from None

    return step


def _free(value: Any, reader: Reader, place: Place) -> Any:
    """Data of the user's own shape. It is hashed, stored and sent as JSON, so it must be what JSON can hold."""
    if type(value) is int and value.bit_length() > _LONGEST_NUMBER_BITS:
        raise reader.error(place, "this number has hundreds of digits. Put it in quotes.")
    if value is None or type(value) in (str, int, bool):
        return value
    if len(place) > MAX_DEPTH:
        raise reader.error(place[:4], _TOO_DEEP)
    if isinstance(value, list | tuple):
        return [_free(entry, reader, (*place, index)) for index, entry in enumerate(value)]
    if type(value) is dict:
        return _free_mapping(value, reader, place)
    if type(value) is not float:
        raise reader.error(place, "JSON cannot hold this value. Write it as text, a list or a mapping.")
    if not math.isfinite(value):
        raise reader.error(place, f"{value} is not a finite number. Correct it, or quote it if it is text.")
    return value


def _key(key: Any, reader: Reader, place: Place) -> str:
    if key is None or isinstance(key, int | float):
        return msgspec.json.encode(key).decode()
    raise reader.error(place, "a list or a mapping stands here as a key. Put text that begins with `{` in quotes.")


def _choice(choices: list[str]) -> Step:
    def step(value: Any, reader: Reader, place: Place) -> Any:
        word = value.strip().lower() if isinstance(value, str) else value
        if word not in choices:
            raise reader.error(place, f"{value!r} is not a choice here. {suggest(str(value), choices)}")
        return word

    return step


def _list(item: Step, takes_text: bool) -> Step:
    def step(value: Any, reader: Reader, place: Place) -> Any:
        if type(value) is not list:
            return value if value is None else [item(value, reader, place)]
        if takes_text:
            for entry in value:
                if type(entry) is not str:
                    break
            else:
                return value[:]
            # In a list of phrases, `null` is a word.
            value = [
                reader.document.as_typed(None, (*place, index)) if entry is None else entry
                for index, entry in enumerate(value)
            ]
        return [item(entry, reader, (*place, index)) for index, entry in enumerate(value)]

    return step


def _mapping(item: Step) -> Step:
    def step(value: Any, reader: Reader, place: Place) -> Any:
        if not isinstance(value, dict):
            return value
        result = {}
        for key, entry in with_merges(value).items():
            name = key if type(key) is str else _key(key, reader, place)
            if name in result:
                raise reader.error((*place, name), f"the key {name!r} is given twice. Keep one, or join them.")
            result[name] = item(entry, reader, (*place, name))
        return result

    return step


_free_mapping = _mapping(_free)


def _struct(kind: types.StructType) -> Step:
    fields = {field.encode_name: field.type for field in kind.fields if field.name != "attachments"}
    # A file uses few of its keys, and the steps of all would add to every start.
    step_for = cache(lambda key: _compile(fields[key]))
    texts = {field.encode_name for field in kind.fields if _takes_text(field.type)}
    never_null = {field.encode_name for field in kind.fields if not _takes_null(field.type)}
    if kind.tag_field:
        fields[kind.tag_field] = types.AnyType()
    # A type may rework what the user wrote before its fields are read.
    prepare: Step | None = getattr(kind.cls, "prepare", None)

    def step(value: Any, reader: Reader, place: Place) -> Any:
        if prepare:
            value = prepare(value, reader, place)
        if not isinstance(value, dict):
            return value
        result = {}
        for key, entry in with_merges(value).items():
            if type(entry) is str and key in texts:
                result[key] = entry
            elif entry is None and key in never_null and reader.document.is_json:
                # Programs write null for what they leave out. In YAML it is more often a value lost to a `#`.
                continue
            elif key in fields:
                result[key] = step_for(key)(entry, reader, (*place, key))
            elif kind.forbid_unknown_fields:
                raise reader.error((*place, str(key)), f"unknown key {str(key)[:80]!r}. {suggest(str(key), fields)}")
        return result

    return step


def _union(kind: types.UnionType) -> Step:
    options = [option for option in kind.types if not isinstance(option, types.NoneType)]
    structs = [option for option in options if isinstance(option, types.StructType)]
    if len(options) == 1:
        only = _compile(options[0])
        return lambda value, reader, place: None if value is None else only(value, reader, place)
    if len(structs) > 1:
        return _tagged(structs)
    nested = _struct(structs[0]) if structs else _unchanged
    plain = next((_compile(option) for option in options if isinstance(option, types.StrType)), _unchanged)

    def step(value: Any, reader: Reader, place: Place) -> Any:
        is_nested = type(value) is dict and list(value) != ["file"]
        return nested(value, reader, place) if is_nested else plain(value, reader, place)

    return step


def _tagged(structs: list[types.StructType]) -> Step:
    """One of several types, told apart by a field. The first is the default."""
    field = str(structs[0].tag_field)
    steps = {str(struct.tag): _struct(struct) for struct in structs}
    choose = _choice(list(steps))

    def step(value: Any, reader: Reader, place: Place) -> Any:
        if not isinstance(value, dict):
            return value
        value = with_merges(value)
        tag = choose(value.get(field, structs[0].tag), reader, (*place, field))
        return steps[tag]({**value, field: tag}, reader, place)

    return step
