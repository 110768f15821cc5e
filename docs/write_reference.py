"""Writes reference.md from the commands, the types of the files, and the public names: `make reference`."""

import inspect
from collections import Counter
from pathlib import Path

import msgspec
import typer
from msgspec import inspect as types

import swapgate
from swapgate.bench.measurements import MeasurementsFile
from swapgate.cli.main import build_app
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.experiment import Experiment
from swapgate.core.spec.release import ReleasePlan
from swapgate.core.spec.suite import Suite

PAGE = Path(__file__).with_name("reference.md")
FILES = (Suite, Bundle, Experiment, MeasurementsFile, ReleasePlan)
SHARED = ("--store", "--json", "--help")
HEAD = """# Reference

Written from the code by `make reference`. The other pages say what each thing is for.

## Every command

`RUN` is a run's id or `latest`. With `--json`, standard output is one JSON object; progress and errors go to standard
error. Results live where `--store` or `SWAPGATE_STORE` points, a folder or a `postgresql://` URL; else in the nearest
`.swapgate/` at or above the working folder; else in a new, private one there.

| Exit | Meaning |
|---|---|
| 0 | Eligible; every trial passed; no drift; healthy |
| 1 | Rejected; a trial failed; drift; a fault found; a step refused for lack of evidence |
| 2 | Bad input. The message names the file, the place and the cure. Nothing was spent |
| 3 | Inconclusive, and nothing rejected |
| 4 | Could not finish: key, quota, region, budget, engine, store. What was done is stored |
"""
FILES_HEAD = """
## Files

YAML 1.2 or JSON. An unknown key is an error. Paths are relative to the file that holds them. `{file: PATH}` can stand
for any text, one item for a list of one, and `FILE.py:NAME` names a Python function. A bundle can name another in
`extends`. A suite or bundle with no `name` takes its file's. Required keys are in bold, and a default follows its key.
"""


def leaves(group, prefix="swapgate"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaves(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def options_of(command):
    """Each option's name, and its line."""
    for option in command.params:
        if option.param_type_name != "argument" and option.opts[0] not in SHARED and not option.hidden:
            choices = option.type_descriptor.choices
            said = [option.help, choices and f"One of {', '.join(choices)}."]
            default = f" (default {option.default})" if option.default not in (None, False) else ""
            name = f"`{option.opts[0]}`"
            yield name, f"- {name}{default}: {' '.join(filter(None, said))}".rstrip(": ")


def usage_of(argument):
    name = (argument.metavar or argument.name.upper()) + "..." * (argument.nargs < 0)
    return name if argument.required else f"[{name}]"


def commands():
    found = dict(leaves(typer.main.get_command(build_app())))
    uses = Counter(line for command in found.values() for _, line in options_of(command))
    common = [line for line, times in uses.items() if times >= 3]
    yield from ["Several commands take these options:", "", *common, "\n## Commands"]
    for name, command in found.items():
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        usage = map(usage_of, arguments)
        yield f"\n### `{' '.join([name, *usage])}`\n\n{' '.join(command.help.split())}"
        lines = [line for _, line in options_of(command) if line not in common]
        if shared := [option for option, line in options_of(command) if line in common]:
            lines.append(f"- {', '.join(shared)}")
        yield from ["", *lines] if lines else []


def structs_in(kind, found):
    """Every record that a type can hold, in the order of first mention."""
    if isinstance(kind, types.StructType):
        if kind.cls not in found:
            found[kind.cls] = kind
            # A `call` is written as text, whatever it is kept as.
            for field in (field for field in kind.fields if field.name != "call"):
                structs_in(field.type, found)
        return found
    inner = [getattr(kind, name) for name in ("type", "item_type", "value_type") if hasattr(kind, name)]
    for part in (*inner, *getattr(kind, "types", ())):
        structs_in(part, found)
    return found


def key(field):
    name = f"**`{field.encode_name}`**" if field.required else f"`{field.encode_name}`"
    if field.name != "name" and isinstance(field.default, str | int | float) and field.default:
        name += f" = {msgspec.json.encode(field.default).decode()}"
    return name


def keys():
    listed = {}
    for file in FILES:
        yield f"\n### {file.__name__.removesuffix('File')}\n\n| Part | Keys |\n|---|---|"
        for cls, kind in structs_in(types.type_info(file), {}).items():
            if cls not in listed:
                own = [key(field) for field in kind.fields if field.name != "attachments"]
                within = [entry for entry in listed.values() if len(entry[1]) > 8 and set(entry[1]) <= set(own)]
                base = max(within, key=lambda entry: len(entry[1]), default=None)
                shown = [f"those of {base[0]}", *(name for name in own if name not in base[1])] if base else own
                listed[cls] = (f"`kind: {kind.tag}`" if kind.tag else cls.__name__.removesuffix("File"), own)
                yield f"| {listed[cls][0]} | {', '.join(shown)} |"


def names():
    yield "\n## Python\n\nImport each from `swapgate`. ⁺ marks an `_async` form too.\n\n| Name | Is |\n|---|---|"
    for name in swapgate.__all__:
        if not name.endswith("_async"):
            summary = " ".join((inspect.getdoc(getattr(swapgate, name)) or "").split("\n\n")[0].split())
            yield f"| `{name}`{'⁺' * (f'{name}_async' in swapgate.__all__)} | {summary} |"


def reference():
    return "\n".join([HEAD, *commands(), FILES_HEAD.rstrip(), *keys(), *names(), ""])


if __name__ == "__main__":
    PAGE.write_text(reference())
