"""Splitting a stream of server-sent events."""


class EventParser:
    """Gives each event's data. Names and comments are dropped: providers repeat the name inside the data."""

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._data: list[bytes] = []
        self._after_carriage_return = False

    def feed(self, chunk: bytes) -> list[bytes]:
        if not chunk:
            return []
        if self._after_carriage_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_carriage_return = chunk.endswith(b"\r")
        events = []
        for piece in chunk.splitlines(keepends=True):
            self._unfinished.append(piece)
            if not piece.endswith((b"\n", b"\r")):
                break
            line = b"".join(self._unfinished).rstrip(b"\r\n")
            self._unfinished.clear()
            if line.startswith(b"data:"):
                self._data.append(line[5:].removeprefix(b" "))
            elif not line and self._data:
                events.append(b"\n".join(self._data))
                self._data.clear()
        return events
