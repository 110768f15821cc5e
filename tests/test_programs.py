"""Users' Python files run as they do in the user's own project, from the source that was hashed."""

import subprocess

import pytest

import swapgate
from swapgate.core.programs import load_function

FEATURES = """
from __future__ import annotations
import dataclasses, importlib.resources, pathlib, pickle, typing

@dataclasses.dataclass
class Order:
    kind: typing.ClassVar[str] = "order"
    number: int

def f():
    import late
    from . import beside
    assert pickle.loads(pickle.dumps(Order(1))) == Order(1) and typing.get_type_hints(Order)["number"] is int
    data = (pathlib.Path(__file__).parent / "data.txt").read_text()
    assert importlib.resources.files(beside).joinpath("more.txt").read_text() == "more"
    return late.Y + beside.E + data
"""
POOLED = """
from concurrent.futures import ProcessPoolExecutor

def work():
    from words import WORD
    return WORD

def f():
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(work).result()
"""
RETURNS = "\ndef f():\n    return WORD"
WORD = "WORD = 'yes'"
LAYOUTS = {
    "features": {
        "tools.py": FEATURES,
        "late.py": "Y = 'y'",
        "beside/__init__.py": "E = 'e'",
        "beside/more.txt": "more",
        "data.txt": "s",
    },
    "own package by name": {
        "app/tools.py": "from app.db import WORD" + RETURNS,
        "app/__init__.py": "",
        "app/db.py": "import app.words\nWORD = app.words.WORD",
        "app/words.py": WORD,
    },
    "the package above": {"src/app/tools/shop.py": "from ..db import WORD" + RETURNS, "src/app/db.py": WORD},
    "a name in __init__": {"app/tools.py": "from . import WORD" + RETURNS, "app/__init__.py": WORD},
    "in __init__ itself": {"app/__init__.py": "from .db import WORD" + RETURNS, "app/db.py": WORD},
    "from the project's root": {"evals/tools.py": "from app.db import WORD" + RETURNS, "app/db.py": WORD},
    "named like a library": {
        "app/tools.py": "import json\nfrom .msgspec import WORD\njson.dumps" + RETURNS,
        "app/__init__.py": "",
        "app/json.py": "",
        "app/msgspec.py": "import msgspec\nWORD = msgspec.json.decode('\"yes\"')",
    },
    "lazy imports": {
        "tools.py": "lazy import app.db\nlazy from words import S\ndef f():\n    return app.db.YE + S",
        "app/db.py": "lazy from . import more\nlazy from .more import E\nYE = more.Y + E",
        "app/more.py": "Y, E = 'y', 'e'",
        "words.py": "S = 's'",
    },
    "two lazy imports from one package": {
        "tools.py": "lazy import app.db\nlazy import app.more\ndef f():\n    return app.db.Y + app.more.ES",
        "app/db.py": "Y = 'y'",
        "app/more.py": "ES = 'es'",
    },
    "a process pool": {"tools.py": POOLED, "words.py": WORD},
    "odd names": {"v1.2 копия/my-tools.v2.py": "from words import WORD" + RETURNS, "words.py": WORD},
}


def bundle_with(project, *calls, name="a.yaml"):
    tools = [{"name": f"t{number}", "call": call, "effect": "read"} for number, call in enumerate(calls)]
    rules = [{"when": {"round": 1}, "call": {"name": "t0"}}, {"say": "$result"}]
    return project.write(name, {"engine": {"kind": "emulator", "script": {"rules": rules}}, "tools": tools})


def functions_of(bundle):
    return [load_function(tool.call, bundle.attachments) for tool in bundle.tools]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_project_runs_from_its_stored_source_and_every_module_is_in_the_hash(project, layout):
    files = [project.write(name, text) for name, text in LAYOUTS[layout].items()]
    path = bundle_with(project, f"{next(iter(LAYOUTS[layout]))}:f")
    bundle, hashes = swapgate.load_bundle(path), set()
    modules = [file for file in files if file.suffix == ".py" and file.read_text()]
    for file in modules:
        file.write_text(f"{file.read_text()}\nraise SystemExit")
        hashes.add(swapgate.load_bundle(path).hash)
    assert len(hashes - {bundle.hash}) == len(modules)
    assert functions_of(bundle)[0]() == "yes"


