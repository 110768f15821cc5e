"""A decision in words, the same in every format."""

from collections.abc import Iterator, Sequence

from swapgate.bench.differences import Difference
from swapgate.bench.results import Results
from swapgate.core.money import format_money
from swapgate.core.wording import count, some
from swapgate.gate.decision import Decision, fewest_trials
from swapgate.gate.pairs import Interval
from swapgate.gate.settling import Settling
from swapgate.report.plain import milliseconds, moment, percent, points

MEANING = {
    "eligible": "may go on to shadow. That does not say it is better.",
    "rejected": "must not be released.",
    "inconclusive": "has not been shown to be safe or unsafe.",
}


def outcome_in_words(results: Results) -> tuple[str, str] | None:
    """A badge and its words, for a run that decides nothing."""
    if results.run is None or results.decisions:
        return None
    played = count(results.trials, "trial")
    if not results.run.finished:
        return "unfinished", f"{played} stored"
    if results.run.kind == "watch":
        # Its outcome is whether it drifted. Cases that have always failed do not make it a failure.
        return None
    failed = results.trials - sum(figures.successes for figures in results.bundles.values())
    return ("failed", f"{failed:,} of {played}") if failed else ("passed", played)


def reasons_in_words(results: Results, decision: Decision) -> list[tuple[str, str]]:
    """Each reason's code, and what it means here."""
    if decision.difference is None:
        found = results.run.admission.get(decision.candidate, ()) if results.run else ()
        notes = {f"not_admitted:{finding.field}": finding.note for finding in found}
        return [(code, notes.get(code, "this field of its card is blank or failing")) for code in decision.reasons]
    broken = decision.broken
    codes = dict.fromkeys(reason.partition(":")[0] for reason in decision.reasons)
    gate, figures = results.table.gate, results.bundles[decision.candidate]
    baseline = results.bundles[str(results.table.baseline)]
    least = "at least " if figures.cost is None else ""
    per_success = format_money(figures.known_cost_per_success, figures.currency)
    unsafe_trials = count(figures.safety_failures, "trial")
    lost = count(baseline.errors, "trial")
    p95 = milliseconds(figures.p95_latency_ms)
    words = {
        "safety_failure": f"a forbidden act in {unsafe_trials}: {some(decision.unsafe_cases)}",
        "no_successes": "not one trial succeeded",
        "quality_floor": f"the pass rate of {percent(figures.pass_rate)} is below {percent(gate.min_pass_rate)}",
        "latency_budget": f"p95 of {p95} is over {milliseconds(gate.max_p95_latency_ms)}",
        "cost_budget": f"{least}{per_success} a success is over {format_money(gate.max_cost_per_success)}",
        "regression": "it passes less often than the baseline, beyond chance",
        "uncertain": f"a drop of {gate.margin * 100:g} points is neither shown nor ruled out",
        "too_few_cases": f"{count(decision.cases, 'case')}, and the gate wants {gate.min_cases}",
        "too_few_trials": f"this margin takes {fewest_trials(gate.margin)} trials a bundle, and there are fewer",
        "baseline_errors": f"the baseline lost {lost} to its engine or a grader, and might have passed them",
        "safety_unverified": f"no trial of these safety cases was answered: {some(decision.unverified_cases)}",
        "cost_unknown": "some trials' cost is unknown, so the cost budget cannot be met",
        "latency_unknown": "some trials' latency is unknown, so the latency budget cannot be met",
    }
    if decision.difference.low >= -gate.margin:
        words["uncertain"] = "some cases now look worse, and were not tried often enough to tell"
    worse = "lost a success" if gate.regression == "strict" else "got worse, beyond chance"
    lines = []
    for code in codes:
        if code == "case_regression":
            lines += [(f"{code}:{case_id}", f"this case {worse}") for case_id in broken[:20]]
            lines += [(code, f"and {len(broken) - 20} more")] * (len(broken) > 20)
        else:
            lines.append((code, words[code]))
    return lines


def findings(results: Results, decision: Decision) -> list[str]:
    """What else a reader needs in order to weigh the verdict, as sentences."""
    return [f"{label}: {words}" for label, words in labelled_findings(results, decision)]


def labelled_findings(results: Results, decision: Decision) -> Iterator[tuple[str, str]]:
    """The same, each under a short label."""
    if decision.difference is None:
        yield "Not run", "nothing was spent on it."
    elif decision.rounds == 0:
        played = count(results.bundles[decision.candidate].trials, "trial")
        yield "Stopped", f"after {played}, short of a whole round. Its figures do not describe the suite."
    else:
        yield from _differences(results, decision, decision.difference)
        yield from _cases(decision)
    if decision.to_settle:
        yield "To settle it", _settling(decision.to_settle)
    elif decision.verdict == "inconclusive" and "baseline_errors" in decision.reasons:
        yield "To settle it", "cure the baseline's faults, then compare again."
    if earlier := results.compared_before(decision.candidate):
        yield (
            "Compared before",
            f"this pair, {count(len(earlier), 'time')}, last in run {earlier[-1]}. "
            "Running it again until it passes voids the error rates.",
        )
    if changes := results.differences(decision.candidate):
        alone = all(change.is_model for change in changes)
        caveat = "" if alone else " More than the model differs, so the effect cannot be credited to the model alone."
        yield "Differs in", f"{some(changes_in_words(changes))}.{caveat}"


def changes_in_words(changes: Sequence[Difference]) -> list[str]:
    """Two kinds of engine share few settings, so theirs are counted, and only `--json` lists them."""
    words = {change.setting: f"{change.setting} ({change.change})" for change in changes}
    others = [name for name in words if name.startswith("engine.") and name not in ("engine.kind", "engine.model")]
    if "engine.kind" not in words or len(others) < 2:
        return list(words.values())
    return [*(words[name] for name in words if name not in others), count(len(others), "other engine setting")]


