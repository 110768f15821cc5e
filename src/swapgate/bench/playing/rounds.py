"""Playing a comparison round by round, for as long as the sequential rule asks."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from swapgate.bench.playing.scheduler import Scheduler
from swapgate.core.run import Run
from swapgate.core.spec.experiment import Gate
from swapgate.core.spec.suite import Case
from swapgate.core.trial import Slot
from swapgate.gate.sequential import Rule
from swapgate.store.database import Store
from swapgate.store.runs import expect_more


async def play_rounds(store: Store, run: Run, cases: Sequence[Case], scheduler: Scheduler, slots: list[Slot]) -> None:
    """Each batch is stored, and added to `slots`, before its first call. A resumed run passes over what it has."""
    rule = Rule(
        [case.id for case in cases],
        {case.id for case in cases if case.safety},
        str(run.baseline),
        [name for name in run.candidates if name not in run.not_admitted],
        run.gate or Gate(),
    )
    rule.add(scheduler.rows)
    stored = {slot.key for slot in slots}
    for batch in rule.batches():
        if new := [slot for slot in batch if slot.key not in stored]:
            expect_more(store, run.id, new)
            slots += new
        while owed := rule.owed(batch):
            done = len(scheduler.rows)
            await scheduler.play(owed, partial(rule.owed, batch))
            rule.add(scheduler.rows[done:])
            if stop := scheduler.stop:
                # Later trials were chosen on the outcomes of earlier batches, so those must stand.
                scheduler.stop = replace(stop, lost=tuple(sorted({slot.key for slot in batch}.intersection(stop.lost))))
                return
