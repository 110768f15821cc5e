"""A user's folder, the real command in it, and a client of its gateway."""

import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple

from swapgate.store.database import Store
from swapgate.store.turns import latest_turns

TOKEN = "a-token-for-soundness"
PATIENCE_S = 120
NOTE_TOOL = {"name": "note", "description": "Writes a note.", "call": "tools.py:note", "effect": "write"}
NOTE_TOOL["parameters"] = {"type": "object", "properties": {"text": {"type": "string"}}}
_TOOLS = """from pathlib import Path

def note(text):
    with Path(__file__).with_name("notes.txt").open("a", encoding="utf-8") as notes:
        notes.write(text + "\\n")
    return "noted " + text
"""


class Site:
    def __init__(self, folder, provider, databases=None):
        """With `databases`, its stores are on PostgreSQL."""
        self.folder, self.provider, self._databases = folder, provider, databases
        self.store = self.new_store("store")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "tools.py").write_text(_TOOLS)

    def new_store(self, name):
        return self._databases.new() if self._databases else self.folder / name

    def store_is_begun(self):
        return self._databases.in_use(self.store) if self._databases else self.store.exists()

    def write(self, name, content):
        (self.folder / name).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
        return name

    def bundle(self, name, **keys):
        engine = {"kind": "openai", "base_url": self.provider.base_url, "model": name, "retries": 0}
        price = {"currency": "RUB", "input": 300, "output": 500}
        return self.write(f"{name}.yaml", {"engine": engine | {"price": price}, **keys})

    def suite(self, size, wish="question"):
        cases = [{"id": f"c{n}", "input": f"{wish} {n}", "expect_any": ["yes"]} for n in range(size)]
        return self.write("suite.yaml", {"cases": cases})

    @contextmanager
    def started(self, *arguments, env=None, **options):
        own = {"SWAPGATE_STORE": str(self.store), "SWAPGATE_TOKEN": TOKEN, "GITHUB_STEP_SUMMARY": ""}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-m", "swapgate", *map(str, arguments)]
        options = pipes | {"cwd": self.folder, "encoding": "utf-8", "errors": "replace"} | options
        with subprocess.Popen(command, env=os.environ | own | (env or {}), **options) as process:
            try:
                yield process
            finally:
                process.kill()

    def command(self, *arguments, codes=(0,), **options):
        with self.started(*arguments, **options) as process:
            return ended(process, codes)

    def live_turns(self):
        """Every stored turn, oldest first."""
        with Store(self.store) as store:
            return latest_turns(store, 10**9)[::-1]

    def notes(self):
        """What the write tool has done, a line for each time that it ran."""
        path = self.folder / "notes.txt"
        return path.read_text(encoding="utf-8").splitlines() if path.exists() else []

    def verify_store(self):
        """A killed command may have been writing SQLite's file. PostgreSQL writes its own."""
        if self._databases:
            return
        with closing(sqlite3.connect(self.store / "store.sqlite")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def ended(process, codes):
    """What a command printed, once it has ended with one of these codes and no traceback."""
    out, err = process.communicate(timeout=PATIENCE_S)
    assert process.returncode in codes and "Traceback" not in err, f"{process.args[3:]}: {process.returncode}\n{err}"
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def port_of(gateway):
    """None if it ended before it listened."""
    found = re.search(r":(\d+)/v1", gateway.stdout.readline())
    return found and int(found[1])


class Answer(NamedTuple):
    """`text` is None unless the whole answer came."""

    status: int | None
    turn: str | None = None
    text: str | None = None
    body: str = ""


def request(port, method, path, content=None, headers=None, hang_up=False):
    with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)) as connection:
        try:
            body = None if content is None else json.dumps(content).encode()
            connection.request(method, path, body, {"Authorization": f"Bearer {TOKEN}"} | (headers or {}))
            if hang_up:
                return Answer(None)
            response = connection.getresponse()
            return Answer(response.status, response.getheader("X-Swapgate-Turn"), body=response.read().decode())
        except ConnectionError, HTTPException:
            return Answer(None)


def ask(port, text, conversation=None, stream=False, hang_up=False):
    content = {"messages": [{"role": "user", "content": text}], "stream": stream}
    headers = {"X-Swapgate-Conversation": conversation} if conversation else {}
    answer = request(port, "POST", "/v1/chat/completions", content, headers, hang_up)
    if answer.status != 200 or (stream and not answer.body.endswith("data: [DONE]\n\n")):
        return answer
    if not stream:
        return answer._replace(text=json.loads(answer.body)["choices"][0]["message"]["content"])
    chunks = [json.loads(event.removeprefix("data: ")) for event in answer.body.split("\n\n")[:-2]]
    return answer._replace(text="".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks))
