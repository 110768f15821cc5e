"""What a run is to do, made from a command's arguments or an experiment's file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from swapgate.agent.grading import judges_of
from swapgate.bench.suites import load_suite
from swapgate.core.errors import BadInput, suggest
from swapgate.core.files.documents import read_document
from swapgate.core.files.reader import Reader
from swapgate.core.files.trees import Commit
from swapgate.core.run import Finding, RunKind, failed_fields
from swapgate.core.spec.bundle import Bundle, load_bundle
from swapgate.core.spec.experiment import AtCommit, Experiment, Gate, Trials
from swapgate.core.spec.suite import Case, Suite
from swapgate.core.trial import MAX_EXPECTED_TRIALS, Slot
from swapgate.gate.decision import fewest_trials, require_one_currency
from swapgate.gate.sequential import most_trials
lazy from swapgate.bench.preflight.admission import examine, load_card

MAX_CONCURRENCY = 1024


@dataclass(frozen=True)
class Pace:
    """How fast a run may go, and how far."""

    concurrency: int = 8
    budget: float | None = None
    max_trials: int | None = None

    def verify(self, bundles: Sequence[Bundle], suite: Suite, cases: Sequence[Case]) -> None:
        if not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise BadInput(f"--concurrency must be from 1 to {MAX_CONCURRENCY}.")
        if self.max_trials is not None and self.max_trials < 1:
            raise BadInput("--max-trials must be 1 or more.")
        if self.budget is None:
            return
        if not 0 < self.budget < float("inf"):
            raise BadInput("--budget must be a sum above 0.")
        bundles = [*bundles, *judges_of(cases, suite.attachments).values()]
        for bundle in bundles:
            if not all(engine.currency for engine in bundle.engines):
                raise BadInput(
                    f"--budget needs a price, and bundle {bundle.name!r} has none. Add `price` to its engine."
                )
        if len(currencies := sorted({str(bundle.currency) for bundle in bundles})) > 1:
            raise BadInput(f"--budget cannot cover both {' and '.join(currencies)}. Use --max-trials, or one currency.")


@dataclass(frozen=True)
class Plan:
    """With a `gate`, the first bundle is the baseline and the rest are candidates.

    `more_trials` gives some cases a larger number of trials than the rest.
    """

    kind: RunKind
    suite: Suite
    cases: Sequence[Case]
    bundles: Sequence[Bundle]
    trials: Trials = 1
    suite_path: Path | None = None
    gate: Gate | None = None
    owner: str | None = None
    scope: str | None = None
    fallback: bool = False
    parent: str | None = None
    admission: dict[str, tuple[Finding, ...]] = field(default_factory=dict)
    more_trials: dict[str, int] = field(default_factory=dict)
    blamed: tuple[tuple[str, str], ...] = ()

    @property
    def tried(self) -> list[Bundle]:
        """The bundles to run: none that is not admitted, and no baseline without a candidate."""
        refused = failed_fields(self.admission)
        admitted = [bundle for bundle in self.bundles if bundle.name not in refused]
        return [] if refused and len(admitted) == 1 else admitted

    def first_slots(self) -> list[Slot]:
        """Bundles take turns case by case, so that a slow hour at the provider falls on all alike.

        A sequential design has none: it stores each round's as it comes to it.
        """
        cases, names = len(self.cases), [bundle.name for bundle in self.tried]
        most = most_trials(cases, (self.gate or Gate()).margin) if self.trials == "auto" else self.trials * cases
        if not 1 <= most * len(self.bundles) <= MAX_EXPECTED_TRIALS:
            raise BadInput(f"A run takes from 1 to {MAX_EXPECTED_TRIALS:,} trials in all. Change the number of trials.")
        numbers = range(0) if self.trials == "auto" else range(1, self.trials + 1)
        trials = [(case.id, trial) for trial in numbers for case in self.cases]
        for trial in range(len(numbers) + 1, max(self.more_trials.values(), default=0) + 1):
            trials += [(case_id, trial) for case_id, most in self.more_trials.items() if trial <= most]
        return [Slot(name, case_id, trial) for case_id, trial in trials for name in names]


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
        admission=_admission(experiment, suite, bundles[1:]),
    )
    if not same:
        _require_distinct(bundles)
    require_one_currency(experiment.gate, [bundle.currency for bundle in bundles])
    _require_enough_trials(plan, experiment.gate)
    return plan


def _admission(experiment: Experiment, suite: Suite, candidates: Sequence[Bundle]) -> dict[str, tuple[Finding, ...]]:
    named = {bundle.name: bundle for bundle in candidates}
    for name in experiment.admission:
        if name not in named:
            raise BadInput(f"`admission` has a card for {name!r}, which is not a candidate. {suggest(name, named)}")
    cards = {name: load_card(card) if isinstance(card, str) else card for name, card in experiment.admission.items()}
    return {name: examine(card, named[name], suite.cases) for name, card in cards.items()}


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
    if plan.trials == "auto":
        if gate.regression == "strict":
            raise BadInput("`regression: strict` needs a number of trials. Set `trials: 3`, or give --trials 3.")
    elif gate.regression == "statistical" and cases * plan.trials < needed:
        raise BadInput(
            f"{cases} cases × {plan.trials} trials could never pass: ruling out a drop of {gate.margin:g} takes "
            f"{needed} trials a bundle. Use --trials {-(-needed // cases)} or more, or `auto`; add cases; or widen "
            "`gate.margin`."
        )
