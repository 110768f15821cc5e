"""Reading a table as a list of rows, each a mapping from header to cell."""

import csv
import io
from pathlib import Path

from swapgate.core.documents import Document, read_text
from swapgate.core.errors import BadInput

TABLE_SUFFIXES = (".csv", ".tsv")


def read_table(path: Path) -> Document:
    """Empty cells are left out, so that they read as unknown."""
    reader = csv.reader(io.StringIO(read_text(path)), delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
    headers = [header.strip().lower() for header in next(reader, [])]
    rows, lines = [], []
    for cells in filter(any, reader):
        if len(cells) > len(headers):
            raise BadInput(f"{path}:{reader.line_num}: more cells than headers. Quote cells that hold a comma.")
        rows.append({header: cell for header, cell in zip(headers, cells, strict=False) if cell})
        lines.append(reader.line_num)
    return Document(path, rows, lines=lines)
