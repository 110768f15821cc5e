"""The page that GitHub Actions shows for a job."""

import os
import warnings

from swapgate.core.errors import SwapgateWarning

# Past this, GitHub drops the whole summary of a step.
_MOST_BYTES_A_STEP = 1024 * 1024


def summary_file() -> str | None:
    return os.environ.get("GITHUB_STEP_SUMMARY") or None


def add_to_summary(path: str, markdown: str) -> None:
    """A summary that cannot be written is only a warning: the exit code belongs to the decision."""
    content = f"\n{markdown}\n".encode()
    try:
        with open(path, "a+b") as file:
            file.seek(0)
            # One step often compares, and then reports in several formats.
            if content in file.read(_MOST_BYTES_A_STEP):
                return
            if file.tell() + len(content) <= _MOST_BYTES_A_STEP:
                file.write(content)
                return
        problem = "it would pass GitHub's limit of 1 MiB a step"
    except OSError as error:
        problem = str(error.strerror)
    warnings.warn(f"Nothing was added to the job summary {path}: {problem}.", SwapgateWarning, stacklevel=1)
