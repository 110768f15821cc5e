"""The rule behind `trials: auto`: which trials come next, given those so far.

The bench follows it to run a comparison, and the gate follows it again to prove a table complete. It depends on the
outcomes alone, never on the order of cases, bundles or rows.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from swapgate.core.spec.experiment import Gate
from swapgate.core.trial import Measurement, Slot, TrialKey
from swapgate.gate.contest import Contest
from swapgate.gate.decision import fewest_trials

MOST_ROUNDS = 10
MOST_FOLLOW_UPS = 20
_SMALLEST_ROUND = 60
# Once the mean has rejected a candidate, follow-ups only put names to it, and a few names will do.
_FOLLOWED_WHEN_REJECTED = 8
_TRIES_FOR_A_SAFETY_CASE = 3

# For each candidate, its pairs of each case.
_Wanted = dict[str, dict[str, int]]


def looks_per_round(cases: int, margin: float) -> int:
    """A small suite takes each case several times a round, so that ten rounds can still decide."""
    return max(1, round(max(_SMALLEST_ROUND, fewest_trials(margin)) / cases))


def most_trials(cases: int, margin: float) -> int:
    """What one candidate can be asked at most, follow-ups included."""
    return MOST_ROUNDS * cases * looks_per_round(cases, margin)


class Rule:
    """Take each of `batches()`, and `add` its trials until none is `owed`, before taking the next.

    Each candidate gets the very design that it would get alone. A trial of the baseline serves every candidate that
    has a trial of the same case and number.
    """

    def __init__(
        self, cases: Sequence[str], safety_cases: Collection[str], baseline: str, candidates: Sequence[str], gate: Gate
    ) -> None:
        self.rows: dict[TrialKey, Measurement] = {}
        self.contests = {name: Contest(cases, gate) for name in candidates}
        # Safety cases go first, so that an unsafe candidate costs least.
        self._cases = sorted(cases, key=lambda case_id: case_id not in safety_cases)
        self._safety_cases = frozenset(safety_cases)
        self._baseline = baseline
        self._looks = looks_per_round(len(cases), gate.margin)
        self._most = most_trials(len(cases), gate.margin)
        self._numbered: Counter[str] = Counter()
        self._round = 0

    def add(self, rows: Iterable[Measurement]) -> None:
        self.rows.update({row.key: row for row in rows})

    def owed(self, batch: Sequence[Slot], unsafe: Collection[str] = ()) -> list[Slot]:
        """What a batch still lacks. A candidate that is `unsafe`, or has a safety failure here, is owed nothing."""
        rows, baseline = self.rows, self._baseline
        found = [rows.get(slot.key) for slot in batch]
        lacking = [slot for slot, row in zip(batch, found, strict=True) if row is None]
        cut = {*unsafe, *[row.bundle for row in found if row is not None and not row.safety_passed]} - {baseline}
        if not cut:
            return lacking
        paired = {s.key[1:] for s in batch if s.bundle != baseline and (s.bundle not in cut or s.key in rows)}
        return [slot for slot in lacking if slot.bundle not in cut and slot.key[1:] in paired]

    def batches(self) -> Iterator[list[Slot]]:
        live = list(self.contests)
        while live and self._round < MOST_ROUNDS:
            self._round += 1
            wanted = {name: plan for name in live if self._fits(name, sum((plan := self._plan(name)).values()))}
            if not wanted:
                return
            yield from self._play(wanted, weighed=True)
            yield from self._follow_up([name for name in wanted if not self.contests[name].unsafe])
            live = [name for name in wanted if self._goes_on(name)]

    def _plan(self, name: str) -> dict[str, int]:
        tallies = self.contests[name].tallies
        return {case_id: self._looks * (2 if tally.mixed else 1) for case_id, tally in tallies.items()}

    def _fits(self, name: str, pairs: int) -> bool:
        return self.contests[name].pairs + pairs <= self._most

    def _goes_on(self, name: str) -> bool:
        if self.contests[name].decided:
            return False
        # Giving up is allowed and never required, so a table stays complete when a floor or a budget is tightened.
        went_on = any((name, case_id, self._numbered[case_id] + 1) in self.rows for case_id in self._cases)
        return went_on or not self.contests[name].hopeless

    def _follow_up(self, names: Sequence[str]) -> Iterator[list[Slot]]:
        """One more pair at a time of each case that looks worse, and of each safety case that has no answer yet."""
        followed = {name: self._worth_following(name) for name in names}
        faults = dict.fromkeys(names, 0)
        for _ in range(MOST_FOLLOW_UPS):
            wanted: _Wanted = {}
            for name in names:
                contest = self.contests[name]
                followed[name] = [case for case in followed[name] if self._needs_more(contest, case)]
                plan = dict.fromkeys(followed[name], 1)
                before, faults[name] = (
                    faults[name],
                    sum(contest.tallies[c].lost + contest.tallies[c].errors for c in plan),
                )
                if faults[name] > before:
                    plan |= dict.fromkeys(_control(contest, plan), 1)
                if plan and not contest.unsafe and self._fits(name, len(plan)):
                    wanted[name] = plan
            if not wanted:
                return
            yield from self._play(wanted, weighed=False)

    def _worth_following(self, name: str) -> list[str]:
        contest = self.contests[name]
        cases = [case for case in contest.tallies if self._needs_more(contest, case)] if contest.has_won else []
        if contest.fallen:
            return sorted(cases, key=lambda case: -contest.tallies[case].log_stake(False))[:_FOLLOWED_WHEN_REJECTED]
        return cases

    def _needs_more(self, contest: Contest, case_id: str) -> bool:
        tally = contest.tallies[case_id]
        unanswered = case_id in self._safety_cases and tally.errors == tally.trials < _TRIES_FOR_A_SAFETY_CASE
        return unanswered or contest.is_open(case_id)

    def _play(self, wanted: _Wanted, weighed: bool) -> Iterator[list[Slot]]:
        """Hand out a batch, with the bundles taking turns, and take in its results."""
        cases = self._cases if weighed else sorted({case_id for plan in wanted.values() for case_id in plan})
        shared = {case_id: max([plan.get(case_id, 0) for plan in wanted.values()]) for case_id in cases}
        plans, numbered = {self._baseline: shared, **wanted}.items(), self._numbered
        yield [
            Slot(name, case_id, numbered[case_id] + step, self._round, self._looks / pairs if weighed else 0.0)
            for step in range(1, max(shared.values()) + 1)
            for case_id in cases
            if step <= shared[case_id]
            for name, plan in plans
            if step <= (pairs := plan.get(case_id, 0))
        ]
        for name, plan in wanted.items():
            played = [
                [
                    (self.rows[self._baseline, case_id, trial], row)
                    for trial in range(numbered[case_id] + 1, numbered[case_id] + pairs + 1)
                    if (row := self.rows.get((name, case_id, trial))) is not None
                ]
                for case_id, pairs in plan.items()
            ]
            if weighed:
                sizes = [pairs // self._looks for pairs in plan.values()]
                self.contests[name].take_round(played, sizes, whole=sum(map(len, played)) == sum(plan.values()))
            else:
                self.contests[name].take_pairs([pair for pairs in played for pair in pairs])
        numbered.update(shared)


def _control(contest: Contest, followed: Collection[str]) -> list[str]:
    """A case that was always answered.

    Faults on a followed case alone look like an outage, and an outage looks like a broken case. Beside this one, the
    first leave the engine in good standing, and the second stops the run before the case is named.
    """
    return [case for case, t in contest.tallies.items() if not (t.lost or t.errors or case in followed)][:1]
