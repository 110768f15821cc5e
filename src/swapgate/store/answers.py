"""What the pages and reports read of a run's answers."""

from collections.abc import Iterator, Sequence

import msgspec
from sqlalchemy import select

from swapgate.core.trial import Trial, TrialKey
from swapgate.store.database import Store
from swapgate.store.trials import trials

_CASES_A_QUERY = 500


class _Answered(msgspec.Struct, gc=False):
    answer: str = ""


class _Answers(msgspec.Struct, gc=False):
    """A trial's record, of which only the answers are decoded."""

    turns: list[_Answered]


_decode_answers = msgspec.json.Decoder(_Answers).decode


def digests_of(store: Store, run_id: str, case_ids: Sequence[str]) -> Iterator[tuple[TrialKey, str, bool]]:
    """Each trial of these cases, with its `answer_digest` and whether it is a near miss."""
    query = select(*trials.c["bundle", "case_id", "trial", "answer_digest", "near_miss"]).filter_by(run=run_id)
    for start in range(0, len(case_ids), _CASES_A_QUERY):
        with store.read() as connection:
            rows = connection.execute(query.where(trials.c.case_id.in_(case_ids[start : start + _CASES_A_QUERY]))).all()
        for bundle, case_id, trial, digest, near_miss in rows:
            yield (bundle, case_id, trial), digest, near_miss


def answers_of(store: Store, run_id: str) -> Iterator[tuple[str, str]]:
    """Every answer of a run with its case's id, a few in memory at a time."""
    query = select(trials.c.case_id, trials.c.record).filter_by(run=run_id)
    with store.read() as connection:
        for case_id, record in connection.execution_options(yield_per=64).execute(query):
            for turn in _decode_answers(record).turns:
                yield case_id, turn.answer


def failures_of(store: Store, run_id: str, bundle: str) -> Iterator[Trial]:
    """A bundle's trials that are no success, whole, a few in memory at a time."""
    query = select(trials.c.record).filter_by(run=run_id, bundle=bundle, success=False)
    with store.read() as connection:
        for record in connection.execution_options(yield_per=64).scalars(query.order_by(*trials.c["case_id", "trial"])):
            yield msgspec.json.decode(record, type=Trial)
