"""Where a user's files are read from: the disk, or one commit of their git repository."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Protocol
lazy import subprocess

from swapgate.core.errors import BadInput

MAX_FILE_BYTES = 256 * 1024 * 1024
_LINK_MODE = b"120000"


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
        def refuse(error: OSError) -> None:
            hidden = any(name.startswith(".") for name in Path(error.filename).relative_to(folder).parts)
            if isinstance(error, PermissionError) and not hidden:
                raise BadInput(f"{error.filename}: {error.strerror}. Make the folder readable, or move it away.")

        return sorted(Path(parent, name) for parent, _, names in os.walk(folder, onerror=refuse) for name in names)


DISK = Disk()


class Commit:
    """Every file as it was at one commit, under the paths that it has in the working tree."""

    def __init__(self, revision: str, near: Path) -> None:
        self._revision = revision
        self._root = next(folder for folder in (near.resolve(), *near.resolve().parents) if folder.is_dir())
        self._root = Path(os.fsdecode(self._git("rev-parse", "--show-toplevel")).strip())
        self.id = self._git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").decode().strip()
        entries = [entry.split(b"\t", 1) for entry in self._git("ls-tree", "-r", "-z", self.id).split(b"\0") if entry]
        self._files = {self._root / os.fsdecode(name) for _, name in entries}
        self._links = {self._root / os.fsdecode(name) for about, name in entries if about.startswith(_LINK_MODE)}
        self._listed: list[Path] = []
        self._fetched: dict[Path, bytes | None] = {}

    def read(self, path: Path) -> bytes:
        wanted = self._in_repository(path)
        if wanted not in self._fetched:
            # Whoever listed a folder reads its files of one kind, and a process for each would be slow.
            alike = [other for other in self._listed if other.suffix == wanted.suffix] if wanted in self._listed else []
            self._fetched |= self._blobs(alike or [wanted], "--follow-symlinks")
        if (content := self._fetched[wanted]) is None:
            raise BadInput(f"{path} is not in the commit {self._revision}. Commit it, or name another commit.")
        return content

    def is_file(self, path: Path) -> bool:
        return self._in_repository(path) in self._files

    def files_under(self, folder: Path) -> list[Path]:
        """Without the links that lead out of the folder, or to something hidden."""
        real = folder.resolve()
        inside = {path for path in self._files if path.is_relative_to(real) and "\n" not in str(path)}
        plain = inside - self._links
        for link, written in self._blobs(list(inside & self._links)).items():
            target = Path(os.path.normpath(link.parent / os.fsdecode(written or b"")))
            if target not in plain or any(part.startswith(".") for part in target.relative_to(real).parts):
                inside.remove(link)
        self._listed = sorted(inside)
        return [folder / path.relative_to(real) for path in self._listed]

    def _blobs(self, paths: list[Path], *options: str) -> dict[Path, bytes | None]:
        names = "".join(f"{self.id}:{Path(os.path.relpath(path, self._root)).as_posix()}\n" for path in paths)
        replies = BytesIO(self._git("cat-file", "--batch", *options, send=os.fsencode(names)) if paths else b"")
        found = {}
        for path in paths:
            *about, size = replies.readline().split()
            content = replies.read(int(size) + 1)[:-1] if size.isdigit() else None
            found[path] = content if about[1:] == [b"blob"] else None
        return found

    @staticmethod
    def _in_repository(path: Path) -> Path:
        return path.parent.resolve() / path.name

    def _git(self, *arguments: str, send: bytes = b"") -> bytes:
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
