"""What a run is to do, made from a command's arguments or an experiment's file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from swapgate.bench.suites import load_suite
from swapgate.core.documents import read_document
from swapgate.core.errors import BadInput
from swapgate.core.reader import Reader
from swapgate.core.run import RunKind
from swapgate.core.spec.bundle import Bundle, load_bundle
from swapgate.core.spec.experiment import AtCommit, Experiment, Gate
from swapgate.core.spec.suite import Case, Suite
from swapgate.core.trees import Commit
from swapgate.core.trial import Slot
from swapgate.gate.decision import fewest_trials, require_one_currency

MAX_EXPECTED_TRIALS = 5_000_000
MAX_CONCURRENCY = 1024


@dataclass(frozen=True)
class Pace:
    """How fast a run may go, and how far."""

    concurrency: int = 8
    budget: float | None = None
    max_trials: int | None = None

    def verify(self, bundles: Sequence[Bundle]) -> None:
        if not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise BadInput(f"--concurrency must be from 1 to {MAX_CONCURRENCY}.")
        if self.max_trials is not None and self.max_trials < 1:
            raise BadInput("--max-trials must be 1 or more.")
        if self.budget is None:
            return
        if not 0 < self.budget < float("inf"):
            raise BadInput("--budget must be a sum above 0.")
        for bundle in bundles:
            if not all(engine.currency for engine in bundle.engines):
                raise BadInput(
                    f"--budget needs a price, and bundle {bundle.name!r} has none. Add `price` to its engine."
                )
        if len(currencies := sorted({str(bundle.currency) for bundle in bundles})) > 1:
            raise BadInput(f"--budget cannot cover both {' and '.join(currencies)}. Use --max-trials, or one currency.")


@dataclass(frozen=True)
class Plan:
    """With a `gate`, the first bundle is the baseline and the rest are candidates."""

    kind: RunKind
    suite: Suite
    cases: Sequence[Case]
    bundles: Sequence[Bundle]
    trials: int = 1
    suite_path: Path | None = None
    gate: Gate | None = None
    owner: str | None = None
    scope: str | None = None
    fallback: bool = False
    parent: str | None = None

    def first_slots(self) -> list[Slot]:
        """Bundles take turns case by case, so that a slow hour at the provider falls on all alike."""
        if not 1 <= self.trials * len(self.cases) * len(self.bundles) <= MAX_EXPECTED_TRIALS:
            raise BadInput(f"A run takes from 1 to {MAX_EXPECTED_TRIALS:,} trials in all. Change the number of trials.")
        names = [bundle.name for bundle in self.bundles]
        return [
            Slot(name, case.id, trial) for trial in range(1, self.trials + 1) for case in self.cases for name in names
        ]


def with_distinct_names(bundles: Sequence[Bundle]) -> list[Bundle]:
    named: dict[str, Bundle] = {}
    for bundle in bundles:
        name, number = bundle.name, 1
        while name in named:
            name = f"{bundle.name}-{(number := number + 1)}"
        named[name] = msgspec.structs.replace(bundle, name=name)
    return list(named.values())


def load_experiment(path: Path | str) -> Experiment:
    reader = Reader(read_document(Path(path)))
    data = reader.document.data
    if not isinstance(data, dict) or "cases" in data or "engine" in data:
        raise reader.error((), "this is not an experiment. Name one, or give SUITE BASELINE CANDIDATE.")
    experiment = reader.read(Experiment, data)
    if isinstance(experiment.baseline, str):
        return msgspec.structs.replace(experiment, baseline=str(reader.locate(experiment.baseline, ("baseline",))))
    return experiment


def plan_experiment(experiment: Experiment, same: bool = False) -> Plan:
    """Load everything that an experiment names, and refuse one that could not tell us anything."""
    suite = load_suite(experiment.suite)
    candidates = [load_bundle(path) for path in experiment.candidates]
    bundles = with_distinct_names([_load_baseline(experiment.baseline, candidates), *candidates])
    plan = Plan(
        "compare",
        suite,
        suite.cases,
        bundles,
        experiment.trials,
        Path(experiment.suite),
        experiment.gate,
        experiment.owner,
        experiment.scope,
        experiment.fallback,
    )
    if not same:
        _require_distinct(bundles)
    require_one_currency(experiment.gate, [bundle.currency for bundle in bundles])
    _require_enough_trials(plan, experiment.gate)
    return plan


def _load_baseline(baseline: str | AtCommit, candidates: Sequence[Bundle]) -> Bundle:
    if isinstance(baseline, str):
        return load_bundle(baseline)
    bundle = load_bundle(baseline.path, Commit(baseline.git, Path(baseline.path).parent))
    if any(candidate.name == bundle.name for candidate in candidates):
        return msgspec.structs.replace(bundle, name=f"{bundle.name}@{baseline.git}")
    return bundle


def _require_distinct(bundles: Sequence[Bundle]) -> None:
    first_with: dict[str, str] = {}
    for bundle in bundles:
        if (other := first_with.setdefault(bundle.hash, bundle.name)) != bundle.name:
            raise BadInput(
                f"{other!r} and {bundle.name!r} are one bundle ({bundle.hash}): all that decides an answer is alike. "
                "If both read a file that you edited, take the baseline from git, as in "
                "`baseline: {git: origin/main, path: bundle.yaml}`. To test a bundle against itself, add --same."
            )


def _require_enough_trials(plan: Plan, gate: Gate) -> None:
    cases, needed = len(plan.cases), fewest_trials(gate.margin)
    if gate.regression == "statistical" and cases * plan.trials < needed:
        raise BadInput(
            f"{cases} cases × {plan.trials} trials could never pass: ruling out a drop of {gate.margin:g} takes "
            f"{needed} trials a bundle. Use --trials {-(-needed // cases)} or more, add cases, or widen `gate.margin`."
        )
