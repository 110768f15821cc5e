from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.options import JsonOption
from swapgate.core.errors import BadInput
lazy from swapgate.api.schemas import SCHEMA_NAMES, json_schema, write_schemas
lazy from swapgate.cli.output import print_json


def command(
    name: Annotated[
        str | None,
        typer.Argument(metavar="KIND", help="suite, bundle, experiment, measurements, release, admission or script."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write files here: of every kind, by default.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Give JSON Schemas, for completion in an editor."""
    if out is None:
        if name is None:
            raise BadInput(f"Name a kind of file ({', '.join(SCHEMA_NAMES)}), or write them all with --out DIR.")
        print_json(json_schema(name))
        return
    files = write_schemas(out, *filter(None, [name]))
    if as_json:
        print_json({"files": [str(file) for file in files]})
    else:
        print("Wrote", *files, sep="\n  ")
        print("\nFor completion, begin a file with the path from it to its schema, such as:")
        print(f"  # yaml-language-server: $schema={out.name}/{files[0].name}")
