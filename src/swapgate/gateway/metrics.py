"""The gateway's figures, for Prometheus. No label holds anything that a client chose."""

from collections.abc import Callable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from swapgate.store.turns import LiveTurn

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128)


class Metrics:
    def __init__(self, in_flight: Callable[[], float]) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        Gauge("swapgate_turns_in_flight", "Turns being answered.", registry=self._registry).set_function(in_flight)
        self._seconds = Histogram(
            "swapgate_turn_seconds", "A turn's latency.", ["bundle"], buckets=_SECONDS, registry=self._registry
        )
        self._turns = self._counter("turns", "Turns, by `answered` or the error's code.", "bundle", "outcome")
        self._cost = self._counter("cost", "What is known to be spent, in the bundle's currency.", "bundle")
        self._unpriced = self._counter("turns_of_unknown_cost", "Turns whose cost is not known in full.", "bundle")
        self._held = self._counter("guard_interventions", "Answers that the guard held back.", "bundle")
        self.refused = self._counter("requests_refused", "Requests turned away before any turn.", "code")
        self.feedback = self._counter("feedback", "Feedback on turns.", "bundle", "ok")
        self._series = cache(self._find_series)

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"swapgate_{name}", meaning, labels, registry=self._registry)

    def _find_series(self, bundle: str, outcome: str) -> tuple[Counter, Histogram, Counter]:
        return self._turns.labels(bundle, outcome), self._seconds.labels(bundle), self._cost.labels(bundle)

    def count(self, record: LiveTurn, outcome: str, seconds: float) -> None:
        bundle, turn = record.bundle, record.turn
        turns, latencies, spent = self._series(bundle, outcome)
        turns.inc()
        latencies.observe(seconds)
        if (cost := turn.cost) is None:
            self._unpriced.labels(bundle).inc()
            cost = turn.known_cost
        if cost:
            spent.inc(cost)
        if turn.interventions:
            self._held.labels(bundle).inc(len(turn.interventions))

    def render(self) -> bytes:
        return generate_latest(self._registry)
