"""Splitting a stream of server-sent events."""

import re

_BLANK_LINES = re.compile(rb"\n\n+")
_DATA = re.compile(rb"^data: ?(.*)", re.MULTILINE)


class EventParser:
    """Gives each event's data. Names and comments are dropped: providers repeat the name inside the data."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._after_carriage_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if not chunk:
            return []
        if self._after_carriage_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_carriage_return = chunk.endswith(b"\r")
        searched = max(len(self._unfinished) - 1, 0)
        self._unfinished += chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if (end := self._unfinished.rfind(b"\n\n", searched)) < 0:
            return []
        finished = bytes(self._unfinished[:end])
        del self._unfinished[: end + 2]
        return [b"\n".join(lines) for event in _BLANK_LINES.split(finished) if (lines := _DATA.findall(event))]
