"""Users' Python functions. Their source travels with the bundle or suite, so what runs is what was hashed."""

import ast
import atexit
import builtins
import importlib
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from itertools import starmap
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any
lazy import shutil
lazy import tempfile

from swapgate.core.digest import digest
from swapgate.core.errors import BadInput, suggest
from swapgate.core.files.documents import Place
from swapgate.core.files.reader import Reader
from swapgate.core.secrets import hide
from swapgate.core.sources import Sources, files_of, with_keys

# A folder's or a file's name may hold a dot, and a module's may not.
_DOT = "\N{MIDDLE DOT}"
_STARTS_PROCESSES = re.compile("multiprocessing|ProcessPool|joblib")


def attach_function(value: Any, reader: Reader, place: Place) -> str:
    """Take in `FILE.py:NAME`, with the modules of the user's project that it imports."""
    file, _, name = str(value).rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise reader.error(place, f"{value!r} does not name a function. Write it as FILE.py:NAME.")
    if ("program", file) not in reader.memo:
        path = reader.existing_file(file, place)
        found = Sources(path, reader.locate(".", place), reader.tree)
        root = Path(os.path.commonpath([*(source.parent for source in found.texts), *found.homes.values()]))
        sources = {source.relative_to(root).as_posix(): text for source, text in found.texts.items()}
        homes = {top: home.relative_to(root).as_posix() for top, home in found.homes.items()}
        program = {"folder": str(root), "sources": sources, "homes": homes}
        reader.memo["program", file] = reader.attach(path.relative_to(root).as_posix(), digest(sources), program)
    return f"{reader.memo['program', file]}:{name}"


def programs_in(attachments: dict[str, Any]) -> dict[str, Any]:
    return {key: program for key, program in attachments.items() if key.rpartition("@")[0].endswith(".py")}


def _entry(key: str, program: dict[str, Any]) -> Path:
    return Path(program["folder"], key.rpartition("@")[0])


def _files(program: dict[str, Any]) -> dict[Path, str]:
    return {Path(program["folder"], name): text for name, text in program["sources"].items()}


class _Package:
    """Serves stored sources that agree with each other, under names that follow their paths.

    Files share a module that both import. Another version of any goes into another package, and can run beside it.
    """

    def __init__(self, name: str, root: str) -> None:
        self._name, self._root = name, Path(root)
        self._offered: dict[str, Any] = {}
        self._versions: dict[Path, str] = {}
        self._loaders: dict[Path, _Loader] = {}
        self._folders: set[Path] = set()

    def can_hold(self, key: str, program: dict[str, Any]) -> bool:
        entry = _entry(key, program)
        if not entry.is_relative_to(self._root) or self._versions.get(entry, digest(program)) != digest(program):
            return False
        # A folder that is already served without its `__init__.py` cannot be given one.
        return all(
            self._loaders[file].source == text
            if file in self._loaders
            else not (file.name == "__init__.py" and file.parent in self._folders)
            for file, text in _files(program).items()
        )

    def add(self, key: str, program: dict[str, Any]) -> None:
        self._versions[_entry(key, program)] = digest(program)
        homes = {top: self.name_of(Path(program["folder"], home)) for top, home in program["homes"].items()}
        for file, text in _files(program).items():
            self._loaders.setdefault(file, _Loader(self.name_of(file.with_suffix("")), file, text, homes))
            self._folders.update(file.parents)

    def offer_to_children(self, key: str, program: dict[str, Any]) -> None:
        """A child process finds a function by its module's name, and inherits only `sys.path` to find it with."""
        if key in self._offered or not any(map(_STARTS_PROCESSES.search, program["sources"].values())):
            return
        self._offered[key] = program
        start = f"from {__name__} import serve_in_child\nserve_in_child(__name__, {self._root.anchor!r}, "
        (_folder_for_children() / f"{self._name}.py").write_text(f"{start}{self._offered!r})\n", encoding="utf-8")

    def name_of(self, module: Path) -> str:
        parts = module.relative_to(self._root).parts
        return ".".join([self._name, *(part.replace(".", _DOT) for part in parts)]).removesuffix(".__init__")

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, *parts = name.split(".")
        if package != self._name:
            return None
        module = self._root.joinpath(*(part.replace(_DOT, ".") for part in parts))
        loader = next((self._loaders[file] for file in files_of(module) if file in self._loaders), None)
        if not loader and module not in self._folders:
            return None
        spec = ModuleSpec(name, loader, origin=loader.path if loader else None)
        spec.has_location = loader is not None
        if module in self._folders:
            spec.submodule_search_locations = [str(module)]
        return spec


class _Loader(SourceFileLoader):
    """Takes the code from what was stored, and the data files beside it from the disk."""

    def __init__(self, name: str, file: Path, source: str, homes: dict[str, str]) -> None:
        super().__init__(name, str(file))
        self.source, self._homes = source, homes

    def get_code(self, fullname: str) -> CodeType:
        syntax = ast.parse(with_keys(self.source, Path(self.path)), self.path)
        for node in ast.walk(syntax):
            # A lazy `import app.db` would wait for a package named `app`, and ours is loaded under another name.
            if isinstance(node, ast.Import) and any(each.name.split(".")[0] in self._homes for each in node.names):
                node.is_lazy = node.is_lazy and not any("." in each.name for each in node.names)
        return compile(syntax, self.path, "exec")

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": self._import}
        super().exec_module(module)

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        top = name.partition(".")[0]
        home = None if level else self._homes.get(top)
        if home is None or (f"{home}.{top}" == self.name and self.path.endswith(f"{top}.py")):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{home}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{home}.{top}"]


_packages: list[_Package] = []


@cache
def _folder_for_children() -> Path:
    folder = tempfile.mkdtemp(prefix="swapgate-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    sys.path.append(folder)
    return Path(folder)


def serve_in_child(name: str, root: str, programs: dict[str, Any]) -> None:
    _packages.append(package := _Package(name, root))
    sys.meta_path.insert(0, package)
    sys.modules[name].__path__ = [root]
    for key, program in programs.items():
        package.add(key, program)


def _package_for(programs: dict[str, Any], root: str) -> _Package:
    package = next((known for known in _packages if all(starmap(known.can_hold, programs.items()))), None)
    if package is None:
        _packages.append(package := _Package(f"swapgate_program_{len(_packages)}", root))
        sys.meta_path.insert(0, package)
    for key, program in programs.items():
        package.add(key, program)
        package.offer_to_children(key, program)
    return package


def load_function(reference: str, attachments: dict[str, Any]) -> Callable[..., Any]:
    """The function that a reference made by `attach_function` stands for."""
    key, _, name = reference.rpartition(":")
    where = _entry(key, attachments[key])
    package = _package_for(programs_in(attachments), where.anchor)
    try:
        module = importlib.import_module(package.name_of(where.with_suffix("")))
        # This runs the import too, if the name comes from a lazy one.
        function: Callable[..., Any] | None = getattr(module, name, None)
    except BadInput:
        raise
    except (Exception, SystemExit) as error:
        problem = describe_error(error).replace(f"{package.name_of(Path(attachments[key]['folder']))}.", "")
        raise BadInput(f"{where} failed to load: {problem}. Fix it there.") from error
    if not callable(function):
        known = [known for known, value in vars(module).items() if callable(value)]
        raise BadInput(f"{where} has no function {name!r}. {suggest(name, known)}")
    return function


def describe_error(error: BaseException) -> str:
    """An exception from a user's code, in a line that is safe to store."""
    return hide(f"{type(error).__name__}: {error}").encode(errors="replace").decode()
