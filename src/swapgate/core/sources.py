"""Gathering a user's Python file and the modules of their project that it imports, with no key that they hold."""

import ast
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from swapgate.core.digest import digest
from swapgate.core.errors import BadInput
from swapgate.core.files.documents import read_text
from swapgate.core.files.trees import Tree

_TYPED_KEY = re.compile(
    r"""((?:key|token|secret|passw)\w{0,20}["']?\]?(?:: str)? ?[:=,] ?["']|["']Bearer |["'](?=sk-))"""
    r"""((?=[\w.+/=-]{0,200}\d)[\w.+/=-]{16,})(?=["'])""",
    re.IGNORECASE | re.ASCII,
)
_HIDDEN_KEY = re.compile(r"\[key hidden (\w{16})\]")
_typed_keys: dict[str, str] = {}


class Sources:
    """`homes` gives, for each name that is imported from the project, the folder in which it was found."""

    def __init__(self, entry: Path, project: Path, tree: Tree) -> None:
        self.texts: dict[Path, str] = {}
        self.homes: dict[str, Path] = {}
        self._tree = tree
        # Beside the file, as for a script; then upwards, as far as its package or the project goes.
        below_top = takewhile(lambda folder: project in folder.parents or self._is_package(folder), entry.parents)
        self._search = [entry.parent, *(folder.parent for folder in below_top)]
        self._add(entry)

    def _is_package(self, folder: Path) -> bool:
        return self._tree.is_file(folder / "__init__.py")

    def _add(self, file: Path) -> None:
        text = read_text(file, self._tree)
        self.texts[file] = without_keys(text)
        try:
            syntax = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise BadInput(f"{file}: not valid Python: {error}. Fix it there.") from None
        for level, parts in _imports(syntax):
            if not level:
                found = self._absolute(parts, file)
            elif level <= len(file.parents):
                found = self._files_along(file.parents[level - 1], parts, first=0)
            else:
                continue
            for module in found:
                if module not in self.texts:
                    self._add(module)

    def _absolute(self, parts: Sequence[str], importer: Path) -> list[Path]:
        top = parts[0]
        for home in [self.homes[top]] if top in self.homes else self._search:
            # In a package's own `email.py` or `redis.py`, an import of that name means the library.
            beside_script = home == self._search[0] and not self._is_package(home)
            if (top in sys.stdlib_module_names and not beside_script) or importer == home / f"{top}.py":
                continue
            if found := self._files_along(home, parts):
                self.homes[top] = home
                return found
        return []

    def _files_along(self, home: Path, parts: Sequence[str], first: int = 1) -> list[Path]:
        paths = [home.joinpath(*parts[:depth]) for depth in range(first, len(parts) + 1)]
        return [
            file for path in paths for file in files_of(path)[: 1 if path == home else 2] if self._tree.is_file(file)
        ]


def files_of(module: Path) -> tuple[Path, Path]:
    return module / "__init__.py", Path(f"{module}.py")


def _imports(syntax: ast.AST) -> Iterator[tuple[int, list[str]]]:
    """Each import, wherever it stands: how many dots it begins with, and the names after them."""
    for node in ast.walk(syntax):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            yield from ((node.level, [*module, alias.name]) for alias in node.names)


def without_keys(source: str) -> str:
    """The source as it is stored. A key typed into it is swapped for its hash."""

    def hidden(found: re.Match[str]) -> str:
        _typed_keys[digest(found[2])] = found[2]
        return f"{found[1]}[key hidden {digest(found[2])}]"

    return _TYPED_KEY.sub(hidden, source)


def with_keys(source: str, file: Path) -> str:
    """The source as it was written. In a later process, its keys come from the file."""

    def shown(found: re.Match[str]) -> str:
        if found[1] not in _typed_keys:
            with suppress(BadInput):
                without_keys(read_text(file))
        if found[1] not in _typed_keys:
            raise BadInput(
                f"{file} held what may be a key, which was not stored, and holds it no more. "
                "Restore it, or have the code read it from the environment and run again."
            )
        return _typed_keys[found[1]]

    return _HIDDEN_KEY.sub(shown, source)
