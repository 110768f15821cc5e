"""A conversation's turns as the messages of its next request."""

from collections.abc import Iterable, Sequence

import msgspec

from swapgate.agent.writes import steps_taken
from swapgate.core.turn import Message, Session, Turn
from swapgate.store.turns import LiveTurn, Progress

_BYTES_A_TOKEN = 4
_TOKENS_A_MESSAGE = 4
# History is cut a quarter of the budget at a time, so that its start, and the provider's cache, last many turns.
_CUTS_IN_A_BUDGET = 4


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


def within(turns: Sequence[LiveTurn], budget: int) -> Sequence[LiveTurn]:
    """The latest whole turns that fit a budget of tokens."""
    if not turns:
        return turns
    ends = [record.progress.tokens for record in turns if record.progress]
    starts = [ends[0] - tokens_of(turns[0]), *ends[:-1]]
    excess, step = ends[-1] - budget, max(1, budget // _CUTS_IN_A_BUDGET)
    cut = max(excess, min(-(-excess // step) * step, starts[-1]))
    return [record for record, start in zip(turns, starts, strict=True) if start >= cut]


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
