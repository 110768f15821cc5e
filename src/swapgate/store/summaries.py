"""The headline figures of finished runs. They are derived, and kept only so that a list of runs opens no trial."""

from collections.abc import Collection

import msgspec
from sqlalchemy import Column, LargeBinary, String, Table, select

from swapgate.core.version import VERSION
from swapgate.store.database import Store
from swapgate.store.schema import metadata


class Headline(msgspec.Struct, frozen=True):
    """One bundle in one run. Only a candidate has a `verdict`."""

    trials: int
    successes: int
    pass_rate: float | None
    cost_per_success: float | None
    p95_latency_ms: float | None
    currency: str | None
    verdict: str | None


Summary = dict[str, Headline]

summaries = Table(
    "summaries",
    metadata,
    Column("run", String, primary_key=True),
    # Another version may derive them otherwise.
    Column("version", String, primary_key=True),
    Column("record", LargeBinary, nullable=False),
)


def save_summary(store: Store, run_id: str, summary: Summary) -> None:
    """The latest stands, since `watch` reopens a finished run to confirm a failure."""
    key, record = {"run": run_id, "version": VERSION}, {"record": msgspec.json.encode(summary)}
    with store.write() as connection:
        connection.execute(store.insert_if_new(summaries), key | record)
        connection.execute(summaries.update().filter_by(**key).values(record))


def summaries_of(store: Store, run_ids: Collection[str]) -> dict[str, Summary]:
    query = select(summaries.c.run, summaries.c.record).where(summaries.c.run.in_(run_ids))
    with store.read() as connection:
        rows = connection.execute(query.where(summaries.c.version == VERSION))
        return {run_id: msgspec.json.decode(record, type=Summary) for run_id, record in rows}
