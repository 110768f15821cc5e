"""The `--context` option."""

from typing import Annotated, Any

import msgspec
import typer

from swapgate.core.errors import BadInput

ContextOption = Annotated[str, typer.Option("--context", metavar="JSON", help="Who the user is, for tools and search.")]


def parse_context(given: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(given, type=dict[str, Any])
    except (ValueError, RecursionError):
        raise BadInput("""--context takes one JSON object, as in --context '{"user": "ada"}'.""") from None
