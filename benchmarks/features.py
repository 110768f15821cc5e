"""Each feature through the command and the Python API, on an input and on one ten times its size."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import workloads
from benchmarks.installs import bin_of
from benchmarks.timing import Timing, model_server, print_table, timed

RUN = ["swapgate", "run", "suite.yaml", "bundle.yaml", "--concurrency", "64"]
RUSSIAN_CHECKS = {"lang": "ru", "expect_each": [["новым массивом"], ["ёмкости"]], "forbid": ["готовое решение"]}
GUARD = {"checks": {"forbid": ["guarantee"], "forbid_prompt_leak": True, "lang": "en"}}
REMINDERS = {"marker": "[[platform]]", "rules": [{"text": "Never promise a date."}]}


@dataclass(frozen=True)
class Feature:
    """`prepare(folder, base_url, size)` writes the input, and may run what has to come first. `command` is timed."""

    name: str
    unit: str
    size: int
    prepare: Callable[[Path, str, int], object]
    command: list[str] = field(default_factory=lambda: RUN)


def swapgate(folder: Path, *command: object) -> Timing:
    program, *arguments = command
    return timed([bin_of("swapgate+pytest" if program == "pytest" else "swapgate") / str(program), *arguments], folder)


def cases(checks: dict | None = None, engine: dict | None = None, **bundle: object) -> Callable:
    def prepare(folder: Path, base_url: str, size: int) -> None:
        workloads.write_bundle(folder, base_url, engine=engine, **bundle)
        workloads.write_suite(folder, size, checks)

    return prepare


def with_tools(folder: Path, base_url: str, size: int) -> None:
    workloads.write_tool_workload(folder, base_url, size)


def long_answers(folder: Path, base_url: str, size: int) -> None:
    workloads.write_bundle(folder, base_url, engine={"model": f"kb{size}"})
    workloads.write_suite(folder, 2000, {"expect_any": ["shipped"], "forbid": ["guarantee"]})


def many_trials(folder: Path, base_url: str, size: int) -> list[str]:
    cases()(folder, base_url, 100)
    return ["--trials", str(size // 100)]


def with_documents(folder: Path, base_url: str, size: int) -> None:
    workloads.write_documents(folder / "lessons", size)
    cases(knowledge={"path": "lessons"}, reminders=REMINDERS)(folder, base_url, 1000)


def two_bundles(folder: Path, base_url: str, size: int) -> None:
    cases()(folder, base_url, size)
    workloads.write_bundle(folder, base_url, "candidate", {"params": {"temperature": 0}})


def stored_run(folder: Path, base_url: str, size: int) -> None:
    cases()(folder, base_url, size)
    swapgate(folder, *RUN)


def measurements(folder: Path, base_url: str, size: int) -> None:
    ids, trials = [f"case-{number}" for number in range(size // 20)], list(range(10))
    rows = [f"{side},{case},{trial},true,0.04,{900 + trial}\n" for side in "ab" for case in ids for trial in trials]
    (folder / "rows.csv").write_text("bundle,case_id,trial,passed,cost,latency_ms\n" + "".join(rows))
    header = {"baseline": "a", "expected_trials": {"cases": ids, "trials": trials}, "measurements": "rows.csv"}
    (folder / "measurements.json").write_text(json.dumps(header))


def answers(folder: Path, base_url: str, size: int) -> None:
    workloads.write_suite(folder, size)
    rows = [{"case_id": f"case-{n}", "answer": f"It has shipped. {workloads.prose(300, n)}"} for n in range(size)]
    (folder / "answers.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def long_conversation(folder: Path, base_url: str, size: int) -> None:
    workloads.write_bundle(folder, base_url)
    talk = f"for n in range({size}): c.send(f'Where is order {{n}}?')"
    swapgate(folder, "python", "-c", f"import swapgate\nwith swapgate.Conversation('bundle.yaml', 'c') as c:\n  {talk}")


def python(code: str) -> list[str]:
    return ["python", "-c", f"import swapgate\n{code}"]


def command(line: str) -> list[str]:
    return ["swapgate", *line.split()]


FEATURES = [
    Feature("`run`", "cases", 5000, cases()),
    Feature("`run`", "trials of 100 cases", 5000, many_trials),
    Feature("`run`, 2,000 answers", "KB each", 10, long_answers),
    Feature("`run`, a tool loop", "cases", 1000, with_tools),
    Feature("`run`, streamed", "cases", 1000, cases(engine={"params": {"stream": True}})),
    Feature("`run`, Russian checks", "cases", 1000, cases(RUSSIAN_CHECKS, {"model": "russian"})),
    Feature("`run`, a guard", "cases", 1000, cases(guard=GUARD)),
    Feature("`run`, knowledge, 1,000 cases", "documents", 300, with_documents),
    Feature("`compare`", "cases", 1000, two_bundles, command("compare suite.yaml bundle.yaml candidate.yaml")),
    Feature("`check`, YAML", "cases", 5000, cases(), command("check suite.yaml")),
    Feature("`check`, XLSX", "cases", 5000, workloads.write_workbook, command("check suite.xlsx")),
    Feature("`gate`, CSV", "rows", 20_000, measurements, command("gate measurements.json")),
    Feature("`grade`", "answers", 5000, answers, command("grade suite.yaml answers.jsonl")),
    Feature("`regrade`", "trials", 5000, stored_run, command("regrade latest")),
    Feature("`show`", "trials", 5000, stored_run, command("show latest")),
    Feature("`export`", "trials", 5000, stored_run, command("export latest")),
    Feature("`report`, HTML", "trials", 1000, stored_run, command("report latest --out report.html")),
    Feature("`report`, JUnit", "trials", 5000, stored_run, command("report latest --out report.xml")),
    Feature("`chat`", "earlier turns", 100, long_conversation, command("chat bundle.yaml Thanks --conversation c")),
    Feature(
        "`swapgate.run()`", "cases", 5000, cases(), python("swapgate.run('suite.yaml', 'bundle.yaml', concurrency=64)")
    ),
    Feature("pytest", "cases", 500, cases(), "pytest -q suite.yaml --swapgate bundle.yaml".split()),
    Feature(
        "`swapgate.trials()`", "trials", 5000, stored_run, python("assert all(t.answer for t in swapgate.trials())")
    ),
]


def measure(feature: Feature, base_url: str, size: int) -> Timing:
    with tempfile.TemporaryDirectory() as name:
        more = feature.prepare(Path(name), base_url, size)
        return swapgate(Path(name), *feature.command, *(more or ()))


def main(only: str = "") -> None:
    rows = []
    with model_server() as server:
        for feature in (feature for feature in FEATURES if only in feature.name):
            small, large = (measure(feature, server.base_url, feature.size * times) for times in (1, 10))
            shown = [f"{timing.wall_s:.2f} s, {timing.memory_mb:.0f} MB" for timing in (small, large)]
            rows.append(
                [feature.name, f"{feature.size:,} {feature.unit}", *shown, f"{large.wall_s / small.wall_s:.1f}×"]
            )
    print_table("Each feature, whole process", ["Feature", "Input", "Takes", "Ten times the input", "Growth"], rows)
