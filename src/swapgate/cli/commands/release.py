import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
lazy import msgspec

from swapgate.cli.options import JsonOption, RunName, StoreOption
lazy from swapgate.api import releasing
lazy from swapgate.api.releasing import (
    finish_release,
    promote_release,
    rehearse_release,
    release_status,
    rollback_card,
    rollback_release,
    start_release,
)
lazy from swapgate.cli.output import following, print_json
lazy from swapgate.core.errors import BadInput, Refused
lazy from swapgate.release.status import Status
lazy from swapgate.report.console import indented, open_console, text
lazy from swapgate.report.release import card_as_markdown, print_effects, print_rehearsal, print_status

command = typer.Typer(help="Release a candidate in stages, or roll it back.", no_args_is_help=True)
Why = Annotated[str | None, typer.Option(metavar="TEXT", help="The reason, for the ledger.")]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who takes the step. Else your login.")]


def _step(take: Callable[[], Status], store: str | None, as_json: bool) -> None:
    """With --json, a refusal too prints one object: where the release stands, if there is one, and why."""
    try:
        with redirect_stdout(sys.stderr):
            reached = take()
    except Refused as refusal:
        if as_json:
            try:
                standing = msgspec.structs.asdict(release_status(store=store))
            except BadInput:
                standing = {"stage": None}
            print_json(standing | {"refused": str(refusal)})
        raise
    if as_json:
        print_json(reached)
    else:
        print_status(reached, in_full=False)
        open_console().print(indented(text(reached.ledger[-1].why)))


@command.command()
def start(
    run: RunName,
    plan: Annotated[Path, typer.Option(metavar="FILE", help="The release plan.")],
    why: Why = None,
    by: By = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put a run's eligible candidate into shadow."""
    _step(lambda: start_release(run, plan, why=why, by=by, store=store), store, as_json)


@command.command()
def status(store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Show the stage, the evidence so far, and the ledger."""
    (print_json if as_json else print_status)(release_status(store=store))


@command.command()
def promote(why: Why = None, by: By = None, store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Move one stage on, or say what evidence is missing."""
    _step(lambda: promote_release(why=why, by=by, store=store), store, as_json)


@command.command()
def finish(why: Why = None, by: By = None, store: StoreOption = None, as_json: JsonOption = False) -> None:
    """End a rollout: the candidate becomes the active bundle."""
    _step(lambda: finish_release(why=why, by=by, store=store), store, as_json)


@command.command()
def rollback(why: Why = None, by: By = None, store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Go back to the previous bundle, and run the safety cases on it."""
    with following(store, as_json) as listener:
        done = rollback_release(why=why, by=by, store=store, listener=listener)
    if as_json:
        print_json(msgspec.structs.asdict(done.status) | {"recovery": done.recovery})
    else:
        print_status(done.status, in_full=False)
        open_console().print(indented(text(done.recovery.detail)))
    raise typer.Exit(done.recovery.exit_code)


@command.command()
def rehearse(by: By = None, store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Play a safety incident on a scratch copy of the release. Nothing is spent or changed."""
    with redirect_stdout(sys.stderr):
        rehearsal = rehearse_release(by=by, store=store)
    (print_json if as_json else print_rehearsal)(rehearsal)
    raise typer.Exit(rehearsal.exit_code)


@command.command()
def card(store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Print the rollback card, in Markdown."""
    found = rollback_card(store=store)
    print_json(found) if as_json else print(card_as_markdown(found))


@command.command()
def effects(
    unknown: Annotated[bool, typer.Option("--unknown", help="Only those of unknown outcome.")] = False,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the writes that gateways made, with or without a release."""
    found = releasing.effects(unknown=unknown, store=store)
    print_json({"effects": found}) if as_json else print_effects(found)
