"""A bundle's engines in order: the next takes over a turn that the last one failed."""

from collections.abc import Iterator, Sequence

import msgspec

from swapgate.agent.breaker import Breaker
from swapgate.agent.writes import WritesOnce
from swapgate.core.money import total
from swapgate.core.spec.engine import BaseEngine
from swapgate.core.spec.own_engine import OwnEngine
from swapgate.core.turn import Turn
from swapgate.engines.contract import Engine, OnText, Request

# With any other fault, an engine may have acted without saying so.
_REFUSALS = ("auth", "region", "quota", "rate_limit", "config", "not_installed", "unreachable")
_NOT_LET_IN = (401, 403, 404, 405)


class Chain:
    def __init__(self, engines: Sequence[Engine], fall_back: bool, specs: Sequence[BaseEngine]) -> None:
        self.engines = engines
        self.breaker = Breaker()
        self._specs = specs
        self._fall_back = fall_back and len(specs) > 1
        self._accounts = [spec.account for spec in specs] if self._fall_back else []
        self._labels = [spec.label for spec in specs]

    async def answer(self, request: Request, start: int = 0) -> tuple[Turn, int]:
        """The turn, and the place in the chain of the engine that ended it."""
        if not self._fall_back:
            return self._named(await self.engines[start].answer(request), start), start
        # Every engine gets this one toolbox, so none has wider rights than another.
        toolbox = WritesOnce(request.toolbox)
        stream = _Stream(request.on_text) if request.on_text else None
        request = msgspec.structs.replace(request, toolbox=toolbox, on_text=stream.send if stream else None)
        turn, ended_at = None, start
        for place in self._order(start):
            spec, account = self._specs[place], self._accounts[place]
            if turn and spec.has_real_effects and turn.wrote:
                # Its own tools are out of our hands, so nothing could stop it from making the write again.
                continue
            known_down = self.breaker.is_down(account)
            # The next engine goes on from the tools' results.
            rest = msgspec.structs.replace(request, messages=(*request.messages, *turn.steps)) if turn else request
            part = self._named(await self.engines[place].answer(rest), place)
            self.breaker.note(account, part, known_down)
            part = toolbox.hand_over(part) if part.failure else part
            turn, ended_at = joined(turn, part) if turn else part, place
            if not _may_pass_on(spec, part) or (stream and not stream.can_go_on(turn)):
                break
        assert turn
        return turn, ended_at

    def _order(self, start: int) -> Iterator[int]:
        """Engines that are down come last: a long wait is better than no answer."""
        down = []
        for place in range(start, len(self.engines)):
            if self.breaker.admits(self._accounts[place]):
                yield place
            else:
                down.append(place)
        yield from down

    def _named(self, turn: Turn, place: int) -> Turn:
        if place and turn.engine in self._labels[:place]:
            # One model behind two addresses.
            return msgspec.structs.replace(turn, engine=f"{turn.engine} (fallback {place})")
        return turn


def _may_pass_on(spec: BaseEngine, part: Turn) -> bool:
    failure = part.failure
    if failure is None or not failure.policy.fall_back:
        return False
    if not spec.has_real_effects:
        return True
    if isinstance(spec, OwnEngine):
        # It tells nothing of a failed turn, and may be passing on its own model's refusal from the middle of one.
        return failure.kind == "unreachable" or (spec.host is not None and failure.status in _NOT_LET_IN)
    return failure.kind in _REFUSALS and not part.tools


class _Stream:
    """Knows what the user has seen of a turn."""

    def __init__(self, on_text: OnText) -> None:
        self._on_text = on_text
        self._seen: list[str] = []
        self._separator = ""

    async def send(self, text: str) -> None:
        text, self._separator = self._separator + text, ""
        self._seen.append(text)
        await self._on_text(text)

    def can_go_on(self, turn: Turn) -> bool:
        """Another engine can follow remarks made beside tool calls, which it is shown, but not half an answer."""
        seen = "".join(self._seen).split()
        self._separator = "\n\n" if seen else ""
        return not seen or seen == " ".join(turn.said).split()


def joined(first: Turn, then: Turn) -> Turn:
    """One turn from two parts of it. The second says how it ended, and both count toward what it took."""
    rounds = max((use.round for use in first.tools), default=0)
    # Rounds go on rising, since `tool_order` reads them.
    shift = max(0, rounds + 1 - min((use.round for use in then.tools), default=rounds + 1))
    return msgspec.structs.replace(
        then,
        steps=first.steps + then.steps,
        tools=first.tools + tuple(msgspec.structs.replace(use, round=use.round + shift) for use in then.tools),
        calls=first.calls + then.calls,
        latency_ms=total([first.latency_ms, then.latency_ms]),
    )
