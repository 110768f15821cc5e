"""Commits rows in groups, off the event loop, as soon as the last group is done."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import lru_cache
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Dialect, Table
from sqlalchemy.exc import IntegrityError

Row = tuple[Table, dict[str, Any]]
_Waiting = tuple[tuple[Row, ...], "asyncio.Future[None]"]


class GroupWriter:
    def __init__(self, transaction: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._transaction = transaction
        self._thread = ThreadPoolExecutor(1, "swapgate-store")
        self._waiting: list[_Waiting] = []
        self._draining: asyncio.Task[None] | None = None

    def append(self, *rows: Row) -> "asyncio.Future[None]":
        """Done once these rows are committed, together. Cancelling the wait does not take them back."""
        done = asyncio.get_running_loop().create_future()
        self._waiting.append((rows, done))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return done

    async def flush(self) -> None:
        if self._draining:
            await asyncio.shield(self._draining)

    def close(self) -> None:
        self._thread.shutdown()

    async def _drain(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            await self._settle(group)

    async def _settle(self, group: list[_Waiting]) -> None:
        try:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._commit, group)
        except Exception as error:
            for entry in group:
                if isinstance(error, IntegrityError) and len(group) > 1:
                    # One caller's conflict must not lose the others' rows.
                    await self._settle([entry])
                elif not entry[1].done():
                    entry[1].set_exception(error)
        else:
            for _, done in group:
                if not done.done():
                    done.set_result(None)

    def _commit(self, group: list[_Waiting]) -> None:
        by_table: dict[Table, list[dict[str, Any]]] = {}
        for rows, _ in group:
            for table, row in rows:
                by_table.setdefault(table, []).append(row)
        with self._transaction() as connection:
            for table, values in by_table.items():
                # Rows hold only plain values, so SQLAlchemy's conversion of each one can be skipped.
                sql, order = _insert(table, connection.dialect)
                connection.exec_driver_sql(sql, list(map(order, values)) if order else values)


@lru_cache(maxsize=16)
def _insert(table: Table, dialect: Dialect) -> tuple[str, Callable[[dict[str, Any]], tuple[Any, ...]] | None]:
    """The statement for a whole row, and what puts its values in order if the driver takes them by position."""
    compiled = table.insert().compile(dialect=dialect)
    return str(compiled), itemgetter(*compiled.positiontup) if compiled.positiontup else None
