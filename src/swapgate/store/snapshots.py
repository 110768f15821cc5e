"""What was derived from a large run, kept so that its pages open at once. Nothing but the pages reads it."""

from sqlalchemy import Column, LargeBinary, String, Table, select

from swapgate.core.version import VERSION
from swapgate.store.database import Store
from swapgate.store.schema import metadata

snapshots = Table(
    "snapshots",
    metadata,
    Column("run", String, primary_key=True),
    # Another version may derive it otherwise.
    Column("version", String, nullable=False),
    Column("content", LargeBinary, nullable=False),
)


def save_snapshot(store: Store, run_id: str, content: bytes) -> None:
    with store.write() as connection:
        connection.execute(snapshots.delete().filter_by(run=run_id))
        connection.execute(store.insert_if_new(snapshots), {"run": run_id, "version": VERSION, "content": content})


def snapshot_of(store: Store, run_id: str) -> bytes | None:
    with store.read() as connection:
        content: bytes | None = connection.scalar(select(snapshots.c.content).filter_by(run=run_id, version=VERSION))
    return content
