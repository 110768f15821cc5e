"""The circuit breaker: an engine that is down is passed over for a while, then tried again by one turn."""

import time

from swapgate.core.turn import Turn
from swapgate.store.outages import Outage

FIRST_PAUSE_S = 30.0
LONGEST_PAUSE_S = 300.0
_PASSING_FAULTS_IN_A_ROW = 3


class Breaker:
    """Engines are known by their `account`. `changed` holds those whose state has not been saved."""

    def __init__(self) -> None:
        self.outages: dict[str, Outage] = {}
        self.changed: set[str] = set()

    def admits(self, account: str) -> bool:
        outage, now = self.outages.get(account), time.time()
        if outage is None or not outage.pause_s:
            return True
        if now < outage.until:
            return False
        # This turn finds out whether the engine is back. The others do not wait with it.
        self.outages[account] = Outage(outage.faults, outage.pause_s, now + outage.pause_s)
        return True

    def note(self, account: str, turn: Turn, known_down: bool) -> None:
        """Learn from a turn. `known_down` says that the engine was already paused when the turn began."""
        failure = turn.failure
        if failure is None or failure.stop_rule is None:
            if self.outages.pop(account, None):
                self.changed.add(account)
            return
        before = self.outages.get(account, Outage(0))
        faults = before.faults + max(1, sum(call.failure is not None for call in turn.calls))
        outage = Outage(faults)
        if failure.stop_rule == "incurable" or failure.kind == "timeout" or faults >= _PASSING_FAULTS_IN_A_ROW:
            # Turns that were in flight together tell of one outage, and do not lengthen the pause.
            pause_s = max(FIRST_PAUSE_S, before.pause_s * (2 if known_down else 1), failure.retry_after_s or 0)
            pause_s = min(pause_s, LONGEST_PAUSE_S)
            outage = Outage(faults, pause_s, time.time() + pause_s)
        self.outages[account] = outage
        self.changed.add(account)

    def is_down(self, account: str) -> bool:
        return account in self.outages and self.outages[account].pause_s > 0
