"""The cells of an XLSX workbook, as text."""

import io
import re
import zipfile
import zlib
from collections import Counter
from datetime import datetime, time
from functools import reduce
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from swapgate.core.errors import BadInput
from swapgate.core.files.trees import DISK, MAX_FILE_BYTES

MAX_SHEET_CELLS = 10_000_000

_FILLED_CELL = re.compile(rb"""[<:]c [^<>]*?r=["']([A-Z]{1,9})(\d{1,12})["'][^<>]*(?<!/)>""")
_SHARED_TEXT_USE = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,12})""")


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet, from its first row on."""
    content = DISK.read(path)
    try:
        _verify_size(path, content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return {
            sheet.name: _rows(book.get_sheet_by_name(sheet.name, load_merged_cells=True))
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        }
    except CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError:
        raise BadInput(
            f"{path} is not an XLSX workbook, or is damaged or has a password. Save it again as XLSX or CSV."
        ) from None


def _verify_size(path: Path, content: bytes) -> None:
    """A sheet is held as one rectangle, with a copy of a shared text in each cell, so a small file can fill memory."""
    too_large = BadInput(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MB. Split it, or use CSV.")
    uses: Counter[bytes] = Counter()
    lengths: list[int] = []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise too_large
        for member in archive.infolist():
            with archive.open(member) as file:
                xml = file.read(member.file_size + 1)
            if member.filename.lower().endswith("sharedstrings.xml"):
                lengths = [len(text) for text in re.split(rb"</(?:\w+:)?si>", xml)]
            uses.update(_SHARED_TEXT_USE.findall(xml))
            cells = _FILLED_CELL.findall(xml)
            column = max({letters for letters, _ in cells}, key=lambda letters: (len(letters), letters), default=b"")
            row = max((int(number) for _, number in cells), default=0)
            if reduce(lambda number, letter: number * 26 + letter - 64, column, 0) * row > MAX_SHEET_CELLS:
                raise BadInput(
                    f"{path} reaches column {column.decode()} and row {row:,}, which is over the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete what lies outside the table, or use CSV."
                )
    if sum(lengths[int(index)] * count for index, count in uses.items() if int(index) < len(lengths)) > MAX_FILE_BYTES:
        raise too_large


def _rows(sheet: CalamineSheet) -> list[list[str]]:
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[_as_text(value) for value in row] for row in values]
    # A cell merged down several rows speaks for each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            if any(row) and left < len(row):
                row[left] = rows[top][left]
    return rows


def _as_text(value: Any) -> str:
    match value:
        case str():
            return value.replace("\r\n", "\n")
        case bool():
            return str(value).lower()
        case float():
            # Spreadsheets keep and show 15 digits.
            return f"{value:.15g}"
        case datetime() | time():
            return str(value).removesuffix(":00")
        case CellError():
            return value.value
    return str(value)
