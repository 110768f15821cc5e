"""Was a fall the user's change, the provider's, or noise? Both stored bundles are run again today to see."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from swapgate.bench.differences import Difference, differences
from swapgate.bench.drift.watching import LOST, outcomes_by_trial
from swapgate.bench.plans import Pace, Plan
from swapgate.bench.playing.running import start_run
from swapgate.bench.playing.scheduler import Listener
from swapgate.bench.results import Results, load_results
from swapgate.core.errors import BadInput, suggest
from swapgate.core.run import Run
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.suite import Suite
from swapgate.core.trial import GRADER_ERROR
from swapgate.gate.blame import Attribution, Cause, Seen, attribute, closer_looks, fall, trials_for
from swapgate.gate.drift import Outcomes, splits_of
from swapgate.store.database import Store
from swapgate.store.runs import find_run, list_runs


class Blame(msgspec.Struct, frozen=True):
    """The cause of a fall between two runs.

    `pass_rates` has `old_then`, `new_then`, `old_now` and `new_now`, on the cases that both runs share.

    `left_out` are the new run's other cases: added, edited, or not played in the old run.
    """

    cause: Cause
    explanation: str
    run: str | None = None
    cases: int = 0
    pass_rates: dict[str, float | None] = {}
    moved_by_change: list[str] = []
    moved_by_provider: list[str] = []
    unexplained: list[str] = []
    left_out: list[str] = []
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

    run: Run
    results: Results
    name: str

    @property
    def bundle(self) -> Bundle | None:
        return self.results.specs.get(self.name)

    @property
    def suite(self) -> Suite:
        assert self.results.suite
        return self.results.suite

    def outcomes(self, cases: Collection[str], left_out: Collection[str] = LOST) -> list[dict[str, bool]]:
        """Without follow-ups, which were chosen for how their case had done."""
        rows = self.results.table.bundles[self.name]
        return outcomes_by_trial([row for row in rows if row.case_id in cases and row.weight], left_out)

    def case_hashes(self) -> dict[str, str]:
        played = {row.case_id for row in self.results.table.bundles[self.name]}
        return {case.id: self.suite.case_hash(case) for case in self.suite.cases if case.id in played}


def stored_sides(
    store: Store, old_run: str, new_run: str, old_bundle: str | None, new_bundle: str | None
) -> tuple[Side, Side]:
    old, new = _find(store, old_run), _find(store, new_run)
    if old.id == new.id and old.baseline:
        old_bundle = old_bundle or old.baseline
        new_bundle = new_bundle or (new.candidates[0] if len(new.candidates) == 1 else None)
    old_name = _bundle_of(old, old_bundle, new, new_bundle, "--old-bundle")
    new_name = _bundle_of(new, new_bundle, old, old_name, "--new-bundle")
    if (old.id, old_name) == (new.id, new_name):
        raise BadInput(f"Both sides are bundle {old_name!r} of run {old.id}. Name the good run, then the bad one.")
    return Side(old, load_results(store, old), old_name), Side(new, load_results(store, new), new_name)


def _find(store: Store, name: str) -> Run:
    """Asking twice must not make the first answer's own trials the `latest` run."""
    if name == "latest" and (asked_about := [run for run in list_runs(store) if run.kind != "blame"]):
        return asked_about[0]
    return find_run(store, name)


def _bundle_of(run: Run, named: str | None, other: Run, other_name: str | None, option: str) -> str:
    """Of several bundles, the one that is the other side's by hash or by name, where one is."""
    names = [bundle.name for bundle in run.bundles]
    if named is not None and named not in names:
        raise BadInput(f"Run {run.id} has no bundle {named!r}. {suggest(named, names)}")
    if named or len(names) == 1:
        return named or names[0]
    theirs = [bundle for bundle in other.bundles if other_name in (None, bundle.name)]
    if len(theirs) == 1 and run.id != other.id:
        alike = [
            bundle.name for bundle in run.bundles if bundle.hash == theirs[0].hash or bundle.name == theirs[0].name
        ]
        if len(alike) == 1:
            return alike[0]
    raise BadInput(f"Run {run.id} has several bundles. Name one with {option}: {', '.join(names)}.")


