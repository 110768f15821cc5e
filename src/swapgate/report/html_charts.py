"""Where things go on a chart. Places are percentages, so a chart fits any width while its text keeps its size."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from swapgate.bench.results import Results
from swapgate.core.money import format_money
from swapgate.gate.pairs import Interval
from swapgate.report.plain import percent


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def at(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


class Dot(NamedTuple):
    """`y` is measured from the top. `series` picks the colour."""

    x: float
    y: float
    series: int
    title: str
    link: str = ""


def axis(low: float, high: float, show: Callable[[float], str], steps: int = 4) -> Axis:
    """From one round number to another, with about this many steps."""
    rough = ((high - low) or abs(high) or 1.0) / steps
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(size * power for size in (1, 2, 5, 10) if size * power >= rough * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    last = max(last, first + 1)
    ticks = [(round(100 * (n - first) / (last - first), 2), show(n * step)) for n in range(first, last + 1)]
    return Axis(first * step, last * step, ticks)


def rate_axis(rates: Sequence[float]) -> Axis:
    return axis(max(min(min(rates) - 0.02, 0.9), 0.0), 1.0, lambda rate: f"{rate:.0%}")


def amount_axis(amounts: Sequence[float]) -> Axis:
    return axis(0.0, max(amounts), lambda amount: f"{amount:,.10f}".rstrip("0").rstrip("."))


def difference_axis(results: Results) -> Axis:
    """One scale for every candidate, in shares of trials, labelled in points."""
    spans: list[Interval] = [d.difference for d in results.decisions if d.difference and d.rounds != 0]
    margin = results.table.gate.margin
    low, high = min([-1.5 * margin, *(s.low for s in spans)]), max([margin / 2, *(s.high for s in spans)])
    return axis(low, high, lambda share: f"{share * 100:+.3g}".replace("-", "−") if share else "0", steps=6)


class Scatter(NamedTuple):
    currency: str | None
    x: Axis
    y: Axis
    dots: list[tuple[str, Dot]]


def cost_scatters(results: Results) -> list[Scatter]:
    """Cost per success against pass rate, a chart for each currency. A cost that is unknown has no place on one."""
    priced = [
        (series, name, f.cost_per_success, f.pass_rate, f.currency)
        for series, (name, f) in enumerate(results.bundles.items())
        if f.cost_per_success and f.pass_rate
    ]
    charts = []
    for currency in dict.fromkeys(entry[4] for entry in priced):
        ours = [entry[:4] for entry in priced if entry[4] == currency]
        x, y = amount_axis([cost for _, _, cost, _ in ours]), rate_axis([rate for *_, rate in ours])
        dots = [
            (name, Dot(x.at(cost), 100 - y.at(rate), series, f"{percent(rate)}, {format_money(cost, currency)}"))
            for series, name, cost, rate in ours
        ]
        charts.append(Scatter(currency, x, y, dots))
    return charts
