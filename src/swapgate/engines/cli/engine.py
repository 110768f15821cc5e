"""A turn on an agent CLI: one process, run with the bundle's rights, prompt and tools and nothing else."""

import asyncio
import errno
import os
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec.structs import replace

from swapgate.core.errors import BadInput
from swapgate.core.failure import Failure
from swapgate.core.money import Usage, cost_of
from swapgate.core.reasoning import split_reasoning
from swapgate.core.secrets import KEY_LIKE_NAME, expand, hide, remember, scrub
from swapgate.core.spec.cli_engine import MACHINE_PATHS, CliEngine
from swapgate.core.turn import Call, Message, Session, ToolUse, Turn
from swapgate.engines.cli.memory import Memory, as_one_message
from swapgate.engines.cli.process import MAX_OUTPUT_BYTES, Process, TooMuchOutput, running
from swapgate.engines.cli.program import TOKEN_VARIABLE, Command, Launch, Output, Printed, Program
from swapgate.engines.cli.rounds import Rounds
from swapgate.engines.contract import Request
from swapgate.engines.pool import EnginePool
from swapgate.engines.relay import Relay
from swapgate.engines.retrying import with_retries
lazy from swapgate.engines.cli.mcp_server import serving

# What a program needs to run, to reach the network and to find the system's keyring.
_BASIC_VARIABLES = (
    r"PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LC_\w+|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|(?i:(https?|all|no)_proxy)"
    r"|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|DO_NOT_TRACK"
)
# With no prompt at all, a CLI would use its own, which is about writing code.
_PLAIN_PROMPT = "You are a helpful assistant."
_SAVING_SESSION_S = 5.0
_BRIEFLY_S = 4.0


class Installation(NamedTuple):
    """`payer` is the login or key that pays. `leaks` are what reaches a run and cannot be kept out."""

    version: str | None
    payer: str | None
    leaks: tuple[str, ...]


@dataclass
class _Progress:
    """What a turn has done in all its runs. A run that follows a failed one goes on from these steps."""

    relay: Relay | None
    steps: list[Message] = field(default_factory=list)
    uses: list[ToolUse] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    rounds: int = 0

    @property
    def may_repeat(self) -> bool:
        """Text that a user has seen cannot be taken back."""
        return self.relay is None or not self.relay.reply_was_seen


