"""Deciding on what was already measured."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from swapgate.api import PathLike
from swapgate.bench.measurements import load_measurements
from swapgate.bench.results import Results, summarize, with_decisions
lazy from swapgate.api.results import results


def decide(
    source: PathLike,
    *,
    candidates: Sequence[str] = (),
    baseline: str | None = None,
    summary: bool = False,
    store: PathLike | None = None,
) -> Results:
    """What `swapgate gate` does, on a measurements file or a stored run. It calls and changes nothing."""
    path = Path(source)
    if os.path.isfile(path) or path.suffix or len(path.parts) > 1:
        measured = summarize(load_measurements(path))
    else:
        measured = results(str(source), store=store)
    return replace(measured, decisions=[]) if summary else with_decisions(measured, candidates, baseline)
