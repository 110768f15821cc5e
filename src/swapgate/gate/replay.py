"""Giving the trials of a sequential design their rounds and weights, from the outcomes alone."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from swapgate.core.errors import BadInput
from swapgate.core.trial import Measurement, Slot
from swapgate.gate.contest import Contest, Played
from swapgate.gate.pairs import Evidence
from swapgate.gate.sequential import Rule
from swapgate.gate.table import Rounds, Table, distinct_trials, name_of


def replayed(table: Table, cases: Sequence[str]) -> Table:
    """The table as the rule would have made it. A trial never asked for is bad input; a missing one is noted."""
    baseline = str(table.baseline)
    rule = Rule(cases, table.safety_cases, baseline, [name for name in table.tried if name != baseline], table.gate)
    for bundle, rows in table.bundles.items():
        distinct_trials(bundle, rows)
        rule.add(rows)
    asked: list[Slot] = []
    missing: list[Slot] = []
    for batch in rule.batches():
        asked += batch
        if missing := rule.owed(batch):
            break
    placed: dict[str, list[Measurement]] = {name: [] for name in table.bundles}
    for slot in asked:
        if (row := rule.rows.pop(slot.key, None)) is not None:
            placed[slot.bundle].append(msgspec.structs.replace(row, round=slot.round, weight=slot.weight))
    if rule.rows and not missing:
        bundle, case_id, trial = min(rule.rows)
        raise BadInput(
            f"Bundle {bundle!r} has {name_of((case_id, trial))}, which `trials: auto` does not ask for with these "
            "results and this `gate`. Export the whole run again, and leave its rows and thresholds as they are."
        )
    evidence = {} if missing else {name: contest.evidence() for name, contest in rule.contests.items()}
    return replace(
        table,
        bundles={name: _with_whole_rounds(rows, len(cases)) for name, rows in placed.items()},
        expected=[(slot.case_id, slot.trial) for slot in asked if slot.bundle == baseline],
        rounds=Rounds(cases, evidence, missing),
    )


def regraded(table: Table, cases: Sequence[str]) -> Table:
    """A table whose trials were chosen on other verdicts than those that it now holds.

    The interval holds at any look, and a case's stake under any choice of trials, so both stand on the rounds as they
    were played. A case that the rule would now follow up stays unsettled.
    """
    try:
        again = replayed(table, cases)
        if again.rounds and not again.rounds.missing:
            return again
    except BadInput:
        pass
    evidence = {name: _as_played(table, name, cases) for name in table.tried if name != table.baseline}
    bundles = {name: _with_whole_rounds(rows, len(cases)) for name, rows in table.bundles.items()}
    return replace(table, bundles=bundles, rounds=Rounds(cases, evidence, by_the_rule=False))


def _as_played(table: Table, candidate: str, cases: Sequence[str]) -> Evidence:
    base = {(row.case_id, row.trial): row for row in table.bundles[str(table.baseline)]}
    contest = Contest(cases, table.gate)
    rounds: defaultdict[int, defaultdict[str, list[Played]]] = defaultdict(lambda: defaultdict(list))
    for row in sorted(table.bundles[candidate], key=lambda row: row.key):
        if row.weight:
            rounds[row.round][row.case_id].append((base[row.case_id, row.trial], row))
        else:
            contest.take_pairs([(base[row.case_id, row.trial], row)])
    whole = _whole_rounds(table.bundles[candidate], len(cases))
    for number in sorted(rounds):
        played = list(rounds[number].values())
        contest.take_round(played, [round(1 / pairs[0][1].weight) for pairs in played], number in whole)
    return contest.evidence([case_id for case_id in contest.tallies if contest.is_open(case_id)])


def _whole_rounds(rows: Sequence[Measurement], cases: int) -> set[int]:
    """The rounds in which every case weighs as much as any case does in any round."""
    weights: defaultdict[int, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for row in rows:
        weights[row.round][row.case_id] += row.weight
    full = max((max(by_case.values()) for by_case in weights.values()), default=0.0)
    return {number for number, by_case in weights.items() if sum(by_case.values()) == full * cases}


def _with_whole_rounds(rows: list[Measurement], cases: int) -> list[Measurement]:
    """Part of a round would tilt the estimates towards the cases that came first, so it weighs nothing."""
    if not (whole := _whole_rounds(rows, cases)):
        return rows
    return [row if row.round in whole else msgspec.structs.replace(row, weight=0.0) for row in rows]
