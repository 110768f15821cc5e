"""What both stand-in CLIs are made of: flags, a model's API, an MCP client and a pretend shell."""

import json
import os
import re
import socket
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

Json = dict[str, Any]
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Refused(Exception):
    """A request that failed. `status` is None when no server answered."""

    def __init__(self, status: int | None, error: Json) -> None:
        self.status, self.error, self.message = status, error, str(error.get("message", ""))


def emit(event: Json) -> None:
    print(json.dumps(event, ensure_ascii=False), flush=True)


def leave(message: str, code: int = 1) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(code)


def new_id() -> str:
    return "-".join(os.urandom(size).hex() for size in (4, 2, 2, 2, 6))


def read_if_any(path: Path) -> str:
    return path.read_text() if path.is_file() else ""


def parse_flags(
    words: list[str], takes: Mapping[str, str], unknown: Callable[[str], NoReturn], until: str | None = None
) -> tuple[dict[str, list[str]], list[str]]:
    """A flag takes "none", "one" or "many" values. Many swallow every plain word that follows, a prompt included."""
    flags: dict[str, list[str]] = {}
    plain: list[str] = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if word in ("--", until):
            return flags, plain + (rest if word == "--" else [word, *rest])
        if word == "-" or not word.startswith("-"):
            plain.append(word)
        elif word not in takes or (takes[word] != "none" and not rest):
            unknown(word)
        else:
            values = flags.setdefault(word, [])
            values += [] if takes[word] == "none" else [rest.pop(0)]
            while takes[word] == "many" and rest and not rest[0].startswith("-"):
                values.append(rest.pop(0))
    return flags, plain


def _post(url: str, headers: Mapping[str, str], body: Json) -> BinaryIO:
    """HTTP/1.0 over a socket, since `http.client` would double the time to start. It reaches loopback only."""
    if not (found := re.fullmatch(r"http://(?:127\.0\.0\.1|localhost):(\d+)(/.*)", url)):
        raise Refused(None, {})
    content = json.dumps(body).encode()
    fields = {"Host": f"127.0.0.1:{found[1]}", "Content-Type": "application/json", "Content-Length": len(content)}
    head = "".join(f"{name}: {value}\r\n" for name, value in {**fields, **headers}.items())
    try:
        with socket.create_connection(("127.0.0.1", int(found[1]))) as connection:
            connection.sendall(f"POST {found[2]} HTTP/1.0\r\n{head}\r\n".encode() + content)
            reply = connection.makefile("rb")
        status = int(reply.readline().split()[1])
    except (OSError, IndexError) as error:
        raise Refused(None, {"message": "" if isinstance(error, ConnectionRefusedError) else "reset"}) from None
    while reply.readline().strip():
        pass
    if status >= 300:
        text = reply.read().decode(errors="replace")
        raise Refused(status, (json.loads(text).get("error") if text.startswith("{") else None) or {"message": text})
    return reply


def model_events(url: str, headers: Mapping[str, str], body: Json) -> Iterator[Json]:
    with _post(url, headers, body) as reply:
        yield from (json.loads(line[5:]) for line in reply if line.startswith(b"data:"))


class McpClient:
    """Of a server over HTTP that answers in JSON. Raises Refused if it cannot be reached."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url, self._headers = url, {"Accept": "application/json, text/event-stream", **headers}
        client = {"name": "stand-in", "version": "1"}
        opened = self._ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self._headers["MCP-Protocol-Version"] = opened["protocolVersion"]
        _post(url, self._headers, {"jsonrpc": "2.0", "method": "notifications/initialized"}).close()
        self.tools: list[Json] = self._ask("tools/list", {})["tools"]

    def call(self, name: str, arguments: Any) -> tuple[str, bool]:
        result = self._ask("tools/call", {"name": name, "arguments": arguments})
        return "".join(part["text"] for part in result["content"]), not result.get("isError")

    def _ask(self, method: str, params: Json) -> Any:
        with _post(self._url, self._headers, {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}) as reply:
            return json.load(reply)["result"]


def pretend_shell(command: str, may_write: Callable[[Path], bool]) -> tuple[str, bool]:
    """A stand-in has no sandbox, so it runs nothing. It acts out `cat FILE` and `touch FILE`."""
    program, _, name = command.partition(" ")
    path = Path(name).resolve()
    if program == "cat" and path.is_file():
        return path.read_text(), True
    if program == "touch" and may_write(path):
        path.touch()
        return "", True
    return f"{program}: cannot be done here", False
