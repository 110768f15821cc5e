"""Running a program as a user would, in a clean environment, and timing the whole process."""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

PROGRAMS = Path(__file__).parent / "programs"
KEY = "made-up-key"


@dataclass(frozen=True)
class Timing:
    wall_s: float
    cpu_s: float
    memory_mb: float


def clean_environment(home: Path) -> dict[str, str]:
    """No login, key or setting of this machine reaches a timed program, and none reports home."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "OPENAI_API_KEY": KEY,
        "LOCAL_API_KEY": KEY,
        "SWAPGATE_TOKEN": KEY,
        "DO_NOT_TRACK": "1",
        "PROMPTFOO_DISABLE_TELEMETRY": "1",
        "PROMPTFOO_DISABLE_UPDATE": "1",
        "PROMPTFOO_DISABLE_SHARING": "1",
        "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOG": "ERROR",
    }


def timed(command: list, folder: Path) -> Timing:
    """A program must succeed. Its home is inside the folder, so the next one there finds what it saved."""
    (home := folder / "home").mkdir(exist_ok=True)
    arguments = [sys.executable, "-S", PROGRAMS / "stopwatch.py", *map(str, command)]
    done = subprocess.run(arguments, cwd=folder, env=clean_environment(home), input=b"", capture_output=True)
    if not done.stdout.startswith(b"0 "):
        raise SystemExit(f"{command} failed:\n{done.stderr.decode()[-3000:]}")
    _, wall_s, cpu_s, kilobytes = map(float, done.stdout.split())
    return Timing(wall_s, cpu_s, kilobytes / 1024)


def median(timings: list[Timing]) -> Timing:
    return Timing(*(statistics.median(getattr(t, name) for t in timings) for name in ("wall_s", "cpu_s", "memory_mb")))


def fetch(url: str, **headers: str) -> bytes:
    opener = build_opener(ProxyHandler({}))
    opener.addheaders = list(headers.items())
    with opener.open(url, timeout=120) as reply:
        return reply.read()


@dataclass(frozen=True)
class ModelServer:
    base_url: str

    @property
    def served(self) -> int:
        return int(fetch(f"{self.base_url}/count"))


@contextmanager
def model_server(latency_ms: float = 0) -> Iterator[ModelServer]:
    with subprocess.Popen([sys.executable, PROGRAMS / "server.py", str(latency_ms)], stdout=subprocess.PIPE) as process:
        try:
            yield ModelServer(f"http://127.0.0.1:{int(process.stdout.readline())}/v1")
        finally:
            process.kill()


def print_table(title: str, headers: list[str], rows: list[list[str]]) -> None:
    """In Markdown, as the docs hold it."""
    print(f"\n### {title}\n")
    for cells in (headers, ["---"] * len(headers), *rows):
        print(f"| {' | '.join(cells)} |", flush=True)
