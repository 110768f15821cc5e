"""The `--context` option."""

from typing import Annotated, Any

import msgspec
import typer

from swapgate.core.errors import BadInput
from swapgate.core.nested import TooDeep, shallow

ContextOption = Annotated[str, typer.Option("--context", metavar="JSON", help="Who the user is, for tools and search.")]


def parse_context(given: str) -> dict[str, Any]:
    try:
        return shallow(msgspec.json.decode(given, type=dict[str, Any]))
    except TooDeep as error:
        raise BadInput(f"--context: {error}. Flatten it.") from None
    except ValueError, RecursionError:
        raise BadInput("""--context takes one JSON object, as in --context '{"user": "ada"}'.""") from None
