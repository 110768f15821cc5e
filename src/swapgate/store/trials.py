"""Trials: the whole record of each, and beside it the figures that summaries read without opening it."""

from collections import Counter
from collections.abc import Awaitable, Iterator, Sequence

import msgspec
from sqlalchemy import Boolean, Column, Index, Integer, LargeBinary, String, Table, bindparam, func, select

from swapgate.core.digest import digest_bytes
from swapgate.core.run import Run
from swapgate.core.trial import Measurement, Trial, TrialKey
from swapgate.store.database import Store
from swapgate.store.runs import runs
from swapgate.store.schema import metadata

trials = Table(
    "trials",
    metadata,
    Column("run", String, nullable=False),
    Column("case_id", String, nullable=False),
    Column("bundle", String, nullable=False),
    Column("trial", Integer, nullable=False),
    Column("success", Boolean, nullable=False),
    Column("measurement", LargeBinary, nullable=False),
    Column("answer_digest", String, nullable=False),
    Column("near_miss", Boolean, nullable=False),
    # Last, so that SQLite reads the columns above without walking through a long answer.
    Column("record", LargeBinary, nullable=False),
    Index("trials_by_key", "run", "case_id", "bundle", "trial", unique=True),
)


_encode = msgspec.json.Encoder().encode
_decode_trial = msgspec.json.Decoder(Trial).decode
_decode_figures = msgspec.json.Decoder(Measurement).decode
_IN_ORDER = (trials.c.case_id, trials.c.bundle, trials.c.trial)
_ONE = select(trials.c.record).where(*[column == bindparam(column.name) for column in (trials.c.run, *_IN_ORDER)])
_BEYOND_THE_ANSWER = ("max_latency_ms", "max_cost")


def answer_digest(trial: Trial, measurement: Measurement) -> str:
    """The same for trials that said and did the same. The same words, too late or too dear, are another outcome."""
    conduct = [
        (turn.answer, turn.finish, turn.failure and turn.failure.kind)
        + ((turn.said, [(use.name, use.args, use.round) for use in turn.tools]) if turn.steps or turn.tools else ())
        for turn in trial.turns
    ]
    limits = measurement.failed and [check for check in _BEYOND_THE_ANSWER if check in measurement.failed]
    return digest_bytes(_encode((conduct, limits or None)))


def save_trial(store: Store, run_id: str, trial: Trial, measurement: Measurement) -> Awaitable[None]:
    """Done once the trial is committed."""
    row = {
        "run": run_id,
        "case_id": measurement.case_id,
        "bundle": measurement.bundle,
        "trial": measurement.trial,
        "success": measurement.success,
        "measurement": _encode(measurement),
        "answer_digest": answer_digest(trial, measurement),
        "near_miss": not measurement.passed and any(verdict.near_miss for verdict in trial.verdicts),
        "record": _encode(trial),
    }
    return store.writer.append((trials, row))


def measurements_of(store: Store, run_id: str) -> list[Measurement]:
    with store.read() as connection:
        rows = connection.scalars(select(trials.c.measurement).where(trials.c.run == run_id).order_by(*_IN_ORDER))
        return list(map(_decode_figures, rows.all()))


def count_trials(store: Store, run_id: str) -> int:
    with store.read() as connection:
        return connection.execute(select(func.count()).where(trials.c.run == run_id)).scalar_one()


def get_trial(store: Store, run_id: str, row: Measurement) -> Trial:
    key = {"run": run_id, "case_id": row.case_id, "bundle": row.bundle, "trial": row.trial}
    with store.read() as connection:
        return _decode_trial(connection.execute(_ONE, key).scalar_one())


def trials_of(
    store: Store, run_id: str, *, case_id: str | None = None, bundle: str | None = None, trial: int | None = None
) -> Iterator[Trial]:
    """Whole trials in the order of their keys, a few in memory at a time."""
    query = select(trials.c.record).where(trials.c.run == run_id).order_by(*_IN_ORDER)
    for column, value in zip(_IN_ORDER, (case_id, bundle, trial), strict=True):
        if value is not None:
            query = query.where(column == value)
    with store.read() as connection:
        yield from map(_decode_trial, connection.execution_options(yield_per=64).scalars(query))


def tally(store: Store, run_id: str) -> tuple[Counter[str], Counter[str]]:
    """Each bundle's trials, and its successes."""
    query = select(trials.c.bundle, trials.c.success, func.count()).where(trials.c.run == run_id)
    done: Counter[str] = Counter()
    won: Counter[str] = Counter()
    with store.read() as connection:
        for bundle, success, count in connection.execute(query.group_by(trials.c.bundle, trials.c.success)):
            done[bundle] += count
            won[bundle] += count if success else 0
    return done, won


def reopen_run(store: Store, run: Run, lost: Sequence[TrialKey]) -> None:
    """Clear the trials that are to be run again, in one step with the run's new record."""
    same_trial = [column == bindparam(f"lost_{column.name}") for column in _IN_ORDER]
    keys = [{"lost_bundle": bundle, "lost_case_id": case, "lost_trial": trial} for bundle, case, trial in lost]
    with store.write() as connection:
        if keys:
            connection.execute(trials.delete().where(trials.c.run == run.id, *same_trial), keys)
        connection.execute(runs.update().where(runs.c.id == run.id), {"record": _encode(run)})
