import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from swapgate.cli.context import ContextOption, parse_context
from swapgate.cli.options import JsonOption, StoreOption
lazy from swapgate.api.talking import Bot
lazy from swapgate.cli.chatting import Chat

# A message may begin with a dash.
SETTINGS = {"ignore_unknown_options": True}


def command(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE")],
    message: Annotated[
        str | None,
        typer.Argument(metavar="MESSAGE", help="`-` reads it from standard input. With none, a prompt loop."),
    ] = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="The conversation to go on with, or to begin.")
    ] = None,
    context: ContextOption = "{}",
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Talk to a bundle. Its tools really run. /remember NOTE keeps a note, and /forget drops them all."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    with Bot(bundle, store=store) as bot:
        chat = Chat(bot, conversation, parse_context(context), as_json)
        if message is None:
            raise typer.Exit(chat.loop())
        chat.once(sys.stdin.read().removesuffix("\n") if message == "-" else message)
