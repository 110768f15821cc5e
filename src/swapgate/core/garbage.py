"""Running Python's cycle collector less often, for work that makes many objects and few cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_SELDOM = (50_000, 20, 100)


@contextmanager
def seldom_collected() -> Iterator[None]:
    """The program's own setting is back afterwards. One that collects more seldom still, or never, is left alone."""
    before = gc.get_threshold()
    changes = 0 < before[0] < _SELDOM[0]
    if changes:
        gc.set_threshold(*_SELDOM)
    try:
        yield
    finally:
        if changes:
            gc.set_threshold(*before)
