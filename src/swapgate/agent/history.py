"""A conversation's turns as the messages of its next request."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec

from swapgate.agent.writes import steps_taken
from swapgate.core.turn import Message, Session, Turn
from swapgate.store.conversations import Recent, read_recent
from swapgate.store.database import Store
from swapgate.store.turns import LiveTurn, Progress

_BYTES_A_TOKEN = 4
_TOKENS_A_MESSAGE = 4
# History is cut a quarter of the budget at a time, so that its start, and the provider's cache, last many turns.
_CUTS_IN_A_BUDGET = 4
_FEWEST_TURNS_KEPT = 3
_HISTORIES_KEPT = 256
_KEPT_S = 120


class Told(NamedTuple):
    """A turn as later ones are told of it, and its place among the conversation's tokens."""

    start: int
    end: int
    messages: tuple[Message, ...]


def spoken_in(turns: Iterable[Told]) -> tuple[Message, ...]:
    return tuple([message for told in turns for message in told.messages])


def messages_of(turns: Iterable[LiveTurn]) -> tuple[Message, ...]:
    return tuple(message for record in turns for message in _messages(record))


def _messages(record: LiveTurn) -> tuple[Message, ...]:
    rest = record.turn.as_messages() if record.answered else steps_taken(record.turn)
    return (Message("user", record.text), *rest)


def tokens_of(record: LiveTurn) -> int:
    """An estimate that needs no tokenizer: four bytes of UTF-8 a token, which is two letters of Russian."""
    size = 0
    for message in _messages(record):
        texts = (message.content, *(request.arguments for request in message.tool_requests))
        size += _TOKENS_A_MESSAGE + sum(len(text.encode()) for text in texts) // _BYTES_A_TOKEN
    return size


def within(turns: Sequence[Told], budget: int) -> Sequence[Told]:
    """The latest whole turns that fit a budget of tokens."""
    if not turns:
        return turns
    excess, step = turns[-1].end - budget, max(1, budget // _CUTS_IN_A_BUDGET)
    cut = max(excess, min(-(-excess // step) * step, turns[-1].start))
    return turns[bisect_left(turns, cut, key=attrgetter("start")) :]


class _Known(NamedTuple):
    latest_id: str | None
    turns: list[Told]
    until: float


class Histories:
    """Keeps the histories that are in use, so that a turn reads only what was added since."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[tuple[str, int], _Known] = {}

    async def read(self, conversation: str, budget: int) -> tuple[Recent, Sequence[Told]]:
        """Call this while holding the conversation: its stored turns can then no longer change."""
        known_id, turns, _ = self._known.pop((conversation, budget), _Known(None, [], 0))
        recent = await self._store.reader.run(
            lambda connection: read_recent(connection, conversation, budget, known_id)
        )
        turns = turns if recent.follows_known else []
        for record in recent.turns:
            assert record.progress
            start = turns[-1].end if turns else record.progress.tokens - tokens_of(record)
            turns.append(Told(start, record.progress.tokens, _messages(record)))
        del turns[: bisect_right(turns, recent.progress.tokens - budget, key=attrgetter("end"))]
        if recent.latest and len(turns) >= _FEWEST_TURNS_KEPT:
            self._known[conversation, budget] = _Known(recent.latest.id, turns, time.monotonic() + _KEPT_S)
        self._drop_idle()
        return recent, within(turns, budget)

    def _drop_idle(self) -> None:
        while self._known:
            key, oldest = next(iter(self._known.items()))
            if oldest.until > time.monotonic() and len(self._known) <= _HISTORIES_KEPT:
                return
            del self._known[key]


def following(before: Progress, record: LiveTurn) -> LiveTurn:
    """The record, as the next turn of a conversation that stood at `before`."""
    progress = Progress(
        turns=before.turns + 1,
        kept=before.kept + record.kept,
        tokens=before.tokens + (tokens_of(record) if record.kept else 0),
        answered=before.answered or (record.answered and not record.turn.safe_reply),
        sessions=_sessions(before.sessions, record.turn),
    )
    return msgspec.structs.replace(record, progress=progress)


def _sessions(before: tuple[Session, ...], turn: Turn) -> tuple[Session, ...]:
    """The latest of each engine."""
    if turn.session is None:
        return before
    return (*(session for session in before if session.engine != turn.session.engine), turn.session)
