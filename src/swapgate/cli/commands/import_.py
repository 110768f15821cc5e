from pathlib import Path
from typing import Annotated
lazy import shlex

import typer

from swapgate.cli.options import JsonOption
lazy from swapgate.api.importing import import_promptfoo, in_words
lazy from swapgate.cli.output import print_json
lazy from swapgate.core.wording import count
lazy from swapgate.report.plain import harmless

command = typer.Typer(help="Bring in tests that were written for another tool.", no_args_is_help=True)
_SHOWN = 40


@command.command()
def promptfoo(
    config: Path,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write. No file is overwritten.")],
    as_json: JsonOption = False,
) -> None:
    """Write suite.yaml and a bundle for each provider. Lists what could not be converted."""
    imported = import_promptfoo(config, out=out)
    if as_json:
        print_json(imported)
        return
    lines = [f"Wrote {count(imported.cases, 'case')} and {count(len(imported.bundles), 'bundle')}:"]
    lines += [f"  {file}" for file in imported.files]
    for title, remarks in (("Not converted", imported.unconverted), ("To look at", imported.notes)):
        lines += [f"\n{title}:", *(f"  {in_words(remark)}" for remark in remarks[:_SHOWN])] if remarks else []
        lines += [f"  … and {len(remarks) - _SHOWN:,} more, at the top of suite.yaml."] * (len(remarks) > _SHOWN)
    if imported.partly_checked:
        lines.append(f"\n{count(len(imported.partly_checked), 'case')} lost an assertion. Each one's id says so.")
    lines.append(f"\nNext: swapgate check {shlex.join([imported.suite, *imported.bundles])}")
    print(harmless("\n".join(lines)))
