"""Conversations: live turns in order, and the notes that their users asked to keep."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Column, Connection, Double, LargeBinary, String, Table, bindparam, func, select

from swapgate.core.secrets import scrub
from swapgate.core.turn import Record
from swapgate.store.database import Store
from swapgate.store.feedback import feedback
from swapgate.store.release_turns import pairs
from swapgate.store.schema import metadata
from swapgate.store.turns import LiveTurn, Progress, decode_turn, live_turns, new_turn_id, row_of

notes = Table(
    "notes",
    metadata,
    Column("id", String, primary_key=True),
    Column("conversation", String, nullable=False, index=True),
    Column("at", Double, nullable=False),
    # Bytes, since PostgreSQL's text cannot hold every character.
    Column("text", LargeBinary, nullable=False),
)

_turns = live_turns.c
_IN_CONVERSATION = _turns.conversation == bindparam("name")
_NOTES = select(notes.c.text).where(notes.c.conversation == bindparam("name")).order_by(notes.c.id)
_PAGE = 64
_DELETED_AT_ONCE = 500
_BACKWARDS = (
    select(_turns.position, _turns.record)
    .where(_IN_CONVERSATION, _turns.position < bindparam("before"))
    .order_by(_turns.position.desc())
    .limit(bindparam("page"))
)
_PAST_THE_END = 2**31 - 1


class Recent(NamedTuple):
    """What a conversation's next turn needs. `turns` are oldest first, and hold only those kept as history."""

    progress: Progress
    turns: list[LiveTurn]
    notes: tuple[str, ...]
    latest: LiveTurn | None
    # Whether `turns` go on from the turn that the reader already knew.
    follows_known: bool


class Listed(Record, frozen=True):
    """A conversation, with its number of turns and when it was last used."""

    id: str
    turns: int
    last_at: float


def read_recent(connection: Connection, name: str, tokens: int, known_id: str | None) -> Recent:
    """The latest turns, back to a known one, or to the first that begins more than `tokens` from the end."""
    progress, latest, follows_known = Progress(), None, False
    turns: list[LiveTurn] = []
    # As a rule, one turn has been added since the known one.
    for record in _backwards(connection, name, _PAST_THE_END, 2 if known_id else _PAGE):
        assert record.progress
        if latest is None:
            progress, latest = record.progress, record
        follows_known = record.id == known_id
        if follows_known or record.progress.tokens <= progress.tokens - tokens:
            break
        if record.kept:
            turns.append(record)
    return Recent(progress, turns[::-1], _notes(connection, name), latest, follows_known)


def turns_given_to(store: Store, record: LiveTurn) -> list[LiveTurn]:
    """The earlier turns of its conversation that were in a turn's request, as far as they are still stored."""
    if record.conversation is None or record.progress is None:
        return []
    turns = []
    with store.read() as connection:
        for earlier in _backwards(connection, record.conversation, record.progress.turns):
            if earlier.progress and earlier.progress.kept <= record.trimmed:
                break
            if earlier.kept:
                turns.append(earlier)
    return turns[::-1]


def _backwards(connection: Connection, name: str, before: int, page: int = _PAGE) -> Iterator[LiveTurn]:
    while True:
        rows = connection.execute(_BACKWARDS, {"name": name, "before": before, "page": page}).all()
        yield from (decode_turn(row.record) for row in rows)
        if len(rows) < page:
            return
        before, page = rows[-1].position, _PAGE


def turns_of(store: Store, name: str) -> list[LiveTurn]:
    """Every turn in order, the failed ones too."""
    with store.read() as connection:
        return list(_backwards(connection, name, _PAST_THE_END))[::-1]


def notes_of(store: Store, name: str) -> tuple[str, ...]:
    with store.read() as connection:
        return _notes(connection, name)


def _notes(connection: Connection, name: str) -> tuple[str, ...]:
    return tuple(note.decode() for note in connection.scalars(_NOTES, {"name": name}))


