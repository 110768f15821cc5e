from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.grading import JudgeConcurrency, grading
from swapgate.cli.options import JsonOption, StoreOption
lazy from swapgate.api.grading import grade
lazy from swapgate.cli.output import conclude


def command(
    suite: Path,
    answers: Annotated[Path, typer.Argument(help="Rows of case_id and answer, and optionally bundle and trial.")],
    group: Annotated[
        list[str] | None, typer.Option(metavar="GROUP", help="Grade only this group. May be repeated.")
    ] = None,
    case: Annotated[
        list[str] | None, typer.Option(metavar="CASE", help="Grade only this case. May be repeated.")
    ] = None,
    concurrency: JudgeConcurrency = 8,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Grade answers that were made elsewhere. They are stored as a run."""
    with grading():
        results = grade(suite, answers, groups=group or (), cases=case or (), concurrency=concurrency, store=store)
    conclude(results, store, as_json)
