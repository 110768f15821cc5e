"""Reading a table (CSV, TSV, XLSX) as a list of records, a row each."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, repeat
from math import inf
from pathlib import Path
from sys import intern
from typing import Any

import msgspec
lazy from charset_normalizer import from_bytes

from swapgate.core.errors import BadInput
from swapgate.core.files.cells import Column, cell_reader, columns_of
from swapgate.core.files.documents import Document, plain_text
from swapgate.core.files.scalars import decimal_marks, plain_numbers
from swapgate.core.files.trees import DISK, MAX_FILE_BYTES
lazy from swapgate.core.files.workbooks import read_sheets

HEADER_WITHIN_ROWS = 50
MAX_COLUMNS = 1000
MAX_CELLS = 20_000_000

# With ASCII on the list, the library takes sound UTF-8 at once and weighs nothing against it. The likelier come first.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1251", "cp1252", "koi8_r", "cp866"]
# The share of a text that may look wrong to the library. A table of ИСТИНА and ЛОЖЬ comes near it.
_GIBBERISH = 0.4

Rows = Sequence[Sequence[str]]


class TableDocument(Document):
    """`record` is what each row is."""

    def __init__(self, path: Path, record: type[msgspec.Struct], numbers: Sequence[int]) -> None:
        super().__init__(path, [], lines=numbers)
        self.record = record

    def _where(self, line: int | None) -> str:
        return _row(self.path, line) if line else str(self.path)


def read_table(path: Path, records: Sequence[type[msgspec.Struct]]) -> TableDocument:
    """A list of mappings with empty cells left out, typed by the record that the header names most columns of."""
    by_record = {record: _by_header(record) for record in records}
    rows, first = _find_table(path, {name: column for each in by_record.values() for name, column in each.items()})
    record = max(records, key=lambda record: _header_in([rows[first]], by_record[record])[0])
    known = by_record[record]
    headers = [header.strip() for header in rows[first]]
    if len(headers) > MAX_COLUMNS or len(headers) * len(rows) > MAX_CELLS:
        raise BadInput(
            f"{path} is over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. "
            "Remove the columns that are not needed, or use JSON Lines."
        )
    numbers, body = _body(path, rows, first)
    columns: dict[Column, Sequence[str]] = {}
    for position, (header, cells) in enumerate(zip(headers, zip(*body, strict=True), strict=False)):
        column = known.get(_simplified(header))
        if column in columns:
            raise BadInput(f"{_row(path, first + 1)}: the column {header!r} is given twice. Keep one, or join them.")
        # Counting from an unnamed first column is a habit of data frames.
        if column or (record.__struct_config__.forbid_unknown_fields and (header or position)):
            columns[column or Column((header or f"column {position + 1}",), "text")] = cells
    document = TableDocument(path, record, numbers)
    document.columns = frozenset(column.keys[0] for column in columns)
    _fill(document, columns, len(body))
    return document


def _row(path: Path, number: int) -> str:
    return f"{path}, row {number}"


def _simplified(header: str) -> str:
    """`Case ID`, `caseId` and `case_id` are one name."""
    return re.sub(r"[\W_]+", "", header[:200].casefold())


def _by_header(record: type[msgspec.Struct]) -> dict[str, Column]:
    return {_simplified("".join(column.keys)): column for column in columns_of(record)}


def _header_in(rows: Iterable[Sequence[str]], known: dict[str, Column]) -> tuple[int, int]:
    """How many known names the likeliest header holds, and which row it is."""
    best = (0, 0)
    # With the wrong separator, quotes fall in the wrong places.
    with suppress(csv.Error):
        for index, row in enumerate(islice(rows, HEADER_WITHIN_ROWS)):
            if (count := len(known.keys() & map(_simplified, row[:MAX_COLUMNS]))) > best[0]:
                best = (count, index)
    return best


def _find_table(path: Path, known: dict[str, Column]) -> tuple[Rows, int]:
    """The rows and the header's index. The sheet or the separator is the one under which the header makes sense."""
    if path.suffix.lower().startswith(".xl"):
        sheets = read_sheets(path)
        found = {name: _header_in(rows, known) for name, rows in sheets.items()}
        if len(names := [name for name in found if found[name][0] > 1]) > 1:
            raise BadInput(f"{path}: the sheets {names[0]!r} and {names[1]!r} both hold a table. Hide or move one.")
        if names:
            return sheets[names[0]], found[names[0]][1]
    else:
        text = io.StringIO(decoded_table(path))
        found = {separator: _header_in(_split(text, separator, strict=False), known) for separator in ",;\t|"}
        separator = max(found, key=lambda separator: found[separator][0])
        if found[separator][0] > 1:
            return rows_in(path, _split(text, separator, strict=True)), found[separator][1]
    keys = ", ".join(dict.fromkeys(column.keys[0] for column in known.values()))
    raise BadInput(
        f"{path}: none of the first {HEADER_WITHIN_ROWS} rows is a header. Add a row that names the columns, "
        f"split by commas, semicolons or tabs. They can be: {keys}."
    )


