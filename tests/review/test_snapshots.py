"""A large run's pages open from a snapshot, which must say what the raw facts say."""

from contextlib import closing

import pytest
from msgspec import json
from review.conftest import ODD_ID

import swapgate
from swapgate.bench.summaries import LARGE_TRIALS, kept_results
from swapgate.review.shelf import Shelf
from swapgate.store.answers import failures_of
from swapgate.store.database import Store
from swapgate.store.snapshots import save_snapshot, snapshot_of


def as_data(results):
    return json.decode(json.encode(results))


@pytest.mark.parametrize("trials", [2, "auto"])
def test_a_snapshot_gives_the_results_of_the_raw_facts_and_an_unsound_one_is_replaced(project, emulator, trials):
    server = emulator({"when": {"model": "new", "user": "question 77"}, "say": "no"}, {"say": "yes"})
    suite = project.suite(LARGE_TRIALS // (2 if trials == "auto" else 4) + 1)
    files = suite, project.bundle("old", server), project.bundle("new", server)
    run = swapgate.compare(*files, trials=trials, concurrency=64).run
    small = swapgate.run(project.suite(1, "small.yaml"), files[1]).run
    derived = swapgate.results(run.id)
    with Store() as store:
        assert snapshot_of(store, small.id) is None
        written = snapshot_of(store, run.id)
        assert written
        assert as_data(kept_results(store, run)) == as_data(derived)
        save_snapshot(store, small.id, written)
        assert kept_results(store, small) == swapgate.results(small.id)
        save_snapshot(store, run.id, written[:-10])
        assert as_data(kept_results(store, run)) == as_data(derived)
        assert len(snapshot_of(store, run.id)) == len(written)
    assert swapgate.runs()[1].successes == {name: figures.successes for name, figures in derived.bundles.items()}


def test_snapshots_search_and_failures_work_on_either_database(either_store, compare):
    run = compare()
    with Store() as store, closing(Shelf(store, [])) as shelf:
        for content in (b"first", b"second"):
            save_snapshot(store, run, content)
        assert snapshot_of(store, run) == b"second"
        assert shelf.open(run).matching("СОВСЕМ еще") == {ODD_ID}
        assert {trial.slot.case_id for trial in failures_of(store, run, "old")} == {"long", "synonym"}
