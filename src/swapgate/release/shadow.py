"""The candidate's tools in shadow, where nothing may change."""

from collections.abc import Collection

from swapgate.agent.effects import Effects, Invocation, Outcome
from swapgate.core.turn import Turn

DRY_RUN = "This is a dry run: the call was accepted, and nothing was changed."


class ShadowEffects:
    """A call that the baseline made gets the baseline's result, since its writes have changed the world since.

    `writers` are the tools that either bundle says write. Any other call runs.
    """

    def __init__(self, baseline: Turn, writers: Collection[str], live: Effects) -> None:
        self._baseline = baseline
        self._writers = writers
        self._live = live
        self._writes = 0

    async def perform(self, invocation: Invocation) -> Outcome:
        name, replayed = invocation.tool.name, self._replayed(invocation)
        if name not in self._writers:
            return replayed or await self._live.perform(invocation)
        self._writes += 1
        return replayed or Outcome(DRY_RUN)

    def _replayed(self, invocation: Invocation) -> Outcome | None:
        """Of several such calls, the last that came after no more writes than the candidate has made."""
        found, writes = None, 0
        for use in self._baseline.tools:
            same = use.ran and (use.name, use.args) == (invocation.tool.name, invocation.args)
            if same and (found is None or writes <= self._writes):
                found = Outcome(use.result, use.ok)
            writes += use.ran and use.name in self._writers
        return found
