"""Getting a stored bundle ready for users, and finding where its code has since changed on disk."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from swapgate.agent.agent import Agent
from swapgate.core.errors import BadInput
from swapgate.core.files.documents import read_text
from swapgate.core.files.trees import DISK
from swapgate.core.programs import load_function, programs_in
from swapgate.core.run import Stored
from swapgate.core.sources import without_keys
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.cli_engine import CliEngine
from swapgate.core.spec.own_engine import Python
from swapgate.engines.pool import EnginePool
from swapgate.store.database import Store
from swapgate.store.documents import get_document


def bundle_of(store: Store, stored: Stored) -> Bundle:
    return get_document(store, stored.document, Bundle)


def verify_tools(bundle: Bundle) -> None:
    """Each tool has code behind it, and that code loads."""
    for tool in bundle.tools:
        if not tool.can_run:
            raise BadInput(f"Bundle {bundle.name!r}: the tool {tool.name!r} has nothing to run. Give it a `call`.")
        if tool.call:
            load_function(tool.call, bundle.attachments)


async def open_for_users(bundle: Bundle, pool: EnginePool) -> Agent:
    """Whatever would keep it from answering is bad input here, before any user meets it."""
    agent = await Agent.open(bundle, pool)
    verify_tools(bundle)
    for tool in bundle.tools:
        agent.live_effects.load(tool)
    return agent


def for_shadow(bundle: Bundle) -> Bundle:
    """A copy whose engines can change nothing."""
    engines = [engine.without_writes() if isinstance(engine, CliEngine) else engine for engine in bundle.engines]
    if real := next((engine for engine in engines if engine.has_real_effects), None):
        raise BadInput(
            f"Bundle {bundle.name!r}: the engine {real.label} has real effects, and shadow would set them off. "
            "Point it at a sandbox."
        )
    return msgspec.structs.replace(bundle, engine=engines[0], fallback=tuple(engines[1:]))


def changed_code(bundle: Bundle) -> list[str]:
    """A line for each Python file that is no longer as it was measured."""
    return [
        f"{path} has changed on disk since {bundle.name!r} was measured. The measured code is stored, and is what "
        f"runs under the hash {bundle.hash}. To serve the new code, compare and release it."
        for path in dict.fromkeys(_changed_files(bundle))
    ]


def _changed_files(bundle: Bundle) -> Iterator[Path]:
    attached: dict[str, Any] = dict(bundle.attachments)
    for engine in bundle.engines:
        attached |= engine.call.attached if isinstance(engine, Python) else {}
    for program in programs_in(attached).values():
        # Another machine, which never had the folder, has nothing to differ.
        if Path(program["folder"]).is_dir():
            for name, source in program["sources"].items():
                if not _holds(path := Path(program["folder"], name), source):
                    yield path


def _holds(path: Path, source: str) -> bool:
    try:
        return without_keys(read_text(path, DISK)) == source
    except BadInput:
        return False
