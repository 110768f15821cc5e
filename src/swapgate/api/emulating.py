"""Serving the emulator."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from swapgate.api import PathLike
from swapgate.core.calling import synchronous
from swapgate.core.errors import BadInput
from swapgate.core.files.documents import read_document
from swapgate.core.files.reader import Reader
from swapgate.emulator.script import Script
from swapgate.emulator.server import serving


async def emulate_async(script: PathLike, *, port: int = 0, on_ready: Callable[[str], None] = print) -> None:
    """Serve a script on loopback until cancelled. `on_ready` gets the base URL."""
    reader = Reader(read_document(Path(script)))
    loaded = reader.read(Script, reader.document.data)
    try:
        async with serving(loaded, port) as server:
            on_ready(server.base_url)
            await asyncio.Event().wait()
    except OSError as error:
        raise BadInput(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None


emulate = synchronous(emulate_async)
