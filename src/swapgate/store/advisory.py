"""PostgreSQL's advisory locks, by name. The server drops one when its holder's connection ends."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection, text
from sqlalchemy.exc import SQLAlchemyError

from swapgate.core.digest import digest

# The server ends a holder that goes silent, or one machine cut off by the network would hold up all the others.
_FOR_TRANSACTION = text(
    "SELECT set_config('idle_in_transaction_session_timeout', '5s', true), pg_advisory_xact_lock(:key)"
)


def lock_transaction(connection: Connection, name: str) -> None:
    """Wait for other transactions that hold this name. On SQLite, a transaction that writes is alone already."""
    if connection.dialect.name == "postgresql":
        connection.execute(_FOR_TRANSACTION, _key(name))


@contextmanager
def holding(connection: Connection, name: str, *, wait: bool) -> Iterator[bool]:
    """Hold the lock for the block, and say whether it could be had. The connection is of no use afterwards."""
    connection.execution_options(isolation_level="AUTOCOMMIT")
    try:
        taking = "SELECT true FROM pg_advisory_lock(:key)" if wait else "SELECT pg_try_advisory_lock(:key)"
        yield bool(connection.scalar(text(taking), _key(name)))
    finally:
        # The server frees a closed connection's lock only a moment later.
        with suppress(SQLAlchemyError):
            connection.execute(text("SELECT pg_advisory_unlock_all()"))
        connection.invalidate()


def is_held(connection: Connection, name: str) -> bool:
    return not connection.scalar(text("SELECT pg_try_advisory_xact_lock_shared(:key)"), _key(name))


def _key(name: str) -> dict[str, int]:
    return {"key": int(digest(name)[:15], 16)}
