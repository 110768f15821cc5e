"""The gateway in each stage of a release, and what a candidate that hangs in shadow costs the users."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import workloads
from benchmarks.gateway import CONNECTIONS, QUESTION, on_the_first_core
from benchmarks.load import load
from benchmarks.timing import clean_environment, model_server, print_table
from swapgate.bench.playing.running import store_bundle
from swapgate.core.release import UNDER_WAY, Release, Stage, Standing, Tally
from swapgate.core.spec.bundle import load_bundle
from swapgate.core.spec.checks import Checks
from swapgate.core.spec.release import ReleasePlan, Rollback, Shadow
from swapgate.store.database import Store
from swapgate.store.releases import add_release, changing, latest_standing

SECONDS = 3
BODY = {"model": "plain", "messages": [QUESTION]}


@contextmanager
def gateway(stage: Stage | None, base_url: str, candidate_url: str, shadow: Shadow) -> Iterator[tuple[int, int]]:
    """On the last core, by its port and its process id. With no stage it serves one bundle."""
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        folder = Path(name)
        workloads.write_bundle(folder, base_url, "old")
        workloads.write_bundle(folder, candidate_url, "new", {"params": {"temperature": 0}})
        plan = ReleasePlan(
            candidate="new", owner="-", rollback=Rollback(True), checks=Checks(forbid=("as an AI",)), shadow=shadow
        )
        with Store(folder / ".swapgate") as store:
            old, new = (store_bundle(store, load_bundle(folder / f"{side}.yaml")) for side in ("old", "new"))
            tallies = {each: Tally(time.time()) for each in UNDER_WAY}
            with changing(store) as connection:
                add_release(connection, Standing(Release("1", "1", old, old, new, plan), stage or "shadow", tallies))
            command = ["taskset", "--cpu-list", str(os.cpu_count() - 1), sys.executable, "-m", "swapgate", "serve"]
            command += ["--port", "0"] if stage else ["old.yaml", "--port", "0"]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(command, cwd=folder, env=clean_environment(folder), text=True, **pipes) as process:
                try:
                    yield urlsplit(process.stdout.readline().split()[-1]).port, process.pid
                finally:
                    process.terminate()
            if latest_standing(store).stage != (stage or "shadow"):
                raise SystemExit(f"The release did not stay in {stage}")


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def throughput(stage: Stage | None, base_url: str) -> list[str]:
    with gateway(stage, base_url, base_url, Shadow()) as (port, pid):
        load(port, BODY, CONNECTIONS, 1)
        before = cpu_seconds(pid)
        done = load(port, BODY, CONNECTIONS, SECONDS)
        cpu_ms = (cpu_seconds(pid) - before) * 1000 / done.requests
    return [stage or "one bundle", f"{done.per_second:,.0f}", f"{cpu_ms:.2f}"]


def added_by_a_hang(base_url: str) -> float:
    """Two gateways by turns. The hung calls are given up soon, so that every turn is shadowed and none is dropped."""
    shadow = Shadow(max_lost=1, timeout_s=0.1)
    with (
        model_server(latency_ms=3_600_000) as hung,
        gateway(None, base_url, base_url, shadow) as (plain, _),
        gateway("shadow", base_url, hung.base_url, shadow) as (shadowed, _),
    ):
        medians = [[load(port, BODY, 1, 0.5).median_ms for port in (plain, shadowed)] for _ in range(8)]
    return statistics.median(beside - alone for alone, beside in medians)


def main() -> None:
    with on_the_first_core(), model_server() as server:
        rows = [throughput(stage, server.base_url) for stage in (None, *UNDER_WAY)]
        print_table("The gateway in a release", ["Stage", "Turns a second", "CPU a turn, ms"], rows)
        print(f"\nA candidate that hangs in shadow adds {added_by_a_hang(server.base_url):.2f} ms to the median.")
