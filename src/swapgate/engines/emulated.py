"""`kind: emulator`: start the scripted server, and talk to it over HTTP as to any other."""

import msgspec

from swapgate.core.spec.api_engine import Emulator
from swapgate.emulator.script import Script
from swapgate.emulator.server import serving
from swapgate.engines import openai_chat
from swapgate.engines.contract import Engine
from swapgate.engines.pool import EnginePool


async def open_engine(spec: Emulator, pool: EnginePool) -> Engine:
    script = msgspec.convert(spec.script, Script)
    server = await pool.resources.enter_async_context(serving(script))
    return await openai_chat.open_engine(msgspec.structs.replace(spec, base_url=server.base_url), pool)
