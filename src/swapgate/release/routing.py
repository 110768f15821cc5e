"""Which side a turn is on. Every replica finds the same from the request alone."""

import hashlib

import msgspec

from swapgate.agent.agent import Ask
from swapgate.checks.state import holds
from swapgate.core.spec.release import Slice
from swapgate.store.turns import LiveTurn

_DIGITS = 24
_encode = msgspec.json.Encoder().encode


def identity_of(release_id: str, ask: Ask, conversation: str | None, user: str | None) -> str:
    """A hash of the conversation's id, else of the user's, else of the dialogue's first message."""
    if conversation:
        named = ("conversation", conversation)
    elif user:
        named = ("user", user)
    else:
        named = ("opening", next((said.content for said in ask.history if said.role == "user"), ask.text))
    return hashlib.sha256(_encode((release_id, named))).hexdigest()[:_DIGITS]


def gets_candidate(identity: str, share: float) -> bool:
    """Whoever has the candidate keeps it as the share grows."""
    return int(identity, 16) < share * (1 << 4 * _DIGITS)


def is_in(chosen: Slice, record: LiveTurn) -> bool:
    called = chosen.tool is None or any(use.name == chosen.tool for use in record.turn.tools)
    return called and holds(record.context, chosen.context)
