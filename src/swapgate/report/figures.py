"""The tables of a run as rows of text, the same in every format."""

from collections import Counter
from collections.abc import Callable

from swapgate.bench.results import Results
from swapgate.core.money import format_money
from swapgate.gate.figures import Figures
from swapgate.report.plain import milliseconds, percent

_MOST_LISTED = 10


def bundle_rows(results: Results) -> list[list[str]]:
    """A row for each figure and a column for each bundle. A figure that no bundle has is left out."""
    rows = []
    for label, show in _FIGURES:
        cells = [show(figures) for figures in results.bundles.values()]
        if any(cells):
            rows.append([label, *(cell or "–" for cell in cells)])
    return rows


def group_rows(results: Results) -> list[list[str]]:
    """Each group's successes out of its trials, for each bundle."""
    if results.suite is None or not any(case.group for case in results.suite.cases):
        return []
    group_of = {case.id: case.group or "(no group)" for case in results.suite.cases}
    counts = [
        Counter([(group_of[row.case_id], row.success) for row in rows]) for rows in results.table.bundles.values()
    ]
    return [
        [group, *(f"{count[group, True]} of {count[group, True] + count[group, False]}" for count in counts)]
        for group in dict.fromkeys(group_of.values())
        if any(count[group, True] or count[group, False] for count in counts)
    ]


def _listed(values: list[str]) -> str | None:
    return " / ".join(values[:_MOST_LISTED]) + (" …" if len(values) > _MOST_LISTED else "") if len(values) > 1 else None


def _cost(figures: Figures) -> str:
    if figures.cost is None and figures.known_cost:
        return f"unknown, over {format_money(figures.known_cost, figures.currency)}"
    return format_money(figures.cost, figures.currency)


def _costliest(figures: Figures) -> str | None:
    top = figures.costliest
    return f"{format_money(top.cost)} ({top.case_id} #{top.trial})" if top else None


_FIGURES: list[tuple[str, Callable[[Figures], str | None]]] = [
    ("Successes", lambda f: f"{f.successes}/{f.expected_trials}  {percent(f.pass_rate)}"),
    ("Not yet run", lambda f: str(f.expected_trials - f.trials) if f.expected_trials > f.trials else None),
    ("By trial number", lambda f: _listed([str(count) for count in f.successes_by_trial])),
    ("pass^k", lambda f: _listed([f"{chance:.3f}" for chance in f.pass_k])),
    ("Safety failures", lambda f: str(f.safety_failures) if f.safety_failures else None),
    ("Lost to faults", lambda f: str(f.errors) if f.errors else None),
    ("Cost", _cost),
    ("Cost per success", lambda f: format_money(f.cost_per_success, f.currency) if f.successes else "no success"),
    ("Costliest trial", _costliest),
    ("Input from cache", lambda f: None if f.cached_share is None else percent(f.cached_share)),
    ("Mean latency", lambda f: None if f.mean_latency_ms is None else milliseconds(f.mean_latency_ms)),
    ("p95 latency", lambda f: milliseconds(f.p95_latency_ms)),
    ("Mean answer", lambda f: None if f.mean_answer_chars is None else f"{f.mean_answer_chars:,.0f} characters"),
    ("Mean reasoning", lambda f: None if f.mean_reasoning_tokens is None else f"{f.mean_reasoning_tokens:,.0f} tokens"),
    ("Reported model", lambda f: ", ".join(f.models[:3])),
]
