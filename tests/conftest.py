"""What the tests share: a folder to work in, the command as a user runs it, and emulators on loopback."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from soundness.databases import databases_on
from swapgate.core.files.documents import Document
from swapgate.core.files.reader import Reader
from swapgate.emulator.script import Script
from swapgate.emulator.server import serving

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# The many short processes that the tests start should not each compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# No test may reach an agent CLI or a login that is on this machine.
os.environ["PATH"] = f"{Path(__file__).parent / 'engines' / 'no_clis'}{os.pathsep}{os.environ['PATH']}"
for _name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "CLAUDE", "OPENAI_", "CODEX_"))]:
    del os.environ[_name]

PUBLIC_DATA = Path(__file__).parents[2] / "shared"

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Project:
    """A user's folder, with a store of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.store = folder / ".swapgate"

    def write(self, name, content):
        """Text or bytes as given. Anything else as JSON, which is YAML too."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, ensure_ascii=False, indent=1)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def bundle(self, name, server, engine=None, **keys):
        """A bundle on an emulator, with no retries unless asked."""
        base = {"kind": "openai", "base_url": server.base_url, "model": name, "retries": 0}
        return self.write(f"{name}.yaml", {"engine": base | (engine or {}), **keys})

    def suite(self, cases=1, name="suite.yaml", **keys):
        """Given a number, that many cases which expect "yes"."""
        if isinstance(cases, int):
            cases = [{"id": f"c{n}", "input": f"question {n}", "expect_any": ["yes"]} for n in range(cases)]
        return self.write(name, {**keys, "cases": cases})

    def start(self, *arguments, env=None, **options):
        command = [sys.executable, "-m", "swapgate", *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.folder, env=os.environ | (env or {}), text=True, **pipes | options)

    def cli(self, *arguments, env=None, stdin="", code=None):
        with self.start(*arguments, env=env) as process:
            try:
                out, err = process.communicate(stdin, timeout=240)
            finally:
                process.kill()
        assert "Traceback" not in err, err
        assert code in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        return Done(process.returncode, out, err)

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.store.rglob("*") if path.is_file())


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working folder and the store of the command and of the Python API alike."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SWAPGATE_STORE", str(tmp_path / ".swapgate"))
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    return Project(tmp_path)


@pytest.fixture(params=["sqlite", "postgresql"])
def either_store(request, project, monkeypatch):
    """Runs a test on both databases, through SWAPGATE_STORE. PostgreSQL needs a server's URL in TEST_POSTGRES_URL."""
    if request.param == "sqlite":
        yield str(project.store)
        return
    if not (server := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("TEST_POSTGRES_URL is not set")
    with databases_on(server) as databases:
        monkeypatch.setenv("SWAPGATE_STORE", url := databases.new())
        yield url


def read_script(*rules, **keys):
    script = {"rules": list(rules), **keys}
    return Reader(Document(Path("script.yaml"), script)).read(Script, script)


@pytest.fixture
def script():
    """Makes a script from rules, for `server.play`."""
    return read_script


@pytest.fixture
def emulator():
    """`emulator(*rules, **script_keys)` starts a server, on a thread, so that any kind of test can call it."""
    loop, servers = asyncio.new_event_loop(), AsyncExitStack()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()

    def start(*rules, **keys):
        entering = servers.enter_async_context(serving(read_script(*rules, **keys)))
        return asyncio.run_coroutine_threadsafe(entering, loop).result()

    yield start
    asyncio.run_coroutine_threadsafe(servers.aclose(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def public_data():
    """Finds a file of the public test sets, which are kept outside the repository. Skips the test without it."""

    def find(name):
        if not (PUBLIC_DATA / name).exists():
            pytest.skip(f"the public test set {name} is not here")
        return PUBLIC_DATA / name

    return find
