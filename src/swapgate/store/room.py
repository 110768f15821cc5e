"""Whether a store that has failed can take records again. A full disk can still be read, so only a write tells."""

import asyncio
import os

from swapgate.store.database import Store, StoreUnavailable
from swapgate.store.documents import documents

# Far more than a turn takes, or a disk with a little left would pass the probe and still lose the turn.
_PROBE_BYTES = 2**20
_PROBE_ID = "probe"


class Room:
    """Set `in_doubt` when a write has failed. Until then, this costs nothing."""

    def __init__(self, store: Store) -> None:
        self.in_doubt = False
        self._store = store
        self._probing: asyncio.Task[str | None] | None = None

    async def fault(self) -> str | None:
        """Why the store still cannot be written. Those who ask at once share one probe."""
        if not self.in_doubt:
            return None
        if self._probing is None or self._probing.done():
            self._probing = asyncio.create_task(asyncio.to_thread(self._probe))
        return await asyncio.shield(self._probing)

    def _probe(self) -> str | None:
        row = {"id": _PROBE_ID, "content": os.urandom(_PROBE_BYTES)}
        try:
            with self._store.write() as connection:
                connection.execute(self._store.insert_if_new(documents), row)
            with self._store.write() as connection:
                connection.execute(documents.delete().where(documents.c.id == _PROBE_ID))
        except StoreUnavailable as error:
            return str(error)
        self.in_doubt = False
        return None
