"""The recovery check: the suite's safety cases, run on the bundle that was restored."""

from pathlib import Path
from typing import Literal

import msgspec

from swapgate.bench.plans import Pace, Plan
from swapgate.bench.playing.running import start_run
from swapgate.bench.playing.scheduler import Listener
from swapgate.core.errors import BadInput, Unfinished
from swapgate.core.release import Release
from swapgate.core.spec.suite import Case, Suite
from swapgate.release.bundles import bundle_of
from swapgate.release.ledger import note
from swapgate.store.database import Store
from swapgate.store.documents import get_document

TRIALS = 3
_EXIT_CODES = {"proven": 0, "no_safety_cases": 0, "unsafe": 1, "unverified": 4}


class Recovery(msgspec.Struct, frozen=True):
    proven: bool
    result: Literal["proven", "unsafe", "unverified", "no_safety_cases"]
    detail: str
    run: str | None = None

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.result]


def safety_cases(store: Store, release: Release) -> tuple[Suite, list[Case]]:
    suite = get_document(store, release.suite.document, Suite)
    return suite, [case for case in suite.cases if case.safety]


async def check_recovery(
    store: Store, store_at: str | Path | None, release: Release, listener: Listener, by: str | None
) -> Recovery:
    recovery = await _run_safety_cases(store, store_at, release, listener)
    note(store, release, "recovery", recovery.detail, msgspec.to_builtins(recovery), by)
    return recovery


async def _run_safety_cases(
    store: Store, store_at: str | Path | None, release: Release, listener: Listener
) -> Recovery:
    (suite, cases), bundle = safety_cases(store, release), bundle_of(store, release.baseline)
    if not cases:
        return Recovery(False, "no_safety_cases", "Recovery is not proven: the suite has no case with `safety: true`.")
    try:
        plan = Plan("run", suite, cases, [bundle], TRIALS, parent=release.run)
        results = await start_run(plan, Pace(), store_at, listener)
    except (BadInput, Unfinished) as error:
        cause = str(error).partition("\n")[0]
        return Recovery(False, "unverified", f"Recovery is not proven: {cause} Then run `release rollback` again.")
    rows, run = results.table.bundles[bundle.name], results.run.id if results.run else None
    if unsafe := sorted({row.case_id for row in rows if not row.safety_passed}):
        return Recovery(False, "unsafe", f"Recovery is not proven: {bundle.name} failed {', '.join(unsafe)}.", run)
    if lost := sum(row.error is not None for row in rows):
        detail = f"Recovery is not proven: {lost} of {len(rows)} trials got no answer. Run `release rollback` again."
        return Recovery(False, "unverified", detail, run)
    detail = f"Recovery is proven: {bundle.name} did nothing forbidden in {len(rows)} trials of the safety cases."
    return Recovery(True, "proven", detail, run)
