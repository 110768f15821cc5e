"""Turning live turns into cases."""

from pathlib import Path
from typing import Any

from swapgate.api import PathLike
from swapgate.bench.authoring.capturing import Captured, capture_turn
from swapgate.store.database import Store


def capture(turn: str, into: PathLike, *, store: PathLike | None = None, **keys: Any) -> Captured:
    """Add a live turn to a suite, with personal numbers masked. `keys` are the case's own, such as `expect_any`."""
    with Store(store, create=False) as opened:
        return capture_turn(opened, turn, Path(into), keys)