class CliTurns:
    def __init__(self, spec: CliEngine, program: Program, pool: EnginePool) -> None:
        if os.name != "posix":
            raise BadInput(f"The engine {spec.kind} runs on Linux and macOS. On Windows, use WSL.")
        if spec.workdir and not os.path.isdir(spec.workdir):
            raise BadInput(f"{spec.workdir}, named by `workdir`, is not a folder. Create it, or correct the path.")
        self._spec = spec
        self._program = program
        self._env = _environment(spec, program)
        self._memory = Memory(spec, self._env)
        # One login has one allowance, whichever model it asks.
        self._throttle = pool.throttle(replace(spec, model=None))

    async def answer(self, request: Request) -> Turn:
        label = self._spec.label
        if request.toolbox.tools:
            if not find_spec("mcp"):
                fix = "Run: pip install 'swapgate[mcp]'"
                return Turn(failure=Failure("not_installed", "tools reach a CLI over MCP", fix=fix), engine=label)
            # It takes a second, which is neither the engine's latency nor a reason to hold up other turns.
            await asyncio.to_thread(import_module, "swapgate.engines.cli.mcp_server")
        progress = _Progress(Relay(request.on_text) if request.on_text else None)
        attempts, latency_ms = await with_retries(
            lambda: self._attempt(request, progress), self._spec.retries, self._throttle, lambda: progress.may_repeat
        )
        output = attempts[-1][0]
        answer, thought = split_reasoning(output.text)
        turn = Turn(
            answer="" if output.failure else answer,
            finish=output.finish,
            failure=output.failure,
            reasoning="\n".join(filter(None, (output.reasoning.strip(), thought))),
            steps=tuple(progress.steps),
            tools=tuple(progress.uses),
            calls=tuple(progress.calls),
            latency_ms=round(latency_ms, 2),
            engine=label,
        )
        if request.sessions is None or output.failure or output.finish != "stop" or not output.session_id:
            return turn
        return replace(turn, session=self._memory.keep(request, turn.as_messages(), output.session_id, output.totals))

    async def _attempt(self, request: Request, progress: _Progress) -> Output:
        if taken := self._memory.take(request):
            output = await self._run(request, progress, *taken)
            # Lost, taken, another's, damaged or grown too long: all are cured by a new session.
            kind = output.failure and output.failure.kind
            stale = kind in ("config", "protocol", "context") if output.began else kind not in (None, "timeout")
            if not stale or not progress.may_repeat:
                return output
            if not output.began:
                progress.calls.pop()
        return await self._run(request, progress, None, request.messages)

    async def _run(
        self, request: Request, progress: _Progress, session: Session | None, messages: Sequence[Message]
    ) -> Output:
        spec, started = self._spec, time.monotonic()
        rounds = Rounds(request.toolbox, max(1, request.max_rounds - progress.rounds))
        output = self._program.output(rounds, progress.relay, session)
        try:
            await self._launch(request, as_one_message((*messages, *progress.steps)), session, output)
            steps, uses = await rounds.settle()
        finally:
            rounds.abandon()
        progress.steps += steps
        progress.uses += uses
        progress.rounds += len(rounds)
        if failure := output.failure:
            fix = failure.fix or self._program.cures.get(failure.kind)
            output.failure = replace(failure, message=hide(failure.message), fix=fix)
        notional = spec.price is None and spec.currency is not None
        progress.calls.append(
            Call(
                spec.label,
                round((time.monotonic() - started) * 1000, 2),
                output.usage,
                output.cost_usd if notional else cost_of(output.usage, spec.price),
                output.model or spec.model,
                output.version,
                output.failure,
                notional,
                output.kept_as if request.sessions is not None else None,
            )
        )
        return output

    async def _launch(self, request: Request, text: str, session: Session | None, output: Output) -> None:
        spec, env, url = self._spec, dict(self._env), None
        async with AsyncExitStack() as stack:
            try:
                scratch = Path(stack.enter_context(TemporaryDirectory(prefix="swapgate-", ignore_cleanup_errors=True)))
                (scratch / "work").mkdir()
                prompt_file = scratch / "prompt.md"
                prompt_file.write_bytes((request.prompt if request.prompt.strip() else _PLAIN_PROMPT).encode())
                if request.toolbox.tools:
                    served = serving(request.toolbox.tools, output.rounds.call)
                    url, env[TOKEN_VARIABLE] = await stack.enter_async_context(served)
                cwd, keep = spec.workdir or str(scratch / "work"), request.sessions is not None
                resume = session.id if session else None
                launch = Launch(text, prompt_file, scratch, cwd, output.rounds.limit, resume, keep, url)
                command = self._program.command(launch, env)
                process = await _start(spec, command, cwd, str(scratch), stack)
            except (OSError, BadInput) as error:
                missing = isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.ENOEXEC)
                output.usage, output.cost_usd = Usage(), 0.0
                output.stop(Failure("not_installed" if missing else "config", str(error).removeprefix("[Errno 2] ")))
                return
            await self._follow(process, output, session)
        await output.close(process.stderr, process.exit_code)

    async def _follow(self, process: Process, output: Output, session: Session | None) -> None:
        try:
            async with asyncio.timeout(self._spec.timeout_s):
                while not output.ended and (line := await process.line()):
                    await output.feed(line)
                    output.kept_as = output.session_id
                    if session and output.session_id not in (None, session.id):
                        output.began = False
                        output.stop(Failure("protocol", "the program went on in another session"))
        except TimeoutError:
            output.stop(Failure("timeout", f"no whole reply within {self._spec.timeout_s:g} s"))
        except TooMuchOutput:
            output.stop(Failure("protocol", f"the output is over the limit of {MAX_OUTPUT_BYTES >> 20} MB"))
        if not output.failure and output.finish == "stop":
            # The session is written last, and is not to be trusted unless the program gets that far.
            done, _ = await asyncio.wait([process.ended], timeout=_SAVING_SESSION_S)
            output.session_id = output.session_id if done else None


