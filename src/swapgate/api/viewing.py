"""Serving the pages for reading trials."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from swapgate.api import PathLike
from swapgate.review.server import viewing
from swapgate.store.database import Store


@asynccontextmanager
async def view(*, port: int = 0, suites: Sequence[PathLike] = (), store: PathLike | None = None) -> AsyncIterator[str]:
    """Serve the review pages for the length of an `async with` block. They may write to `suites`, and to runs' own."""
    with Store(store) as opened:
        async with viewing(opened, port, [Path(suite) for suite in suites]) as address:
            yield address