def test_two_files_of_a_bundle_share_a_module_that_both_import(project):
    project.write("orders.py", "import db\ndef add():\n    db.rows.append(1)")
    project.write("billing/count.py", "from db import rows\ndef count():\n    return len(rows)")
    project.write("db.py", "rows = []")
    add, count = functions_of(swapgate.load_bundle(bundle_with(project, "orders.py:add", "billing/count.py:count")))
    add()
    assert count() == 1


def test_a_module_that_two_documents_name_is_loaded_once(project):
    project.write("db.py", "def rows(kept=[]):\n    return kept")
    project.write("other.py", "def f(): ...")
    paths = bundle_with(project, "db.py:rows"), bundle_with(project, "db.py:rows", "other.py:f", name="b.yaml")
    first, second = (functions_of(swapgate.load_bundle(path))[0] for path in paths)
    assert first() is second()


def test_a_baseline_from_git_runs_its_own_version_of_a_package(project):
    project.write("app/tools.py", "def f():\n    from app.db import WORD\n    return WORD")
    project.write("app/db.py", WORD)
    bundle_with(project, "app/tools.py:f")
    for step in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "."]):
        subprocess.run(["git", *step], check=True, capture_output=True)
    project.write("app/db.py", "WORD = 'no'")
    sides = {"baseline": {"git": "HEAD", "path": "a.yaml"}, "candidates": ["a.yaml"]}
    experiment = {"suite": project.suite().name, **sides, "trials": 1, "gate": {"regression": "strict"}}
    results = swapgate.compare(project.write("experiment.yaml", experiment))
    assert {name: figures.successes for name, figures in results.bundles.items()} == {"a@HEAD": 1, "a": 0}


@pytest.mark.parametrize("define", ["def", "async def"])
def test_a_tool_that_exits_fails_its_trial_and_does_not_end_the_command_green(project, define):
    project.write("tools.py", f"import sys\n{define} f():\n    sys.exit(0)")
    assert swapgate.run(project.suite(), bundle_with(project, "tools.py:f")).exit_code == 1
    assert "SystemExit" in next(swapgate.trials()).answer


def test_a_key_typed_into_the_code_is_used_and_never_stored_even_across_resume(project):
    code = "API_KEY = 'made-up-0123456789abcdef'\ndef f():\n    return 'yes' if API_KEY[-3:] == 'def' else 'no'"
    project.write("tools.py", code)
    project.cli("run", project.suite(3), bundle_with(project, "tools.py:f"), "--max-trials", 1, code=4)
    project.write("tools.py", code.replace("0123", "9999"))
    assert "holds it no more" in project.cli("resume", "latest", code=2).err
    project.write("tools.py", code)
    project.cli("resume", "latest", code=0)
    assert b"0123456789abcdef" not in project.stored_bytes()


def test_a_function_whose_lazy_import_fails_is_a_named_error(project):
    project.write("own.py", "lazy from not_installed import f")
    with pytest.raises(swapgate.BadInput, match=r"own\.py failed to load: ModuleNotFoundError"):
        functions_of(swapgate.load_bundle(bundle_with(project, "own.py:f")))


@pytest.mark.parametrize("role", ["tool", "engine"])
def test_an_annotation_may_name_what_only_a_type_checker_imports(project, role):
    project.write("own.py", "def f(context: Customer, input: Question = None) -> Answer:\n    return 'yes'")
    engine = {"kind": "python", "call": "own.py:f", "effects": "none"}
    bundle = bundle_with(project, "own.py:f") if role == "tool" else project.write("a.yaml", {"engine": engine})
    assert swapgate.Bot(bundle).ask("hello").text == "yes"
