"""The history that `watch` tests against, kept for each suite's name and bundle's hash."""

from collections.abc import Collection, Iterator, Sequence

import msgspec
from sqlalchemy import Boolean, Column, Index, Integer, LargeBinary, String, Table, select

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


def watch_history(store: Store, suite: str, bundle_hash: str, cases: Collection[str]) -> Iterator[list[Observation]]:
    """What each run saw of these cases, from the newest back to their reference.

    Two suites can have one name, so a run that has none of the cases is passed over.
    """
    query = select(watches.c.is_reference, watches.c.observations).order_by(watches.c.number.desc())
    query = query.where(watches.c.suite == suite, watches.c.bundle == bundle_hash)
    with store.read() as connection, connection.execution_options(yield_per=16).execute(query) as rows:
        for is_reference, batch in rows:
            observations = msgspec.json.decode(batch, type=list[Observation])
            if any(not seen.outcomes.keys().isdisjoint(cases) for seen in observations):
                yield observations
                if is_reference:
                    return


def drifts_of(store: Store, run_ids: Sequence[str]) -> dict[str, Drift]:
    """What `watch` found in each of these runs that it made."""
    with store.read() as connection:
        rows = connection.execute(select(watches.c.run, watches.c.drift).where(watches.c.run.in_(run_ids)))
        return {run_id: msgspec.json.decode(drift, type=Drift) for run_id, drift in rows}
