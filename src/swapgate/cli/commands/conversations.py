from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.options import JsonOption, StoreOption
lazy from swapgate.api.conversations import conversations, delete_conversation, export_conversation, import_conversation
lazy from swapgate.cli.output import print_json
lazy from swapgate.core.wording import count
lazy from swapgate.report.console import open_console, table

command = typer.Typer(help="List, export, import and delete conversations.", no_args_is_help=True)
Id = Annotated[str, typer.Argument(metavar="ID")]


@command.command("list")
def list_(
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 50,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the stored conversations, the latest used first."""
    rows = [
        (listed.id, datetime.fromtimestamp(listed.last_at, UTC).isoformat(timespec="seconds"), listed.turns)
        for listed in conversations(limit=limit, store=store)
    ]
    if as_json:
        print_json({"conversations": [dict(zip(("id", "last_at", "turns"), row, strict=True)) for row in rows]})
    elif rows:
        cells = [(name, moment, f"{turns:,}") for name, moment, turns in rows]
        open_console().print(table(["Conversation", "Last used", "Turns"], cells, left=2))
    else:
        print("No conversations yet. Begin one with `swapgate chat BUNDLE`.")


@command.command()
def export(id: Id, store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Print a conversation, with its notes, as one JSON object."""
    print_json(export_conversation(id, store=store))


@command.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="Else the id that the file holds.")] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Store an export as a new conversation. A list of {role, content} messages works too."""
    listed = import_conversation(file, id=conversation, store=store)
    if as_json:
        print_json({"conversation": listed.id, "turns": listed.turns})
    else:
        print(f"Imported {count(listed.turns, 'turn')} as the conversation {listed.id!r}.")


@command.command()
def delete(id: Id, store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Delete a conversation's turns and notes."""
    deleted = delete_conversation(id, store=store)
    if as_json:
        print_json({"conversation": id, "deleted": deleted})
    else:
        print(f"Deleted the conversation {id!r}, with {count(deleted, 'turn')}.")
