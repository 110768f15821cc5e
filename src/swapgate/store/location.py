"""Finding the store, or making one."""

import os
import warnings
from pathlib import Path

from swapgate.core.errors import BadInput, SwapgateWarning

FOLDER_NAME = ".swapgate"
DATABASE_NAME = "store.sqlite"
PRIVATE_NAME = "private"


class StoreCreated(SwapgateWarning):
    """Announces a new store."""


class NotAFolder(BadInput):
    """A file stands where the store is said to be."""


def locate(named: str | Path | None = None) -> Path | str:
    """The store's folder or PostgreSQL URL: as named, else from SWAPGATE_STORE, else the nearest one, else here."""
    named = named or os.environ.get("SWAPGATE_STORE")
    if named and "://" in str(named):
        if not str(named).startswith(("postgresql://", "postgres://")):
            raise BadInput("A store is a folder or a postgresql:// URL. Correct --store or SWAPGATE_STORE.")
        return str(named)
    if named:
        if os.path.isfile(folder := Path(os.path.expanduser(named)).absolute()):
            raise NotAFolder(f"{folder} is a file, and a store is a folder. Correct --store or SWAPGATE_STORE.")
        return folder
    here = Path.cwd()
    nearby = (folder / FOLDER_NAME for folder in (here, *here.parents))
    return next((folder for folder in nearby if folder.is_dir()), here / FOLDER_NAME)


def exists(named: str | Path | None = None) -> bool:
    place = locate(named)
    return isinstance(place, str) or os.path.exists(place / DATABASE_NAME)


def prepare(folder: Path) -> None:
    """Make the folder and its database private, since they hold users' text, and keep them out of git."""
    if exists(folder):
        return
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / ".gitignore").exists():
            # A folder that the user named may hold their own files too.
            is_ours = not any(folder.iterdir())
            (folder / ".gitignore").write_text("*\n" if is_ours else f"/{DATABASE_NAME}*\n/{PRIVATE_NAME}/\n")
        (folder / DATABASE_NAME).touch(mode=0o600)
    except OSError as error:
        raise BadInput(f"Cannot make a store in {folder}: {error.strerror}. Name another with --store.") from None
    warnings.warn(f"Results are kept in a new store, {folder}", StoreCreated, stacklevel=1)
