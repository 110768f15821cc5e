import shlex
from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.options import JsonOption
lazy from swapgate.api.examples import write_example
lazy from swapgate.cli.output import print_json


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path(),
    example: Annotated[str, typer.Option(help="starter, local (a local server), lab, support or mentor.")] = "starter",
    as_json: JsonOption = False,
) -> None:
    """Write a small suite, bundles and an experiment to edit."""
    files = write_example(example, folder)
    if as_json:
        print_json({"files": [str(file) for file in files]})
        return
    print("Wrote", *files, sep="\n  ")
    print(
        f"\nFor completion in an editor, run\n  swapgate schema --out {shlex.quote(str(folder / 'schemas'))}\n"
        "and begin each file with a line that names its kind, such as\n"
        "  # yaml-language-server: $schema=schemas/suite.schema.json"
    )
    for name, verb in (("experiment.yaml", "compare"), ("measurements.yaml", "gate")):
        if folder / name in files:
            print(f"\nNext: swapgate {verb} {shlex.quote(str(folder / name))}")
