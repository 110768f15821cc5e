"""One workload through swapgate, its peers and a bare HTTP loop: a 6 KB prompt, three checks, results saved."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks import workloads
from benchmarks.installs import bin_of, size_mb
from benchmarks.timing import PROGRAMS, ModelServer, Timing, median, model_server, print_table, timed

IN_FLIGHT, REPEATS = 64, 5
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


def run_in(folder: Path, tool: str, server: ModelServer, trials: int, mode: str) -> Timing:
    before = server.served
    if mode == "tools":
        workloads.write_tool_workload(folder, server.base_url, trials)
    else:
        workloads.write_bundle(folder, server.base_url, engine={"params": {"stream": True} if mode == "stream" else {}})
        workloads.write_suite(folder, trials)
    workloads.write_for_peers(folder, server.base_url, trials)
    timing = timed(command(tool, server.base_url, mode), folder)
    if server.served - before != trials * (2 if mode == "tools" else 1):
        raise SystemExit(f"{tool} made {server.served - before} requests for {trials} trials")
    return timing


def race(tools: list[str], server: ModelServer, trials: int, repeats: int, mode: str = "plain") -> dict[str, Timing]:
    """The tools take turns, so that a busy moment falls on all. One that takes over a minute is timed once."""
    timings: dict[str, list[Timing]] = {tool: [] for tool in tools}
    for _ in range(repeats):
        for tool, earlier in timings.items():
            if not earlier or earlier[0].wall_s < 60:
                with tempfile.TemporaryDirectory() as name:
                    earlier.append(run_in(Path(name), tool, server, trials, mode))
    return {tool: median(taken) for tool, taken in timings.items()}


def help_time(tool: str) -> float | None:
    if not (program := bin_of("swapgate" if tool == FLOOR else tool) / tool).exists():
        return None
    with tempfile.TemporaryDirectory() as name:
        return median([timed([program, "--help"], Path(name)) for _ in range(REPEATS)]).wall_s


def main(peers: tuple[str, ...] = PEERS) -> None:
    tools = ["swapgate", *peers, FLOOR]
    with model_server() as server:
        one, many = race(tools, server, 1, REPEATS), race(tools, server, MANY, REPEATS)
        in_python = [tool for tool in tools if tool not in ("promptfoo", FLOOR)]
        looped, streamed = (race(in_python, server, SLOW, 1, mode) for mode in ("tools", "stream"))
    with model_server(LATENCY_MS) as server:
        slow = race(tools, server, SLOW, REPEATS)
    seconds = {
        f"{MANY:,} trials": {tool: many[tool].wall_s for tool in tools},
        f"{SLOW:,} trials at {LATENCY_MS} ms": {tool: slow[tool].wall_s for tool in tools},
        f"{SLOW:,} tool loops": {tool: timing.wall_s for tool, timing in looped.items()},
        f"{SLOW:,} streamed trials": {tool: timing.wall_s for tool, timing in streamed.items()},
        "One trial, cold": {tool: one[tool].wall_s for tool in tools},
        "`--help`": {tool: help_time(tool) for tool in tools},
    }
    rows = [[label, *beside_ours(times, tools, "s")] for label, times in seconds.items()]
    cpu_ms = {tool: (many[tool].cpu_s - one[tool].cpu_s) * 1000 / (MANY - 1) for tool in tools}
    rows.append(["CPU a trial", *beside_ours(cpu_ms, tools, "ms")])
    rows.append([f"Peak memory, {MANY:,} trials", *(f"{many[tool].memory_mb:.0f} MB" for tool in tools)])
    rows.append(["Installed", *("–" if tool == FLOOR else f"{size_mb(tool):.0f} MB" for tool in tools)])
    print_table("The bench beside its peers", ["", *tools], rows)


def beside_ours(figures: dict, tools: Sequence[str], unit: str) -> Iterator[str]:
    """Each tool's figure, with its multiple of swapgate's."""
    for tool in tools:
        if (value := figures.get(tool)) is None:
            yield "–"
        else:
            yield f"{value:.2f} {unit}" + ("" if tool == "swapgate" else f" ({value / figures['swapgate']:.2f}×)")
