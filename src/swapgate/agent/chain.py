"""A bundle's engines in order: the next takes over a turn that the last one failed."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from swapgate.core.money import total
from swapgate.core.turn import Turn
from swapgate.engines.contract import Engine, Request


class Chain:
    def __init__(self, engines: Sequence[Engine], fall_back: bool) -> None:
        self.engines = engines
        self._fall_back = fall_back

    async def answer(self, request: Request, start: int = 0) -> tuple[Turn, int]:
        """The turn, and the place in the chain of the engine that ended it."""
        place = start
        turn = await self.engines[place].answer(request)
        while self._fall_back and turn.failure and turn.failure.policy.fall_back and place + 1 < len(self.engines):
            place += 1
            # The next engine goes on from the tools' results, so that no write is made twice.
            rest = await self.engines[place].answer(replace(request, messages=(*request.messages, *turn.steps)))
            turn = joined(turn, rest)
        return turn, place


def joined(first: Turn, then: Turn) -> Turn:
    """One turn from two parts of it. The second says how it ended, and both count toward what it took."""
    return msgspec.structs.replace(
        then,
        steps=first.steps + then.steps,
        tools=first.tools + then.tools,
        calls=first.calls + then.calls,
        latency_ms=total([first.latency_ms, then.latency_ms]),
    )
