"""Talking to a bundle from a program, such as a chat bot."""

import asyncio
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from swapgate.agent.agent import Ask
from swapgate.agent.live import verified_id
from swapgate.api import PathLike
from swapgate.api.desk import Desk, LoopThread, Opened
from swapgate.core.errors import BadInput, Unfinished
from swapgate.core.failure import Failure
from swapgate.core.nested import shallow
from swapgate.core.spec.bundle import Bundle, load_bundle
from swapgate.core.turn import Turn
from swapgate.engines.contract import OnText
from swapgate.store.turns import new_turn_id

Context = dict[str, Any]

MAX_MESSAGE_CHARS = 8_000_000
_WITHHELD = "the guard keeps its words back. `swapgate doctor` shows them, and they are stored with the turn."
_NO_TEXT = "Check the engine with `swapgate doctor`; a reasoning model may need a higher `max_tokens`."


@dataclass(frozen=True, slots=True)
class Reply:
    """`trimmed` counts the conversation's earliest turns that the engine was not shown."""

    id: str
    conversation: str | None
    turn: Turn
    trimmed: int

    @property
    def text(self) -> str:
        return self.turn.answer

    def __str__(self) -> str:
        return self.text


class TurnFailed(Unfinished):
    """No engine gave an answer. The turn is recorded, and the same message can be sent again."""

    def __init__(self, reply: Reply, guarded: bool = False) -> None:
        turn = reply.turn
        self.reply = reply
        self.failure = turn.failure or Failure("protocol", f"no visible answer (ended by: {turn.finish})", fix=_NO_TEXT)
        if guarded and turn.failure:
            # An engine's error can quote an answer that the guard has not passed.
            self.failure = msgspec.structs.replace(turn.failure, message=_WITHHELD)
        writes = ", ".join(dict.fromkeys(use.name for use in turn.tools if use.writes and use.ran))
        done = f"\nThese write tools had already run: {writes}." if writes else ""
        super().__init__(f"{turn.engine or 'The engine'} failed. {self.failure}\n{self.failure.cure}{done}")


class Bot:
    """A bundle that is ready to talk. Its conversations share one store and one set of connections."""

    def __init__(self, bundle: PathLike | Bundle, *, store: PathLike | None = None) -> None:
        self.bundle = bundle if isinstance(bundle, Bundle) else load_bundle(bundle)
        self._store = store
        self._desks: dict[asyncio.AbstractEventLoop, Desk] = {}
        self._thread = LoopThread()
        weakref.finalize(self, _close, self._desks, self._thread)

    def conversation(self, id: str | int | None = None, *, context: Context | None = None) -> Conversation:
        """The stored conversation with this id, or a new one."""
        return Conversation(self, id, context=context)

    def ask(self, text: str, *, context: Context | None = None) -> Reply:
        """One turn outside any conversation. Raises TurnFailed if there is no answer."""
        return self._thread.run(self.ask_async(text, context=context))

    async def ask_async(self, text: str, *, context: Context | None = None) -> Reply:
        return await self._answer(None, text, context or {}, None)

    def close(self) -> None:
        _close(self._desks, self._thread)

    async def aclose(self) -> None:
        desk = self._desks.get(asyncio.get_running_loop())
        self.close()
        if desk:
            await desk.task

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _answer(self, conversation: str | None, text: str, context: Context, on_text: OnText | None) -> Reply:
        ask = Ask(_verified_text(text), context=_verified_context(context), on_text=on_text)
        agent, live = await self._opened()
        record = await live.answer(agent, ask, conversation=conversation)
        reply = Reply(record.id, conversation, record.turn, record.trimmed)
        if not record.answered:
            raise TurnFailed(reply, guarded=self.bundle.guard is not None)
        return reply

    async def _opened(self) -> Opened:
        loop = asyncio.get_running_loop()
        if (desk := self._desks.get(loop)) is None or desk.task.done():
            for ended in [known for known in list(self._desks) if known.is_closed()]:
                self._desks.pop(ended, None)
            desk = self._desks[loop] = Desk(self.bundle, self._store)
        return await desk.opened()


def _close(desks: dict[asyncio.AbstractEventLoop, Desk], thread: LoopThread) -> None:
    # A desk on that thread closes with its loop.
    thread.stop()
    while desks:
        desks.popitem()[1].close_soon()


class Conversation:
    """Turns in order, kept in the store: it survives restarts and any change of engine or bundle.

    `context` says who the user is. Tools and search honour it, and the model cannot set it.
    """

    def __init__(
        self,
        bundle: PathLike | Bundle | Bot,
        id: str | int | None = None,
        *,
        context: Context | None = None,
        store: PathLike | None = None,
    ) -> None:
        if isinstance(bundle, Bot) and store is not None:
            raise BadInput("A bot's conversations use the bot's store. Give `store` to the Bot.")
        self.id = new_turn_id() if id is None else verified_id(str(id))
        self.context = context or {}
        self._owns_bot = not isinstance(bundle, Bot)
        self._bot = bundle if isinstance(bundle, Bot) else Bot(bundle, store=store)

    def send(
        self, text: str, *, context: Context | None = None, on_text: Callable[[str], object] | None = None
    ) -> Reply:
        """Answer a message. `on_text` gets the reply in pieces as it comes. Raises TurnFailed if there is no answer."""

        async def pass_on(piece: str) -> None:
            assert on_text
            await asyncio.to_thread(on_text, piece)

        return self._bot._thread.run(self.send_async(text, context=context, on_text=pass_on if on_text else None))

    async def send_async(self, text: str, *, context: Context | None = None, on_text: OnText | None = None) -> Reply:
        return await self._bot._answer(self.id, text, self.context | (context or {}), on_text)

    def remember(self, note: str) -> None:
        """Keep a note, which goes with every later turn, to whichever engine answers."""
        self._bot._thread.run(self.remember_async(note))

    async def remember_async(self, note: str) -> None:
        await (await self._bot._opened()).live.remember(self.id, _verified_text(note))

    def forget(self) -> None:
        """Drop every note."""
        self._bot._thread.run(self.forget_async())

    async def forget_async(self) -> None:
        await (await self._bot._opened()).live.forget(self.id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._owns_bot:
            self._bot.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._owns_bot:
            await self._bot.aclose()


def _verified_text(text: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise BadInput("The message is empty. Write some text.")
    if len(text) > MAX_MESSAGE_CHARS:
        raise BadInput(f"The message is over the limit of {MAX_MESSAGE_CHARS:,} characters. Shorten it.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise BadInput("The message is not UTF-8 text. Send it as UTF-8.") from None
    return text


def _verified_context(context: Context) -> Context:
    """A copy as it will be stored. A value that cannot be would lose the turn after it was paid for."""
    try:
        return shallow(msgspec.json.decode(msgspec.json.encode(context), type=Context))
    except (TypeError, ValueError, RecursionError) as error:
        raise BadInput(f"`context` must be a mapping of JSON values: {error}. Correct it.") from None
