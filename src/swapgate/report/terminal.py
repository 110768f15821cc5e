"""A run in the terminal: the verdict first, then the figures, then what failed and why."""

from collections.abc import Callable, Sequence

from rich.console import Console

from swapgate.bench.results import Results
from swapgate.core.trial import Measurement, Trial
from swapgate.report.console import indented, table, text
from swapgate.report.explain import MEANING, cautions, findings, reasons_in_words
from swapgate.report.figures import bundle_rows, group_rows
from swapgate.report.plain import clipped, count

_COLOURS = {"eligible": "green", "rejected": "red", "inconclusive": "yellow"}
_FAILURES_SHOWN = 12
_MOST_GROUPS = 40


def print_results(console: Console, results: Results, fetch: Callable[[Measurement], Trial] | None = None) -> None:
    """With `fetch`, which gives a trial's whole record, the first failures are shown with their evidence."""
    console.print()
    _print_verdicts(console, results)
    for caution in cautions(results):
        console.print(text((caution, "yellow")))
    names = [f"{name} (baseline)" if name == results.table.baseline else name for name in results.bundles]
    console.print("", table(["", *names], bundle_rows(results)), "", sep="")
    if 1 < len(groups := group_rows(results)) <= _MOST_GROUPS:
        console.print(table(["Group", *results.bundles], groups), "", sep="")
    if fetch:
        _print_failures(console, results, fetch)
    if run := results.run:
        console.print(text((f"Run {run.id}, suite {run.suite.name} ({run.suite.hash}).", "dim")))
        console.print(text((f"Whole transcripts: swapgate show {run.id} CASE", "dim")))


def _print_verdicts(console: Console, results: Results) -> None:
    for decision in results.decisions:
        colour = _COLOURS[decision.verdict]
        badge = (f" {decision.verdict.upper()} ", f"bold reverse {colour}")
        console.print(text(badge, " ", (decision.candidate, "bold"), f" {MEANING[decision.verdict]}"))
        for code, words in reasons_in_words(results, decision):
            console.print(indented(text((code, f"bold {colour}"), f"  {words}")))
        for line in findings(results, decision):
            console.print(indented(text(line)))
        console.print()
    if results.run and not results.decisions:
        failed = sum(figures.trials - figures.successes for figures in results.bundles.values())
        done = sum(figures.trials for figures in results.bundles.values())
        if not results.run.finished:
            console.print(text((" UNFINISHED ", "bold reverse yellow"), f" {count(done, 'trial')} stored"))
        elif failed:
            console.print(text((" FAILED ", "bold reverse red"), f" {failed:,} of {count(done, 'trial')}"))
        else:
            console.print(text((" PASSED ", "bold reverse green"), f" {count(done, 'trial')}"))


def _print_failures(console: Console, results: Results, fetch: Callable[[Measurement], Trial]) -> None:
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
    numbers = ", ".join(map(str, sorted(row.trial for row in rows)[:10]))
    where = f"  {rows[0].bundle}, {'trials' if len(rows) > 1 else 'trial'} {numbers}"
    console.print(text(("✗ ", "red"), (rows[0].case_id, "bold"), (where, "dim")))
    for verdict in trial.verdicts:
        if not verdict.ok:
            name = verdict.check + (" (safety)" if verdict.safety else "") + (" could not run" if verdict.error else "")
            console.print(indented(text((name, "red"), f"  {clipped(verdict.evidence, 400)}"), 4))
    if trial.answer.strip():
        console.print(indented(text((f"“{clipped(trial.answer, 300)}”", "italic dim")), 4))