def _environment(spec: CliEngine, program: Program) -> dict[str, str]:
    stated = {name: expand(value) for name, value in spec.env.items()}
    wanted = re.compile(f"{_BASIC_VARIABLES}|{program.login_variables}")
    inherited = {name: value for name, value in os.environ.items() if wanted.fullmatch(name)}
    if any(_is_key(name) and wanted.fullmatch(name) for name in stated):
        # The bundle says who pays, and a key in the shell must not take its place.
        inherited = {name: value for name, value in inherited.items() if not _is_key(name)}
    env = {"HOME": os.path.expanduser("~")} | inherited | stated
    # A proxy cannot reach the tools, which are served on this machine.
    direct = ",".join(filter(None, (env.get("NO_PROXY") or env.get("no_proxy"), "127.0.0.1")))
    return env | {"NO_PROXY": direct, "no_proxy": direct}


def _is_key(variable: str) -> bool:
    return KEY_LIKE_NAME.search(variable) is not None


async def _start(spec: CliEngine, command: Command, cwd: str, scratch: str, stack: AsyncExitStack) -> Process:
    for name, value in command.env.items():
        # A flag's "1" or "true" is no key, and the tools' token dies with the run.
        if _is_key(name) and name != TOKEN_VARIABLE and len(value) > len("false"):
            remember(value)
    name, *arguments = spec.command or (spec.program,)
    path = shutil.which(name, path=command.env.get("PATH", os.defpath))
    if path is None:
        raise OSError(errno.ENOENT, f"there is no program {name}{'' if '/' in name else ' on PATH'}")
    argv = [os.path.abspath(path), *arguments, *command.arguments]
    return await stack.enter_async_context(
        running(argv, command.env, cwd, scratch, command.stdin.encode(errors="replace"))
    )


async def _run_briefly(spec: CliEngine, command: Command) -> Printed:
    out = b""
    with suppress(OSError, TimeoutError, TooMuchOutput), TemporaryDirectory(prefix="swapgate-") as scratch:
        async with AsyncExitStack() as stack, asyncio.timeout(_BRIEFLY_S):
            process = await _start(spec, command, scratch, scratch, stack)
            while line := await process.line():
                out += line
        return Printed(out.decode(errors="replace"), process.stderr.decode(errors="replace"))
    return Printed("", "")


def _program_of(spec: CliEngine) -> Program:
    program: Program = import_module(f"swapgate.engines.{spec.module}").program(spec)
    return program


async def erase_session(spec: CliEngine, session_id: str) -> None:
    """Delete the program's own copy of a conversation. That takes no key."""
    # The id is the program's word, and goes into a path.
    if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]+){4}", session_id):
        program, paths = _program_of(spec), {name: spec.env[name] for name in MACHINE_PATHS if name in spec.env}
        await program.erase(session_id, _environment(replace(spec, env=paths), program), partial(_run_briefly, spec))


async def describe(spec: CliEngine) -> Installation:
    """What a program says of itself, with no turn. That it names a login does not prove that the login works."""
    program, run = _program_of(spec), partial(_run_briefly, spec)
    env = _environment(spec, program)
    printed, payer = await asyncio.gather(run(Command(["--version"], env)), program.payer(env, run))
    version = re.search(r"\d+\.\d+\.\d+\S*", printed.out)
    return Installation(version[0] if version else None, payer and scrub(payer), tuple(program.leaks(env)))
