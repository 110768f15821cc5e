"""Answering real users. Each turn is in the store before its reply is handed over."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from typing import Self
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from swapgate.agent.agent import Agent, Ask
from swapgate.agent.chain import joined
from swapgate.agent.effects import Effects, Invocation, Outcome, turned_down
from swapgate.agent.history import Histories, following, messages_of, spoken_in, within
from swapgate.agent.writes import UNKNOWN_OUTCOME
from swapgate.core.errors import BadInput
from swapgate.core.failure import Failure
from swapgate.core.turn import Message, ToolUse, Turn
from swapgate.store.conversations import notes_of, set_notes, turns_given_to
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.documents import put_document
from swapgate.store.outages import read_outages, save_outages
from swapgate.store.queue import ConversationQueue
from swapgate.store.room import Room
from swapgate.store.turns import LiveTurn, holds_answer, new_turn_id, replace_turn, save_turn
from swapgate.store.writer import Row

MAX_ID_CHARS = 200
MAX_NOTES_CHARS = 20_000
_LATEST_ANSWERS_CHECKED = 100
_CUT_SHORT = Failure("server", "the turn was cut short after a write tool began", fix="Check what the tool did.")


class LiveTurns:
    """Answers and records turns, with any agent, on one event loop. No SQL runs on that loop."""

    def __init__(self, store: Store, *, served: bool = False) -> None:
        """`served` marks the turns as the gateway's, which its retention period may delete."""
        self.store = store
        self._served = served
        self.queue = ConversationQueue(store)
        self.room = Room(store)
        self._histories = Histories(store)
        self._documents: WeakKeyDictionary[Agent, str] = WeakKeyDictionary()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self.store.writer.flush()
            await self.store.reader.flush()
        finally:
            await self.queue.close()

    async def prepare(self, agent: Agent) -> str:
        """Store the agent's bundle, and tell it which engines are down. Its first turn does this if nothing has."""
        document = await asyncio.to_thread(put_document, self.store, agent.bundle)
        if agent.bundle.fallback:
            breaker = agent.chain.breaker
            breaker.outages = await asyncio.to_thread(read_outages, self.store) | breaker.outages
        self._documents[agent] = document
        return document

    async def answer(
        self,
        agent: Agent,
        ask: Ask,
        turn_id: str | None = None,
        conversation: str | None = None,
        beside: Callable[[LiveTurn], Sequence[Row]] | None = None,
    ) -> LiveTurn:
        """The committed record, with the history that was used. In a conversation, only the stored history counts.

        Outside one, `beside` gives rows to commit with the turn.
        """
        if self.room.in_doubt and (fault := await self.room.fault()):
            raise StoreUnavailable(fault)
        turn_id = turn_id or new_turn_id()
        try:
            if conversation is None:
                document = self._documents.get(agent) or await self.prepare(agent)
                record = self._record(agent, document, ask, turn_id, await agent.answer(ask))
                await save_turn(self.store, record, *(beside(record) if beside else ()))
            else:
                async with self.queue.hold(verified_id(conversation)):
                    document = self._documents.get(agent) or await self.prepare(agent)
                    begun = self._record(agent, document, ask, turn_id, Turn(), conversation)
                    record = await self._continue(agent, ask, begun, conversation)
        except StoreUnavailable:
            # No engine is paid for another turn until the store is seen to work.
            self.room.in_doubt = True
            raise
        if agent.chain.breaker.changed:
            await self._save_outages(agent)
        return record

    async def was_answered(self, history: Collection[Message]) -> bool:
        """Whether a history that a client sent holds an answer that was really given."""
        answers = [message.content for message in history if message.role == "assistant" and message.content]
        latest = answers[-_LATEST_ANSWERS_CHECKED:]
        return bool(latest) and await self.store.reader.run(lambda connection: holds_answer(connection, latest))

    async def remember(self, conversation: str, note: str) -> None:
        """Keep a note, which goes with every later turn, to whichever engine answers."""
        async with self.queue.hold(verified_id(conversation)):
            notes = list(dict.fromkeys((*await asyncio.to_thread(notes_of, self.store, conversation), note.strip())))
            verify_notes(notes)
            await asyncio.to_thread(set_notes, self.store, conversation, notes)

    async def forget(self, conversation: str) -> None:
        """Drop every note of a conversation."""
        async with self.queue.hold(verified_id(conversation)):
            await asyncio.to_thread(set_notes, self.store, conversation, ())

    async def _continue(self, agent: Agent, ask: Ask, begun: LiveTurn, conversation: str) -> LiveTurn:
        recent, given = await self._histories.read(conversation, agent.bundle.history_tokens)
        progress, notes = recent.progress, (*recent.notes, *ask.notes)
        if recent.latest and not set(recent.latest.notes).issubset(notes):
            # An engine's session still holds the notes that were forgotten.
            progress = replace(progress, sessions=())

        def record_of(turn: Turn) -> LiveTurn:
            trimmed = progress.kept - len(given)
            return following(progress, replace(begun, turn=turn, notes=notes, trimmed=trimmed))

        journal = _Journal(self.store, ask.effects or agent.live_effects, record_of)
        first_turn = not progress.answered if ask.first_turn is None else ask.first_turn
        ask = replace(ask, effects=journal, sessions=progress.sessions, first_turn=first_turn, notes=notes)
        turn = await agent.answer(replace(ask, history=(history := spoken_in(given))))
        # A model whose window is smaller than the budget would refuse this conversation for ever.
        while given and _too_long(turn) and not any(engine.has_real_effects for engine in agent.bundle.engines):
            given = within(given, (given[-1].end - given[0].start) // 2)
            turn = joined(turn, await agent.answer(replace(ask, history=(history := spoken_in(given)), sessions=())))
        record = record_of(journal.completed(turn))
        await _to_the_end((replace_turn if journal.uses else save_turn)(self.store, record))
        return replace(record, history=history)

    def _record(
        self, agent: Agent, document: str, ask: Ask, turn_id: str, turn: Turn, conversation: str | None = None
    ) -> LiveTurn:
        return LiveTurn(
            id=turn_id,
            conversation=conversation,
            at=time.time(),
            bundle=agent.bundle.name,
            bundle_hash=agent.bundle.hash,
            document=document,
            text=ask.text,
            context=ask.context,
            history=() if conversation else ask.history,
            notes=ask.notes,
            turn=turn,
            served=self._served,
        )

    async def _save_outages(self, agent: Agent) -> None:
        breaker = agent.chain.breaker
        changes = {account: breaker.outages.get(account) for account in breaker.changed}
        breaker.changed.clear()
        # The turn is stored, and its reply must not be lost for the sake of a hint to other processes.
        with suppress(StoreUnavailable):
            await asyncio.to_thread(save_outages, self.store, changes)


class _Journal:
    """Stores the turn so far around each write, so that a process killed mid-turn does not forget what it did."""

    def __init__(self, store: Store, effects: Effects, record_of: Callable[[Turn], LiveTurn]) -> None:
        self.uses: list[ToolUse] = []
        self._store = store
        self._effects = effects
        self._record_of = record_of

    async def perform(self, invocation: Invocation) -> Outcome:
        tool, place = invocation.tool, len(self.uses)
        if tool.effect != "write":
            return await self._effects.perform(invocation)
        use = ToolUse(
            f"call_{new_turn_id()}", tool.name, invocation.args, UNKNOWN_OUTCOME, False, place + 1, True, True
        )
        self.uses.append(use)
        if await self._saved():
            outcome = await self._effects.perform(invocation)
        else:
            outcome = turned_down(f"{tool.name} cannot be used now, since it cannot be recorded.")
        self.uses[place] = replace(use, result=outcome.result, ok=outcome.ok, ran=outcome.ran)
        await self._saved()
        return outcome

    def completed(self, turn: Turn) -> Turn:
        """The turn, with any write that its engine died too soon to list."""
        listed = [(use.name, use.args) for use in turn.tools if use.ran] if self.uses else []
        missed = tuple(use for use in self.uses if use.ran and (use.name, use.args) not in listed)
        return replace(turn, tools=turn.tools + missed) if missed and turn.failure else turn

    async def _saved(self) -> bool:
        try:
            so_far = self._record_of(Turn(failure=_CUT_SHORT, tools=tuple(self.uses)))
            await _to_the_end(replace_turn(self._store, so_far))
        except StoreUnavailable:
            return False
        return True


async def _to_the_end(saving: Awaitable[None]) -> None:
    """Finish a save even if the turn is cancelled, since the conversation's next turn must find it."""
    task = asyncio.ensure_future(saving)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise


def _too_long(turn: Turn) -> bool:
    """Whether the request was refused for its length before anything was said or done."""
    return turn.failure is not None and turn.failure.kind == "context" and not turn.steps and not turn.tools


def history_of(store: Store, record: LiveTurn) -> tuple[Message, ...]:
    """The history that a stored turn was given. This reads the store, so keep it off an event loop."""
    return record.history or messages_of(turns_given_to(store, record))


def verified_id(conversation: str) -> str:
    if not conversation.strip() or len(conversation) > MAX_ID_CHARS or not conversation.isprintable():
        raise BadInput(f"A conversation's id is 1 to {MAX_ID_CHARS} printable characters. Choose another.")
    return conversation


def verify_notes(notes: Collection[str]) -> None:
    if sum(map(len, notes)) > MAX_NOTES_CHARS:
        raise BadInput(f"A conversation's notes hold up to {MAX_NOTES_CHARS:,} characters. Drop them with /forget.")