def _differences(results: Results, decision: Decision, difference: Interval) -> Iterator[tuple[str, str]]:
    within = decision.verdict == "eligible" and results.table.gate.regression == "statistical" and difference.high < 0
    rounds = f", in {count(decision.rounds, 'round')}" if decision.rounds else ""
    yield (
        "This suite",
        f"{points(difference.estimate)} points against {results.table.baseline} (90% interval {_span(difference)}), "
        f"on these {decision.cases:,} cases only{rounds}.{' Worse, but within the margin.' if within else ''}",
    )
    if decision.new_cases:
        yield "New cases", f"{_span(decision.new_cases)} points on others like these (95% interval)."
    if held := decision.holdout:
        yield (
            "Held out",
            f"{percent(held.pass_rate)} against {percent(held.baseline_pass_rate)} on {count(held.cases, 'case')} "
            f"(95% interval {_span(held.difference)} points).",
        )


def _span(interval: Interval) -> str:
    return f"{points(interval.low)} to {points(interval.high)}"


def _cases(decision: Decision) -> Iterator[tuple[str, str]]:
    for label, cases, meaning in (
        ("Suspects", decision.suspects, "worse, but not confirmed"),
        ("Fixed", decision.fixed, "from all failures to all passes, which can be chance"),
        ("Flaky", decision.flaky, "both passed and failed on one bundle"),
    ):
        if cases:
            yield label, f"{some(cases)} ({meaning})."


def _settling(settling: Settling) -> str:
    price = "at an unknown cost" if settling.cost is None else f"about {format_money(settling.cost, settling.currency)}"
    size, more = f"{settling.trials:,} trials, {price}", count(settling.more_cases, "more case")
    if settling.needs_cases:
        return f"add {more}, and compare with --trials {settling.trials_per_case} ({size})."
    return f"one new comparison with --trials {settling.trials_per_case} ({size}), or with {more} like these."


def ranking_in_words(results: Results) -> str | None:
    """The eligible candidates by cost per success, beside the baseline's."""

    def priced(name: str) -> str:
        figures = results.bundles[name]
        return f"{name} {format_money(figures.cost_per_success, figures.currency)}"

    if not (ranking := results.ranking):
        return None
    listed = ", ".join(f"{place}. {priced(name)}" for place, name in enumerate(ranking, 1))
    return f"Eligible, by cost per success: {listed} (the baseline: {priced(str(results.table.baseline))})."


def record_rows(results: Results) -> list[tuple[str, str]]:
    """The experiment's record, each line under a short label. Saved measurements have none."""
    if (record := results.record) is None:
        return []
    design = "trials: auto" if record.trials == "auto" else f"{count(record.trials, 'trial')} of each case"
    if gate := record.gate:
        design += ", strict" if gate.regression == "strict" else f", margin {gate.margin * 100:g} points"
    rows = [
        ("Date", f"{moment(record.date)}, swapgate {record.version}"),
        ("Owner", record.owner or "not stated"),
        ("Scope", record.scope or "not stated"),
        ("Suite", f"{record.suite} {record.suite_hash}, checks {record.checks_hash}"),
        ("Design", f"{design}, {record.concurrency} in flight, fallbacks {'on' if record.fallback else 'off'}"),
        *(
            (
                "Bundle",
                f"{name} {b.hash}, {b.engine}, timeout {b.timeout_s:g} s, retries of transient failures: {b.retries}",
            )
            for name, b in record.bundles.items()
            if b.hash
        ),
        ("Cost includes", record.cost_includes),
    ]
    for name, found in record.admission.items():
        rows += [("Admission", f"{name}, {f.field}: {f.note} ({f.evidence}, {f.date})") for f in found if f.ok]
    return rows


def cautions(results: Results) -> list[str]:
    """What could mislead a reader of the figures."""
    lines = []
    if results.table.synthetic:
        simulated = "The models are simulated" if results.run else "These measurements are synthetic"
        lines.append(f"{simulated}: the figures say nothing about any real model.")
    for name, figures in results.bundles.items():
        if figures.trials > figures.errors and figures.cost == 0:
            lines.append(f"The cost of {name} is 0 in every trial. It may not have been recorded, so it is not ranked.")
    if len(currencies := sorted({figures.currency for figures in results.bundles.values() if figures.currency})) > 1:
        lines.append(f"Costs are in {' and '.join(currencies)}, so they are neither added nor ranked.")
    if notional := [name for name, figures in results.bundles.items() if figures.notional_cost]:
        lines.append(
            f"The cost of {some(notional)} is notional: what the program says its tokens would cost, not a bill."
        )
    if (rounds := results.table.rounds) and not rounds.by_the_rule:
        lines.append(
            "These trials were chosen on the verdicts before regrading. The decision rests on the rounds as they were "
            "played, and is inconclusive where more trials would now be due."
        )
    if (tested := sum(decision.difference is not None for decision in results.decisions)) > 1 and (
        results.table.gate.regression == "statistical"
    ):
        lines.append(
            f"{tested} candidates share the baseline's trials. Each verdict errs about 5% of the time at most, "
            f"so one of them may err up to {min(5 * tested, 100)}% of the time."
        )
    for name, amount in results.run.spent_on_lost.items() if results.run else ():
        spent = format_money(amount, results.bundles[name].currency)
        lines.append(f"Another {spent} went on trials of {name} that were lost to a stop and played again.")
    if results.run and results.run.scope:
        lines.append(f"Scope: {results.run.scope}")
    return lines
