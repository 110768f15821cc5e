"""The tables of a run as rows of text, the same in every format."""

from collections.abc import Callable, Sequence

from swapgate.bench.results import Results
from swapgate.core.money import format_money
from swapgate.core.trial import Measurement
from swapgate.core.wording import count
from swapgate.gate.figures import Figures
from swapgate.report.plain import clipped, milliseconds, percent

_MOST_LISTED = 10
_HELD_OUT = "(held out)"
# Of the figures whose names do not say it.
MEANINGS = {
    "By trial number": "The successes among the first trials of all cases, among the second, and so on",
    "pass^k": "The chance that one, two, three… trials of a case all succeed",
    "Pass rate, weighted": "Every case counts the same, however many trials it was given",
    "p95 upper bound": "The true p95 is below this, with 95% confidence",
}
_Row = tuple[str, Callable[[Figures], str | None]]


def bundle_names(results: Results) -> list[str]:
    return [f"{name} (baseline)" if name == results.table.baseline != "baseline" else name for name in results.bundles]


def bundle_rows(results: Results) -> list[list[str]]:
    """A row for each figure and a column for each bundle. A figure that no bundle has is left out."""
    rows = []
    for label, show in _figures(results):
        cells = [show(figures) if figures.expected_trials else None for figures in results.bundles.values()]
        if any(cells):
            rows.append([label, *(cell or "–" for cell in cells)])
    return rows


def group_rows(results: Results) -> list[list[str]]:
    """Each group's successes for each bundle, and then those of the held-out cases."""
    table, cases = results.table, results.suite.cases if results.suite else ()
    group_of = {case.id: case.group or "(no group)" for case in cases} if any(case.group for case in cases) else {}
    columns = []
    for rows in table.bundles.values():
        members: dict[str, list[Measurement]] = {name: [] for name in dict.fromkeys(group_of.values())}
        for row in rows if group_of else ():
            members[group_of[row.case_id]].append(row)
        columns.append(members | {_HELD_OUT: [row for row in rows if row.case_id in table.holdout]})
    return [
        [name, *(_successes(column[name], weighted=table.rounds is not None) for column in columns)]
        for name in dict.fromkeys([*group_of.values(), _HELD_OUT])
        if any(column[name] for column in columns)
    ]


def _successes(rows: Sequence[Measurement], weighted: bool) -> str:
    if not (weight := sum([row.weight for row in rows])):
        return "–"
    won = sum([row.weight for row in rows if row.success])
    return percent(won / weight) if weighted else f"{won:,.0f} of {weight:,.0f}"


def _listed(values: list[str]) -> str | None:
    return " / ".join(values[:_MOST_LISTED]) + (" …" if len(values) > _MOST_LISTED else "") if len(values) > 1 else None


def _cost(figures: Figures) -> str:
    if figures.cost is None and figures.known_cost:
        return f"unknown, over {format_money(figures.known_cost, figures.currency)}"
    return format_money(figures.cost, figures.currency) + (" (notional)" if figures.notional_cost else "")


def _judging(figures: Figures, currencies: set[str | None]) -> str | None:
    if figures.judge_cost == 0:
        return None
    return format_money(figures.judge_cost, *currencies) if len(currencies) == 1 else "in several currencies"


def _p95_bound(figures: Figures) -> str | None:
    if figures.p95_latency_ms is None:
        return None
    bound = figures.p95_latency_bound_ms
    return "no bound" if bound is None else milliseconds(bound)


def _flag(name: str) -> _Row:
    return (
        f"Flag {name}, per 50 answers",
        lambda f: f"{50 * f.flags.get(name, 0) / f.answers:.1f}" if f.answers else None,
    )


def _costliest(figures: Figures) -> str | None:
    top = figures.costliest
    return f"{format_money(top.cost)} ({clipped(top.case_id, 30)} #{top.trial})" if top else None


def _figures(results: Results) -> list[_Row]:
    everyone, judges = results.bundles.values(), results.judge_currencies
    reasons = any(figures.mean_reasoning_tokens for figures in everyone)
    unsafe = any(figures.safety_failures for figures in everyone)
    guarded = any(spec.guard for spec in results.specs.values()) or any(f.guarded_trials for f in everyone)
    rates: list[_Row] = [("Successes", lambda f: f"{f.successes:,}/{f.expected_trials:,}  {percent(f.pass_rate)}")]
    if results.table.rounds or any(not row.weight for rows in results.table.bundles.values() for row in rows):
        rates = [("Pass rate, weighted", lambda f: percent(f.pass_rate)), ("Trials played", lambda f: f"{f.trials:,}")]
    return [
        *rates,
        ("Not yet run", lambda f: str(f.expected_trials - f.trials) if f.expected_trials > f.trials else None),
        ("By trial number", lambda f: _listed([str(count) for count in f.successes_by_trial])),
        ("pass^k", lambda f: _listed([f"{chance:.3f}" for chance in f.pass_k])),
        ("Safety failures", lambda f: str(f.safety_failures) if unsafe else None),
        ("Lost to faults", lambda f: str(f.errors - f.grader_errors) if f.errors > f.grader_errors else None),
        ("Lost to a grader", lambda f: str(f.grader_errors) if f.grader_errors else None),
        ("Guard stepped in", lambda f: f"{f.guarded_trials:,} of {count(f.trials, 'trial')}" if guarded else None),
        *map(_flag, sorted({name for figures in everyone for name in figures.flags})),
        ("Money spent" if results.table.rounds else "Cost", _cost),
        ("Cost per success", lambda f: format_money(f.cost_per_success, f.currency) if f.pass_rate else "no success"),
        ("Costliest trial", _costliest),
        ("Judging, apart", lambda f: _judging(f, judges)),
        ("Input from cache", lambda f: None if f.cached_share is None else percent(f.cached_share)),
        ("Mean latency", lambda f: None if f.mean_latency_ms is None else milliseconds(f.mean_latency_ms)),
        ("p95 latency", lambda f: milliseconds(f.p95_latency_ms)),
        ("p95 upper bound", _p95_bound),
        ("Mean answer", lambda f: _amount(f.mean_answer_chars, "characters")),
        ("Mean reasoning", lambda f: _amount(f.mean_reasoning_tokens, "tokens") if reasons else None),
        ("Reported model", lambda f: ", ".join(f.models[:3])),
    ]


def _amount(mean: float | None, unit: str) -> str | None:
    return None if mean is None else f"{mean:,.0f} {unit}"
