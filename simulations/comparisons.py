"""How often the gate errs, and what it costs: `python -m simulations.comparisons [REPEATS]`."""

import sys
from dataclasses import dataclass
from functools import cache

import numpy as np

from simulations.worlds import CHANGES, SUITES, TROUBLES, World, seeded
from swapgate.core.spec.experiment import Gate
from swapgate.core.trial import Measurement, Slot
from swapgate.gate.decision import decide
from swapgate.gate.figures import figures_of
from swapgate.gate.sequential import Rule
from swapgate.gate.table import Rounds, Table, by_bundle

BASELINE = "baseline"
# What a team's comparisons might be made of.
MIX = {"same": 0.6, "up5": 0.2, "drop5": 0.05, "drop12": 0.05, "one": 0.05, "five": 0.05}
TARGETED = [
    *(World("mix", 57, change) for change in MIX),
    World("mix", 57, "drop5", "baseline loses 4%"),
    World("mix", 12),
]
TUNED_ON = [
    *(World("mix", 57, change) for change in ("drop3", "tail5", "group", "swap", "shuffle", "half")),
    *(
        World(suite, cases, change)
        for suite, cases in [("mix", 20), ("mix", 300), ("leaky", 57), ("beta", 57), ("coin", 57), ("solid", 57)]
        for change in ("same", "drop5")
    ),
    World("mix", 12, "drop5"),
]
NOT_TUNED_ON = [
    *(
        World(suite, cases, change)
        for suite, cases in [("hard", 57), ("even", 57), ("families", 57), ("mix", 5), ("leaky", 35), ("mix", 150)]
        for change in ("same", "drop5")
    ),
    *(World(suite, 57, change) for suite in ("hard", "families") for change in ("drop12", "one")),
    World("mix", 57, "same", "baseline loses 4%"),
    *(
        World("mix", 57, change, f"bursts on {side}")
        for side in ("both", "the baseline", "the candidate")
        for change in ("same", "drop5", "one")
    ),
    *(World("mix", 57, change, candidates=3) for change in ("same", "drop5")),
]
AGAINST_FIXED = [
    *(World("mix", 57, change) for change in ("same", "drop5", "one")),
    *(World("beta", 57, change) for change in ("same", "drop5")),
    World("solid", 57),
    World("mix", 300, "drop12"),
]


class Agents:
    """One draw of a world, which answers slots."""

    def __init__(self, world, rng):
        self.cases = [f"case{number:03}" for number in range(world.cases)]
        self.candidates = [f"candidate{number}" for number in range(world.candidates)]
        before = SUITES[world.suite](rng, world.cases)
        after = CHANGES[world.change](rng, before)
        self.broken = {case for case, old, new in zip(self.cases, before, after, strict=True) if new < old}
        self._chances = [dict(zip(self.cases, chances.tolist(), strict=True)) for chances in (after, before)]
        self._rng = rng
        self._trouble = TROUBLES[world.trouble](rng) if world.trouble else np.zeros_like

    def play(self, slots):
        on_baseline = [slot.bundle == BASELINE for slot in slots]
        lost, draws = self._trouble(np.array(on_baseline)).tolist(), self._rng.random(len(slots)).tolist()
        return [
            Measurement(
                slot.bundle,
                slot.case_id,
                slot.trial,
                passed=not fault and draw < self._chances[side][slot.case_id],
                error="server" if fault else None,
                round=slot.round,
                weight=slot.weight,
            )
            for slot, side, fault, draw in zip(slots, on_baseline, lost, draws, strict=True)
        ]


def sequential_table(agents):
    rule = Rule(agents.cases, (), BASELINE, agents.candidates, Gate())
    for batch in rule.batches():
        rule.add(agents.play(batch))
    rounds = Rounds(agents.cases, {name: contest.evidence() for name, contest in rule.contests.items()})
    return Table(by_bundle(rule.rows.values()), baseline=BASELINE, rounds=rounds)


def fixed_table(agents, trials):
    expected = [(case, trial) for trial in range(1, trials + 1) for case in agents.cases]
    slots = [Slot(name, case, trial) for case, trial in expected for name in (BASELINE, *agents.candidates)]
    return Table(by_bundle(agents.play(slots)), expected, baseline=BASELINE)


@dataclass(frozen=True)
class Rates:
    """Percent of comparisons. With several candidates, those in which it happened to any."""

    eligible: float
    rejected: float
    named: float
    misnamed: float
    trials: float


