"""Whether a process that uses the store is still alive. The system says so, by a lock that dies with its holder."""

import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from sqlalchemy import text

from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.location import PRIVATE_NAME

# A file younger than this may be one whose process is about to lock it.
_SETTLED_S = 60


class Presence:
    """One lock for the whole process, however many conversations it holds. Use it from one thread at a time."""

    def __init__(self, store: Store) -> None:
        self.id = os.urandom(8).hex()[:15]
        self._store = store
        self._held: ExitStack | None = None

    def hold(self) -> bool:
        """Take the lock unless it is held, and say whether it had to be taken. PostgreSQL may have dropped it."""
        store = self._store
        if self._held and (store.folder or is_alive(store, self.id)):
            return False
        self.release()
        with ExitStack() as held:
            if store.folder:
                self._hold_file(held, _folder(store.folder))
            else:
                connection = held.enter_context(store.read()).execution_options(isolation_level="AUTOCOMMIT")
                # Closing the connection for good is what frees the lock.
                held.callback(connection.invalidate)
                connection.execute(text("SELECT pg_advisory_lock(:key)"), {"key": int(self.id, 16)})
            self._held = held.pop_all()
        return True

    def release(self) -> None:
        if self._held:
            self._held.close()
            self._held = None

    def _hold_file(self, held: ExitStack, folder: Path) -> None:
        from filelock import FileLock

        try:
            folder.parent.mkdir(mode=0o700, exist_ok=True)
            held.callback((folder / self.id).unlink, missing_ok=True)
            held.enter_context(FileLock(folder / self.id, thread_local=False))
        except OSError as error:
            raise StoreUnavailable(f"The store {self._store.name} cannot be written: {error.strerror}.") from None
        for path in folder.iterdir():
            with suppress(FileNotFoundError):
                if path.stat().st_mtime < time.time() - _SETTLED_S:
                    is_alive(self._store, path.name)


def is_alive(store: Store, presence_id: str) -> bool:
    """A dead process's file is removed on the way. No id is used twice, so that is safe."""
    if store.folder is None:
        with store.read() as connection:
            key = {"key": int(presence_id, 16)}
            return not connection.scalar(text("SELECT pg_try_advisory_xact_lock_shared(:key)"), key)
    from filelock import FileLock, Timeout

    path = _folder(store.folder) / presence_id
    try:
        with FileLock(path, blocking=False):
            pass
    except Timeout:
        return True
    path.unlink(missing_ok=True)
    return False


def _folder(store_folder: Path) -> Path:
    return store_folder / PRIVATE_NAME / "processes"
