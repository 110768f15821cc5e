"""The most that a plan can spend, worked out before any call."""

from collections.abc import Sequence

from swapgate.bench.plans import Pace, Plan
from swapgate.bench.preflight.sizes import case_bytes, largest_fragment, standing_bytes
from swapgate.core.money import format_money
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.engine import BaseEngine
from swapgate.core.spec.experiment import Gate
from swapgate.core.spec.suite import Case
from swapgate.core.wording import count
from swapgate.gate.sequential import MOST_ROUNDS, most_trials

# What a round's tool results are taken to be, since a function's cannot be known beforehand.
TOOL_RESULT_BYTES = 2000
_GUARD_NOTE_BYTES = 1500


def describe_ceiling(plan: Plan, pace: Pace | None = None) -> str:
    if not (bundles := plan.tried):
        return "No candidate is admitted, so nothing is run."
    sums: dict[str | None, float] = {}
    unbounded = []
    for bundle in bundles:
        tries = _tries(bundle, plan.fallback)
        if lacking := [engine for engine in tries if engine.price is None or engine.output_limit is None]:
            unbounded.append(f"{bundle.name} has no {'`price`' if lacking[0].price is None else '`max_tokens`'}")
            continue
        costs = _dearest_trials(bundle, tries, plan.cases)
        # Follow-ups could all fall on the dearest case.
        each = max(costs) if plan.trials == "auto" else sum(costs) / len(costs)
        sums[bundle.currency] = sums.get(bundle.currency, 0.0) + _most_trials(plan, bundle) * each
    text = f"At most {sum(_most_trials(plan, bundle) for bundle in bundles):,} trials"
    if unbounded:
        text += f". The most they can cost is unknown: {', '.join(unbounded)}."
    else:
        money = " and ".join(format_money(amount, currency) for currency, amount in sums.items())
        money += " (simulated)" if all(engine.simulated for bundle in bundles for engine in bundle.engines) else ""
        text += f" and {money}, if every turn takes all its rounds and tokens, with nothing cached or retried."
        guards = [checks for bundle in bundles for checks in bundle.guard_checks]
        text += " Judging costs extra." if any(checks.judge for checks in (*plan.cases, *guards)) else ""
    if plan.trials == "auto":
        first = _most_trials(plan, bundles[-1]) // MOST_ROUNDS * len(bundles)
        text += f" It stops once it can decide: the first round is {first:,} trials."
    if pace and pace.max_trials is not None:
        text += f" --max-trials ends it at {count(pace.max_trials, 'trial')}."
    if pace and pace.budget is not None:
        text += f" --budget ends it at {format_money(pace.budget, bundles[0].currency)}."
    return text


def _most_trials(plan: Plan, bundle: Bundle) -> int:
    if plan.trials != "auto":
        return plan.trials * len(plan.cases)
    # Each candidate could want the baseline's trials on other cases than the rest.
    sharers = len(plan.tried) - 1 if bundle is plan.bundles[0] else 1
    return sharers * most_trials(len(plan.cases), (plan.gate or Gate()).margin)


def _tries(bundle: Bundle, fall_back: bool) -> list[BaseEngine]:
    """The engines that one turn can ask, in order. A guard turns to the fallbacks even when failures do not."""
    first = [bundle.engine] * (1 + bundle.guard.retries if bundle.guard else 1)
    return [*first, *bundle.fallback] if bundle.guard or fall_back else first


def _dearest_trials(bundle: Bundle, tries: list[BaseEngine], cases: Sequence[Case]) -> list[float]:
    """For each case. A token is at least a byte, so bytes bound the input. A request carries all that came before."""
    fragment, rounds = largest_fragment(bundle), bundle.max_rounds if bundle.tool_names else 1
    standing = sum(standing_bytes(bundle, fragment).values())
    results = TOOL_RESULT_BYTES if bundle.tools else 0
    if bundle.knowledge and bundle.knowledge.tool:
        results += bundle.knowledge.most_found * fragment
    dearest_tool = max((tool.cost for tool in bundle.tools), default=0.0)

    def dearest(case: Case) -> float:
        most, asked = 0.0, case_bytes(case)
        size = standing + asked
        for engine in tries * len(case.questions):
            price, output = engine.price, engine.output_limit
            assert price is not None and output is not None
            sent = rounds * size + (output + results) * rounds * (rounds - 1) / 2
            most += (sent * max(price.input, price.cache_write or 0) + rounds * output * price.output) / 1e6
            most += rounds * dearest_tool
            size += rounds * (output + results) + (asked + _GUARD_NOTE_BYTES if bundle.guard else 0)
        return most

    return [dearest(case) for case in cases]