@cache
def simulate(world, repeats, trials="auto"):
    rng, outcomes = seeded(f"{world}, {trials}"), []
    for _ in range(repeats):
        agents = Agents(world, rng)
        table = sequential_table(agents) if trials == "auto" else fixed_table(agents, trials)
        figures = {name: figures_of(rows, None, None, trials == "auto") for name, rows in table.bundles.items()}
        decisions = [decide(table, figures, name) for name in agents.candidates]
        verdicts, named = {d.verdict for d in decisions}, {case for d in decisions for case in d.broken}
        flags = "eligible" in verdicts, "rejected" in verdicts, named & agents.broken, named - agents.broken
        outcomes.append([*(100 * bool(flag) for flag in flags), sum(map(len, table.bundles.values()))])
    return Rates(*np.mean(outcomes, axis=0).tolist())


def equal_fixed_trials(worlds, repeats):
    """The least fixed number of trials that is right as often, within a point, in each of these worlds."""

    def right(world, *trials):
        return getattr(simulate(world, repeats, *trials), "eligible" if world.change in ("same", "up5") else "rejected")

    return next(k for k in range(1, 30) if all(right(world, k) >= right(world) - 1 for world in worlds))


def targets(repeats):
    """Each target, the figure measured, and whether it is met."""
    same, _, drop5, drop12, one, _, lossy, small = (simulate(world, repeats) for world in TARGETED)
    mix = {World("mix", 57, change): share for change, share in MIX.items()}
    equal = equal_fixed_trials(mix, repeats)
    mean_trials = sum(share * simulate(world, repeats).trials for world, share in mix.items())
    saving = 2 * 57 * equal / mean_trials
    unchanged = [w for w in (*TUNED_ON, *NOT_TUNED_ON) if w.change == "same" and w.candidates == 1]
    # Outages on the candidate alone do make it the worse agent.
    blocked = max(simulate(w, repeats // 4).rejected for w in unchanged if w.trouble != "bursts on the candidate")
    blocked = max(blocked, same.rejected, small.rejected)
    return [
        ("same agent: eligible ≥ 95%", same.eligible, same.eligible >= 95),
        ("same agent: ≤ 450 trials", same.trials, same.trials <= 450),
        ("same agent: rejected ≤ 5% in every world", blocked, blocked <= 5),
        ("5 points worse: eligible ≤ 5%", drop5.eligible, drop5.eligible <= 5),
        ("5 points worse: rejected ≥ 85%", drop5.rejected, drop5.rejected >= 85),
        ("12 points worse: rejected ≥ 99%", drop12.rejected, drop12.rejected >= 99),
        ("12 points worse: ≤ 280 trials", drop12.trials, drop12.trials <= 280),
        ("5 points worse, baseline loses 4%: eligible ≤ 5%", lossy.eligible, lossy.eligible <= 5),
        ("same agent, 12 cases: eligible ≥ 90%", small.eligible, small.eligible >= 90),
        ("one case breaks: named ≥ 99%", one.named, one.named >= 99),
        ("one case breaks: ≤ 150 trials", one.trials, one.trials <= 150),
        (f"the mix, {mean_trials:.0f} trials against a fixed {equal} a case: ≥ 2× fewer", saving, saving >= 2),
    ]


def main(repeats=4000):
    for title, worlds, times in (
        ("With targets", TARGETED, repeats),
        ("Others that the constants were chosen on", TUNED_ON, repeats // 4),
        ("Not tuned on", NOT_TUNED_ON, repeats // 4),
    ):
        print(f"\n{title}: {times:,} simulated comparisons a row, in percent\n")
        print(
            "| World | Eligible | Rejected | Names a worse case | Names another | Trials |\n|---|---|---|---|---|---|"
        )
        for world in worlds:
            r = simulate(world, times)
            figures = " | ".join(f"{rate:.1f}" for rate in (r.eligible, r.rejected, r.named, r.misnamed))
            print(f"| {world} | {figures} | {r.trials:,.0f} |", flush=True)
    print(f"\nAgainst fixed designs: {repeats // 4:,} simulated comparisons a row\n")
    print("| World | 3 trials: eligible | Rejected | Fixed trials to equal `auto` | Saving |\n|---|---|---|---|---|")
    for world in AGAINST_FIXED:
        three, equal = simulate(world, repeats // 4, 3), equal_fixed_trials([world], repeats // 4)
        saving = 2 * world.cases * equal / simulate(world, repeats // 4).trials
        print(f"| {world} | {three.eligible:.1f} | {three.rejected:.1f} | {equal} | {saving:.1f}× |", flush=True)
    print()
    results = targets(repeats)
    for target, figure, met in results:
        print(f"{'met   ' if met else 'MISSED'} {target}: {figure:.1f}")
    return int(not all(met for _, _, met in results))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
