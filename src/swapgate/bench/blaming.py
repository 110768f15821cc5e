"""Was a fall the user's change, the provider's, or noise? Both stored bundles are run again today to see."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from swapgate.bench.differences import Difference, differences
from swapgate.bench.plans import Pace, Plan
from swapgate.bench.results import Results, load_results
from swapgate.bench.running import start_run
from swapgate.bench.scheduler import Watcher
from swapgate.bench.watching import outcomes_by_trial
from swapgate.core.errors import BadInput, suggest
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.suite import Case, Suite
from swapgate.gate.drift import chance_of_no_change, splits_of, worsened
from swapgate.store.database import Store
from swapgate.store.runs import find_run

Cause = Literal["change", "provider", "both", "noise", "unknown"]

# Two questions are asked, and a run picked for looking bad needs more evidence. Together they err 5% of the time.
_LEVEL, _LEVEL_FOR_A_PICKED_RUN = 0.0225, 0.005
_ENOUGH_TRIALS, _FEWEST_A_CASE, _MOST_A_CASE = 150, 3, 10


class Blame(msgspec.Struct, frozen=True):
    """`pass_rates` has `old_then`, `new_then`, `old_now` and `new_now`, on the cases that both runs share."""

    cause: Cause
    explanation: str
    run: str | None = None
    cases: int = 0
    pass_rates: dict[str, float | None] = {}
    moved_by_change: list[str] = []
    moved_by_provider: list[str] = []
    changes: list[Difference] = []
    synthetic: bool = False

    @property
    def exit_code(self) -> int:
        return {"noise": 0, "unknown": 3}.get(self.cause, 1)

    def as_json(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))


@dataclass(frozen=True)
class Side:
    """One bundle of one stored run."""

    results: Results
    name: str

    @property
    def bundle(self) -> Bundle | None:
        return self.results.specs.get(self.name)

    @property
    def suite(self) -> Suite:
        assert self.results.suite
        return self.results.suite

    def outcomes(self, cases: list[Case]) -> list[dict[str, bool]]:
        wanted, rows = {case.id for case in cases}, self.results.table.bundles[self.name]
        return outcomes_by_trial([row for row in rows if row.case_id in wanted and row.weight])

    def case_hashes(self) -> dict[str, str]:
        played = {row.case_id for row in self.results.table.bundles[self.name]}
        return {case.id: self.suite.case_hash(case) for case in self.suite.cases if case.id in played}


def stored_side(store: Store, run_name: str, bundle: str | None, option: str) -> Side:
    run = find_run(store, run_name)
    names = [stored.name for stored in run.bundles]
    if bundle is None and len(names) > 1:
        raise BadInput(f"Run {run.id} has several bundles. Name one with {option}: {', '.join(names)}.")
    if bundle is not None and bundle not in names:
        raise BadInput(f"Run {run.id} has no bundle {bundle!r}. {suggest(bundle, names)}")
    return Side(load_results(store, run), bundle or names[0])


async def find_cause(
    old: Side, new: Side, trials: int | None, pace: Pace, store_at: str | Path | None, watcher: Watcher
) -> Blame:
    if old.bundle is None or new.bundle is None or not old.bundle.engine.can_be_rerun:
        return Blame("unknown", "The old agent is not stored here, so it cannot be run again as it was.")
    then, now = old.case_hashes(), new.case_hashes()
    cases = [case for case in new.suite.cases if case.id in now and then.get(case.id) == now[case.id]]
    if not cases:
        raise BadInput("The two runs share no unchanged case. Run `swapgate regrade` on the old one first.")
    one_bundle = old.bundle.hash == new.bundle.hash
    named = {"old": old.bundle} if one_bundle else {"old": old.bundle, "new": new.bundle}
    bundles = [msgspec.structs.replace(bundle, name=name) for name, bundle in named.items()]
    if trials is None:
        trials = min(max(_FEWEST_A_CASE, -(-_ENOUGH_TRIALS // len(cases))), _MOST_A_CASE)
    today = await start_run(Plan("blame", new.suite, cases, bundles, trials), pace, store_at, watcher)
    old_then, new_then = old.outcomes(cases), new.outcomes(cases)
    old_now, new_now = Side(today, "old").outcomes(cases), Side(today, bundles[-1].name).outcomes(cases)
    by_change = None if one_bundle else _fall(old_now, new_now, _LEVEL)
    by_provider = _fall(old_then, old_now, _LEVEL)
    findings = [
        *(["Today the new bundle fails more than the old one."] if by_change is not None else []),
        *(["The old bundle, unchanged, now fails more than it did."] if by_provider is not None else []),
    ]
    if not findings and _fall(old_then, new_then, _LEVEL) is not None:
        by_provider = _fall(new_now, new_then, _LEVEL_FOR_A_PICKED_RUN)
        findings += ["The new bundle failed more in its run than it does today: the fault has passed."] * (
            by_provider is not None
        )
    causes: dict[tuple[bool, bool], Cause] = {(True, True): "both", (True, False): "change", (False, True): "provider"}
    rates = {"old_then": old_then, "new_then": new_then, "old_now": old_now, "new_now": new_now}
    return Blame(
        causes.get((by_change is not None, by_provider is not None), "noise"),
        " ".join(findings) or "No fall beyond chance shows today. A small one would need more --trials to show.",
        today.run.id if today.run else None,
        len(cases),
        {name: _pass_rate(outcomes) for name, outcomes in rates.items()},
        by_change or [],
        by_provider or [],
        differences(old.bundle, new.bundle),
        today.table.synthetic,
    )


def _fall(better: list[dict[str, bool]], worse: list[dict[str, bool]], level: float) -> list[str] | None:
    """The cases that moved, if the second set of trials fails more beyond chance."""
    splits = splits_of(better, worse)
    return worsened(splits) if chance_of_no_change(splits.values()) <= level else None


def _pass_rate(passes: list[dict[str, bool]]) -> float | None:
    splits = splits_of([], passes).values()
    return sum(1 - split.failures / split.trials for split in splits) / len(splits) if splits else None
