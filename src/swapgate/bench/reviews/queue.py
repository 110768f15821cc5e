"""The order in which a run's answers are best read."""

import random
from typing import Literal, NamedTuple, get_args

from swapgate.bench.reviews.verdicts import AnswerKey, Reading, suggestion_for
from swapgate.core.trial import Measurement

Reason = Literal["safety_failure", "regression", "near_miss", "failure", "flagged_pass", "sampled_pass"]
REASONS: tuple[Reason, ...] = get_args(Reason)
SAMPLED_PASSES = 20


class Waiting(NamedTuple):
    reason: Reason
    row: Measurement
    answer: AnswerKey


def reading_queue(reading: Reading) -> list[Waiting]:
    """Each distinct answer once, read or not, so that a place in the queue stays the same."""
    grid = reading.grid
    tiers: dict[Reason, list[Measurement]] = {reason: [] for reason in REASONS}
    reading.look_up(cases := grid.failing | grid.flagged)
    notable = [row for case_id in grid.order if case_id in cases for row in grid.rows[case_id]]
    # Candidates first: the decision is about them.
    for row in sorted(notable, key=lambda row: row.bundle == reading.run.baseline):
        if row.success:
            if row.flags:
                tiers["flagged_pass"].append(row)
        elif not row.safety_passed:
            tiers["safety_failure"].append(row)
        elif row.answer_chars is None:
            continue
        elif (row.case_id, row.bundle) in grid.regressions:
            tiers["regression"].append(row)
        else:
            tiers["near_miss" if row.key in reading.near_misses or suggestion_for(row) else "failure"].append(row)
    # More than are wanted, since many may turn out to be one answer.
    passes = [row for case_id in grid.order for row in grid.rows[case_id] if row.success and not row.flags]
    tiers["sampled_pass"] = random.Random(reading.run.id).sample(passes, min(len(passes), 50 * SAMPLED_PASSES))
    queue: dict[AnswerKey, Waiting] = {}
    for reason, rows in tiers.items():
        most = len(queue) + (SAMPLED_PASSES if reason == "sampled_pass" else len(rows))
        for row in rows:
            if len(queue) < most and (answer := reading.answer_of(row)) not in queue:
                queue[answer] = Waiting(reason, row, answer)
    return list(queue.values())
