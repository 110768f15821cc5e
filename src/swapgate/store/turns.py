"""Live turns: every message that `chat`, a `Conversation` or the gateway answered, or failed to."""

import os
import time
from collections.abc import Awaitable, Collection
from typing import Any

import msgspec
from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    bindparam,
    event,
    select,
    text,
)

from swapgate.core.digest import digest_bytes
from swapgate.core.secrets import scrub
from swapgate.core.turn import Message, Record, Session, Turn
from swapgate.store.database import Store
from swapgate.store.schema import metadata
from swapgate.store.writer import Row


class Progress(Record, frozen=True):
    """Where a conversation stands after a turn, so that the next one need not read all of it to know."""

    turns: int = 0
    # The turns that are part of the history, and their estimated size.
    kept: int = 0
    tokens: int = 0
    answered: bool = False
    sessions: tuple[Session, ...] = ()


class LiveTurn(Record, frozen=True, kw_only=True):
    """A user's message and what came of it. In a conversation, `history` is not stored again with each turn."""

    id: str
    conversation: str | None = None
    # Seconds since the epoch.
    at: float
    bundle: str
    bundle_hash: str
    # The id of the whole bundle among the store's documents. An imported turn has none.
    document: str | None = None
    text: str
    context: dict[str, Any] = {}
    history: tuple[Message, ...] = ()
    notes: tuple[str, ...] = ()
    turn: Turn
    # How many of the conversation's earliest turns were left out of the request.
    trimmed: int = 0
    progress: Progress | None = None
    # Whether the gateway answered it, and so its retention period applies.
    served: bool = False

    @property
    def answered(self) -> bool:
        return self.turn.failure is None and bool(self.turn.answer.strip())

    @property
    def kept(self) -> bool:
        """Whether later turns are told of this one: it gave an answer, or it changed something."""
        return self.answered or any(use.writes and use.ran for use in self.turn.tools)


def _where_given(name: str, *columns: str) -> Index:
    """An index of the rows that have its first column."""
    index = Index(name, *columns)

    # `postgresql_where` would import that dialect, 50 ms, into every command on SQLite too.
    @event.listens_for(index, "before_create")
    def restrict(index: Index, connection: Connection, **_: Any) -> None:
        index.dialect_options[connection.dialect.name]["where"] = text(f"{columns[0]} IS NOT NULL")

    return index


live_turns = Table(
    "live_turns",
    metadata,
    Column("id", String, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("conversation", String),
    Column("position", Integer),
    Column("served", Boolean, nullable=False),
    Column("bundle", String, nullable=False),
    Column("bundle_hash", String, nullable=False),
    Column("answer_digest", String),
    # A streamed reply also holds the remarks made beside tool calls.
    Column("stream_digest", String),
    Column("record", LargeBinary, nullable=False),
    _where_given("live_turns_in_order", "conversation", "position"),
    _where_given("live_turns_by_answer", "answer_digest"),
    _where_given("live_turns_by_stream", "stream_digest"),
)

_INSERT = live_turns.insert()
_DELETE = live_turns.delete().where(live_turns.c.id == bindparam("turn"))
_DIGESTS: Any = bindparam("digests", expanding=True)
_ANSWERED = (
    select(1).where(live_turns.c.answer_digest.in_(_DIGESTS) | live_turns.c.stream_digest.in_(_DIGESTS)).limit(1)
)
_encode = msgspec.json.Encoder().encode
decode_turn = msgspec.json.Decoder(LiveTurn).decode


def new_turn_id() -> str:
    """Ids sort by time, which keeps their index compact, and cannot be guessed."""
    return f"{time.time_ns() // 1000:013x}{os.urandom(8).hex()}"


def row_of(record: LiveTurn) -> dict[str, Any]:
    turn, progress = record.turn, record.progress
    real = record.answered and not turn.safe_reply
    return {
        "id": record.id,
        "at": record.at,
        "conversation": record.conversation,
        "position": progress.turns if progress else None,
        "served": record.served,
        "bundle": record.bundle,
        "bundle_hash": record.bundle_hash,
        "answer_digest": _digest(turn.answer) if real else None,
        "stream_digest": _digest("\n\n".join(turn.said)) if real and turn.steps else None,
        "record": _encode(scrub(record)),
    }


def save_turn(store: Store, record: LiveTurn, *beside: Row) -> Awaitable[None]:
    """Done once the turn is committed, with the rows beside it."""
    return store.writer.append((live_turns, row_of(record)), *beside)


def replace_turn(store: Store, record: LiveTurn) -> Awaitable[None]:
    """Save a turn in place of what was saved of it so far."""
    row = row_of(record)

    def replace(connection: Connection) -> None:
        connection.execute(_DELETE, {"turn": record.id})
        connection.execute(_INSERT, row)

    return store.writer.run(replace)


def get_turn(store: Store, turn_id: str) -> LiveTurn | None:
    # A database refuses a NUL or half of a character outright.
    if not turn_id.isprintable():
        return None
    with store.read() as connection:
        content = connection.scalar(select(live_turns.c.record).where(live_turns.c.id == turn_id))
    return None if content is None else decode_turn(content)


def latest_turns(store: Store, limit: int = 20) -> list[LiveTurn]:
    """Newest first."""
    query = select(live_turns.c.record).order_by(live_turns.c.at.desc()).limit(limit)
    with store.read() as connection:
        return [decode_turn(content) for content in connection.scalars(query)]


def any_stored_answer(store: Store, answers: Collection[str]) -> bool:
    """Whether one of these texts was really given as an answer. A guard's `safe_reply` does not count."""
    with store.read() as connection:
        return holds_answer(connection, answers)


def holds_answer(connection: Connection, answers: Collection[str]) -> bool:
    return bool(connection.scalar(_ANSWERED, {"digests": list({_digest(answer) for answer in answers})}))


def _digest(answer: str) -> str:
    return digest_bytes(answer.strip().encode(errors="replace"))
