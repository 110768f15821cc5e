from pathlib import Path
from typing import Annotated, Any

import typer

from swapgate.cli.options import JsonOption, StoreOption
lazy from swapgate.api.capturing import capture
lazy from swapgate.cli.output import print_json
lazy from swapgate.report.plain import harmless


def command(
    turn: Annotated[str, typer.Argument(help="A live turn's id, or `latest`.")],
    into: Annotated[Path, typer.Option(metavar="SUITE", help="The suite to add the case to.")],
    case_id: Annotated[str | None, typer.Option("--id", help="The case's id.")] = None,
    group: Annotated[str | None, typer.Option(help="The case's group.")] = None,
    expect: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A phrase for `expect_any`. May be repeated.")
    ] = None,
    forbid: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A phrase for `forbid`. May be repeated.")
    ] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a case from a live turn."""
    given: dict[str, Any] = {"id": case_id, "group": group, "expect_any": expect, "forbid": forbid}
    captured = capture(turn, into, store=store, **{key: value for key, value in given.items() if value})
    if as_json:
        print_json(captured)
        return
    print(harmless(f"Added the case {captured.case['id']} to {into}."))
    print(f"Emails, phone numbers and card numbers masked: {captured.masked}. Read it for names and addresses.")
    if not (expect or forbid):
        print("It checks only what the agent did then. Add the checks that a right answer must pass.")
