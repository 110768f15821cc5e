"""A run in the terminal: the verdict first, then the figures, then what failed and why."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from swapgate.bench.results import Results
from swapgate.core.trial import Measurement, Trial
from swapgate.core.wording import count, some
from swapgate.report.console import badge, print_indented, table, text
from swapgate.report.explain import (
    MEANING,
    cautions,
    labelled_findings,
    outcome_in_words,
    ranking_in_words,
    reasons_in_words,
    record_rows,
)
from swapgate.report.figures import bundle_names, bundle_rows, group_rows
from swapgate.report.plain import clipped
from swapgate.report.shortfalls import Fetch

_COLOURS = {"eligible": "green", "rejected": "red", "inconclusive": "yellow"}
_COLOURS |= {"passed": "green", "failed": "red", "unfinished": "yellow"}
_FAILURES_SHOWN = 12
_MOST_GROUPS = 40
_WIDEST_PANEL = 120
_COLUMN_WIDTH = 20
_NAMING = ("Costliest trial",)
_HEADLINES = ("Successes", "Pass rate, weighted", "Cost per success")
_ALARMS = {"Safety failures": "bold red", "Lost to faults": "yellow", "Lost to a grader": "yellow"}


def print_results(console: Console, results: Results, fetch: Fetch | None = None) -> None:
    """With `fetch`, the first failures are shown with their evidence."""
    console.print()
    _print_verdicts(console, results)
    for caution in cautions(results):
        console.print(text((caution, "yellow")), soft_wrap=not console.is_terminal)
    if rows := bundle_rows(results):
        console.print()
        _print_by_bundle(console, ["", *bundle_names(results)], list(map(_styled, rows)))
    if 1 < len(groups := group_rows(results)) <= _MOST_GROUPS:
        _print_by_bundle(console, ["Group", *results.bundles], groups)
    if fetch:
        _print_failures(console, results, fetch)
    if run := results.run:
        if run.baseline:
            console.print(text(("Record", "bold")))
            console.print(_labelled((text((label, "dim")), words) for label, words in record_rows(results)))
            console.print()
        console.print(text((f"Run {run.id}, suite {run.suite.name} ({run.suite.hash}).", "dim")))
        console.print(text((f"Whole transcripts: swapgate show {run.id} CASE", "dim")))


def _print_by_bundle(console: Console, headers: Sequence[str], rows: Sequence[Sequence[str | Text]]) -> None:
    """Bundles that do not fit side by side go into further tables, so that no figure is broken across lines."""
    bundles = len(headers) - 1
    tables = -(-bundles // max(console.width // _COLUMN_WIDTH - 1, 1))
    each = -(-bundles // tables)
    for start in range(1, len(headers), each):
        part = slice(start, start + each)
        console.print(table([headers[0], *headers[part]], ([row[0], *row[part]] for row in rows)), "", sep="")


def _styled(row: Sequence[str]) -> list[Text]:
    style = "bold" if row[0] in _HEADLINES else _ALARMS.get(row[0], "")
    cells = [text((cell, "dim" if cell == "–" else style)) for cell in row]
    if row[0] in _NAMING:
        for cell in cells:
            cell.overflow = "ellipsis"
    return cells


def _labelled(rows: Iterable[tuple[Text, str]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(overflow="fold")
    grid.add_column(overflow="fold")
    for label, words in rows:
        grid.add_row(label, text(words))
    return grid


def _print_verdicts(console: Console, results: Results) -> None:
    for decision in results.decisions:
        colour = _COLOURS[decision.verdict]
        meaning = MEANING[decision.verdict]
        heading = text(badge(decision.verdict, colour), " ", (decision.candidate, "bold"), f" {meaning}")
        lines = [
            *((text((code, f"bold {colour}")), words) for code, words in reasons_in_words(results, decision)),
            *((text((label, "dim")), words) for label, words in labelled_findings(results, decision)),
        ]
        if console.is_terminal:
            width = min(console.width, _WIDEST_PANEL)
            console.print(Panel(_labelled(lines), title=heading, title_align="left", border_style=colour, width=width))
        else:
            # In a log each line stays whole, so that it can be searched for.
            console.print(heading)
            for label, words in lines:
                console.print(text(f"  {label.plain:<15}  {words}"), soft_wrap=True)
        console.print()
    if ranking := ranking_in_words(results):
        console.print(text((ranking, "bold")))
    if outcome := outcome_in_words(results):
        console.print(text(badge(outcome[0], _COLOURS[outcome[0]]), f" {outcome[1]}"))


def _print_failures(console: Console, results: Results, fetch: Fetch) -> None:
    alike: dict[tuple[str, str, str], list[Measurement]] = {}
    for rows in results.table.bundles.values():
        for row in rows:
            if not row.success:
                alike.setdefault((row.bundle, row.case_id, row.failed), []).append(row)
    baseline = results.table.baseline
    ordered = sorted(
        alike.values(), key=lambda rows: (rows[0].safety_passed, rows[0].bundle == baseline, -len(rows), rows[0].key)
    )
    if ordered:
        console.print(text(("Failures", "bold")))
    for rows in ordered[:_FAILURES_SHOWN]:
        _print_failure(console, rows, fetch(min(rows, key=lambda row: row.trial)))
    if len(ordered) > _FAILURES_SHOWN:
        hidden = sum(map(len, ordered[_FAILURES_SHOWN:]))
        console.print(text(f"… and {count(hidden, 'more failed trial')}. `swapgate export` prints them all."))
    if ordered:
        console.print()


def _print_failure(console: Console, rows: Sequence[Measurement], trial: Trial) -> None:
    numbers = some([str(number) for number in sorted(row.trial for row in rows)], 10)
    where = f"  {rows[0].bundle}, {'trials' if len(rows) > 1 else 'trial'} {numbers}"
    console.print(text(("✗ ", "red"), (rows[0].case_id, "bold"), (where, "dim")))
    for verdict in trial.verdicts:
        if not verdict.ok:
            name = verdict.check + (" (safety)" if verdict.safety else "") + (" could not run" if verdict.error else "")
            print_indented(console, text((name, "red"), f"  {clipped(verdict.evidence, 400)}"), 4)
    if trial.answer.strip():
        print_indented(console, text((f"“{clipped(trial.answer, 300)}”", "italic dim")), 4)
