"""Erasing the copies of a conversation that agent CLIs keep on this machine."""

from swapgate.core.calling import run_sync
from swapgate.core.errors import Unfinished
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.cli_engine import CliEngine
from swapgate.store.conversations import turns_of
from swapgate.store.database import Store
from swapgate.store.documents import get_document
lazy from swapgate.engines.cli.engine import erase_session


def erase_sessions(store: Store, name: str) -> None:
    """Call this before the turns are deleted, since only they say where the sessions are."""
    sessions = {
        (call.engine, call.session_id, record.document): None
        for record in turns_of(store, name)
        for call in record.turn.calls
    }
    for label, session_id, document in sessions:
        if not (session_id and document):
            continue
        for spec in get_document(store, document, Bundle).engines:
            if isinstance(spec, CliEngine) and spec.label == label:
                try:
                    run_sync(erase_session(spec, session_id))
                except OSError as error:
                    problem = f"{error.filename} holds a copy of {name!r}, and cannot be deleted: {error.strerror}."
                    raise Unfinished(f"{problem} Remove it by hand.") from None
