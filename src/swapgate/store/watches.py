"""The history that `watch` tests against, kept for each suite's name and bundle's hash."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import Boolean, Column, Index, Integer, LargeBinary, String, Table, func, select

from swapgate.core.run import Run
from swapgate.core.watch import Drift, Observation
from swapgate.store.database import Store
from swapgate.store.schema import metadata

watches = Table(
    "watches",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("run", String, nullable=False, unique=True),
    Column("suite", String, nullable=False),
    Column("bundle", String, nullable=False),
    Column("is_reference", Boolean, nullable=False),
    Column("drift", LargeBinary, nullable=False),
    Column("observations", LargeBinary, nullable=False),
    Index("watches_by_subject", "suite", "bundle", "number"),
)


def save_watch(store: Store, run: Run, observations: Sequence[Observation], drift: Drift) -> None:
    row = {
        "run": run.id,
        "suite": run.suite.name,
        "bundle": run.bundles[0].hash,
        "is_reference": drift.status == "reference",
        "drift": msgspec.json.encode(drift),
        "observations": msgspec.json.encode(observations),
    }
    with store.write() as connection:
        connection.execute(watches.insert(), row)


def watch_history(store: Store, suite: str, bundle_hash: str, most: int) -> tuple[list[Observation], int]:
    """What was seen since the latest reference, oldest first, and how many runs have been tested against it."""
    ours = (watches.c.suite == suite, watches.c.bundle == bundle_hash)
    start = select(func.max(watches.c.number)).where(*ours, watches.c.is_reference).scalar_subquery()
    since = (*ours, watches.c.number >= start)
    with store.read() as connection:
        count = connection.execute(select(func.count()).where(*since)).scalar_one()
        newest = select(watches.c.observations).where(*since).order_by(watches.c.number.desc()).limit(most)
        batches = [msgspec.json.decode(batch, type=list[Observation]) for batch in connection.scalars(newest)]
    return [observation for batch in reversed(batches) for observation in batch], max(count - 1, 0)


def drifts_of(store: Store, run_ids: Sequence[str]) -> dict[str, Drift]:
    """What `watch` found in each of these runs that it made."""
    with store.read() as connection:
        rows = connection.execute(select(watches.c.run, watches.c.drift).where(watches.c.run.in_(run_ids)))
        return {run_id: msgspec.json.decode(drift, type=Drift) for run_id, drift in rows}
