"""Playing a run's expected trials, many at a time, and committing each as it ends."""

import asyncio
from collections import deque
from collections.abc import Callable, Collection, Sequence

from swapgate.bench.playing.player import Player
from swapgate.bench.playing.stopping import INTERRUPTED, Allowance, EngineHealth, JudgeHealth
from swapgate.core.calling import run_workers
from swapgate.core.run import Run, Stop
from swapgate.core.trial import Measurement, Slot, Trial
from swapgate.store.database import Store
from swapgate.store.trials import save_trial

# After Ctrl-C, trials in flight get this long to end, since they are already paid for.
GRACE_S = 5

StillOwed = Callable[[Collection[str]], Sequence[Slot]]
"""Given the bundles that have failed a safety check, the trials that are still worth paying for."""


class Listener:
    """Follows a run as it goes. This one ignores it."""

    def note(self, text: str) -> None:
        """Something to say before or during the run."""

    def advance(self, done: int, expected: int, spent: dict[str, float]) -> None:
        """One more trial is stored. `spent` is by bundle."""

    def begin(self, run: Run) -> None:
        """The run is stored, and its first call is next."""


class Scheduler:
    def __init__(self, store: Store, run: Run, player: Player, done: list[Measurement], listener: Listener) -> None:
        self.rows = done
        self.stop: Stop | None = None
        self._store = store
        self._run = run
        self._player = player
        self._listener = listener
        self._allowance = Allowance(run, done)
        self._expected = len(done)
        self._halted = False
        self._refusal: Stop | None = None
        self._warm: set[str] = set()
        self._unsafe: set[str] = set()
        self._queue: deque[Slot] = deque()
        self._still_owed: StillOwed | None = None
        self._judges = JudgeHealth(player.grader.grader)
        by_account: dict[str, EngineHealth] = {}
        self._health = {
            name: by_account.setdefault(agent.bundle.engine.account, EngineHealth(agent.bundle.engine.label))
            for name, agent in player.agents.items()
        }

    async def play(self, slots: Sequence[Slot], still_owed: StillOwed | None = None) -> None:
        """Play these trials. If they cannot all be played, `stop` says why."""
        self._expected += len(slots)
        queue = self._queue = deque(slots)
        self._still_owed = still_owed
        work = asyncio.create_task(self._play_all(queue))
        try:
            await asyncio.shield(work)
        except asyncio.CancelledError:
            self._halted, self.stop = True, Stop(INTERRUPTED, "The run was interrupted.")
            self._listener.note(f"Stopping: trials in flight get {GRACE_S} s to end. Ctrl-C again drops them.")
            try:
                await asyncio.wait([work], timeout=GRACE_S)
            finally:
                work.cancel()
                await asyncio.wait([work])
                await self._store.writer.flush()
            raise
        faults = [stop for health in dict.fromkeys(self._health.values()) if (stop := health.stop())]
        faults += self._judges.stops()
        if faults:
            lost = tuple(key for fault in faults for key in fault.lost)
            self.stop = Stop(faults[0].cause, "\n".join(fault.message for fault in faults), lost)
        elif queue:
            self.stop = self._refusal

    async def _play_all(self, queue: deque[Slot]) -> None:
        # One at a time until each bundle has been answered: a wrong key costs little, and the prefix cache warms.
        for bundle in self._health:
            while bundle not in self._warm and (slot := next((s for s in queue if s.bundle == bundle), None)):
                if not self._may_begin(slot):
                    return
                queue.remove(slot)
                await self._play_one(slot)
        # Workers leave when the budget looks spent. If the trials in flight then come in cheaper, they start again.
        while queue and self._may_begin(queue[0]):
            await run_workers(min(self._run.concurrency, len(queue)), lambda: self._work(queue))

    async def _work(self, queue: deque[Slot]) -> None:
        while queue and self._may_begin(queue[0]):
            await self._play_one(queue.popleft())

    def _may_begin(self, slot: Slot) -> bool:
        self._refusal = self._allowance.refusal(slot.bundle)
        return not self._halted and self._refusal is None

    async def _play_one(self, slot: Slot) -> None:
        self._allowance.begin(slot.bundle)
        trial = await self._player.play(slot)
        row, health = trial.measure(), self._health[slot.bundle]
        self._allowance.end(row)
        if health.note(slot.key, trial.turns[-1].failure):
            self._warm.add(slot.bundle)
        self._halted |= health.is_down
        if not row.passed:
            self._note_failed(trial, row)
        await save_trial(self._store, self._run.id, trial, row)
        self.rows.append(row)
        self._listener.advance(len(self.rows), self._expected, self._allowance.spent)

    def _note_failed(self, trial: Trial, row: Measurement) -> None:
        self._halted |= self._judges.note(trial)
        if self._still_owed and not row.safety_passed and row.bundle not in self._unsafe:
            self._unsafe.add(row.bundle)
            owed = set(self._still_owed(self._unsafe))
            kept = [slot for slot in self._queue if slot in owed]
            self._expected -= len(self._queue) - len(kept)
            self._queue.clear()
            self._queue.extend(kept)
