"""A CLI's session as a cache of our history: when it may be resumed, and how a new one is told what was said."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from swapgate.core.digest import digest
from swapgate.core.secrets import scrub
from swapgate.core.spec.cli_engine import CliEngine
from swapgate.core.turn import Message, Session
from swapgate.engines.contract import Request

_EARLIER = "This is the conversation so far, a message a line. You are the assistant. The new message follows it."
_BEGUN = "You have begun to answer it. These tool calls were already made: go on from their results, and repeat none."


class Memory:
    """A CLI keeps every message that it is sent, even if the turn fails or we are killed in the middle of it.

    So each state of a session has a ticket, an empty file, which is taken before the session is resumed. Only a whole
    turn leaves a new one. With no ticket the session is rebuilt, which is always right.
    """

    def __init__(self, spec: CliEngine, env: Mapping[str, str]) -> None:
        self._spec = spec
        self._tickets = Path(env.get("XDG_CACHE_HOME") or Path(env["HOME"], ".cache"), "swapgate", "sessions")

    def take(self, request: Request) -> tuple[Session, tuple[Message, ...]] | None:
        """The session that holds this history, and the messages that are new to it."""
        messages = request.messages
        answers = [n for n, message in enumerate(messages) if message.role == "assistant" and not message.tool_requests]
        known = answers[-1] + 1 if answers else 0
        for session in request.sessions or ():
            if session.engine == self._spec.label and session.seen == self._seen(request, messages[:known]):
                with suppress(OSError):
                    self._ticket(session).unlink()
                    return session, messages[known:]
        return None

    def keep(self, request: Request, added: Sequence[Message], session_id: str, data: dict[str, Any]) -> Session:
        session = Session(self._spec.label, session_id, self._seen(request, (*request.messages, *added)), data)
        with suppress(OSError):
            self._tickets.mkdir(parents=True, exist_ok=True)
            self._ticket(session).touch()
        return session

    def _ticket(self, session: Session) -> Path:
        return self._tickets / digest([session.id, session.seen])

    def _seen(self, request: Request, messages: Sequence[Message]) -> str:
        """Reminders and knowledge come with the last question and are not stored, so its wording does not count."""
        said = [message for message in messages if message.role != "developer"]
        question = max((n for n, message in enumerate(said) if message.role == "user"), default=None)
        lines = [_line(message) for n, message in enumerate(said) if n != question]
        return digest([self._spec.account, request.prompt, scrub(lines)])


def as_one_message(messages: Sequence[Message]) -> str:
    """A CLI takes a single text. The user's last message stands as it is, between what came before and after it."""
    question = max(n for n, message in enumerate(messages) if message.role == "user")
    start = question
    while start and messages[start - 1].role == "developer":
        start -= 1
    spoken = [message.content for message in messages[start:] if message.role in ("user", "developer")]
    begun = [message for message in messages[question:] if message.role in ("assistant", "tool")]
    parts = [_quoted(_EARLIER, messages[:start]), *spoken, _quoted(_BEGUN, begun)]
    text = "\n\n".join(filter(None, parts))
    # Both CLIs refuse a blank message.
    return text if text.strip() else "(an empty message)"


def _quoted(heading: str, messages: Sequence[Message]) -> str:
    return "\n".join(["<history>", heading, *map(_line, messages), "</history>"]) if messages else ""


def _line(message: Message) -> str:
    """As JSON on one line, no text can pass for another speaker's."""
    line: dict[str, Any] = {"role": message.role, "text": message.content}
    if message.tool_requests:
        line["calls"] = [{"tool": call.name, "arguments": call.parse_arguments()} for call in message.tool_requests]
    if message.tool_name:
        line["tool"] = message.tool_name
    return json.dumps(line, ensure_ascii=False)
