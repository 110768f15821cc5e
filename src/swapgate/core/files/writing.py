"""Writing a user's file in one step."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path


def write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """A crash or a full disk leaves the old file or the new one, never a part of either."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".swapgate-{os.urandom(4).hex()}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
