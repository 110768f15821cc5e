"""When a run must stop: faults that the next request will not cure, and the limits that the user set."""

from collections import defaultdict
from collections.abc import Iterable

from swapgate.agent.grading import Grader
from swapgate.core.failure import Failure, StopRule
from swapgate.core.money import format_money
from swapgate.core.run import Run, Stop
from swapgate.core.trial import Measurement, Trial, TrialKey

FAULTS_IN_A_ROW: dict[StopRule, int] = {"incurable": 3, "outage": 10}
BUDGET, MAX_TRIALS, INTERRUPTED = "budget", "max_trials", "interrupted"


class EngineHealth:
    """One engine's faults since it last answered."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._has_answered = False
        self._streak: list[tuple[TrialKey, Failure]] = []
        self._fatal: Failure | None = None

    @property
    def is_down(self) -> bool:
        return self._fatal is not None

    def note(self, key: TrialKey, failure: Failure | None) -> bool:
        """Take a trial's outcome, and say whether the engine answered it. To refuse one request is to answer."""
        rule = failure.stop_rule if failure else None
        if failure is None or rule is None:
            self._has_answered = True
            if not self._fatal:
                self._streak.clear()
            return True
        self._streak.append((key, failure))
        if not self._fatal and sum(fault.stop_rule == rule for _, fault in self._streak) >= FAULTS_IN_A_ROW[rule]:
            self._fatal = failure
        return False

    def stop(self) -> Stop | None:
        """In a run too short for three faults, an engine that never worked still must not pass for a weak one."""
        incurable = [fault for _, fault in self._streak if fault.stop_rule == "incurable"]
        fatal = self._fatal or (incurable[-1] if incurable and not self._has_answered else None)
        if fatal is None:
            return None
        message = f"The engine {self._label} lost {len(self._streak)} in a row to {fatal}\n{fatal.cure}"
        return Stop(fatal.kind, message, tuple(key for key, _ in self._streak))


class JudgeHealth:
    """The trials that got no verdict because a judge is down, which `resume` plays again."""

    def __init__(self, grader: Grader) -> None:
        self._grader = grader
        self._lost: list[TrialKey] = []
        self._down: dict[str, Failure] = {}

    def note(self, trial: Trial) -> bool:
        """Take a trial that did not pass, and say whether a judge is down."""
        for verdict in trial.verdicts:
            if verdict.error and verdict.check == "judge":
                self._down |= self._grader.judge_faults
                fault = verdict.calls[-1].failure if verdict.calls else None
                if not verdict.calls or (fault and fault.stop_rule == "incurable"):
                    self._lost.append(trial.slot.key)
        return bool(self._down)

    def stops(self) -> list[Stop]:
        return [
            Stop(fault.kind, f"The judge {name!r} is down with {fault}\n{fault.cure}", tuple(self._lost))
            for name, fault in self._down.items()
        ]


class Allowance:
    """What is left of --budget and --max-trials. A trial in flight is counted at the dearest seen so far."""

    def __init__(self, run: Run, done: Iterable[Measurement]) -> None:
        self.spent: defaultdict[str, float] = defaultdict(float, run.spent_on_lost)
        self._run = run
        self._dearest: defaultdict[str, float] = defaultdict(float)
        self._in_flight: defaultdict[str, int] = defaultdict(int)
        self._begun = 0
        self._assumed = 0.0
        self._unpriced: str | None = None
        for row in done:
            self.begin(row.bundle)
            self.end(row)

    def refusal(self, bundle: str) -> Stop | None:
        """Why one more trial may not begin now."""
        budget, most = self._run.budget, self._run.max_trials
        if most is not None and self._begun >= most:
            return Stop(MAX_TRIALS, f"The limit of {most} trials was reached.")
        if budget is None:
            return None
        if self._unpriced:
            return Stop(BUDGET, f"The engine of {self._unpriced!r} reports no usage, so the budget cannot be kept.")
        spent = sum(self.spent.values()) + self._assumed
        promised = sum(count * self._dearest[name] for name, count in self._in_flight.items())
        if spent < budget and spent + promised + self._dearest[bundle] <= budget * (1 + 1e-9):
            return None
        currency = self._run.bundles[0].currency
        return Stop(BUDGET, f"{format_money(spent)} of the budget of {format_money(budget, currency)} is spent.")

    def begin(self, bundle: str) -> None:
        self._begun += 1
        self._in_flight[bundle] += 1

    def end(self, row: Measurement) -> None:
        self._in_flight[row.bundle] -= 1
        cost = (row.known_cost or 0.0) + (row.judge_cost or 0.0)
        self.spent[row.bundle] += cost
        self._dearest[row.bundle] = max(self._dearest[row.bundle], cost)
        if row.cost is None:
            self._assumed += self._dearest[row.bundle] - cost
            if row.error is None and not self._dearest[row.bundle]:
                self._unpriced = row.bundle
