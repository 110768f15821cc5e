"""Reviewing a run's answers without the pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from swapgate.api import PathLike
from swapgate.bench.results import load_results
from swapgate.bench.reviews.queue import Reason, reading_queue
from swapgate.bench.reviews.scores import Scores, scores_of
from swapgate.bench.reviews.verdicts import Reading, Taught, suggestion_for
from swapgate.store.database import Store
from swapgate.store.reviews import Label, Review
from swapgate.store.runs import find_run
from swapgate.store.trials import get_trial


class Unread(msgspec.Struct, frozen=True):
    """An answer that waits for a reader. `failed` gives each failed check's evidence."""

    reason: Reason
    case_id: str
    bundle: str
    trial: int
    answer: str
    failed: dict[str, str]
    suggested: Label | None
    synthetic: bool


@contextmanager
def _reading(run: str, store: PathLike | None) -> Iterator[Reading]:
    with Store(store, create=False) as opened:
        yield Reading(opened, load_results(opened, find_run(opened, run)))


def review_queue(run: str = "latest", *, limit: int | None = None, store: PathLike | None = None) -> list[Unread]:
    """A run's answers that have no review yet, in the order in which to read them."""
    with _reading(run, store) as reading:
        reviews, found = reading.reviews(), []
        for reason, row, _ in [item for item in reading_queue(reading) if item.answer not in reviews][:limit]:
            trial = get_trial(reading.store, reading.run.id, row)
            failed = {verdict.check: verdict.evidence for verdict in trial.verdicts if not verdict.ok}
            place = (row.case_id, row.bundle, row.trial)
            found.append(Unread(reason, *place, trial.answer, failed, suggestion_for(row), reading.run.simulated))
        return found


def add_review(
    run: str,
    case: str,
    label: str,
    *,
    bundle: str | None = None,
    trial: int | None = None,
    note: str | None = None,
    store: PathLike | None = None,
) -> Review:
    """Label an answer. `bundle` and `trial` are needed only where the label fits several different answers."""
    with _reading(run, store) as reading:
        return reading.mark(reading.rows_of(case, bundle, trial), label, note)


def clear_review(
    run: str, case: str, *, bundle: str | None = None, trial: int | None = None, store: PathLike | None = None
) -> Review:
    """Take a review back."""
    with _reading(run, store) as reading:
        return reading.clear(reading.rows_of(case, bundle, trial))


def save_example(
    run: str,
    case: str,
    *,
    bundle: str | None = None,
    trial: int | None = None,
    suite: PathLike | None = None,
    store: PathLike | None = None,
) -> Taught:
    """Save a reviewed answer among its case's examples, in the run's own suite file unless another is named."""
    with _reading(run, store) as reading:
        return reading.teach(reading.rows_of(case, bundle, trial), Path(suite) if suite else None)


def review_scores(run: str = "latest", *, store: PathLike | None = None) -> Scores:
    """A run's raw and reviewed counts, and how often each check agrees with the reader."""
    with _reading(run, store) as reading:
        return scores_of(reading.grid, reading.reviewed())
