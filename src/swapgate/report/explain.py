"""A decision in words, the same in every format."""

from swapgate.bench.results import Results
from swapgate.core.money import format_money
from swapgate.gate.decision import Decision, fewest_trials
from swapgate.report.plain import count, milliseconds, percent, points, some

MEANING = {
    "eligible": "may go on to shadow. That does not say it is better.",
    "rejected": "must not be released.",
    "inconclusive": "has not been shown to be safe or unsafe.",
}


def reasons_in_words(results: Results, decision: Decision) -> list[tuple[str, str]]:
    """Each reason's code, and what it means here."""
    broken = [reason.partition(":")[2] for reason in decision.reasons if reason.startswith("case_regression:")]
    codes = dict.fromkeys(reason.partition(":")[0] for reason in decision.reasons)
    gate, figures = results.table.gate, results.bundles[decision.candidate]
    baseline = results.bundles[str(results.table.baseline)]
    least = "at least " if figures.cost is None else ""
    per_success = format_money(figures.known_cost / max(figures.successes, 1), figures.currency)
    unsafe_trials = count(figures.safety_failures, "trial")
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
        "baseline_errors": f"the baseline lost {count(baseline.errors, 'trial')} to faults, and might have passed",
        "safety_unverified": f"no trial of these safety cases was answered: {some(decision.unverified_cases)}",
        "cost_unknown": "some trials' cost is unknown, so the cost budget cannot be met",
        "latency_unknown": "some trials' latency is unknown, so the latency budget cannot be met",
    }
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
    """What else a reader needs in order to weigh the verdict."""
    difference, gate = decision.difference, results.table.gate
    lines = [
        f"Pass rate against {results.table.baseline}: {points(difference.estimate)} points "
        f"(90% interval {points(difference.low)} to {points(difference.high)}), on these {decision.cases} cases only."
    ]
    if decision.verdict == "eligible" and gate.regression == "statistical" and difference.high < 0:
        lines.append("Worse, but within the margin.")
    if decision.suspects:
        lines.append(f"Suspects, from all passes to all failures: {some(decision.suspects)}.")
    if changes := results.differences(decision.candidate):
        lines.append(f"Differs in {'; '.join(f'{change.setting} ({change.change})' for change in changes)}.")
        if not all(change.is_model for change in changes):
            lines.append("More than the model differs, so the effect cannot be credited to the model alone.")
    return lines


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
    if results.run and results.run.scope:
        lines.append(f"Scope: {results.run.scope}")
    return lines
