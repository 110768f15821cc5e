"""Releases, and the ledger of their steps. Nothing changes or deletes a step."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import msgspec
from sqlalchemy import Column, Connection, Integer, LargeBinary, String, Table, select

from swapgate.core.release import Release, Stage, Standing, Step, Tally
from swapgate.core.secrets import scrub
from swapgate.store.advisory import lock_transaction
from swapgate.store.database import Store
from swapgate.store.schema import metadata

releases = Table(
    "releases",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("stage", String, nullable=False),
    Column("tallies", LargeBinary, nullable=False),
    Column("record", LargeBinary, nullable=False),
)
steps = Table(
    "release_steps",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("release", String, nullable=False, index=True),
    Column("record", LargeBinary, nullable=False),
)

_LATEST = select(releases).order_by(releases.c.number.desc()).limit(1)
_decode_release = lru_cache(maxsize=4)(msgspec.json.Decoder(Release).decode)
_decode_tallies = msgspec.json.Decoder(dict[Stage, Tally]).decode


@contextmanager
def changing(store: Store) -> Iterator[Connection]:
    """A transaction beside which no other process changes a release."""
    with store.write() as connection:
        lock_transaction(connection, "release")
        yield connection


def standing_in(connection: Connection) -> Standing | None:
    """The latest release."""
    row = connection.execute(_LATEST).first()
    return Standing(_decode_release(row.record), row.stage, _decode_tallies(row.tallies)) if row else None


def latest_standing(store: Store) -> Standing | None:
    with store.read() as connection:
        return standing_in(connection)


def add_release(connection: Connection, standing: Standing) -> None:
    record = {"id": standing.release.id, "record": msgspec.json.encode(standing.release)}
    connection.execute(releases.insert(), record | _changing_part(standing))


def save_standing(connection: Connection, standing: Standing) -> None:
    connection.execute(releases.update().where(releases.c.id == standing.release.id), _changing_part(standing))


def _changing_part(standing: Standing) -> dict[str, str | bytes]:
    return {"stage": standing.stage, "tallies": msgspec.json.encode(standing.tallies)}


def add_step(connection: Connection, step: Step) -> None:
    connection.execute(steps.insert(), {"release": step.release, "record": msgspec.json.encode(scrub(step))})


def ledger_of(store: Store, release_id: str | None = None) -> list[Step]:
    """The steps of one release, or of all, oldest first."""
    query = select(steps.c.record).order_by(steps.c.number)
    with store.read() as connection:
        records = connection.scalars(query.where(steps.c.release == release_id) if release_id else query)
        return [msgspec.json.decode(record, type=Step) for record in records]
