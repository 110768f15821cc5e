"""A run's headline figures, for lists and charts of many runs."""

from swapgate.bench.results import Results
from swapgate.store.database import Store
from swapgate.store.summaries import Headline, Summary, save_summary


def keep_summary(store: Store, results: Results) -> Summary:
    """Those of a finished run are stored."""
    verdicts = {decision.candidate: decision.verdict for decision in results.decisions}
    summary = {
        name: Headline(f.trials, f.pass_rate, f.cost_per_success, f.p95_latency_ms, f.currency, verdicts.get(name))
        for name, f in results.bundles.items()
    }
    if results.run and results.run.finished:
        save_summary(store, results.run.id, summary)
    return summary
