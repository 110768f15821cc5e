"""The terminal. Only `Text` and plain strings with markup off are printed, so no answer can style or steer it."""

import sys
import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from swapgate.core.secrets import scrub
from swapgate.report.plain import harmless

_WIDTH_OF_A_LOG = 140


def open_console(stderr: bool = False) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _WIDTH_OF_A_LOG
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def text(*parts: str | tuple[str, str]) -> Text:
    """Pieces of text, each bare or with a style."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(*((scrub(harmless(content)), style) for content, style in styled))


def badge(word: str, colour: str) -> tuple[str, str]:
    return f" {word.upper()} ", f"bold reverse {colour}"


def indented(renderable: RenderableType, by: int = 2) -> Padding:
    return Padding(renderable, (0, 0, 0, by), expand=False)


def print_indented(console: Console, line: Text, by: int = 2) -> None:
    """Wrapped on a terminal. In a log each line stays whole, so that it can be searched for."""
    if console.is_terminal:
        console.print(indented(line, by))
    else:
        console.file.write(f"{textwrap.indent(line.plain, ' ' * by)}\n")


def table(headers: Sequence[str], rows: Iterable[Sequence[str | Text]], left: int = 1) -> Table:
    """The first `left` columns hold labels, and the rest hold figures."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold", border_style="dim")
    for number, header in enumerate(headers):
        grid.add_column(text(header), justify="left" if number < left else "right", overflow="fold")
    for row in rows:
        grid.add_row(*(text(cell) if isinstance(cell, str) else cell for cell in row))
    return grid
