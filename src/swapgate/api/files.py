"""Checking users' files."""

from pathlib import Path

from swapgate.api import PathLike
from swapgate.bench.checking import Checked, check_files
from swapgate.bench.forecast import History
from swapgate.store.database import Store
from swapgate.store.location import exists


def check(*files: PathLike, store: PathLike | None = None) -> list[Checked]:
    """Validate files and try each case's examples, with no paid call. Raises BadInput, naming every unusable file."""
    paths = [Path(file) for file in files]
    if not exists(store):
        return check_files(paths, None)
    with Store(store, create=False) as opened:
        return check_files(paths, History(opened))