def set_notes(store: Store, name: str, texts: Sequence[str]) -> None:
    with store.write() as connection:
        _set_notes(connection, name, texts)


def _set_notes(connection: Connection, name: str, texts: Sequence[str]) -> None:
    connection.execute(notes.delete().where(notes.c.conversation == name))
    stem, now = new_turn_id(), time.time()
    for number, note in enumerate(texts):
        row = {"id": f"{stem}{number:06}", "conversation": name, "at": now, "text": scrub(note).encode()}
        connection.execute(notes.insert(), row)


def list_conversations(store: Store, limit: int) -> list[Listed]:
    """The latest used first. One that so far holds only notes has no turns."""
    spoken = select(_turns.conversation, func.count(), func.max(_turns.at)).where(_turns.conversation.is_not(None))
    noted = select(notes.c.conversation, func.max(notes.c.at)).group_by(notes.c.conversation)
    with store.read() as connection:
        found = {name: Listed(name, 0, at) for name, at in connection.execute(noted)}
        found |= {row[0]: Listed(*row) for row in connection.execute(spoken.group_by(_turns.conversation))}
    return sorted(found.values(), key=lambda listed: -listed.last_at)[:limit]


def has_conversation(store: Store, name: str) -> bool:
    with store.read() as connection:
        first = connection.scalar(select(_turns.id).where(_IN_CONVERSATION).limit(1), {"name": name})
        return bool(first or _notes(connection, name))


def put_conversation(store: Store, name: str, turns: Sequence[LiveTurn], texts: Sequence[str]) -> None:
    """Store a whole conversation, or none of it."""
    with store.write() as connection:
        if turns:
            connection.execute(live_turns.insert(), [row_of(record) for record in turns])
        _set_notes(connection, name, texts)


def delete_conversation(store: Store, name: str) -> int:
    """Gives the number of turns deleted."""
    with store.write() as connection:
        if store.folder:
            # Some builds of SQLite leave deleted text in the file.
            connection.exec_driver_sql("PRAGMA secure_delete=ON")
        _set_notes(connection, name, ())
        its_turns = select(_turns.id).where(_turns.conversation == name)
        for table in (pairs, feedback):
            connection.execute(table.delete().where(table.c.turn.in_(its_turns)))
        return connection.execute(live_turns.delete().where(_turns.conversation == name)).rowcount


def delete_older_than(store: Store, moment: float, ending: Callable[[str], None] | None = None) -> int:
    """End the gateway's retention period. Gives the number of turns deleted.

    A conversation goes whole or not at all: only if the gateway answered all of it, and all before the moment.
    `ending` is told of each before it goes.
    """
    old = _turns.served & (_turns.at < moment)
    other = live_turns.alias()
    spared = select(other.c.id).where(
        other.c.conversation == _turns.conversation, ~other.c.served | (other.c.at >= moment)
    )
    alone = select(_turns.id).where(old, _turns.conversation.is_(None)).limit(_DELETED_AT_ONCE)
    # A turn that was running when its conversation was deleted is the first that is left, at any position.
    before = select(other.c.id).where(
        other.c.conversation == _turns.conversation, other.c.position == _turns.position - 1
    )
    first = _turns.conversation.is_not(None) & ~before.exists()
    ended = select(_turns.conversation).where(old, first, ~spared.exists()).limit(_DELETED_AT_ONCE)
    deleted = 0
    while True:
        # Short transactions, so that live turns are not held up.
        with store.read() as connection:
            ids, names = connection.scalars(alone).all(), connection.scalars(ended).all()
        if not ids and not names:
            return deleted
        if ending:
            for name in names:
                ending(name)
        with store.write() as connection:
            names = connection.scalars(ended.where(_turns.conversation.in_(names))).all()
            connection.execute(notes.delete().where(notes.c.conversation.in_(names)))
            for chosen in (_turns.id.in_(ids), _turns.conversation.in_(names)):
                deleted += connection.execute(live_turns.delete().where(chosen)).rowcount
