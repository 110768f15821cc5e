"""Bringing in what was written for another tool."""

import os
from pathlib import Path
from typing import Any

import msgspec

from swapgate.api import PathLike
from swapgate.api.examples import write_new_files
from swapgate.bench.promptfoo.converting import PARTLY_CHECKED, Conversion
from swapgate.bench.promptfoo.source import Remark, Source
from swapgate.core.errors import BadInput
from swapgate.core.files.splicing import as_block, one_line
from swapgate.core.wording import some
from swapgate.report.plain import clipped, harmless

_LISTED_IN_AN_ERROR = 20
_MOST_CASES_INDENTED = 500


class Imported(msgspec.Struct, frozen=True):
    """`unconverted` has no equal here. `notes` were converted, and need a look."""

    suite: str
    bundles: list[str]
    files: list[str]
    cases: int
    partly_checked: list[str]
    unconverted: list[Remark]
    notes: list[Remark]


def import_promptfoo(config: PathLike, *, out: PathLike) -> Imported:
    """Write `suite.yaml` and a bundle for each provider. No code is run, nothing is fetched, and no key is copied."""
    source = Source(Path(config))
    conversion = Conversion(source)
    losses, notes, cases = source.losses, source.notes, conversion.cases
    if not cases:
        why = "".join(f"\n  {in_words(loss)}" for loss in losses[:_LISTED_IN_AN_ERROR])
        raise BadInput(f"{config}: no test could be converted, so nothing was written.{why}")
    heading = [f"Imported from {Path(config).name}."]
    for title, remarks in (("Not converted:", losses), ("To look at:", notes)):
        heading += [title, *(f"  {in_words(remark)}" for remark in remarks)] if remarks else []
    comments = "".join(f"# {harmless(line).translate({0xFFFE: None, 0xFFFF: None})}\n" for line in heading)
    texts = {
        "suite.yaml": f"{comments}name: {one_line(Path(os.path.realpath(out)).name or 'suite')}\n{_as_yaml(cases)}"
    }
    texts |= {name: as_block(content) for name, content in (conversion.bundles | conversion.judges).items()}
    files = write_new_files({Path(out, name): text.encode() for name, text in texts.items()})
    return Imported(
        str(files[0]),
        [str(Path(out, name)) for name in conversion.bundles],
        list(map(str, files)),
        len(cases),
        [case["id"] for case in cases if case["id"].endswith(PARTLY_CHECKED)],
        losses,
        notes,
    )


def _as_yaml(cases: list[dict[str, Any]]) -> str:
    """Indented YAML reads best, but is slow to write. A long suite gets a line for each case."""
    if len(cases) <= _MOST_CASES_INDENTED:
        return as_block({"cases": cases})
    return "cases:\n" + "".join(f"  - {one_line(case)}\n" for case in cases)


def in_words(remark: Remark) -> str:
    return clipped(f"{remark.where}: {remark.what}.{f' In: {some(remark.cases, 3)}' if remark.cases else ''}", 600)