def decoded_table(path: Path) -> str:
    # Its usual five samples of a long table can hold nothing but ids and figures.
    readings = from_bytes(
        DISK.read(path), steps=100, threshold=inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    # Its own ranking lets English rows vouch for Windows-1252, and an emoji count against sound UTF-8.
    ranked = sorted(readings, key=lambda one: ("utf" not in one.encoding, one.chaos, _ENCODINGS.index(one.encoding)))
    to_beat = min([_GIBBERISH, *(one.chaos for one in ranked[1:] if one.encoding == "cp1252")])
    if not ranked or ("utf" not in ranked[0].encoding and ranked[0].chaos >= to_beat):
        raise BadInput(f"{path} is not UTF-8 text, and its encoding cannot be told for sure. Save it as CSV UTF-8.")
    return plain_text(str(ranked[0]), path)


def _split(text: io.StringIO, separator: str, strict: bool) -> Iterator[list[str]]:
    text.seek(0)
    return csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)


def rows_in(path: Path, reader: Iterator[list[str]]) -> Rows:
    """All that a strict CSV reader gives."""
    csv.field_size_limit(MAX_FILE_BYTES)
    rows: list[tuple[str, ...]] = []
    try:
        # Cells repeat, and one copy of each makes every later pass quicker.
        rows.extend(map(tuple, map(map, repeat(intern), reader)))
    except csv.Error:
        raise BadInput(
            f"{_row(path, len(rows) + 1)}: a quoted cell is not closed where it ends. "
            'Put the whole cell in quotes, and double each " inside it.'
        ) from None
    return rows


def _body(path: Path, rows: Rows, first: int) -> tuple[list[int], Rows]:
    """The rows under the header, all of its width, and their numbers as a spreadsheet shows them."""
    header = rows[first]
    width = max(position for position, name in enumerate(header, 1) if name.strip())
    for number, row in enumerate(rows[:first], 1):
        if sum(bool(cell.strip()) for cell in row) >= max(3, width - 1):
            raise BadInput(f"{_row(path, number)} looks like data, above the header. Move it below, or remove it.")
    numbers, body = [], []
    for number, row in enumerate(islice(rows, first + 1, None), first + 2):
        if row == header or not (row and (row[0].strip() or "".join(row).strip())):
            continue
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise BadInput(
                    f"{_row(path, number)} has more cells than the header. "
                    "Name every column, and quote cells that hold the separator, as a decimal comma may."
                )
            row = (*row[:width], *[""] * (width - len(row)))
        numbers.append(number)
        body.append(row)
    return numbers, body


def _fill(document: Document, columns: dict[Column, Sequence[str]], count: int) -> None:
    """Work goes by whole columns, which is what makes long tables quick."""
    marks = set().union(*(decimal_marks(set(cells)) for column, cells in columns.items() if column.shape == "number"))
    values = {column: _values(document, column, cells, marks) for column, cells in columns.items()}
    document.data = [{} for _ in range(count)]
    for column in sorted(values, key=lambda column: len(column.keys)):
        key, inner = column.keys[0], column.keys[1:]
        for index, (row, value) in enumerate(zip(document.data, values[column], strict=True)):
            if value is not None:
                row[key] = _nested(document, index, key, inner[0], value) if inner else value


def _values(document: Document, column: Column, cells: Sequence[str], marks: set[str]) -> list[Any]:
    values, read = dict.fromkeys(cells), cell_reader(column.shape, marks)
    if column.shape == "number" and (numbers := plain_numbers(values, marks)):
        return list(map(dict(zip(values, numbers, strict=True)).__getitem__, cells))
    for cell in values:
        try:
            values[cell] = read(cell)
        except ValueError as error:
            raise document.error((cells.index(cell), *column.keys), str(error)) from None
    return list(map(values.__getitem__, cells))


def _nested(document: Document, index: int, key: str, inner: str, value: Any) -> dict[str, Any]:
    outer = document.data[index].get(key, {})
    if not isinstance(outer, dict) or inner in outer:
        raise document.error((index, key), f"`{inner}` is given both here and in a column of its own. Keep one.")
    return {**outer, inner: value}
