"""promptfoo's tests as the rows of a CSV file."""

import csv
import io
import re
from pathlib import Path
from typing import Any

from swapgate.bench.promptfoo.source import Unconvertible
from swapgate.core.files.tables import decoded_table, rows_in

# A cell that begins with none of these is the whole expected answer.
_TYPES = """agent-rubric answer-relevance bleu classifier contains contains-all contains-any contains-html contains-json
contains-sql contains-xml context-faithfulness context-recall context-relevance conversation-relevance cost equals
factuality finish-reason g-eval gleu guardrails icontains icontains-all icontains-any is-html is-json is-refusal is-sql
is-valid-function-call is-valid-openai-function-call is-valid-openai-tools-call is-xml javascript latency levenshtein
llm-rubric meteor model-graded-closedqa model-graded-factuality moderation perplexity perplexity-score pi python regex
rouge-n ruby search-rubric similar similar:cosine similar:dot similar:euclidean skill-used starts-with tool-call-f1
trace-error-spans trace-span-count trace-span-duration trajectory:goal-success trajectory:step-count
trajectory:tool-args-match trajectory:tool-sequence trajectory:tool-used webhook word-count""".split()
_ASSERTION = re.compile(rf"((?:not-)?(?:{'|'.join(_TYPES)}))(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_THRESHOLD_COLUMN = re.compile(r"__config:__expected(\d*):threshold")
_DEFAULT_THRESHOLD = 0.75


def tests_in_csv(path: Path) -> list[dict[str, Any]]:
    text = decoded_table(path)
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True)
    header, *rows = list(filter(any, rows_in(path, reader))) or [()]
    for number, row in enumerate(rows, 2):
        if len(row) != len(header):
            raise Unconvertible(f"row {number} of {path.name} has {len(row)} cells, and its header {len(header)}")
    return [_test(dict(zip(map(str.strip, header), row, strict=True))) for row in rows]


def _test(row: dict[str, str]) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}, "options": {}}
    assertions = [
        _assertion(cell.strip()) for key, cell in row.items() if key.startswith("__expected") and cell.strip()
    ]
    for key, cell in row.items():
        if key in ("__prefix", "__suffix"):
            test["options"][key[2:]] = cell
        elif key in ("__description", "__providerOutput", "__threshold"):
            test |= {key[2:]: _number(cell) if key == "__threshold" else cell} if cell else {}
        elif column := _THRESHOLD_COLUMN.fullmatch(key):
            for assertion in assertions[int(column[1] or 1) - 1 :][:1] if cell.strip() else ():
                assertion["threshold"] = _number(cell)
        elif key.startswith("__metadata:"):
            test.setdefault("metadata", {}).update({key.partition(":")[2]: cell} if cell.strip() else {})
        elif not key.startswith(("__expected", "__metric")):
            test["vars"][key] = cell
    return test | {"assert": assertions}


def _assertion(cell: str) -> dict[str, Any]:
    prefix, colon, rest = cell.partition(":")
    if colon and prefix in _ALIASES:
        return {"type": _ALIASES[prefix], "value": rest}
    if not (found := _ASSERTION.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    assertion = {"type": found[1], "value": found[3] and found[3].strip()}
    return (
        assertion | {"threshold": float(found[2] or _DEFAULT_THRESHOLD)}
        if found[1] in ("cost", "latency")
        else assertion
    )


def _number(cell: str) -> float | str:
    try:
        return float(cell)
    except ValueError:
        return cell
