"""The gateway beside LiteLLM's proxy and a bare aiohttp proxy, each on one core, before an instant model server."""

import json
import os
import socket
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import features, workloads
from benchmarks.installs import bin_of
from benchmarks.load import Load, load
from benchmarks.timing import KEY, PROGRAMS, clean_environment, model_server, print_table

CONNECTIONS, SECONDS = 64, 10
QUESTION = {"role": "user", "content": workloads.questions(1)[0]}


def command(tool: str, folder: Path, base_url: str, port: int) -> list:
    if tool == "swapgate":
        return [bin_of(tool) / tool, "serve", "bundle.yaml", "--port", port]
    if tool == "bare aiohttp":
        return [bin_of("swapgate") / "python", PROGRAMS / "bare_proxy.py", base_url, port]
    # Its lightest set-up: one worker, a master key, and no database, callbacks, spend logs or request logging.
    model = {"model_name": "plain", "litellm_params": {"model": "openai/plain", "api_base": base_url, "api_key": KEY}}
    settings = {"master_key": KEY, "disable_spend_logs": True}
    (folder / "litellm.yaml").write_text(json.dumps({"model_list": [model], "general_settings": settings}))
    return [bin_of(tool) / tool, "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", port]


@contextmanager
def started(tool: str, folder: Path, base_url: str) -> Iterator[tuple[int, int]]:
    """A gateway on the last core, by its port and its process id."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    core = ["taskset", "--cpu-list", os.cpu_count() - 1]
    arguments = list(map(str, [*core, *command(tool, folder, base_url, port)]))
    environment = clean_environment(folder) | {"LITELLM_MODE": "PRODUCTION"}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(arguments, cwd=folder, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            while not _listens(port):
                if process.poll() is not None:
                    raise SystemExit(f"{tool} did not start:\n{(folder / 'log').read_text()[-3000:]}")
                time.sleep(0.1)
            yield port, process.pid
        finally:
            process.terminate()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def on_the_first_core() -> Iterator[None]:
    """The client and the model server keep off the gateway's core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def recorded_turns(folder: Path) -> int:
    with closing(sqlite3.connect(folder / ".swapgate" / "store.sqlite")) as database:
        return database.execute("SELECT count(*) FROM live_turns").fetchone()[0]


def measure(tool: str, base_url: str, body: dict) -> list[Load]:
    """One at a time, then under load, then streamed under load. swapgate adds the prompt itself."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        workloads.write_bundle(folder, base_url)
        body = body | {"messages": [QUESTION]} if tool == "swapgate" else body
        with started(tool, folder, base_url) as (port, _):
            warm_up = load(port, body, CONNECTIONS, 3)
            loads = [load(port, body, 1, SECONDS / 2), load(port, body, CONNECTIONS, SECONDS)]
            loads.append(load(port, body | {"stream": True}, CONNECTIONS, SECONDS / 2))
        if tool == "swapgate" and recorded_turns(folder) != sum(done.requests for done in (warm_up, *loads)):
            raise SystemExit("swapgate did not record every turn")
        return loads


def with_features(base_url: str) -> list[list[str]]:
    """swapgate alone, with each thing that a bundle or a client can add to a turn."""
    plain = features.cases()
    variants = [
        ("A new conversation for each turn", plain, str),
        ("Conversations of 20 turns", plain, lambda number: f"{number % CONNECTIONS}-{number // (20 * CONNECTIONS)}"),
        ("A guard", features.cases(guard=features.GUARD), None),
        ("Knowledge of 300 documents, and reminders", features.with_documents, None),
        ("A tool call", features.with_tools, None),
    ]
    rows = []
    for label, prepare, conversation in variants:
        with tempfile.TemporaryDirectory() as name:
            prepare(Path(name), base_url, 300)
            with started("swapgate", Path(name), base_url) as (port, _):
                alone, busy = (load(port, {"messages": [QUESTION]}, n, 4, conversation) for n in (1, CONNECTIONS))
        rows.append([label, f"{busy.per_second:,.0f}", f"{alone.median_ms:.2f}"])
    return rows


def main(tools: tuple[str, ...] = ("swapgate", "litellm", "bare aiohttp")) -> None:
    body = {"model": "plain", "messages": [{"role": "system", "content": workloads.prose(6000, seed=0)}, QUESTION]}
    with on_the_first_core(), model_server() as server:
        direct_ms = load(urlsplit(server.base_url).port, body, 1, 2).median_ms
        results = [measure(tool, server.base_url, body) for tool in tools]
        featured = with_features(server.base_url)
    rows = [
        [label, *(f"{value:,.{digits}f} ({value / values[0]:.3g}×)" for value in values)]
        for label, digits, values in (
            (f"Requests a second, {CONNECTIONS} at once", 0, [loads[1].per_second for loads in results]),
            ("The same, streamed", 0, [loads[2].per_second for loads in results]),
            ("Added median latency, ms", 2, [loads[0].median_ms - direct_ms for loads in results]),
        )
    ]
    print_table("The gateway beside LiteLLM", ["", *tools], rows)
    print_table("The gateway with more to do", ["", "Requests a second", "Median alone, ms"], featured)
