"""Splitting a stream of server-sent events."""

import re

_DATA = re.compile(rb"^(?:\xef\xbb\xbf)?data: ?(.*)", re.MULTILINE)
_CARRIAGE_RETURN, _NEWLINE = b"\r\n"


class EventParser:
    """Gives each event's data. Names and comments are dropped: providers repeat the name inside the data."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._after_carriage_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if chunk and (self._after_carriage_return or _CARRIAGE_RETURN in chunk):
            if self._after_carriage_return:
                chunk = chunk.removeprefix(b"\n")
            self._after_carriage_return = chunk.endswith(b"\r")
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if self._unfinished:
            searched = len(self._unfinished) - 1
            self._unfinished += chunk
            if self._unfinished.find(b"\n\n", searched) < 0:
                return []
            chunk = bytes(self._unfinished)
            self._unfinished.clear()
        *events, rest = chunk.split(b"\n\n")
        self._unfinished += rest
        found = []
        for event in filter(None, events):
            if event[:6] == b"data: " and _NEWLINE not in event:
                found.append(event[6:])
            elif lines := _DATA.findall(event):
                found.append(b"\n".join(lines))
        return found
