"""The agent CLIs: always their stand-ins, and under `make test-engines` the real programs too."""

import os
import re
import shutil
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import pytest
from engines.harness import KEY_ENV, Harness

from swapgate.emulator.cli_programs import install

# The folder of the copies that `make test-engines` installed. No other copy is ever run.
REAL = os.environ.get("SWAPGATE_REAL_CLIS")
PROGRAMS = {"claude-code": "claude", "codex": "codex"}
KEY_VARIABLES = {"claude-code": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY"}


@contextmanager
def without_the_shells_logins():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if re.match(r"ANTHROPIC_|CLAUDE|OPENAI_|CODEX_|AWS_|XDG_|DBUS_|\w+_proxy", name, re.IGNORECASE):
                patch.delenv(name)
        yield


class Cli(Harness):
    short_timeout_s = 1

    def __init__(self, kind, real=False):
        self.kind, self.real = kind, real
        self.name = f"{'real' if real else 'stand-in'}-{kind}"
        self.key_variable = KEY_VARIABLES[kind]
        if kind == "codex":
            self.lacks = frozenset({"streaming"})

    def engine(self, project, server, old=False):
        """With a fresh HOME, a made-up key, and every address on loopback."""
        home, temporary = project.folder / "home", project.folder / "tmp"
        temporary.mkdir(exist_ok=True)
        project.write("home/.codex/config.toml", f'chatgpt_base_url = "{server.origin}/backend-api/"\n')
        env = {"HOME": str(home), "TMPDIR": str(temporary), "PATH": os.defpath, self.key_variable: f"${{{KEY_ENV}}}"}
        env |= {"OPENAI_BASE_URL": server.base_url} if self.kind == "codex" else {"ANTHROPIC_BASE_URL": server.origin}
        if not self.real:
            return {"kind": self.kind, "command": str(install(project.folder / "bin", old)[self.kind]), "env": env}
        # npm's launcher of Codex needs Node.
        env["PATH"] = f"{Path(shutil.which('node')).parent}:{os.defpath}"
        env |= {"DISABLE_TELEMETRY": "1", "DISABLE_ERROR_REPORTING": "1"}
        return {"kind": self.kind, "command": str(Path(REAL, PROGRAMS[self.kind]).absolute()), "env": env}

    @asynccontextmanager
    async def running(self, project, server):
        with without_the_shells_logins():
            yield self.engine(project, server)


HARNESSES = [Cli(kind, real) for real in ((False, True) if REAL else (False,)) for kind in PROGRAMS]
