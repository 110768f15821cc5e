"""What `grade` and `regrade` share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Annotated

import typer

from swapgate.core.errors import Unfinished

JudgeConcurrency = Annotated[int, typer.Option(help="Trials with a judge or a Python check in flight at once.")]


@contextmanager
def grading() -> Iterator[None]:
    """What users' checks print goes to standard error."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except KeyboardInterrupt:
        raise Unfinished("Interrupted. The answers are untouched: give the command again.") from None
