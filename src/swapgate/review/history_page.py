"""The list of runs, and a suite's figures over time."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from swapgate.core.money import format_money
from swapgate.core.run import Run
from swapgate.report.html import link
from swapgate.report.html_charts import Axis, Dot, amount_axis, rate_axis
from swapgate.report.plain import milliseconds, percent
from swapgate.review.pages import Asked, Page
from swapgate.review.shelf import Shelf
from swapgate.store.runs import list_runs
from swapgate.store.summaries import Headline, Summary
from swapgate.store.watches import drifts_of

_RUNS_A_PAGE = 30
_RUNS_CHARTED = 60
_BUNDLES_CHARTED = 6


class Trend(NamedTuple):
    title: str
    y: Axis
    lines: list[list[Dot]]


def runs_page(shelf: Shelf, asked: Asked) -> Page:
    every, suite, skip = list_runs(shelf.store), asked.text("suite"), asked.skip(_RUNS_A_PAGE)
    suites = list(dict.fromkeys(run.suite.name for run in every))
    chosen = [run for run in every if suite in ("", run.suite.name)]
    listed = chosen[skip : skip + _RUNS_A_PAGE]
    charted = [run for run in chosen if run.finished and run.suite.name == chosen[0].suite.name][:_RUNS_CHARTED]
    shown = {run.id: run for run in (*listed, *charted)}
    summaries, drifts = shelf.summaries(list(shown.values())), drifts_of(shelf.store, list(shown))
    names = list(dict.fromkeys(bundle.name for run in charted for bundle in run.bundles))[:_BUNDLES_CHARTED]
    places = {run.id: round(100 * (n + 0.5) / len(charted), 2) for n, run in enumerate(reversed(charted))}
    content = {
        "runs": listed,
        "suites": suites,
        "suite": suite,
        "summaries": summaries,
        "counting": len(summaries) < len(shown),
        "drifts": drifts,
        "charted": charted,
        "names": names,
        "trends": _trends(charted, places, names, summaries) if len(charted) > 1 else [],
        "alarms": [x for run_id, x in places.items() if run_id in drifts and drifts[run_id].alarming],
        "simulated": any(run.simulated for run in shown.values()),
        "page": asked.pager(_RUNS_A_PAGE, skip + _RUNS_A_PAGE < len(chosen), len(chosen)),
    }
    return Page("runs.html", content)


def _trends(
    runs: Sequence[Run], places: Mapping[str, float], names: Sequence[str], summaries: Mapping[str, Summary]
) -> list[Trend]:
    known = [[(run, h) for run in runs if (h := summaries.get(run.id, {}).get(name))] for name in names]

    def trend(
        title: str,
        pick: Callable[[Headline], float | None],
        show: Callable[[float], str],
        scale: Callable[[Sequence[float]], Axis] = amount_axis,
    ) -> list[Trend]:
        series = [[(run, value) for run, h in line if (value := pick(h)) is not None] for line in known]
        if not any(series):
            return []
        y = scale([value for line in series for _, value in line])
        lines = [
            [Dot(places[run.id], 100 - y.at(v), n, f"{names[n]}: {show(v)}", link("runs", run.id)) for run, v in line]
            for n, line in enumerate(series)
        ]
        return [Trend(title, y, lines)]

    def cost(currency: str | None) -> list[Trend]:
        title = f"Cost per success, {currency}" if currency else "Cost per success"
        return trend(title, lambda h: h.cost_per_success if h.currency == currency else None, format_money)

    currencies = dict.fromkeys(headline.currency for line in known for _, headline in line)
    return [
        *trend("Pass rate", lambda h: h.pass_rate, percent, rate_axis),
        *(chart for currency in currencies for chart in cost(currency)),
        *trend("p95 latency, ms", lambda h: h.p95_latency_ms, milliseconds),
    ]
