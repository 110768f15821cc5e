"""What `check` found, in the terminal."""

from collections.abc import Sequence

from rich.console import Console

from swapgate.bench.preflight.checking import Checked
from swapgate.core.money import format_money
from swapgate.report.console import text

_SHOWN = 100


def print_checked(console: Console, files: Sequence[Checked]) -> None:
    """Errors are left to the caller, for standard error."""
    for file in files:
        mark = ("✗ ", "red") if file.errors or file.wrong_examples else ("✓ ", "green")
        summary = "see the error below" if file.errors else file.summary
        console.print(text(mark, (file.path, "bold"), f"  {file.kind}: {summary}"), soft_wrap=True)
        _print_each(console, ("wrong", "red"), file.wrong_examples)
        _print_each(console, ("warning", "yellow"), file.warnings)
        costs = [
            f"{one.bundle}: {format_money(one.cost, one.currency)} for one trial of each case, going by run {one.run}"
            for one in file.likely_cost
        ]
        if file.kind in ("suite", "experiment") and not file.errors:
            _print_each(console, ("likely cost", "cyan"), costs or ["unknown, until the store has a run with prices"])


def _print_each(console: Console, label: tuple[str, str], lines: Sequence[str]) -> None:
    more = [f"… and {len(lines) - _SHOWN:,} more. --json lists them all."] if len(lines) > _SHOWN else []
    for line in (*lines[:_SHOWN], *more):
        console.print(text("  ", label, f"  {line}"), soft_wrap=True)
