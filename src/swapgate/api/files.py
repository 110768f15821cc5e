"""Checking users' files."""

import warnings
from pathlib import Path

from swapgate.api import PathLike
from swapgate.bench.preflight.checking import Checked, check_files
from swapgate.core.errors import SwapgateWarning
from swapgate.store.location import exists
lazy from swapgate.bench.preflight.forecast import History
lazy from swapgate.store.database import Store, StoreUnavailable


def check(*files: PathLike, store: PathLike | None = None) -> list[Checked]:
    """Validate files and try each case's examples, with no paid call. Raises BadInput, naming every unusable file."""
    paths = [Path(file) for file in files]
    if not exists(store):
        return check_files(paths, None)
    try:
        with Store(store, create=False) as opened:
            return check_files(paths, History(opened))
    except StoreUnavailable as error:
        warnings.warn(f"The likely cost is unknown. {error}", SwapgateWarning, stacklevel=1)
        return check_files(paths, None)
