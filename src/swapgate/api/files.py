"""Checking users' files."""

from pathlib import Path

from swapgate.api import PathLike
from swapgate.bench.checking import Checked, check_files


def check(*files: PathLike) -> list[Checked]:
    """Validate suites, bundles, experiments and measurements, with no paid call. Raises BadInput at a fault."""
    return check_files([Path(file) for file in files])
