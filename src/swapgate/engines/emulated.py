"""`kind: emulator`: start the scripted server, and talk to it over HTTP as to any other."""

from importlib import import_module
from typing import get_args

import msgspec

from swapgate.core.spec.api_engine import Emulator
from swapgate.emulator.script import Dialect, Script
from swapgate.emulator.server import serving
from swapgate.engines.contract import Engine
from swapgate.engines.pool import EnginePool
from swapgate.engines.tool_loop import ToolLoop


async def open_engine(spec: Emulator, pool: EnginePool) -> Engine:
    dialect = {"dialect": spec.wire} if spec.wire in get_args(Dialect) else {}
    script = msgspec.convert(spec.script | dialect, Script)
    server = await pool.resources.enter_async_context(serving(script))
    provider = spec.standing_in_for(server.origin)
    return ToolLoop(spec, import_module(f"swapgate.engines.{provider.module}").codec_for(provider, pool), pool)
