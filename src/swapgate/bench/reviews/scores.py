"""What reviews say of a run's counts, and of its checks. None of it reaches a decision."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import msgspec

from swapgate.bench.reviews.grid import Grid
from swapgate.bench.reviews.verdicts import GOOD, LABELS, label_on
from swapgate.store.reviews import Label, Review


class Reviewed(msgspec.Struct, frozen=True):
    """One bundle: the checks' count, and the same with bench errors added and wrong passes taken away.

    In a sequential run the rates weigh each trial as its design says, and the counts are of trials played.
    """

    trials: int
    read: int
    successes: int
    reviewed_successes: int
    pass_rate: float | None
    reviewed_pass_rate: float | None
    labels: dict[Label, int]


class Agreement(msgspec.Struct):
    """One check, on the distinct answers that were read: its failures and passes, and how many the reader upheld."""

    failures: int = 0
    failures_upheld: int = 0
    passes: int = 0
    passes_upheld: int = 0
    rate: float = 0.0


class Scores(msgspec.Struct, frozen=True):
    """`checks` has the least trusted check first."""

    bundles: dict[str, Reviewed]
    checks: dict[str, Agreement]
    weighted: bool
    synthetic: bool


def scores_of(grid: Grid, reviewed: Mapping[tuple[str, str, int], Review]) -> Scores:
    table, bundles = grid.results.table, {}
    outcomes: set[tuple[str, str, str, Label]] = set()
    cases = {case_id for _, case_id, _ in reviewed}
    for name, figures in grid.results.bundles.items():
        labels: Counter[Label] = Counter()
        gained = 0.0
        for row in table.bundles[name]:
            if row.case_id in cases and (review := reviewed.get(row.key)):
                labels[label := label_on(row, review)] += 1
                gained += row.weight * ((label in GOOD) - row.success)
                outcomes.add((row.case_id, review.answer_digest, row.failed, label))
        whole = sum([row.weight for row in table.bundles[name]]) if table.rounds else figures.expected_trials
        bundles[name] = Reviewed(
            figures.expected_trials,
            labels.total(),
            figures.successes,
            figures.successes + labels["bench_error"] - labels["wrongly_passed"],
            figures.pass_rate,
            None if figures.pass_rate is None else round(figures.pass_rate + gained / whole, 12),
            {label: labels[label] for label in LABELS},
        )
    return Scores(bundles, _agreements(grid, outcomes), table.rounds is not None, table.synthetic)


def _agreements(grid: Grid, outcomes: set[tuple[str, str, str, Label]]) -> dict[str, Agreement]:
    checks: defaultdict[str, Agreement] = defaultdict(Agreement)
    for case_id, _, failed, label in outcomes:
        for check in failed.split():
            checks[check].failures += 1
            checks[check].failures_upheld += label == "substantive" or (label == "length" and check == "max_len")
        # A bad answer that one check caught says nothing of the checks that let it by.
        for check, _ in grid.cases[case_id].asked() if label != "substantive" else ():
            if check not in failed.split():
                checks[check].passes += 1
                checks[check].passes_upheld += label != "wrongly_passed"
    for found in checks.values():
        found.rate = (found.failures_upheld + found.passes_upheld) / (found.failures + found.passes)
    return dict(sorted(checks.items(), key=lambda item: (item[1].rate, item[0])))
