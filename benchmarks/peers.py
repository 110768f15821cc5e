"""One workload through swapgate, its peers and a bare HTTP loop: a 6 KB prompt, three checks, results saved."""

import tempfile
from pathlib import Path

from benchmarks import workloads
from benchmarks.installs import bin_of, size_mb
from benchmarks.timing import PROGRAMS, ModelServer, Timing, median, model_server, print_table, timed

IN_FLIGHT = 64
MANY, SLOW, LATENCY_MS = 5000, 1000, 200
PEERS = ("pydantic-evals", "promptfoo", "inspect")
FLOOR = "bare aiohttp"


def command(tool: str, base_url: str, mode: str) -> list:
    match tool:
        case "swapgate":
            return [bin_of(tool) / tool, "run", "suite.yaml", "bundle.yaml", "--concurrency", IN_FLIGHT]
        case "promptfoo":
            return [bin_of(tool) / tool, "eval", "--no-cache", "--no-table", "--no-progress-bar", "-j", IN_FLIGHT]
        case "bare aiohttp":
            return [bin_of("swapgate") / "python", PROGRAMS / "bare_loop.py", base_url, IN_FLIGHT]
    return [bin_of(tool) / "python", PROGRAMS / f"with_{tool.replace('-', '_')}.py", base_url, IN_FLIGHT, mode]


def run_once(tool: str, server: ModelServer, trials: int, mode: str) -> Timing:
    with tempfile.TemporaryDirectory() as name:
        folder, before = Path(name), server.served
        if mode == "tools":
            workloads.write_tool_workload(folder, server.base_url, trials)
        else:
            workloads.write_bundle(
                folder, server.base_url, engine={"params": {"stream": True} if mode == "stream" else {}}
            )
            workloads.write_suite(folder, trials)
        workloads.write_for_peers(folder, server.base_url, trials)
        # After a long run promptfoo can crash as it closes its log. Its requests are counted below all the same.
        timing = timed(
            command(tool, server.base_url, mode), folder, b"write after end" if tool == "promptfoo" else None
        )
    if server.served - before != trials * (2 if mode == "tools" else 1):
        raise SystemExit(f"{tool} made {server.served - before} requests for {trials} trials")
    return timing


def race(tools: list[str], server: ModelServer, trials: int, repeats: int, mode: str = "plain") -> dict[str, Timing]:
    """The tools take turns, so that a busy moment falls on all. One that takes over 30 s is timed once."""
    timings: dict[str, list[Timing]] = {tool: [] for tool in tools}
    for _ in range(repeats):
        for tool, earlier in timings.items():
            if not earlier or earlier[0].wall_s < 30:
                earlier.append(run_once(tool, server, trials, mode))
    return {tool: median(taken) for tool, taken in timings.items()}


def help_time(tool: str) -> float | None:
    if not (program := bin_of("swapgate" if tool == FLOOR else tool) / tool).exists():
        return None
    return median([timed([program, "--help"], Path(tempfile.gettempdir())) for _ in range(3)]).wall_s


def main(peers: tuple[str, ...] = PEERS) -> None:
    tools = ["swapgate", *peers, FLOOR]
    with model_server() as server:
        one, many = race(tools, server, 1, repeats=3), race(tools, server, MANY, repeats=3)
        in_python = [tool for tool in tools if tool not in ("promptfoo", FLOOR)]
        looped, streamed = (race(in_python, server, SLOW, 1, mode) for mode in ("tools", "stream"))
    with model_server(LATENCY_MS) as server:
        slow = race(tools, server, SLOW, repeats=1)
    seconds = {
        f"{MANY:,} trials": {tool: many[tool].wall_s for tool in tools},
        f"{SLOW:,} trials at {LATENCY_MS} ms": {tool: slow[tool].wall_s for tool in tools},
        f"{SLOW:,} tool loops": {tool: timing.wall_s for tool, timing in looped.items()},
        f"{SLOW:,} streamed trials": {tool: timing.wall_s for tool, timing in streamed.items()},
        "One trial, cold": {tool: one[tool].wall_s for tool in tools},
        "`--help`": {tool: help_time(tool) for tool in tools},
    }
    rows = [
        [label, *(_beside(times.get(tool), times["swapgate"], "s") for tool in tools)]
        for label, times in seconds.items()
    ]
    cpu_ms = {tool: (many[tool].cpu_s - one[tool].cpu_s) * 1000 / (MANY - 1) for tool in tools}
    rows.append(["CPU a trial", *(_beside(cpu_ms[tool], cpu_ms["swapgate"], "ms") for tool in tools)])
    rows.append([f"Peak memory, {MANY:,} trials", *(f"{many[tool].memory_mb:.0f} MB" for tool in tools)])
    rows.append(["Installed", *("–" if tool == FLOOR else f"{size_mb(tool):.0f} MB" for tool in tools)])
    print_table("The bench beside its peers", ["", *tools], rows)


def _beside(value: float | None, ours: float, unit: str) -> str:
    if value is None:
        return "–"
    return f"{value:.2f} {unit}" + ("" if value is ours else f" ({value / ours:.2f}×)")
