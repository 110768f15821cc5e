"""Running a program so that neither it nor its children outlive the turn, or swapgate itself."""

import asyncio
import os
import signal
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import IO

from swapgate.core.calling import call_function

MAX_OUTPUT_BYTES = 64 * 1024 * 1024
# A flood of short lines costs time, not memory. A real event is longer than this.
_LEAST_A_LINE_COUNTS = 200
_STDERR_KEPT_BYTES = 8192
_GRACE_S = 1.0
# Leads the process group, and waits on a pipe that only we hold. The pipe closes however we die, `kill -9` included.
_WATCHDOG = 'trap "" TERM HUP; read line; kill -TERM 0; sleep 1; rm -rf -- "$0"; kill -KILL 0'


class TooMuchOutput(Exception):
    pass


class Process:
    def __init__(self, stdout: asyncio.StreamReader, ended: asyncio.Future[int]) -> None:
        self._stdout = stdout
        self._size = 0
        self.ended = ended
        self.stderr = b""

    @property
    def exit_code(self) -> int | None:
        return self.ended.result() if self.ended.done() and not self.ended.cancelled() else None

    async def line(self) -> bytes:
        """The next line of output, or nothing at its end."""
        try:
            line = await self._stdout.readline()
        except ValueError:
            raise TooMuchOutput from None
        self._size += max(len(line), _LEAST_A_LINE_COUNTS)
        if self._size > MAX_OUTPUT_BYTES:
            raise TooMuchOutput
        return line

    async def keep_end_of(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(1 << 16):
            self.stderr = (self.stderr + chunk)[-_STDERR_KEPT_BYTES:]


@asynccontextmanager
async def running(
    argv: Sequence[str], env: Mapping[str, str], cwd: str, scratch: str, stdin: bytes = b""
) -> AsyncIterator[Process]:
    """Start a program, and end its whole group with the block. `scratch` is removed if swapgate is killed."""
    async with AsyncExitStack() as stack:
        watchdog = stack.enter_context(
            subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.defpath},
                process_group=0,
            )
        )
        # The group's id cannot pass to a stranger before the watchdog is reaped, which comes after this.
        stack.callback(_signal, watchdog, signal.SIGKILL)
        # A nameless file: unlike a pipe, it cannot block us when the program does not read it.
        with tempfile.TemporaryFile(dir=scratch) as given:
            given.write(stdin)
            given.seek(0)
            pipe = subprocess.PIPE
            child = subprocess.Popen(
                argv, stdin=given, stdout=pipe, stderr=pipe, env=env, cwd=cwd, process_group=watchdog.pid
            )
        stack.enter_context(child)
        stack.callback(_signal, watchdog, signal.SIGKILL)
        ended = asyncio.ensure_future(call_function(child.wait))
        stack.callback(ended.cancel)
        # What the program leaves running would hold its output open.
        ended.add_done_callback(lambda _: _signal(watchdog, signal.SIGKILL))
        process = Process(await _reader(child.stdout, stack), ended)
        errors = asyncio.create_task(process.keep_end_of(await _reader(child.stderr, stack)))
        stack.callback(errors.cancel)
        try:
            yield process
        finally:
            # Given a moment, the program also ends the shells that it started in groups of their own.
            _signal(watchdog, signal.SIGTERM)
            await asyncio.wait([ended, errors], timeout=_GRACE_S)


def _signal(leader: subprocess.Popen[bytes], number: int) -> None:
    if leader.returncode is None:
        # macOS refuses to signal a group that holds only the dead.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader.pid, number)


async def _reader(pipe: IO[bytes] | None, stack: AsyncExitStack) -> asyncio.StreamReader:
    assert pipe is not None
    reader = asyncio.StreamReader(limit=MAX_OUTPUT_BYTES)
    # The loop closes its end later, so it gets one of its own.
    own = os.fdopen(os.dup(pipe.fileno()), "rb", buffering=0)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), own)
    stack.callback(transport.close)
    return reader
