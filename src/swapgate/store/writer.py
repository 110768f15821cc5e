"""Does what is asked of the store in groups, off the event loop, as soon as the last group is done."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import lru_cache
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Dialect, Table

from swapgate.core.errors import Unfinished

Row = tuple[Table, dict[str, Any]]
_Job = tuple[Row, ...] | Callable[[Connection], Any]
_Waiting = tuple[_Job, "asyncio.Future[Any]"]


class Groups:
    """Each group is one transaction. Callbacks drive them, since a loop that ends cancels its tasks mid-save."""

    def __init__(self, transaction: Callable[[], AbstractContextManager[Connection]]) -> None:
        self._transaction = transaction
        self._thread = ThreadPoolExecutor(1, "swapgate-store")
        self._waiting: list[_Waiting] = []
        self._drained: asyncio.Future[None] | None = None

    def append(self, *rows: Row) -> asyncio.Future[None]:
        """Done once these rows are committed, together. Cancelling the wait does not take them back."""
        return self._join(rows)

    def run[T](self, work: Callable[[Connection], T]) -> asyncio.Future[T]:
        """What the work gives, once its group is done. It runs again if another's work undoes the group."""
        return self._join(work)

    async def flush(self) -> None:
        if self._drained:
            await asyncio.shield(self._drained)

    def close(self) -> None:
        self._thread.shutdown()

    def _join(self, job: _Job) -> asyncio.Future[Any]:
        loop = asyncio.get_running_loop()
        done = loop.create_future()
        self._waiting.append((job, done))
        if self._drained is None:
            self._drained = loop.create_future()
            loop.call_soon(self._begin)
        return done

    def _begin(self) -> None:
        group, self._waiting = self._waiting, []
        try:
            settling = asyncio.get_running_loop().run_in_executor(self._thread, self._settle, group)
        except RuntimeError:
            self._end(group, [Unfinished("The store was closed while it was in use. Try again.")] * len(group))
        else:
            settling.add_done_callback(lambda settled: self._end(group, settled.result()))

    def _end(self, group: list[_Waiting], outcomes: list[Any]) -> None:
        for (_, done), outcome in zip(group, outcomes, strict=True):
            if not done.done():
                (done.set_exception if isinstance(outcome, Exception) else done.set_result)(outcome)
        if self._waiting:
            self._begin()
        elif self._drained:
            self._drained.set_result(None)
            self._drained = None

    def _settle(self, group: list[_Waiting]) -> list[Any]:
        """Each job's result, or its error."""
        try:
            return self._commit(group)
        except Exception as error:
            if len(group) == 1 or isinstance(error, Unfinished):
                return [error] * len(group)
        # One caller's fault must not lose the others' rows.
        return [self._settle([entry])[0] for entry in group]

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
