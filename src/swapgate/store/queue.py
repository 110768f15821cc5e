"""Taking turns in a conversation: first come, first served, across every process that shares the store.

A turn puts a ticket in a table, and goes when no earlier ticket of its conversation is left. The tickets of a process
that has died are removed by whoever finds them in the way.
"""

import asyncio
import os
import socket
import time
from collections.abc import AsyncIterator, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Column, Double, Integer, String, Table, bindparam, select

from swapgate.store.advisory import lock_transaction
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.presence import Presence, is_alive
from swapgate.store.schema import metadata

tickets = Table(
    "tickets",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("conversation", String, nullable=False, index=True),
    Column("presence", String, nullable=False),
    Column("host", String, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("at", Double, nullable=False),
)

_POLL_S = 0.02
_RETRY_S = 0.5
_LEAVE = tickets.delete().where(tickets.c.id.in_(bindparam("ids", expanding=True)))
_IN_LINE = (
    select(tickets.c.conversation, tickets.c.id, tickets.c.presence)
    .where(tickets.c.conversation.in_(bindparam("names", expanding=True)))
    .order_by(tickets.c.number)
)


class Holder(NamedTuple):
    conversation: str
    host: str
    pid: int
    since: float


@dataclass(slots=True)
class _Ticket:
    id: str
    conversation: str
    admitted: asyncio.Future[None]
    left: asyncio.Event = field(default_factory=asyncio.Event)


class ConversationQueue:
    """All of a process's comings and goings are settled together, in one transaction, off the event loop."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.presence = Presence(store)
        self._process = {"presence": self.presence.id, "host": socket.gethostname(), "pid": os.getpid()}
        self._thread = ThreadPoolExecutor(1, "swapgate-queue")
        self._numbers = count()
        self._joining: list[_Ticket] = []
        self._leaving: list[_Ticket] = []
        self._waiting: dict[str, _Ticket] = {}
        self._changed = asyncio.Event()
        self._settling: asyncio.Task[None] | None = None
        self._closed = False

    @asynccontextmanager
    async def hold(self, conversation: str) -> AsyncIterator[None]:
        """Wait for the conversation's earlier turns, and keep its later ones waiting for the block."""
        admitted = asyncio.get_running_loop().create_future()
        ticket = _Ticket(f"{self.presence.id}-{next(self._numbers)}", conversation, admitted)
        self._waiting[ticket.id] = ticket
        self._joining.append(ticket)
        self._wake()
        try:
            await admitted
            yield
        finally:
            self._waiting.pop(ticket.id, None)
            self._leaving.append(ticket)
            self._wake()
            # A store that has just refused the ticket would keep the error waiting as long again.
            if admitted.cancelled() or not admitted.exception():
                await ticket.left.wait()

    async def close(self) -> None:
        self._closed = True
        try:
            if self._settling:
                self._settling.cancel()
                await asyncio.wait([self._settling])
        finally:
            self._thread.shutdown()
            self.presence.release()

    def _wake(self) -> None:
        self._changed.set()
        if self._settling is None or self._settling.done():
            self._settling = asyncio.create_task(self._settle())
            self._settling.add_done_callback(self._let_go)

    def _let_go(self, settling: asyncio.Task[None]) -> None:
        """Once the queue or its loop is closing, nothing moves a line, so no turn may be left to wait."""
        if self._closed or settling.cancelled():
            for ticket in self._leaving:
                ticket.left.set()
            self._refuse(list(self._waiting.values()), StoreUnavailable("The store was closed before this turn began."))

    def _refuse(self, waiting: Collection[_Ticket], error: Exception) -> None:
        for ticket in waiting:
            self._waiting.pop(ticket.id, None)
            if not ticket.admitted.done():
                ticket.admitted.set_exception(error)

    async def _settle(self) -> None:
        while (self._waiting or self._leaving) and not self._closed:
            self._changed.clear()
            pause_s = await self._settle_once()
            if self._waiting or self._leaving:
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause_s):
                        await self._changed.wait()

    async def _settle_once(self) -> float | None:
        """Gives the time until the store must be asked again, or None when only this process can move a line."""
        joining, leaving, waiting = self._joining, self._leaving, dict(self._waiting)
        self._joining, self._leaving = [], []
        try:
            first = await asyncio.get_running_loop().run_in_executor(
                self._thread, self._exchange, joining, leaving, waiting.values()
            )
        except Exception as error:
            self._leaving += leaving
            self._refuse(waiting.values(), error)
            return _RETRY_S
        finally:
            for ticket in leaving:
                ticket.left.set()
        for ticket in waiting.values():
            if ticket.id in first and not ticket.admitted.done():
                del self._waiting[ticket.id]
                ticket.admitted.set_result(None)
        return None if all(ticket_id.startswith(self.presence.id) for ticket_id in first) else _POLL_S

    def _exchange(self, joining: list[_Ticket], leaving: list[_Ticket], waiting: Collection[_Ticket]) -> set[str]:
        """Add and remove tickets. Gives the first ticket of each conversation that a turn here waits for."""
        store, names = self._store, list({ticket.conversation for ticket in waiting})
        if names and self.presence.hold():
            # While the lock was lost, others may have removed our tickets as a dead process's.
            joining = list(waiting)
        # A power cut ends every process, so no ticket need outlive one.
        with store.write(flush=False) if joining or leaving else store.read() as connection:
            if joining:
                # Else a later number could be committed, and go, before an earlier one is seen.
                lock_transaction(connection, "queue")
                shared = self._process | {"at": time.time()}
                rows = [{"id": ticket.id, "conversation": ticket.conversation} | shared for ticket in joining]
                connection.execute(store.insert_if_new(tickets), rows)
            if leaving:
                connection.execute(_LEAVE, {"ids": [ticket.id for ticket in leaving]})
            line = connection.execute(_IN_LINE, {"names": names}).all() if names else []
        dead = _remove_dead(store, {row.presence for row in line} - {self.presence.id})
        return set({row.conversation: row.id for row in reversed(line) if row.presence not in dead}.values())


async def while_holding[T](store: Store, conversation: str, work: Callable[[], T]) -> T:
    """Do one piece of blocking work on a conversation, between its turns."""
    queue = ConversationQueue(store)
    try:
        async with queue.hold(conversation):
            return await asyncio.to_thread(work)
    finally:
        await queue.close()


def _remove_dead(store: Store, presences: Collection[str]) -> set[str]:
    dead = {presence for presence in presences if not is_alive(store, presence)}
    if dead:
        with store.write() as connection:
            connection.execute(tickets.delete().where(tickets.c.presence.in_(dead)))
    return dead


def holders(store: Store) -> list[Holder]:
    """The live process at the head of each conversation's line."""
    with store.read() as connection:
        line: list[Any] = list(connection.execute(select(tickets).order_by(tickets.c.number.desc())))
    dead = _remove_dead(store, {row.presence for row in line})
    first = {row.conversation: row for row in line if row.presence not in dead}
    return [Holder(row.conversation, row.host, row.pid, row.at) for row in first.values()]
