"""Whether a process that uses the store is still alive. The system says so, by a lock that dies with its holder."""

import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path

lazy from filelock import FileLock, Timeout

from swapgate.store import advisory
from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.location import PRIVATE_NAME

# A file younger than this may be one whose process is about to lock it.
_SETTLED_S = 60


class Presence:
    """One lock for the whole process, however many conversations it holds. Use it from one thread at a time."""

    def __init__(self, store: Store) -> None:
        self.id = os.urandom(8).hex()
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
                held.enter_context(advisory.holding(held.enter_context(store.read()), self.id, wait=True))
            self._held = held.pop_all()
        return True

    def release(self) -> None:
        if self._held:
            self._held.close()
            self._held = None

    def _hold_file(self, held: ExitStack, folder: Path) -> None:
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
            return advisory.is_held(connection, presence_id)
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
