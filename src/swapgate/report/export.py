"""A run's trials as JSON Lines, CSV, or the measurements that `gate` reads."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from swapgate.bench.results import Results
from swapgate.core.errors import BadInput
from swapgate.core.trial import Trial
from swapgate.report.plain import harmless

_encode = msgspec.json.Encoder().encode


def as_row(trial: Trial, simulated: bool) -> dict[str, Any]:
    row = trial.measure()
    return {
        "bundle": row.bundle,
        "case_id": row.case_id,
        "trial": row.trial,
        "passed": row.passed,
        "safety_passed": row.safety_passed,
        "failed": row.failed.split(),
        "flags": row.flags.split(),
        "error": row.error,
        "answer": trial.answer,
        "tools": None if "tools" in trial.unseen else _tools(trial),
        "cost": row.cost,
        "latency_ms": row.latency_ms,
        "evidence": {verdict.check: verdict.evidence for verdict in trial.verdicts if not verdict.ok},
        "engine": trial.turns[-1].engine,
        "model": row.model,
        "fingerprint": next((call.fingerprint for call in reversed(trial.turns[-1].calls)), None),
        "input_tokens": row.input_tokens,
        "cached_tokens": row.cached_tokens,
        "output_tokens": row.output_tokens,
        "judge_cost": row.judge_cost,
        "interventions": row.interventions,
        "simulated": simulated,
        "round": row.round or None,
        "weight": row.weight,
        "unseen": list(trial.unseen),
        "state": None if "state" in trial.unseen else trial.state,
        # As a tuple it takes a CSV cell as JSON, since an answer may hold `|`.
        "earlier_answers": tuple([turn.answer for turn in trial.turns[:-1]]) or None,
    }


def _tools(trial: Trial) -> list[dict[str, Any]]:
    return [
        {"name": use.name, "args": use.args, "result": use.result, "ok": use.ok, "round": use.round, "ran": use.ran}
        | ({"turn": number} if len(trial.turns) > 1 else {})
        for number, turn in enumerate(trial.turns, 1)
        for use in turn.tools
    ]


def json_lines(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    return (f"{_encode(row).decode()}\n" for row in rows)


def csv_lines(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    line = io.StringIO()
    writer = csv.writer(line)
    for number, row in enumerate(rows):
        writer.writerows([list(row)] * (number == 0) + [[_cell(value) for value in row.values()]])
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def _cell(value: Any) -> str:
    if value is None or value in ([], {}):
        return ""
    if isinstance(value, list) and isinstance(value[0], str):
        value = "|".join(value)
    if not isinstance(value, str):
        return harmless(_encode(value).decode())
    # A spreadsheet would run a cell that begins like a formula.
    return harmless(f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value[:1] == "\t" else value)


def measurements_lines(results: Results) -> Iterator[str]:
    table = results.table
    if table.rounds and not table.rounds.by_the_rule:
        raise BadInput(
            "Regrading changed the verdicts that this run's trials were chosen on, so a file of them could not be "
            "proved complete. Decide on the run itself with `swapgate gate RUN`, or export it as jsonl or csv."
        )
    listed = [{"case_id": case_id, "trial": trial} for case_id, trial in table.expected or ()]
    units = {name: unit for name, unit in table.currencies.items() if unit}
    candidates = [name for name in table.bundles if name != table.baseline]
    header = {
        "suite_version": table.suite_version,
        "synthetic": table.synthetic,
        **({"cost_units": units} if len(set(units.values())) > 1 else {"cost_unit": min(units.values(), default=None)}),
        "safety_cases": sorted(table.safety_cases),
        **({"holdout_cases": sorted(table.holdout)} if table.holdout else {}),
        **({"not_admitted": table.not_admitted} if table.not_admitted else {}),
        "baseline": table.baseline,
        **({"candidates": candidates} if table.baseline and len(candidates) > 1 else {}),
        "gate": table.gate,
        "expected_trials": {"cases": table.rounds.cases, "trials": "auto"} if table.rounds else listed,
    }
    yield f'{_encode(header).decode()[:-1]},"measurements":['
    names = ("bundle", "case_id", "trial", "passed", "safety_passed", "error", "cost", "latency_ms")
    separator = "\n"
    for rows in table.bundles.values():
        for row in rows:
            yield (
                separator
                + _encode({name: value for name in names if (value := getattr(row, name)) is not None}).decode()
            )
            separator = ",\n"
    yield "\n]}\n"
