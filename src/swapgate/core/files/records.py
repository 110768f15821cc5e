"""Reading a file of rows, whichever format it is in. The code for tables is loaded only for a table."""

from pathlib import Path

import msgspec

from swapgate.core.errors import BadInput
from swapgate.core.files.documents import Document, read_document
lazy from swapgate.core.files.tables import read_table

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")


def is_table(path: Path) -> bool:
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise BadInput(f"{path}: this kind of workbook is not read. Save it as XLSX or CSV.")
    return path.suffix.lower() in TABLE_SUFFIXES


def read_records(path: Path, *records: type[msgspec.Struct]) -> Document:
    """A table's cells are typed by the one of `records` that its header fits best."""
    if not is_table(path):
        return read_document(path)
    return read_table(path, records)
