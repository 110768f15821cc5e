"""Users' Python functions. Their source travels with the bundle or suite, so what runs is what was hashed."""

import ast
import builtins
import importlib
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from swapgate.core.digest import digest
from swapgate.core.documents import Place, read_text
from swapgate.core.errors import BadInput, suggest
from swapgate.core.reader import Reader
from swapgate.core.secrets import hide
from swapgate.core.trees import Tree


def attach_function(value: Any, reader: Reader, place: Place) -> str:
    """Take in `FILE.py:NAME`, with the modules beside that file which it imports."""
    file, _, name = str(value).rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise reader.error(place, f"{value!r} does not name a function. Write it as FILE.py:NAME.")
    if ("program", file) not in reader.memo:
        path = reader.existing_file(file, place)
        sources: dict[str, str] = {}
        _collect(path.name, path.parent, reader.tree, sources)
        program = {"folder": str(path.parent), "sources": sources}
        reader.memo["program", file] = reader.attach(path.name, digest(sources), program)
    return f"{reader.memo['program', file]}:{name}"


def _collect(name: str, folder: Path, tree: Tree, sources: dict[str, str]) -> None:
    sources[name] = read_text(folder / name, tree)
    try:
        syntax = ast.parse(sources[name])
    except (SyntaxError, ValueError) as error:
        raise BadInput(f"{folder / name}: not valid Python: {error}. Fix it there.") from None
    for parts in _imported(syntax, name.split("/")[:-1]):
        for depth in range(1, len(parts) + 1):
            for candidate in _files_of("/".join(parts[:depth])):
                if candidate not in sources and tree.is_file(folder / candidate):
                    _collect(candidate, folder, tree, sources)


def _imported(syntax: ast.AST, package: list[str]) -> Iterator[list[str]]:
    for node in ast.walk(syntax):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            module = node.module.split(".") if node.module else []
            yield from ([*base, *module, alias.name] for alias in node.names)


def _files_of(module_path: str) -> tuple[str, str]:
    return f"{module_path}/__init__.py", f"{module_path}.py"


class _Importer:
    """Serves one program's stored sources as a package of its own, so that two versions can run side by side."""

    def __init__(self, package: str, folder: str, sources: dict[str, str]) -> None:
        self._package, self._folder, self._sources = package, folder, sources
        self._local_names = {name.split("/")[0].removesuffix(".py") for name in sources}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != self._package:
            return None
        inner = inner.replace(".", "/")
        file = next((file for file in _files_of(inner) if file in self._sources), None)
        is_package = not inner or any(stored.startswith(f"{inner}/") for stored in self._sources)
        if not file and not is_package:
            return None
        spec = ModuleSpec(name, self, loader_state=file)  # type: ignore[arg-type]
        if is_package:
            spec.submodule_search_locations = [str(Path(self._folder, inner))]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if file := module.__spec__ and module.__spec__.loader_state:
            module.__file__ = str(Path(self._folder, file))
            vars(module)["__builtins__"] = {**vars(builtins), "__import__": self._import}
            exec(compile(self._sources[file], module.__file__, "exec"), vars(module))

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        top = name.partition(".")[0]
        if level or top not in self._local_names:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self._package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self._package}.{top}"]


def load_function(reference: str, attachments: dict[str, Any]) -> Callable[..., Any]:
    """The function that a reference made by `attach_function` stands for."""
    key, _, name = reference.rpartition(":")
    program, file = attachments[key], key.rpartition("@")[0]
    where = Path(program["folder"], file)
    package = f"swapgate_program_{digest([key, program['folder']])}"
    if package not in sys.modules:
        sys.meta_path.insert(0, _Importer(package, program["folder"], program["sources"]))
    try:
        module = importlib.import_module(f"{package}.{file.removesuffix('.py')}")
    except (Exception, SystemExit) as error:
        raise BadInput(f"{where} failed to load: {describe_error(error)}. Fix it there.") from error
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        known = [known for known, value in vars(module).items() if callable(value)]
        raise BadInput(f"{where} has no function {name!r}. {suggest(name, known)}")
    return function


def describe_error(error: BaseException) -> str:
    """An exception from a user's code, in a line that is safe to store."""
    return hide(f"{type(error).__name__}: {error}").encode(errors="replace").decode()
