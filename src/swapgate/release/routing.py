"""Which conversation a turn belongs to, and so which side it is on. Every replica finds the same."""

import hashlib
from array import array
from collections.abc import Sequence

import msgspec

from swapgate.agent.agent import Ask
from swapgate.checks.state import holds
from swapgate.core.spec.release import Slice
from swapgate.store.database import Store
from swapgate.store.release_turns import continue_dialogue, dialogue_row
from swapgate.store.turns import LiveTurn
from swapgate.store.writer import Row

_DIGITS = 24
_OPENINGS_KEPT = 2**17
# Clients drop old messages, so only the latest tell a dialogue.
_MESSAGES_COMPARED = 4
_encode = msgspec.json.Encoder().encode


def identity_of(release_id: str, kind: str, name: str | Sequence[str]) -> str:
    return hashlib.sha256(_encode((release_id, kind, name))).hexdigest()[:_DIGITS]


class Dialogues:
    """Tells apart conversations that have no id.

    A later turn finds its conversation in the store by what has been said, or else by its opening. Many open alike,
    so a first turn that repeats an opening gets an identity of its own.
    """

    def __init__(self, store: Store, release_id: str) -> None:
        self._store = store
        self._release_id = release_id
        # A mark for each opening, at a place that its hash gives, so the table never grows.
        self._openings = array("I", [0]) * _OPENINGS_KEPT

    async def identity(self, ask: Ask, turn_id: str) -> str:
        opening = next((said.content for said in ask.history if said.role == "user"), None)
        by_opening = identity_of(self._release_id, "opening", ask.text if opening is None else opening)
        if opening is not None:
            return await continue_dialogue(self._store, self._so_far(ask)) or by_opening
        place, mark = int(by_opening, 16) % _OPENINGS_KEPT, int(by_opening[:8], 16)
        if self._openings[place] == mark:
            return identity_of(self._release_id, "turn", turn_id)
        self._openings[place] = mark
        return by_opening

    def rows(self, identity: str, ask: Ask, record: LiveTurn) -> list[Row]:
        """What the dialogue's next turn will find it by."""
        if not record.answered:
            return []
        shown = "\n\n".join(record.turn.said) if ask.on_text else record.turn.answer
        return [dialogue_row(self._release_id, record.id, self._so_far(ask, ask.text, shown), identity)]

    def _so_far(self, ask: Ask, *then: str) -> str:
        latest = [*(said.content for said in ask.history), *then][-_MESSAGES_COMPARED:]
        return identity_of(self._release_id, "said", [text.strip() for text in latest])


def gets_candidate(identity: str, share: float) -> bool:
    """Whoever has the candidate keeps it as the share grows."""
    return int(identity, 16) < share * (1 << 4 * _DIGITS)


def is_in(chosen: Slice, record: LiveTurn) -> bool:
    called = chosen.tool is None or any(use.name == chosen.tool for use in record.turn.tools)
    return called and holds(record.context, chosen.context)
