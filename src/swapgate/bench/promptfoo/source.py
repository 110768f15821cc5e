"""A promptfoo configuration, the files that it names, and what could not be carried over from it."""

import glob
from pathlib import Path
from typing import Any

import msgspec

from swapgate.core.files.documents import read_document
from swapgate.core.files.reader import Reader
from swapgate.core.files.trees import DISK
from swapgate.core.secrets import scrub

Keys = dict[str, Any]

FILE = "file://"
DATA_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl")
_MOST_VALUES = 5_000_000


class Unconvertible(Exception):
    """Says why one part of a configuration has no equal here."""


class Remark(msgspec.Struct, frozen=True):
    """`where` is a place in the configuration, and `cases` are the written cases that it bears on."""

    where: str
    what: str
    cases: list[str] = []


class Source:
    def __init__(self, path: Path) -> None:
        self.folder = path.absolute().parent
        self._reader = Reader(read_document(path))
        self._root = self._reader.resolve(Any, self._reader.document.data)
        self._values = 0
        self._losses: dict[tuple[str, str], list[str]] = {}
        self._notes: dict[tuple[str, str], list[str]] = {}
        try:
            self.config = self._dereferenced(self._root)
        except RecursionError:
            raise self._reader.error((), "a `$ref` here leads back to itself. Break the circle.") from None
        if not isinstance(self.config, dict) or not self.config.keys() & {"prompts", "providers", "targets", "tests"}:
            raise self._reader.error((), "this is not a promptfoo configuration. Name its promptfooconfig.yaml.")

    def lose(self, where: str, what: str, *cases: str) -> None:
        """Record something that was not converted."""
        self._losses.setdefault((where, what), []).extend(cases)

    def note(self, where: str, what: str) -> None:
        """Record something that was converted, and needs a look."""
        self._notes.setdefault((where, what), [])

    @property
    def losses(self) -> list[Remark]:
        return [scrub(Remark(*remark, cases)) for remark, cases in self._losses.items()]

    @property
    def notes(self) -> list[Remark]:
        return [scrub(Remark(*remark)) for remark in self._notes]

    def files(self, reference: str) -> list[Path]:
        """What a path or a pattern names. Nothing is ever fetched."""
        name = reference.removeprefix(FILE)
        if "://" in name:
            raise Unconvertible(f"{name.partition('://')[0]}:// is not fetched. Save it as a file")
        found = [self.folder / match for match in sorted(glob.glob(name, root_dir=self.folder, recursive=True))]
        if not (files := [path for path in found or [self.folder / name] if DISK.is_file(path)]):
            is_code = ":" in name or Path(name).suffix in (".py", ".js", ".mjs", ".cjs", ".ts")
            raise Unconvertible(f"{name} is code, which is not run" if is_code else f"there is no file {name}")
        return files

    def data(self, path: Path) -> Any:
        if path.suffix not in DATA_SUFFIXES:
            raise Unconvertible(f"{path.name} is not YAML or JSON, and code is not run")
        reader = Reader(read_document(path))
        return reader.resolve(Any, reader.document.data)

    def loaded(self, value: Any) -> Any:
        """A value, or what the data file that it names holds."""
        return self.data(self.files(value)[0]) if is_file(value) else value

    def _dereferenced(self, value: Any) -> Any:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise self._reader.error((), f"its `$ref`s make over {_MOST_VALUES:,} values. Split it.")
        if isinstance(value, list):
            return [self._dereferenced(item) for item in value]
        if not isinstance(value, dict):
            return value
        if isinstance(pointer := value.get("$ref"), str) and pointer.startswith("#/"):
            target = self._root
            try:
                for step in pointer[2:].split("/"):
                    target = target[int(step) if isinstance(target, list) else step]
            except LookupError, TypeError, ValueError:
                # One inside a JSON Schema points into that schema.
                return value
            return self._dereferenced(target)
        return {key: self._dereferenced(item) for key, item in value.items()}


def is_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def mapping(value: Any, name: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise Unconvertible(f"{name} is not a mapping of keys")
    return value or {}
