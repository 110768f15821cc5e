"""Does what is asked of the store in groups, off the event loop, as soon as the last group is done."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import lru_cache
from operator import itemgetter
from typing import Any, TypeVar

from sqlalchemy import Connection, Dialect, Table

from swapgate.core.errors import Unfinished

T = TypeVar("T")
Row = tuple[Table, dict[str, Any]]
_Job = tuple[Row, ...] | Callable[[Connection], Any]
_Waiting = tuple[_Job, "asyncio.Future[Any]"]


class Groups:
    """Each group is one transaction."""

    def __init__(self, transaction: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._transaction = transaction
        self._thread = ThreadPoolExecutor(1, "swapgate-store")
        self._waiting: list[_Waiting] = []
        self._draining: asyncio.Task[None] | None = None

    def append(self, *rows: Row) -> "asyncio.Future[None]":
        """Done once these rows are committed, together. Cancelling the wait does not take them back."""
        return self._join(rows)

    def run(self, work: Callable[[Connection], T]) -> "asyncio.Future[T]":
        """What the work gives, once its group is done. It runs again if another's work undoes the group."""
        return self._join(work)

    async def flush(self) -> None:
        if self._draining:
            await asyncio.shield(self._draining)

    def close(self) -> None:
        self._thread.shutdown()

    def _join(self, job: _Job) -> "asyncio.Future[Any]":
        done = asyncio.get_running_loop().create_future()
        self._waiting.append((job, done))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return done

    async def _drain(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            await self._settle(group)

    async def _settle(self, group: list[_Waiting]) -> None:
        try:
            results = await asyncio.get_running_loop().run_in_executor(self._thread, self._commit, group)
        except Exception as error:
            for entry in group:
                if len(group) > 1 and not isinstance(error, Unfinished):
                    # One caller's fault must not lose the others' rows.
                    await self._settle([entry])
                elif not entry[1].done():
                    entry[1].set_exception(error)
        else:
            for (_, done), result in zip(group, results, strict=True):
                if not done.done():
                    done.set_result(result)

    def _commit(self, group: list[_Waiting]) -> list[Any]:
        by_table: dict[Table, list[dict[str, Any]]] = {}
        for job, _ in group:
            for table, row in () if callable(job) else job:
                by_table.setdefault(table, []).append(row)
        with self._transaction() as connection:
            for table, values in by_table.items():
                # Rows hold only plain values, so SQLAlchemy's conversion of each one can be skipped.
                sql, order = _insert(table, connection.dialect)
                connection.exec_driver_sql(sql, list(map(order, values)) if order else values)
            return [job(connection) if callable(job) else None for job, _ in group]


@lru_cache(maxsize=16)
def _insert(table: Table, dialect: Dialect) -> tuple[str, Callable[[dict[str, Any]], tuple[Any, ...]] | None]:
    """The statement for a whole row, and what puts its values in order if the driver takes them by position."""
    compiled = table.insert().compile(dialect=dialect)
    return str(compiled), itemgetter(*compiled.positiontup) if compiled.positiontup else None
