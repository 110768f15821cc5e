"""Reading a table's cell as the type that its column calls for. A cell that cannot be read raises ValueError."""

import re
from collections.abc import Callable, Collection
from typing import Any, Literal, NamedTuple

from msgspec import inspect as types

from swapgate.core.files.documents import parse_json
from swapgate.core.files.scalars import as_boolean, as_number, as_whole_number
from swapgate.core.files.yaml_text import Malformed, parse_yaml

Shape = Literal["text", "boolean", "whole", "number", "list", "lists", "structure"]

_UNKNOWN = frozenset({"", "-", "–", "—", "n/a", "#n/a", "na", "null", "none", "\\n", "н/д", "#н/д"})
_FORMULA_ERRORS = frozenset("#NAME? #VALUE! #REF! #DIV/0! #NUM! #N/A #ИМЯ? #ЗНАЧ! #ССЫЛКА! #ДЕЛ/0! #Н/Д".split())
_WRITTEN_LIST = re.compile(r"""\[\s*(?:\]$|(?:\[\s*)?["'{])""")
_WRITTEN_ITEM = re.compile(r"""\{\s*["']?(?:word|exact|any_case|regex|name|file)["']?\s*:.*\}$""", re.DOTALL)


class Column(NamedTuple):
    """`keys` is the way to the value in a row's record: `examples.good` has two."""

    keys: tuple[str, ...]
    shape: Shape


def columns_of(record: type) -> list[Column]:
    columns = []
    for field in _fields(types.type_info(record)):
        columns.append(Column((field.encode_name,), _shape(field.type)))
        for inner in _fields(field.type):
            columns.append(Column((field.encode_name, inner.encode_name), _shape(inner.type)))
    return columns


def _options(kind: types.Type) -> list[types.Type]:
    if isinstance(kind, types.Metadata):
        return _options(kind.type)
    return (
        [option for inner in kind.types for option in _options(inner)] if isinstance(kind, types.UnionType) else [kind]
    )


def _fields(kind: types.Type) -> list[types.Field]:
    return [field for option in _options(kind) if isinstance(option, types.StructType) for field in option.fields]


def _shape(kind: types.Type) -> Shape:
    options = _options(kind)
    for option in options:
        if isinstance(option, types.VarTupleType | types.ListType):
            nested: dict[Shape, Shape] = {"text": "list", "whole": "list", "list": "lists"}
            return nested.get(_shape(option.item_type), "structure")
    if any(isinstance(option, types.StrType | types.LiteralType | types.AnyType) for option in options):
        return "text"
    if any(isinstance(option, types.BoolType) for option in options):
        return "boolean"
    if any(isinstance(option, types.FloatType) for option in options):
        return "number"
    return "whole" if any(isinstance(option, types.IntType) for option in options) else "structure"


def cell_reader(shape: Shape, decimal_marks: Collection[str]) -> Callable[[str], Any]:
    """Reads one cell, and gives None for one that says nothing."""

    def read(cell: str) -> Any:
        cell = cell.strip()
        if shape in ("boolean", "whole", "number"):
            if cell.lower() in _UNKNOWN:
                return None
            if shape == "boolean":
                return as_boolean(cell)
            return as_whole_number(cell) if shape == "whole" else as_number(cell, decimal_marks)
        if not cell:
            return None
        if cell in _FORMULA_ERRORS:
            raise ValueError(f"the spreadsheet took this cell for a formula, and left {cell}. Type it after a `'`.")
        if cell[0] == "'" and cell[1:].lstrip().startswith(("=", "+", "-", "@")):
            # This is how text that looks like a formula is kept as text in a CSV file, ours included.
            cell = cell[1:]
        return cell if shape == "text" else _structure(cell) if shape == "structure" else _list(cell, shape == "lists")

    return read


def _structure(cell: str) -> Any:
    try:
        return parse_json(cell)
    except Malformed:
        return parse_yaml(cell)


def _list(cell: str, of_lists: bool) -> Any:
    if _WRITTEN_LIST.match(cell) and cell.endswith("]"):
        if float in map(type, written := _structure(cell)):
            raise ValueError("a number in this list would lose its spelling, as 1.10 would. Put it in quotes.")
        return written
    if re.fullmatch(r"\[[^\n|]*\]", cell) and ("," in cell or cell.count("[") == 1):
        raise ValueError(f"""{cell[:60]} could be a list or one item. Write ["a", "b"] for a list, or ["[a, b]"].""")
    lines = [_items(line.strip()) for line in cell.split("\n") if line.strip()]
    if len(lines) == 1:
        return lines[0]
    if all(len(items) == 1 for items in lines):
        return [items[0] for items in lines]
    if of_lists:
        return lines
    raise ValueError('this cell is split both by lines and by `|`. Use one of them, or a JSON list: ["a|b", "c"].')


def _items(line: str) -> list[Any]:
    if _WRITTEN_ITEM.match(line) and not re.search(r"\}\s*\|\s*\{", line):
        return [_structure(line)]
    items = [item.strip() for item in line.split("|")]
    if not all(items[1:-1]):
        raise ValueError('`|` splits items, and this cell has an empty one. To keep `||`, write ["a || b"].')
    return [_structure(item) if _WRITTEN_ITEM.match(item) else item for item in items if item]
