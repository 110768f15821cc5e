"""The connection to a store: SQLite in a folder, or PostgreSQL by URL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, Insert, Table, create_engine, event, make_url
from sqlalchemy.exc import DBAPIError, IntegrityError
lazy from filelock import FileLock
lazy from sqlalchemy.dialects import postgresql, sqlite

from swapgate.core.errors import BadInput, Unfinished
from swapgate.core.secrets import hide, remember
from swapgate.store import advisory, schema
from swapgate.store.location import DATABASE_NAME, exists, locate, prepare
from swapgate.store.writer import Groups

_BUSY_TIMEOUT_S = 30
# Left to the system, a broken network is noticed after 15 minutes or more. libpq's `tcp_user_timeout` is in ms.
_NETWORK_WAITS = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}


class StoreUnavailable(Unfinished):
    """The store cannot be read or written."""


class Store:
    def __init__(self, named: str | Path | None = None, *, create: bool = True) -> None:
        """Open the store. With `create` off, one that is not there is bad input, and nothing is made."""
        place, self._writing = locate(named), threading.Lock()
        self.folder = place if isinstance(place, Path) else None
        if isinstance(place, Path):
            if not create and not exists(place):
                raise BadInput(f"There is no store at {place}. Make a run first, or name its store with --store.")
            prepare(place)
            self.name, self.engine = str(place), _sqlite(place / DATABASE_NAME)
        else:
            self.engine = _postgres(place)
            self.name = self.engine.url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        try:
            self._bring_up_to_date()
        except BaseException:
            self.engine.dispose()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for name in vars(self).keys() & {"writer", "reader"}:
            getattr(self, name).close()
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._naming_faults(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, flush: bool = True) -> Iterator[Connection]:
        """One transaction. On SQLite it takes the write lock at once, so what it reads stays true.

        Without `flush`, it does not wait for the disk, and a power cut may undo it.
        """
        with (
            self._in_turn() if self.folder else nullcontext(),
            self._naming_faults(),
            self.engine.begin() as connection,
        ):
            if self.folder:
                if connection.info.get("flush", True) != flush:
                    connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if flush else 'NORMAL'}")
                    connection.info["flush"] = flush
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif not flush:
                connection.exec_driver_sql("SET LOCAL synchronous_commit=off")
            yield connection

    def is_reachable(self) -> bool:
        try:
            with self.read() as connection:
                return schema.revision_of(connection) is not None
        except StoreUnavailable:
            return False

    @cached_property
    def writer(self) -> Groups:
        return Groups(self.write)

    @cached_property
    def reader(self) -> Groups:
        return Groups(self.read)

    def insert_if_new(self, table: Table) -> Insert:
        """An insert that leaves an existing row with the same key as it is."""
        if self.folder:
            return sqlite.insert(table).on_conflict_do_nothing()
        return postgresql.insert(table).on_conflict_do_nothing()

    def _bring_up_to_date(self) -> None:
        with self.read() as connection:
            if schema.revision_of(connection) == schema.REVISION:
                return
        with self.write() as connection:
            advisory.lock_transaction(connection, "schema")
            schema.bring_up_to_date(connection)

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """SQLite waits for its lock by sleeping, so a busy thread could starve the others of this process."""
        if not self._writing.acquire(timeout=_BUSY_TIMEOUT_S):
            raise StoreUnavailable(f"The store {self.name} has been locked for {_BUSY_TIMEOUT_S} s. Try again.")
        try:
            yield
        finally:
            self._writing.release()

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except DBAPIError as error:
            cure = "Check its free space and permissions" if self.folder else "Check that its server is reachable"
            said = " ".join(str(error.orig).split())
            if getattr(error.orig, "sqlite_errorname", "") == "SQLITE_BUSY":
                cure = "Close the program that holds a transaction open in it"
            raise StoreUnavailable(hide(f"The store {self.name} failed: {said}. {cure}, then try again.")) from error


def _sqlite(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _BUSY_TIMEOUT_S, "isolation_level": None},
        max_overflow=-1,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
            # SQLite does not wait for its turn at this one change, so two first commands would collide.
            with FileLock(f"{path}.lock"):
                connection.execute("PRAGMA journal_mode=WAL")
        # A commit is flushed to the disk, so that it outlives a power cut. Rows share the flush by going in groups.
        connection.execute("PRAGMA synchronous=FULL")

    return engine


def _postgres(address: str) -> Engine:
    try:
        url = make_url(address).set(drivername="postgresql+psycopg")
        if url.password:
            remember(url.password, surely=False)
        waits = {name: value for name, value in _NETWORK_WAITS.items() if name not in url.query}
        return create_engine(url, pool_pre_ping=True, max_overflow=-1, connect_args=waits)
    except ImportError:
        raise BadInput("A PostgreSQL store needs its driver. Install swapgate with the `postgres` extra.") from None
    except ValueError:
        raise BadInput("The store's URL is malformed. Write it as postgresql://USER@HOST:PORT/DATABASE.") from None
