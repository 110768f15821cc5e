"""Checks on an answer's length, time and cost. What is unknown is never within a limit."""

import unicodedata

from swapgate.checks.observed import Observed
from swapgate.core.money import format_money, total
from swapgate.core.trial import Verdict


def max_len(limit: int, observed: Observed) -> Verdict:
    length = len(unicodedata.normalize("NFC", observed.last.answer.strip()))
    over = f", {length - limit} over" if length > limit else ""
    return Verdict("max_len", length <= limit, f"{length} characters, limit {limit}{over}")


def max_latency_ms(limit: float, observed: Observed) -> Verdict:
    latency_ms = total(turn.latency_ms for turn in observed.turns)
    if latency_ms is None:
        return Verdict("max_latency_ms", False, "the latency is unknown", error=True)
    return Verdict("max_latency_ms", latency_ms <= limit, f"{latency_ms:.0f} ms, limit {limit:g}")


def max_cost(limit: float, observed: Observed) -> Verdict:
    cost = total(turn.cost for turn in observed.turns)
    if cost is None:
        return Verdict("max_cost", False, "the cost is unknown: there is no `price`, or no usage", error=True)
    # A cost of exactly the limit must not fail over the last binary digit.
    return Verdict("max_cost", cost <= limit * (1 + 1e-9), f"{format_money(cost)}, limit {format_money(limit)}")
