"""The pages and the commands on a store of a million trials: one run of 50,000, and 19 copies of it."""

import json
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks import workloads
from benchmarks.features import RUN, swapgate
from benchmarks.installs import bin_of
from benchmarks.timing import clean_environment, fetch, model_server, print_table

CASES, TRIALS, COPIES = 5000, 10, 19
PAGES = {
    "Runs": "",
    "A run of 50,000 trials": "runs/{run}",
    "The same, filtered": "runs/{run}?only=flaky",
    "The same, searched": "runs/{run}?q=A4321",
    "A case": "runs/{run}/case?id=case-4321",
    "The reading queue": "runs/{run}/queue",
    "A run with no snapshot": "runs/{run}-00",
}
COMMANDS = ("runs", "show latest", "show latest case-4321", "check suite.yaml bundle.yaml")


def copy_the_run(database: Path) -> str:
    """Copying rows takes seconds, where playing them would take minutes. Gives the id of the original."""
    with closing(sqlite3.connect(database)) as store, store:
        ((original, record),) = store.execute("SELECT id, record FROM runs")
        for number in range(COPIES):
            copy = f"{original}-{number:02}"
            renamed = json.dumps(json.loads(record) | {"id": copy}).encode()
            store.execute("INSERT INTO runs (id, record) VALUES (?, ?)", (copy, renamed))
            for table in ("expected", "trials", "summaries"):
                names = [name for _, name, *_ in store.execute(f"PRAGMA table_info({table})")]
                rest = ", ".join(name for name in names if name not in ("run", "number"))
                store.execute(
                    f"INSERT INTO {table} (run, {rest}) SELECT ?, {rest} FROM {table} WHERE run = ?", (copy, original)
                )
    return original


def milliseconds_to_fetch(url: str) -> str:
    started = time.perf_counter()
    fetch(url)
    return f"{(time.perf_counter() - started) * 1000:,.0f} ms"


def main() -> None:
    with tempfile.TemporaryDirectory() as name, model_server() as server:
        folder, database = Path(name), Path(name, ".swapgate", "store.sqlite")
        workloads.write_bundle(folder, server.base_url)
        workloads.write_suite(folder, CASES)
        swapgate(folder, *RUN, "--trials", TRIALS)
        bytes_a_trial = database.stat().st_size / (CASES * TRIALS)
        run = copy_the_run(database)
        viewing = [bin_of("swapgate") / "swapgate", "view", "--port", "0", "--json"]
        with subprocess.Popen(viewing, cwd=folder, env=clean_environment(folder), stdout=subprocess.PIPE) as view:
            try:
                url = json.loads(view.stdout.readline())["url"]
                pages = [
                    [page, *(milliseconds_to_fetch(url + path.format(run=run)) for _ in range(2))]
                    for page, path in PAGES.items()
                ]
            finally:
                view.terminate()
        lines = [*COMMANDS, "run suite.yaml bundle.yaml --case case-1"]
        commands = [[f"`{line}`", f"{swapgate(folder, 'swapgate', *line.split()).wall_s:.2f} s"] for line in lines]
    print_table("Pages, on a store of a million trials", ["Page", "First time", "Again"], pages)
    commands.append(["Disk, with a 6 KB prompt and a 0.3 KB answer", f"{bytes_a_trial:,.0f} bytes a trial"])
    print_table("Commands, on that store", ["", "Takes"], commands)
