"""What is kept of a finished run's figures, only to save time: its headlines and, if it is large, all its results."""

from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

import msgspec

from swapgate.bench.results import Results, load_results, stored_bundles, stored_suite
from swapgate.core.run import Run
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.snapshots import save_snapshot, snapshot_of
from swapgate.store.summaries import Headline, Summary, save_summary
from swapgate.store.trials import count_trials

# Fewer are derived afresh well within a page's time.
LARGE_TRIALS = 5_000


def keep_summary(store: Store, results: Results) -> Summary:
    """Those of a finished run are stored, if the store will take them: what is not there is derived again."""
    verdicts = {decision.candidate: decision.verdict for decision in results.decisions}
    summary = {
        name: Headline(
            f.trials, f.successes, f.pass_rate, f.cost_per_success, f.p95_latency_ms, f.currency, verdicts.get(name)
        )
        for name, f in results.bundles.items()
    }
    if (run := results.run) and run.finished:
        with suppress(StoreUnavailable):
            save_summary(store, run.id, summary)
            if results.trials > LARGE_TRIALS:
                save_snapshot(store, run.id, _snapshot(results))
    return summary


def _snapshot(results: Results) -> bytes:
    table = results.table
    if not table.rounds:
        # A run that was just played has its rows as they arrived.
        in_order = attrgetter("case_id", "trial")
        table = replace(table, bundles={name: sorted(rows, key=in_order) for name, rows in table.bundles.items()})
    return msgspec.msgpack.encode(Results(table, results.bundles, results.decisions, results.run))


def kept_results(store: Store, run: Run) -> Results:
    """The same as `load_results` gives, from the run's snapshot where there is a sound one."""
    if content := snapshot_of(store, run.id):
        with suppress(msgspec.DecodeError):
            kept = msgspec.msgpack.decode(content, type=Results)
            # `watch` reopens a finished run to confirm a failure.
            if (kept.run, kept.trials) == (run, count_trials(store, run.id)):
                return replace(kept, suite=stored_suite(store, run), specs=stored_bundles(store, run))
    results = load_results(store, run)
    if results.trials > LARGE_TRIALS:
        keep_summary(store, results)
    return results