async def find_cause(
    old: Side, new: Side, trials: int | None, pace: Pace, store_at: str | Path | None, listener: Listener
) -> Blame:
    if old.bundle is None or new.bundle is None:
        return Blame("unknown", "These answers were made elsewhere, so their agent cannot be run again.")
    if not old.bundle.engine.can_be_rerun:
        return Blame("unknown", "The old agent is your own service, so it cannot be run again as it was.")
    then, now = old.case_hashes(), new.case_hashes()
    if not (shared := {case for case in now if then.get(case) == now[case]}):
        raise BadInput(
            "The two runs share no unchanged case. If only the checks were edited, "
            f"run `swapgate regrade {old.run.id}` and blame the run that it makes."
        )
    named = {"old": old.bundle} if old.bundle.hash == new.bundle.hash else {"old": old.bundle, "new": new.bundle}
    plan = Plan(
        "blame",
        new.suite,
        [case for case in new.suite.cases if case.id in shared],
        [msgspec.structs.replace(bundle, name=name) for name, bundle in named.items()],
        trials_for(len(shared)) if trials is None else trials,
        fallback=old.run.fallback or new.run.fallback,
        more_trials=closer_looks(old.outcomes(shared), new.outcomes(shared)) if trials is None else {},
        blamed=((old.run.id, old.name), (new.run.id, new.name)),
    )
    return _blame(old, new, await start_run(plan, pace, store_at, listener))


def blame_of(store: Store, today: Results) -> Blame:
    """The answer of a finished run that `blame` began."""
    assert today.run
    (old_run, old_name), (new_run, new_name) = today.run.blamed
    return _blame(*stored_sides(store, old_run, new_run, old_name, new_name), today)


def _blame(old: Side, new: Side, today: Results) -> Blame:
    run = today.run
    assert run and old.bundle and new.bundle and isinstance(run.trials, int)
    cases, then, now = today.table.trials_per_case.keys(), old.case_hashes(), new.case_hashes()

    def seen(left_out: Collection[str]) -> Seen:
        rerun = [Side(run, today, bundle.name).outcomes(cases, left_out) for bundle in run.bundles]
        return Seen(old.outcomes(cases, left_out), new.outcomes(cases, left_out), rerun[0], rerun[-1])

    found = attribute(outcomes := seen(LOST), run.trials)
    # A fall can be made of timeouts alone. They come in bursts, so they count only where the answers show nothing.
    if found.cause == "noise":
        found = attribute(outcomes := seen([GRADER_ERROR]), run.trials)
        lost = "The difference is in trials lost to faults, such as timeouts, and not in the answers."
        found = found._replace(findings=[*found.findings, lost] if found.findings else ())
    left_out = sorted(now.keys() - cases)
    edited = then.keys() & left_out
    if (by_edits := fall(old.outcomes(edited), new.outcomes(edited))) is not None:
        found = found._replace(
            cause="both" if found.cause in ("provider", "both") else "change",
            findings=[*found.findings, "The cases that you edited fail more than they did before the edit."],
            by_change=[*found.by_change, *by_edits],
        )
    return Blame(
        found.cause,
        _explanation(found, len(outcomes.old_then), len(left_out)),
        run.id,
        len(cases),
        {name: _pass_rate(side) for name, side in outcomes._asdict().items()},
        list(found.by_change),
        list(found.by_provider),
        list(found.unexplained),
        left_out,
        differences(old.bundle, new.bundle),
        today.table.synthetic,
    )


def _explanation(found: Attribution, old_trials: int, left_out: int) -> str:
    if found.findings:
        words = " ".join(found.findings)
    elif found.unexplained:
        words = (
            f"Today even the old bundle fails every trial of {', '.join(found.unexplained)}, so the change is not the "
            "cause. The old run has too few trials to tell whether the provider moved, or it passed by luck."
        )
    elif found.has_passed:
        words = "The new run failed more than chance explains, but that fault is over: today nothing shows."
    else:
        words = "No fall beyond chance shows today. A small one needs more --trials to show."
        words += " With one trial a case in the old run, the provider's is easily missed." * (old_trials == 1)
    return words + f" Not run again, being new or edited: {left_out} of the new run's cases." * bool(left_out)


def _pass_rate(passes: Sequence[Outcomes]) -> float | None:
    splits = splits_of([], passes).values()
    return sum(1 - split.failures / split.trials for split in splits) / len(splits) if splits else None
