"""The bearer token that every client must send."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from swapgate.core.errors import BadInput
from swapgate.core.secrets import read_key
from swapgate.store.database import Store
from swapgate.store.location import PRIVATE_NAME

VARIABLE = "SWAPGATE_TOKEN"


def gateway_token(store: Store) -> tuple[str, str]:
    """The token, and where a client can find it. With no variable set, one is made once and kept in a private file."""
    if os.environ.get(VARIABLE, "").strip():
        return str(read_key(VARIABLE, None)), f"the variable {VARIABLE}"
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state", "swapgate")
    path = (store.folder / PRIVATE_NAME if store.folder else state) / "token"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linked into place whole, so that gateways which start together agree on one.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as fresh, suppress(FileExistsError):
            fresh.write(secrets.token_urlsafe(32))
            fresh.flush()
            os.link(fresh.name, path)
    except OSError as error:
        raise BadInput(f"Cannot keep a token in {path}: {error.strerror}. Set {VARIABLE} instead.") from None
    return str(read_key(None, str(path))), str(path)
