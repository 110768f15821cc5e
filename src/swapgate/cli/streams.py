"""Standard output and error, which speak UTF-8 and outlive their readers."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

lazy import msgspec


class _Pipe(io.FileIO):
    """Drops what nobody reads any more, as after `| head`: a run goes on, and the exit code is still its verdict."""

    is_read = True

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            self.is_read = False
            return len(data)


_pipes: dict[int, _Pipe] = {}


def prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # Its number would go to the next file or socket, which would then get whatever is printed.
            setattr(sys, name, open(os.open(os.devnull, os.O_RDWR), mode, closefd=False))  # noqa: SIM115
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)


def while_read[T](items: Iterable[T]) -> Iterator[T]:
    """The items of a long listing, until the reader of standard output has gone."""
    for item in items:
        yield item
        if 1 in _pipes and not _pipes[1].is_read:
            return


def print_json_list(fields: dict[str, Any], name: str, items: Iterable[bytes]) -> None:
    """One JSON object, whose last field is a list of encoded items that is never held whole."""
    write = sys.stdout.buffer.write
    write(msgspec.json.encode(fields | {name: []}).removesuffix(b"]}"))
    for number, item in enumerate(while_read(items)):
        write((b",\n" if number else b"\n") + item)
    write(b"\n]}\n")


def _prepared(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream in (sys.__stdout__, sys.__stderr__) and not stream.isatty():
        pipe = _pipes[stream.fileno()] = _Pipe(stream.fileno(), "w", closefd=False)
        by_line = stream.line_buffering or stream.write_through
        stream = io.TextIOWrapper(io.BufferedWriter(pipe), line_buffering=by_line)
    stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    return stream
