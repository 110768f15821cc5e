"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from typing import Self

lazy from rich import progress
lazy from rich.progress import Progress

from swapgate.bench.playing.scheduler import Listener
from swapgate.core.money import format_money
from swapgate.core.run import Run
from swapgate.report.plain import harmless
lazy from swapgate.report.console import open_console

_BAR_EVERY_S, _LINE_EVERY_S = 0.1, 10.0


class ProgressBar(Listener):
    def __init__(self) -> None:
        self.run: Run | None = None
        self._bar: Progress | None = None
        self._next_update = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def note(self, text: str) -> None:
        print(harmless(text), file=sys.stderr)

    def begin(self, run: Run) -> None:
        self.run = run
        if not sys.stderr.isatty():
            self._next_update = time.monotonic() + _LINE_EVERY_S
        elif self._bar is None:
            columns = (progress.SpinnerColumn(), progress.BarColumn(), progress.MofNCompleteColumn())
            self._bar = progress.Progress(
                *columns,
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.description}", markup=False),
                console=open_console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task("waiting for the first answer", total=None)
            self._bar.start()

    def advance(self, done: int, expected: int, spent: dict[str, float]) -> None:
        if time.monotonic() < self._next_update or self.run is None:
            return
        self._next_update = time.monotonic() + (_BAR_EVERY_S if self._bar else _LINE_EVERY_S)
        sums: dict[str, float] = {}
        for bundle in self.run.bundles:
            if bundle.currency:
                sums[bundle.currency] = sums.get(bundle.currency, 0.0) + spent.get(bundle.name, 0.0)
        cost = harmless(" + ".join(format_money(amount, currency) for currency, amount in sums.items()))
        cost = f"{cost} so far" if cost else "cost unknown"
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, total=expected, description=cost)
        else:
            self.note(f"{done:,} of {expected:,} trials, {cost}")
