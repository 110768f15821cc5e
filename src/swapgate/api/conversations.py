"""Listing, moving and deleting stored conversations."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from swapgate.agent.history import following
from swapgate.agent.live import verified_id, verify_notes
from swapgate.agent.sessions import erase_sessions
from swapgate.api import PathLike
from swapgate.core.calling import run_sync
from swapgate.core.errors import BadInput
from swapgate.core.files.documents import read_document
from swapgate.core.files.reader import Reader
from swapgate.core.nested import TooDeep, shallow
from swapgate.core.spec.fields import Spec
from swapgate.core.turn import Turn
from swapgate.store import conversations as stored
from swapgate.store.database import Store
from swapgate.store.location import exists
from swapgate.store.queue import while_holding
from swapgate.store.turns import LiveTurn, Progress, new_turn_id


class _Exchange(Spec, frozen=True, kw_only=True):
    """`id` is where the turn came from. An imported turn gets a new one."""

    id: str = ""
    at: datetime | None = None
    bundle: str = "imported"
    bundle_hash: str = ""
    text: str
    context: dict[str, Any] = {}
    turn: Turn


class _Said(msgspec.Struct, frozen=True):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | None = None


class _File(Spec, frozen=True):
    conversation: str | None = None
    notes: tuple[str, ...] = ()
    turns: tuple[_Exchange, ...] = ()
    messages: tuple[_Said, ...] = ()


def conversations(*, limit: int = 50, store: PathLike | None = None) -> list[stored.Listed]:
    """The stored conversations, the latest used first."""
    if not exists(store):
        return []
    with Store(store) as opened:
        return stored.list_conversations(opened, limit)


def export_conversation(id: str, *, store: PathLike | None = None) -> dict[str, Any]:
    """A conversation's notes and turns as JSON data. Engines' sessions are left out: they belong to one machine."""
    with Store(store, create=False) as opened:
        _require(opened, id)
        turns = tuple(_exported(record) for record in stored.turns_of(opened, id))
        return {"conversation": id, "notes": list(stored.notes_of(opened, id)), "turns": msgspec.to_builtins(turns)}


def import_conversation(file: PathLike, *, id: str | None = None, store: PathLike | None = None) -> stored.Listed:
    """Store an export, or a list of `{role, content}` messages, as a new conversation."""
    path = Path(file)
    reader = Reader(read_document(path))
    try:
        # An export puts levels of its own around a context or a call's arguments.
        data = shallow(reader.document.data, spare=8)
    except TooDeep as error:
        raise BadInput(f"{path}: {error}. Flatten it.") from None
    content = reader.convert(_File, {"messages": data} if isinstance(data, list) else data)
    name = verified_id(id or content.conversation or path.stem)
    verify_notes(content.notes)
    records: list[LiveTurn] = []
    for exchange in (*content.turns, *_exchanges(content.messages)):
        before = records[-1].progress if records else None
        records.append(following(before or Progress(), _imported(exchange, name)))
    if not records and not content.notes:
        raise BadInput(f"{path} holds no conversation. Give an export, or a list of {{role, content}} messages.")

    def put(opened: Store) -> None:
        if stored.has_conversation(opened, name):
            raise BadInput(f"The conversation {name!r} already exists. Choose another id with --conversation.")
        stored.put_conversation(opened, name, records, content.notes)

    with Store(store) as opened:
        run_sync(while_holding(opened, name, lambda: put(opened)))
    return stored.Listed(name, len(records), records[-1].at if records else time.time())


def delete_conversation(id: str, *, store: PathLike | None = None) -> int:
    """Delete a conversation's turns, notes and CLI sessions, between its turns. Gives the number of turns."""

    def delete(opened: Store) -> int:
        erase_sessions(opened, id)
        return stored.delete_conversation(opened, id)

    with Store(store, create=False) as opened:
        _require(opened, id)
        return run_sync(while_holding(opened, id, lambda: delete(opened)))


def _require(store: Store, name: str) -> None:
    if not stored.has_conversation(store, verified_id(name)):
        raise BadInput(f"There is no conversation {name!r} in {store.name}. See `swapgate conversations list`.")


def _exported(record: LiveTurn) -> _Exchange:
    return _Exchange(
        id=record.id,
        at=datetime.fromtimestamp(record.at, UTC),
        bundle=record.bundle,
        bundle_hash=record.bundle_hash,
        text=record.text,
        context=record.context,
        turn=_without_sessions(record.turn),
    )


def _imported(exchange: _Exchange, name: str) -> LiveTurn:
    return LiveTurn(
        id=new_turn_id(),
        conversation=name,
        at=exchange.at.timestamp() if exchange.at else time.time(),
        bundle=exchange.bundle,
        bundle_hash=exchange.bundle_hash,
        text=exchange.text,
        context=exchange.context,
        turn=_without_sessions(exchange.turn),
    )


def _without_sessions(turn: Turn) -> Turn:
    calls = tuple(msgspec.structs.replace(call, session_id=None) for call in turn.calls)
    return msgspec.structs.replace(turn, session=None, calls=calls)


def _exchanges(messages: tuple[_Said, ...]) -> list[_Exchange]:
    """Messages in a row from one side are joined. The prompt and the tools are the bundle's, so theirs are dropped."""
    sides: list[tuple[list[str], list[str]]] = []
    for message in messages:
        if message.role == "user" and message.content:
            if not sides or sides[-1][1]:
                sides.append(([], []))
            sides[-1][0].append(message.content)
        elif message.role == "assistant" and message.content and sides:
            sides[-1][1].append(message.content)
    return [_Exchange(text="\n\n".join(asked), turn=Turn("\n\n".join(answered))) for asked, answered in sides]
