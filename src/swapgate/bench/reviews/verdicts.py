"""A person's verdicts on a run's answers, and saving those answers as examples."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from swapgate.bench.authoring.editing import add_example
from swapgate.bench.authoring.trying import try_case
from swapgate.bench.results import Results
from swapgate.bench.reviews.grid import Grid
from swapgate.bench.suites import load_suite, select_cases
from swapgate.core.errors import BadInput, suggest
from swapgate.core.files.trees import DISK
from swapgate.core.spec.checks import TEXT_CHECKS
from swapgate.core.trial import Measurement, TrialKey
from swapgate.store.answers import digests_of
from swapgate.store.database import Store
from swapgate.store.reviews import Label, Review, all_reviews, delete_review, save_review
from swapgate.store.runs import now
from swapgate.store.trials import get_trial
from swapgate.store.watches import drifts_of

LABELS: tuple[Label, ...] = get_args(Label)
GOOD: tuple[Label, ...] = ("bench_error", "rightly_passed")
MAX_NOTE_CHARS = 10_000

# A case's id, and the digest of an answer to it.
AnswerKey = tuple[str, str]


class Taught(msgspec.Struct, frozen=True):
    """An answer saved as an example. `misjudged` holds what `check` now says of the case's examples."""

    suite: str
    case_id: str
    kind: str
    misjudged: list[str]


def labels_for(row: Measurement) -> tuple[Label, ...]:
    if row.success:
        return "rightly_passed", "wrongly_passed"
    # No reader can make an answer of an engine's failure.
    return ("substantive",) if row.answer_chars is None else ("bench_error", "length", "substantive")


def suggestion_for(row: Measurement) -> Label | None:
    return "length" if row.failed == "max_len" else None


def label_on(row: Measurement, review: Review) -> Label:
    """What a review means for this trial, which today's checks may have graded otherwise than the one read."""
    if row.success:
        return "rightly_passed" if review.label in (*GOOD, "length") else "wrongly_passed"
    return "bench_error" if review.label in GOOD else "length" if review.label == "length" else "substantive"


