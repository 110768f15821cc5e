"""Applying today's checks and prices to a stored run, with no call to the agent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from swapgate.bench.grading import TrialGrader
from swapgate.bench.offline.recording import fill_run, grade_again
from swapgate.bench.offline.repricing import Tariff, tariffs_for
from swapgate.bench.plans import Pace
from swapgate.bench.playing.running import store_bundle, store_suite
from swapgate.bench.preflight.fit import verify_fit
from swapgate.bench.results import Results, results_of, stored_bundles, stored_suite
from swapgate.bench.suites import load_suite
from swapgate.bench.summaries import keep_summary
from swapgate.core.errors import BadInput
from swapgate.core.run import Run
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.checks import Judge
from swapgate.core.spec.suite import Case, Suite
from swapgate.core.trial import Trial, Verdict
from swapgate.core.version import VERSION
from swapgate.core.wording import some
from swapgate.engines.pool import EnginePool
from swapgate.gate.decision import require_one_currency
from swapgate.store.database import Store
from swapgate.store.runs import expected_slots, new_run_id, now
from swapgate.store.trials import measurements_of, trials_of


class Flip(msgspec.Struct, frozen=True, gc=False):
    """A trial whose outcome changed: `passed`, `failed`, `unsafe` or `error`. `checks` names those that turned."""

    bundle: str
    case_id: str
    trial: int
    before: str
    after: str
    checks: tuple[str, ...]
    evidence: str


@dataclass(frozen=True)
class Regraded(Results):
    """`left_out` gives, by case, why it is not in the new run."""

    flipped: list[Flip] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        changes = {"flipped": msgspec.to_builtins(self.flipped), "left_out": self.left_out}
        return super().as_json() | {"regraded_from": self.run and self.run.parent} | changes


class _Regrader:
    def __init__(
        self, old: Suite, cases: Sequence[Case], bundles: dict[str, Bundle], tariffs: dict[str, Tariff]
    ) -> None:
        self.flipped: list[Flip] = []
        self._old_judges = {case.id: case.judge for case in old.cases}
        self._cases = {case.id: case for case in cases}
        self._bundles = bundles
        self._tariffs = tariffs

    def with_judges_to_ask(self, store: Store, run_id: str) -> list[Case]:
        """The cases, less the judges whose every verdict is kept, so that those need no key."""
        judged = any(case.judge for case in self._cases.values())
        asking = {
            trial.slot.case_id
            for trial in (trials_of(store, run_id) if judged else ())
            if trial.slot.case_id in self._cases and trial.verdicts[0].ok and self._split_judges(trial)[1]
        }
        return [
            replace(case, judge=()) if case.judge and id not in asking else case for id, case in self._cases.items()
        ]

    async def regrade(self, grader: TrialGrader, old: Trial) -> Trial:
        name, case = old.slot.bundle, self._cases[old.slot.case_id]
        trial = self._tariffs[name].apply(old) if name in self._tariffs else old
        kept, to_ask = self._split_judges(old) if case.judge else ({}, ())
        new = await grade_again(grader, trial, replace(case, judge=to_ask) if kept else case, self._bundles.get(name))
        if kept:
            kept |= _judged(to_ask, new)
            others = [verdict for verdict in new.verdicts if verdict.check != "judge"]
            new = replace(new, verdicts=(*others, *(kept[judge] for judge in case.judge if judge in kept)))
        if new.verdicts != old.verdicts and (flip := _flip(old, new)):
            self.flipped.append(flip)
        return new

    def _split_judges(self, trial: Trial) -> tuple[dict[Judge, Verdict], tuple[Judge, ...]]:
        """The stored verdicts of judges that are unchanged, and the judges that have given none."""
        wanted, stored = self._cases[trial.slot.case_id].judge, _judged(self._old_judges[trial.slot.case_id], trial)
        kept = {judge: stored[judge] for judge in wanted if judge in stored and not stored[judge].error}
        return kept, tuple(judge for judge in wanted if judge not in kept)


def _judged(judges: Sequence[Judge], trial: Trial) -> dict[Judge, Verdict]:
    return dict(zip(judges, (verdict for verdict in trial.verdicts if verdict.check == "judge"), strict=False))


def _outcome(trial: Trial) -> str:
    row = trial.measure()
    return "unsafe" if not row.safety_passed else "error" if row.error else "passed" if row.passed else "failed"


def _flip(old: Trial, new: Trial) -> Flip | None:
    if (before := _outcome(old)) == (after := _outcome(new)):
        return None
    was, now = ({(v.check, v.safety, v.error): v.evidence for v in t.verdicts if not v.ok} for t in (old, new))
    turned = [key for key in now if key not in was] + [key for key in was if key not in now]
    evidence = next((now[key] for key in turned if key in now), "")
    return Flip(*new.slot.key, before, after, tuple(dict.fromkeys(key[0] for key in turned)), evidence[:200])


async def regrade_run(
    store: Store,
    old: Run,
    suite_path: Path | None,
    priced: Sequence[Bundle],
    skip_changed: bool,
    concurrency: int,
) -> Regraded:
    if not old.finished:
        cure = f"Run `{old.kind}` again" if old.kind in ("grade", "regrade") else f"Run: swapgate resume {old.id}"
        raise BadInput(f"Run {old.id} is not finished, so it cannot be regraded. {cure}")
    bundles = stored_bundles(store, old)
    tariffs = tariffs_for(bundles, {bundle.name: bundle.hash for bundle in old.bundles}, priced)
    bundles |= {name: tariff.bundle for name, tariff in tariffs.items()}
    suite, suite_path = _todays_suite(store, old, suite_path, or_stored=bool(priced))
    old_suite = suite if suite.hash == old.suite.hash else stored_suite(store, old)
    Pace(concurrency).verify((), suite, ())
    played = {row.key for row in measurements_of(store, old.id)}
    cases, left_out = _regradable(old, old_suite, suite, {case_id for _, case_id, _ in played}, skip_changed)
    ids = {case.id for case in cases}
    slots = [slot for slot in expected_slots(store, old.id) if slot.case_id in ids and slot.key in played]
    del played
    if bundles:
        verify_fit(suite, cases, list(bundles.values()))
    if old.gate:
        require_one_currency(old.gate, [bundle.currency for bundle in bundles.values()])
    regrader = _Regrader(old_suite, cases, bundles, tariffs)
    async with EnginePool() as pool:
        graded_by = regrader.with_judges_to_ask(store, old.id)
        grader = await TrialGrader.open(suite, list(bundles.values()), pool, graded_by)
        run = replace(
            old,
            id=new_run_id(),
            kind="regrade",
            created_at=now(),
            version=VERSION,
            suite=store_suite(store, suite, suite_path),
            bundles=tuple(store_bundle(store, bundles[b.name]) if b.name in tariffs else b for b in old.bundles),
            concurrency=concurrency,
            parent=old.id,
            finished=False,
            # What lost trials used is not stored, so it cannot be priced anew.
            spent_on_lost={name: spent for name, spent in old.spent_on_lost.items() if name not in tariffs},
        )
        trials = (trial for trial in trials_of(store, old.id) if trial.slot.case_id in ids)
        run, rows = await fill_run(store, run, slots, trials, lambda trial: regrader.regrade(grader, trial), graded_by)
    keep_summary(store, results := results_of(run, suite, bundles, slots, rows))
    flipped = sorted(regrader.flipped, key=lambda flip: (flip.case_id, flip.bundle, flip.trial))
    return Regraded(**vars(results), flipped=flipped, left_out=left_out)


def _todays_suite(store: Store, run: Run, named: Path | None, or_stored: bool) -> tuple[Suite, Path | None]:
    path = named or (Path(run.suite.path) if run.suite.path else None)
    if path and (named or path.is_file()):
        return load_suite(path), path
    if or_stored:
        return stored_suite(store, run), path
    was = f"was at {path}, and is no longer there" if path else "did not come from a file"
    raise BadInput(f"The suite of run {run.id} {was}. Name today's with --suite.")


def _regradable(
    run: Run, old: Suite, new: Suite, played: set[str], skip_changed: bool
) -> tuple[list[Case], dict[str, str]]:
    """The cases whose stored answers still answer them, and why each other one is left out."""
    before, today = {case.id: case for case in old.cases}, {case.id: case for case in new.cases}
    both = [case for case in new.cases if case.id in played]
    changed = [] if old is new else [c.id for c in both if old.input_hash(before[c.id]) != new.input_hash(c)]
    added = [case_id for case_id in today if case_id not in before]
    # A decision speaks for the whole suite, so it is never made on a part.
    if changed and (run.baseline or not skip_changed):
        raise BadInput(
            f"{_some(changed)} cannot be regraded: the input changed since run {run.id} (messages, context, fixtures "
            "or state), so the stored answers are to another question. Run the suite again"
            + ("." if run.baseline else ", or regrade the rest with --skip-changed.")
        )
    if added and run.baseline:
        raise BadInput(
            f"{_some(added)} cannot be regraded: new since run {run.id}, with no stored answer. "
            "A decision covers the whole suite, so run `compare` again."
        )
    left_out = dict.fromkeys(changed, "its input changed, so it cannot be regraded")
    left_out |= dict.fromkeys(added, "it is new, with no stored answer, so it cannot be regraded")
    left_out |= dict.fromkeys(sorted(played - today.keys()), "it is no longer in the suite")
    if not (cases := [case for case in both if case.id not in left_out]):
        raise BadInput(f"The suite {new.name!r} has no case that run {run.id} answered. Name another with --suite.")
    return cases, left_out


def _some(ids: Sequence[str]) -> str:
    return f"The case{'s' * (len(ids) > 1)} {some([repr(case_id) for case_id in ids])}"
