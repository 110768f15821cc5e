"""The `chat` command's dialogue. Standard output gets replies and nothing else."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from typing import Any

from swapgate.api.talking import Bot, Reply, TurnFailed
from swapgate.cli.output import print_json
from swapgate.core.errors import BadInput, Unfinished
from swapgate.core.secrets import hide
from swapgate.core.turn import CUT_BY
from swapgate.core.wording import count
from swapgate.report.plain import harmless


class Chat:
    def __init__(self, bot: Bot, conversation: str | None, context: dict[str, Any], as_json: bool) -> None:
        self._bot = bot
        self._conversation = None if conversation is None else bot.conversation(conversation, context=context)
        self._context = context
        self._as_json = as_json
        self._out = sys.stdout
        self._results: list[dict[str, Any]] = []

    def once(self, message: str) -> None:
        try:
            self._take(message, stream=False)
        except KeyboardInterrupt:
            raise Unfinished("Interrupted before the reply came.") from None
        finally:
            if self._as_json and self._results:
                print_json(self._results[0])

    def loop(self) -> int:
        """Answer line after line. Gives the exit code, which is 0 unless a piped message went unanswered."""
        self._conversation = self._conversation or self._bot.conversation(context=self._context)
        _remark(f"Conversation {self._conversation.id}. /remember NOTE keeps a note; /exit or Ctrl-D ends.")
        code = 0
        for line in _lines():
            try:
                self._take(line, stream=self._out.isatty() and not self._as_json)
            except (TurnFailed, BadInput) as error:
                _remark(f"Error: {error}")
                code = max(code, error.exit_code)
            except KeyboardInterrupt:
                _remark("\nInterrupted before the reply came.")
                code = Unfinished.exit_code
                if not sys.stdin.isatty():
                    break
        if self._as_json:
            print_json({"conversation": self._conversation.id, "turns": self._results})
        return 0 if sys.stdin.isatty() else code

    def _take(self, message: str, stream: bool) -> None:
        word, *note = message.split(maxsplit=1) or [""]
        # What the user's tools print is no part of the reply.
        with redirect_stdout(sys.stderr):
            if word == "/remember" or (word == "/forget" and not note):
                self._keep_notes(word, note)
                return
            try:
                if self._conversation:
                    reply = self._conversation.send(message, on_text=self._show if stream else None)
                else:
                    reply = self._bot.ask(message, context=self._context)
            except TurnFailed as failed:
                cause = {"error": failed.failure.kind, "message": failed.failure.message, "fix": failed.failure.cure}
                self._results.append(self._described(failed.reply) | {"answer": None} | cause)
                raise
        self._results.append(self._described(reply))
        if not self._as_json:
            self._show("\n" if stream else f"{reply.text}\n")
        for remark in self._remarks(reply):
            _remark(remark)

    def _keep_notes(self, word: str, note: list[str]) -> None:
        if self._conversation is None:
            raise BadInput(f"{word} needs a conversation to keep notes in. Add --conversation ID.")
        if word == "/forget":
            self._conversation.forget()
        elif note:
            self._conversation.remember(note[0])
        else:
            raise BadInput("There is nothing to remember. Write the note after /remember.")
        self._results.append({"conversation": self._conversation.id, "remembered": note[0] if note else None})
        _remark("Remembered." if note else "The notes are forgotten.")

    def _show(self, text: str) -> None:
        print(harmless(text), end="", file=self._out, flush=True)

    def _remarks(self, reply: Reply) -> Iterator[str]:
        turn, bundle = reply.turn, self._bot.bundle
        if bundle.fallback and turn.engine and turn.engine != bundle.engine.label:
            why = next((f" after {call.failure}" for call in turn.calls if call.failure), "")
            yield f"Answered by the fallback {turn.engine}{why}"
        if reply.trimmed:
            yield (
                f"History was trimmed to fit: the model was not shown the first {count(reply.trimmed, 'turn')}. "
                "They are still stored; see the bundle's `history_tokens`."
            )
        if turn.finish != "stop":
            yield f"Warning: the reply was cut off by {CUT_BY[turn.finish]}."

    def _described(self, reply: Reply) -> dict[str, Any]:
        turn = reply.turn
        return {
            "answer": reply.text,
            "error": None,
            "turn": reply.id,
            "conversation": reply.conversation,
            "bundle": self._bot.bundle.name,
            "engine": turn.engine,
            "finish": turn.finish,
            "tools": [{"name": use.name, "args": use.args, "result": use.result} for use in turn.tools],
            "trimmed": reply.trimmed,
            "cost": turn.cost,
            "currency": self._bot.bundle.currency,
            "notional": any(call.notional for call in turn.calls),
            "latency_ms": turn.latency_ms,
        }


def _lines() -> Iterator[str]:
    at_keyboard = sys.stdin.isatty()
    if at_keyboard:
        with suppress(ImportError):
            import readline  # noqa: F401
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            # `input` edits the line, but writes its prompt to standard output.
            line = input("> " if at_keyboard and sys.stdout.isatty() else "").removesuffix("\r")
            if line.strip() in ("/exit", "/quit"):
                return
            if line.strip():
                yield line


def _remark(text: str) -> None:
    print(harmless(hide(text)), file=sys.stderr)
