"""What each agent CLI has to supply: how it is started, and how its output is read."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Protocol

import msgspec

from swapgate.core.failure import Failure, FailureKind
from swapgate.core.money import Usage
from swapgate.core.reasoning import VisibleStream
from swapgate.core.turn import Finish, Session
from swapgate.engines.cli.faults import is_notice, name_failure
from swapgate.engines.cli.rounds import Rounds, Wanted
from swapgate.engines.relay import Relay

TOKEN_VARIABLE = "SWAPGATE_TOOLS_TOKEN"
_STRAY_KEPT_BYTES = 2000
Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


@dataclass(frozen=True, slots=True)
class Launch:
    """One run of the program. `scratch` is a private folder that is gone after it."""

    text: str
    prompt_file: Path
    scratch: Path
    cwd: str
    max_rounds: int
    resume: str | None
    keep_session: bool
    tools_url: str | None


class Command(NamedTuple):
    arguments: list[str]
    env: dict[str, str]
    stdin: str = ""


class Printed(NamedTuple):
    out: str
    err: str


Run = Callable[[Command], Awaitable[Printed]]


class Output(ABC):
    """What a run has printed so far. Neither its exit code nor the channel of a message is trusted."""

    def __init__(self, rounds: Rounds, relay: Relay | None, resumed: Session | None) -> None:
        self.rounds = rounds
        self.session_id: str | None = None
        # The same, but it stays known when the session is no longer to be trusted.
        self.kept_as: str | None = None
        self.began = self.ended = False
        self.text = self.reasoning = self.last_error = ""
        self.finish: Finish = "stop"
        self.failure: Failure | None = None
        self.usage: Usage | None = None
        self.cost_usd: float | None = None
        self.model: str | None = None
        self.version: str | None = None
        # The program's running totals over its session, which the next turn takes away from its own.
        self.totals: dict[str, Any] = {}
        self._earlier = resumed.data if resumed else {}
        self._relay = relay
        self._visible = VisibleStream()
        self._stray = b""

    @abstractmethod
    async def _read(self, line: bytes) -> None: ...

    async def feed(self, line: bytes) -> None:
        try:
            await self._read(line)
        except msgspec.DecodeError, UnicodeError, RecursionError:
            self._stray = (self._stray + line)[-_STRAY_KEPT_BYTES:]

    async def close(self, stderr: bytes, exit_code: int | None) -> None:
        """Settle how the run went, now that it is over."""
        if not self.ended:
            words = f"{self._stray.decode(errors='replace')}\n{stderr.decode(errors='replace')}"
            self._fail_unexplained(words, exit_code)
        elif not self.failure and is_notice(self.text) and not (self.usage and self.usage.output):
            # Words that took no tokens are not the model's.
            self.failure = name_failure(self.text)
        if not (self.failure or (self.usage and self.usage.all_input)):
            # A proxy that cannot count sends zeros, and the program passes them on.
            self.usage = self.cost_usd = None
        if not self.failure and self.finish != "rounds":
            await self._end_reply()

    def _fail_unexplained(self, words: str, exit_code: int | None) -> None:
        lines = [line for line in words.splitlines() if line.strip() and not line.startswith("WARNING")]
        errors = [line for line in lines if line.lower().startswith("error")]
        said = self.last_error or " ".join(errors[-1:] or lines[-3:])
        said = said or f"the program ended with code {exit_code} and no answer"
        self.failure = name_failure(said, otherwise="server" if self.began else "config" if exit_code else "protocol")
        self.usage = None if self.began else Usage()

    def stop(self, failure: Failure) -> None:
        self.failure, self.ended = failure, True

    async def _show(self, delta: str) -> None:
        if self._relay:
            await self._relay.send(self._visible.feed(delta))

    async def _end_reply(self) -> None:
        if self._relay:
            if not self._relay.reply_was_seen:
                self._visible = VisibleStream()
                await self._show(self.text)
            await self._relay.send(self._visible.finish())
            self._relay.begin_reply()
            self._visible = VisibleStream()

    async def _open_round(self, wanted: Sequence[Wanted]) -> None:
        await self._end_reply()
        self.rounds.open(self.text, wanted)
        if not self.rounds.exhausted:
            self.text = ""


class Program(Protocol):
    """`env` holds the machine's basics, and what the bundle states."""

    # Variables that carry the login, as a pattern. Any other could change an answer unseen, or leak to a shell.
    login_variables: str
    cures: Mapping[FailureKind, str]

    def command(self, launch: Launch, env: dict[str, str]) -> Command: ...

    def output(self, rounds: Rounds, relay: Relay | None, resumed: Session | None) -> Output: ...

    async def payer(self, env: dict[str, str], run: Run) -> str | None: ...

    def leaks(self, env: Mapping[str, str]) -> list[str]: ...

    async def erase(self, session_id: str, env: dict[str, str], run: Run) -> None: ...
