"""Writing out the examples that ship with the package."""

from pathlib import Path

from swapgate.api import PathLike
from swapgate.core.errors import BadInput, suggest
from swapgate.core.files.writing import write_whole

_EXAMPLES = Path(__file__).parent.parent / "examples"


def write_example(name: str, folder: PathLike) -> list[Path]:
    """Copy an example into a folder. A file that the user has changed is never overwritten."""
    known = sorted(path.name for path in _EXAMPLES.iterdir() if path.is_dir())
    if name not in known:
        raise BadInput(f"There is no example {name!r}. {suggest(name, known)}")
    files = {
        Path(folder, source.relative_to(_EXAMPLES / name)): source.read_bytes()
        for source in sorted((_EXAMPLES / name).rglob("*"))
        if source.is_file() and "__pycache__" not in source.parts
    }
    return write_new_files(files)


def write_new_files(files: dict[Path, bytes]) -> list[Path]:
    """Write them all, or none if that would overwrite something different."""
    try:
        for target, content in files.items():
            if target.exists() and target.read_bytes() != content:
                raise BadInput(f"{target} exists and differs. Nothing was written; name another folder.")
        for target, content in files.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            write_whole(target, [content])
    except OSError as error:
        raise BadInput(f"Cannot write {target}: {error.strerror}. Name another folder.") from None
    return list(files)
