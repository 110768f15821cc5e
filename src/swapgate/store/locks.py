"""Named locks across processes. The system drops them when their holder dies, so none is ever stale."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import text

from swapgate.core.digest import digest
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.location import PRIVATE_NAME


@contextmanager
def try_lock(store: Store, name: str) -> Iterator[bool]:
    """Hold the lock for the block if it is free, and say whether it was."""
    if store.folder is None:
        key = {"key": int(digest(name)[:15], 16)}
        with store.read() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT")
            held = bool(connection.scalar(text("SELECT pg_try_advisory_lock(:key)"), key))
            try:
                yield held
            finally:
                if held:
                    connection.execute(text("SELECT pg_advisory_unlock(:key)"), key)
        return
    from filelock import FileLock, Timeout

    lock = FileLock(store.folder / PRIVATE_NAME / "locks" / digest(name), thread_local=False)
    try:
        (store.folder / PRIVATE_NAME).mkdir(mode=0o700, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        yield False
        return
    except OSError as error:
        raise StoreUnavailable(f"The store {store.name} cannot be written: {error.strerror}.") from None
    try:
        yield True
    finally:
        lock.release()
