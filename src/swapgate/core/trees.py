"""Where a user's files are read from: the disk, or one commit of their git repository."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Protocol

from swapgate.core.errors import BadInput

MAX_FILE_BYTES = 256 * 1024 * 1024


class Tree(Protocol):
    def read(self, path: Path) -> bytes: ...

    def is_file(self, path: Path) -> bool: ...

    def files_under(self, folder: Path) -> list[Path]: ...


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path.") from None


class Disk:
    def read(self, path: Path) -> bytes:
        with opened(path) as file:
            size = os.fstat(file.fileno()).st_size
            # A pipe tells no size.
            content = b"" if size > MAX_FILE_BYTES else file.read(size or MAX_FILE_BYTES + 1)
        if max(size, len(content)) > MAX_FILE_BYTES:
            raise BadInput(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB a file. Split it.")
        return content

    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path)

    def files_under(self, folder: Path) -> list[Path]:
        return sorted(Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


DISK = Disk()


class Commit:
    """Every file as it was at one commit, under the paths that it has in the working tree."""

    def __init__(self, revision: str, near: Path) -> None:
        self._revision = revision
        self._root = next(folder for folder in (near.resolve(), *near.resolve().parents) if folder.is_dir())
        self._root = Path(os.fsdecode(self._git("rev-parse", "--show-toplevel")).strip())
        self.id = self._git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
        names = self._git("ls-tree", "-r", "-z", "--name-only", self.id).split(b"\0")
        self._files = {self._root / os.fsdecode(name) for name in names if name}

    def read(self, path: Path) -> bytes:
        name = Path(os.path.relpath(self._in_repository(path), self._root)).as_posix()
        found = self._git("cat-file", "--batch", "--follow-symlinks", send=os.fsencode(f"{self.id}:{name}\n"))
        header, _, content = found.partition(b"\n")
        if header.split()[1:2] != [b"blob"]:
            raise BadInput(f"{path} is not in the commit {self._revision}. Commit it, or name another commit.")
        return content[:-1]

    def is_file(self, path: Path) -> bool:
        return self._in_repository(path) in self._files

    def files_under(self, folder: Path) -> list[Path]:
        real = folder.resolve()
        return sorted(folder / path.relative_to(real) for path in self._files if path.is_relative_to(real))

    @staticmethod
    def _in_repository(path: Path) -> Path:
        return path.parent.resolve() / path.name

    def _git(self, *arguments: str, send: bytes = b"") -> bytes:
        import subprocess

        try:
            done = subprocess.run(["git", "-C", self._root, *arguments], input=send, capture_output=True, check=False)
        except FileNotFoundError:
            raise BadInput("A baseline taken from git needs the `git` command. Install it.") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()
            raise BadInput(
                f"git cannot read {self._revision!r} in {self._root}: {said}. Check the name, and `git fetch` it."
            )
        return done.stdout