class Reading:
    """A stored run, as a reader meets it."""

    def __init__(self, store: Store, results: Results) -> None:
        if results.run is None or results.suite is None:
            raise BadInput("Saved measurements hold no answers to read. Name a stored run.")
        self.store, self.results, self.run, self.suite = store, results, results.run, results.suite
        self.drift = drifts_of(store, [self.run.id]).get(self.run.id)
        self.grid = Grid(results, (*self.drift.moved, *self.drift.confirmed) if self.drift else ())
        self._input_hashes: dict[str, str] = {}
        self._digests: dict[TrialKey, str] = {}
        self._looked_up: set[str] = set()
        self.near_misses: set[TrialKey] = set()

    def look_up(self, cases: set[str]) -> None:
        """Learn which answer each trial of these cases gave, and which are `near_misses`, all at once."""
        for key, digest, near_miss in digests_of(self.store, self.run.id, sorted(cases - self._looked_up)):
            if near_miss:
                self.near_misses.add(key)
            self._digests[key] = digest
        self._looked_up |= cases

    def answer_of(self, row: Measurement) -> AnswerKey:
        if row.case_id not in self._looked_up:
            self.look_up({row.case_id})
        return row.case_id, self._digests.get(row.key, "")

    def alike(self, row: Measurement) -> list[Measurement]:
        """The trials that gave this very answer, and so share its review."""
        answer = self.answer_of(row)
        return [other for other in self.grid.rows[row.case_id] if self.answer_of(other) == answer]

    def _input_hash(self, case_id: str) -> str:
        if case_id not in self._input_hashes:
            self._input_hashes[case_id] = self.suite.input_hash(self.grid.cases[case_id])
        return self._input_hashes[case_id]

    def reviews(self) -> dict[AnswerKey, Review]:
        """The reviews of answers to this run's questions, as the store has them now."""
        return {
            (review.case_id, review.answer_digest): review
            for review in all_reviews(self.store)
            if review.case_id in self.grid.rows and review.input_hash == self._input_hash(review.case_id)
        }

    def reviewed(self) -> dict[TrialKey, Review]:
        """The same, by the key of each trial that has one."""
        reviews = self.reviews()
        self.look_up(cases := {case_id for case_id, _ in reviews})
        rows = [row for case_id in cases for row in self.grid.rows[case_id]]
        return {row.key: review for row in rows if (review := reviews.get(self.answer_of(row)))}

    def rows_of(self, case_id: str, bundle: str | None = None, trial: int | None = None) -> list[Measurement]:
        if case_id not in self.grid.rows:
            raise BadInput(f"Run {self.run.id} has no trial of a case {case_id!r}. {suggest(case_id, self.grid.rows)}")
        if bundle is not None and bundle not in self.grid.bundles:
            raise BadInput(f"Run {self.run.id} has no bundle {bundle!r}. {suggest(bundle, self.grid.bundles)}")
        rows = self.grid.rows[case_id]
        if not (found := [row for row in rows if bundle in (None, row.bundle) and trial in (None, row.trial)]):
            raise BadInput(f"Case {case_id!r} has no such trial. Choose from: {_named(rows)}.")
        return found

    def _one_answer(self, rows: Sequence[Measurement]) -> Measurement:
        if len(distinct := {self.answer_of(row): row for row in reversed(rows)}) > 1:
            raise BadInput(
                f"Case {rows[0].case_id!r} has {len(distinct)} different answers. "
                f"Name one with --bundle and --trial: {_named(reversed(distinct.values()))}."
            )
        return rows[0]

    def mark(self, rows: Sequence[Measurement], label: str, note: str | None = None) -> Review:
        """Review the one answer, among these trials, that the label can apply to. With no `note`, the old one stays."""
        wanted = label.strip().lower().replace("-", "_").replace(" ", "_")
        if (known := next((name for name in LABELS if name == wanted), None)) is None:
            raise BadInput(f"{label!r} is not a label. {suggest(wanted, LABELS)}")
        if note and len(note) > MAX_NOTE_CHARS:
            raise BadInput(f"A note holds up to {MAX_NOTE_CHARS:,} characters. Shorten it.")
        if not (fitting := [row for row in rows if known in labels_for(row)]):
            row = rows[0]
            outcome = "passed" if row.success else "gave no answer" if row.answer_chars is None else "failed"
            raise BadInput(
                f"Case {row.case_id!r}, {_named([row])}, {outcome}, so it cannot be {known}. "
                f"Choose from: {', '.join(labels_for(row))}."
            )
        row = self._one_answer(fitting)
        case_id, digest = self.answer_of(row)
        old = self.reviews().get((case_id, digest))
        note = (old.note if old else "") if note is None else note.strip()
        saved_in = old.saved_in if old and (old.label in GOOD) == (known in GOOD) else None
        place = (self.run.id, row.bundle, row.trial)
        review = Review(case_id, self._input_hash(case_id), digest, known, note, now(), *place, saved_in)
        save_review(self.store, review)
        return review

    def _one_reviewed(self, rows: Sequence[Measurement]) -> tuple[Measurement, Review]:
        reviews = self.reviews()
        if not (read := [row for row in rows if self.answer_of(row) in reviews]):
            raise BadInput(f"Case {rows[0].case_id!r}, {_named(rows)}, has no review. Give it a label first.")
        row = self._one_answer(read)
        return row, reviews[self.answer_of(row)]

    def clear(self, rows: Sequence[Measurement]) -> Review:
        _, review = self._one_reviewed(rows)
        delete_review(self.store, review)
        return review

    def teach(self, rows: Sequence[Measurement], suite: Path | None = None) -> Taught:
        """Save a reviewed answer among its case's examples, in this suite or else in the run's own."""
        row, review = self._one_reviewed(rows)
        good = label_on(row, review) in GOOD
        if row.answer_chars is None or not (good or row.success or TEXT_CHECKS.intersection(row.failed.split())):
            raise BadInput(
                f"This trial failed {', '.join(row.failed.split())}, and no check of its text. An example is text "
                "alone, so it would teach the wrong thing. The review is kept."
            )
        path = suite or (Path(self.run.suite.path) if self.run.suite.path else None)
        if path is None or not DISK.is_file(path):
            where = f"There is no suite at {path}" if path else "This run's suite did not come from a file"
            raise BadInput(f"{where}. Name today's with --suite. The review is kept.")
        today = load_suite(path)
        (case,) = select_cases(today, ids=[row.case_id])
        if today.input_hash(case) != review.input_hash:
            raise BadInput(f"{path}: the input of case {case.id!r} has changed since this answer. Run it again.")
        answer = get_trial(self.store, self.run.id, row).answer
        (case,) = select_cases(add_example(path, case.id, "good" if good else "bad", answer), ids=[case.id])
        save_review(self.store, replace(review, saved_in=str(path)))
        return Taught(str(path), case.id, "good" if good else "bad", try_case(case)[0])


def _named(rows: Iterable[Measurement]) -> str:
    names = [f"{row.bundle} trial {row.trial}" for row in rows]
    return ", ".join(names[:12]) + ", …" * (len(names) > 12)
