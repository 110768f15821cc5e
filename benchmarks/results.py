"""What a user does before and after a run of 1,000 trials, beside each peer that has a command for it."""

import tempfile
from pathlib import Path

from benchmarks import peers
from benchmarks.installs import bin_of
from benchmarks.timing import model_server, print_table, timed

TRIALS = 1000
TOOLS = ("swapgate", "promptfoo", "inspect")
JOBS = {
    "Validate the files": {"swapgate": "check suite.yaml bundle.yaml", "promptfoo": "validate"},
    "Export as JSON": {
        "swapgate": "export latest",
        "promptfoo": "export eval latest -o out.json",
        "inspect": "log dump {log}",
    },
    "Write an HTML report": {"swapgate": "report latest --out out.html", "promptfoo": "export eval latest -o out.html"},
    # Inspect is given one of the three checks, the one that it has built in.
    "Grade again": {
        "swapgate": "regrade latest",
        "inspect": "score {log} --scorer includes --action overwrite --overwrite --display none",
    },
}


def main() -> None:
    seconds: dict[str, dict[str, float]] = {job: {} for job in JOBS}
    with model_server() as server:
        for tool in TOOLS:
            with tempfile.TemporaryDirectory() as name:
                peers.run_in(folder := Path(name), tool, server, TRIALS, "plain")
                log = next((path.relative_to(folder) for path in folder.glob("logs/*.eval")), None)
                for job in (job for job in JOBS if tool in JOBS[job]):
                    arguments = JOBS[job][tool].format(log=log).split()
                    seconds[job][tool] = timed([bin_of(tool) / tool, *arguments], folder).wall_s
    rows = [[job, *peers.beside_ours(times, TOOLS, "s")] for job, times in seconds.items()]
    print_table(f"Around a run of {TRIALS:,} trials", ["", *TOOLS], rows)
