"""Named locks across processes. The system drops them when their holder dies, so none is ever stale."""

from collections.abc import Iterator
from contextlib import contextmanager

lazy from filelock import FileLock, Timeout

from swapgate.core.digest import digest
from swapgate.store import advisory
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.location import PRIVATE_NAME


@contextmanager
def try_lock(store: Store, name: str) -> Iterator[bool]:
    """Hold the lock for the block if it is free, and say whether it was."""
    if store.folder is None:
        with store.read() as connection, advisory.holding(connection, name, wait=False) as held:
            yield held
        return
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
