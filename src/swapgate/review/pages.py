"""What a handler is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from swapgate.core.errors import BadInput
from swapgate.report.html import link


class Page(NamedTuple):
    template: str
    content: dict[str, Any]


class Done(NamedTuple):
    """What a change says of itself, and the page to show next if it is another."""

    message: str
    go: str | None = None


class Pager(NamedTuple):
    previous: str | None
    next: str | None
    words: str


class Asked(NamedTuple):
    """`run` comes from the path, and `form` from the body of a change."""

    path: str
    run: str
    query: Mapping[str, Sequence[str]]
    form: Mapping[str, str]

    def text(self, name: str) -> str:
        return self.query.get(name, [""])[0]

    def number(self, name: str, otherwise: int) -> int:
        if not (given := self.text(name)):
            return otherwise
        if not (given.removeprefix("-").isdecimal() and len(given) <= 15):
            raise BadInput(f"`{name}` in this address is not a whole number. Go back, and follow a link.")
        return int(given)

    def skip(self, size: int) -> int:
        """How many items come before the page that was asked for."""
        return (max(self.number("page", 1), 1) - 1) * size

    def pager(self, size: int, more: bool, total: int | None = None) -> Pager:
        page = self.skip(size) // size + 1
        before, after = (link(*self.path[1:].split("/"), **{**self.query, "page": n}) for n in (page - 1, page + 1))
        whole = f" of {-(-total // size):,}" if total else ""
        return Pager(before if page > 1 else None, after if more else None, f"Page {page:,}{whole}")
