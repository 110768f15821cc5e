"""Runs, and the trials that each expects."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec
from sqlalchemy import Column, Integer, LargeBinary, String, Table, select

from swapgate.core.errors import BadInput, suggest
from swapgate.core.run import Run
from swapgate.core.trial import Slot
from swapgate.store.database import Store
from swapgate.store.schema import metadata

runs = Table(
    "runs",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("record", LargeBinary, nullable=False),
)
expected = Table(
    "expected",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("run", String, nullable=False, index=True),
    Column("slots", LargeBinary, nullable=False),
)

_decode_run = msgspec.json.Decoder(Run).decode


def now() -> str:
    """The present moment, as every record states it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def create_run(store: Store, run: Run, slots: Sequence[Slot]) -> None:
    """Write a run with its first expected trials, before any call."""
    with store.write() as connection:
        connection.execute(runs.insert(), {"id": run.id, "record": msgspec.json.encode(run)})
        connection.execute(expected.insert(), {"run": run.id, "slots": msgspec.json.encode(slots)})


def expect_more(store: Store, run_id: str, slots: Sequence[Slot]) -> None:
    with store.write() as connection:
        connection.execute(expected.insert(), {"run": run_id, "slots": msgspec.json.encode(slots)})


def update_run(store: Store, run: Run) -> None:
    with store.write() as connection:
        connection.execute(runs.update().where(runs.c.id == run.id), {"record": msgspec.json.encode(run)})


def expected_slots(store: Store, run_id: str) -> list[Slot]:
    with store.read() as connection:
        batches = connection.scalars(select(expected.c.slots).where(expected.c.run == run_id).order_by("number")).all()
    return [slot for batch in batches for slot in msgspec.json.decode(batch, type=list[Slot])]


def list_runs(store: Store, limit: int | None = None) -> list[Run]:
    """The newest first."""
    with store.read() as connection:
        records = connection.scalars(select(runs.c.record).order_by(runs.c.number.desc()).limit(limit))
        return [_decode_run(record) for record in records]


def find_run(store: Store, name: str) -> Run:
    """A run by its id, or `latest`."""
    query = select(runs.c.record).order_by(runs.c.number.desc()).limit(1)
    with store.read() as connection:
        record = connection.scalar(query if name == "latest" else query.where(runs.c.id == ascii(name)[1:-1]))
    if record is not None:
        return _decode_run(record)
    recent = [run.id for run in list_runs(store, 20)]
    if not recent:
        raise BadInput(f"The store {store.name} has no runs yet. Make one with `swapgate run` or `swapgate compare`.")
    raise BadInput(f"The store {store.name} has no run {name!r}. {suggest(name, ['latest', *recent])}")
