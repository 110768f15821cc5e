"""The public Python functions. Import them from `swapgate` itself."""

from pathlib import Path

PathLike = str | Path
