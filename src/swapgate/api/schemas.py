"""JSON Schemas of users' files, which give editors completion."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from swapgate.api import PathLike
from swapgate.bench.measurements import MeasuredRow, MeasurementsFile
from swapgate.core.errors import BadInput, suggest
from swapgate.core.files.json_schema import DRAFT, PATH, Schema, SchemaWriter
from swapgate.core.files.writing import write_whole
from swapgate.core.spec.admission import Card
from swapgate.core.spec.api_engine import Emulator
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.checks import Checks, PythonCheck, ToolOrder
from swapgate.core.spec.experiment import Experiment
from swapgate.core.spec.fields import Positive
from swapgate.core.spec.own_engine import Python
from swapgate.core.spec.release import ReleasePlan
from swapgate.core.spec.suite import Case, Suite
from swapgate.emulator.script import Script

_FILES: dict[str, Any] = {
    "suite": (Suite, Annotated[list[Case], msgspec.Meta(min_length=1)]),
    "bundle": Bundle,
    "experiment": Experiment,
    "measurements": (MeasurementsFile, list[MeasuredRow]),
    "release": ReleasePlan,
    "admission": Card,
    "script": Script,
}
SCHEMA_NAMES = tuple(_FILES)

_FUNCTION = {"type": "string", "description": "A Python function, as FILE.py:NAME."}
_WRITTEN_AS: dict[tuple[type, str], Any] = {
    (Checks, "tool_order"): (ToolOrder, list[ToolOrder]),
    (Checks, "json_schema"): ({"type": ["object", "string", "null"]}, {"const": True}),
    (PythonCheck, ""): _FUNCTION,
    (Python, "call"): _FUNCTION,
    (Emulator, "script"): (PATH, Script),
    (Experiment, "trials"): (Literal["auto"], Positive),
    (MeasurementsFile, "measurements"): (PATH, list[MeasuredRow]),
    (MeasurementsFile, "expected_trials"): {"type": ["array", "object", "null"]},
}


def json_schema(name: str) -> Schema:
    """The JSON Schema of one kind of file."""
    if name not in _FILES:
        raise BadInput(f"There is no schema {name!r}. {suggest(name, _FILES)}")
    writer = SchemaWriter(_WRITTEN_AS)
    # A bundle may be half of one: the rest is in the file that it extends, or that extends it.
    root = writer.of(_FILES[name], partial=name == "bundle")
    if name == "bundle":
        writer.definitions["BundlePart"]["properties"]["extends"] = PATH
    return {"$schema": DRAFT, "title": f"swapgate {name}", "allOf": [root], "definitions": writer.definitions}


def write_schemas(folder: PathLike, *names: str) -> list[Path]:
    """Write these schemas, or all of them, as NAME.schema.json."""
    files = {Path(folder, f"{name}.schema.json"): json_schema(name) for name in names or SCHEMA_NAMES}
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path, schema in files.items():
            write_whole(path, [json.dumps(schema, ensure_ascii=False, indent=1).encode(), b"\n"])
    except OSError as error:
        raise BadInput(f"Cannot write into {folder}: {error.strerror}. Name another folder.") from None
    return list(files)
