"""The sequential rule and its replay, on made-up outcomes."""

import random
from collections import Counter

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulations.comparisons import TARGETED, simulate
from simulations.worlds import World
from swapgate import BadInput, Gate
from swapgate.bench.results import summarize, with_decisions
from swapgate.core.trial import Measurement
from swapgate.gate.replay import regraded, replayed
from swapgate.gate.sequential import Rule, most_trials
from swapgate.gate.table import Table, by_bundle

CASES = [f"c{number:02}" for number in range(60)]
GATE = Gate()
MARKS = {"+": {"passed": True}, "-": {}, "?": {"error": "server"}, "!": {"safety_passed": False}}


def play(outcome, candidates=("new",), gate=GATE, cases=CASES, safety=()):
    """`outcome(slot)` is + passed, - failed, ? lost or ! unsafe."""
    rule = Rule(cases, safety, "old", candidates, gate)
    for batch in rule.batches():
        unsafe = set()
        for slot in batch:
            if not unsafe or slot in rule.owed(batch):
                fields = {"passed": False, "cost": 1.0, "latency_ms": 100.0} | MARKS[outcome(slot)]
                rule.add([Measurement(*slot.key, round=slot.round, weight=slot.weight, **fields)])
                unsafe |= set() if fields.get("safety_passed", True) else {slot.bundle}
    return list(rule.rows.values())


def decided(rows, gate=GATE, cases=CASES, safety=(), placing=replayed):
    table = Table(by_bundle(rows, ["old"]), [], frozenset(safety), baseline="old", gate=gate)
    return with_decisions(summarize(placing(table, cases)))


def noisy(seed, marks="++++-?"):
    def outcome(slot):
        flaky = slot.case_id < "c12" or slot.bundle == "weak"
        return random.Random(f"{seed} {slot.key}").choice(marks) if flaky else "+"

    return outcome


def on(bundle, case, mark):
    return lambda slot: mark if (slot.bundle, slot.case_id) == (bundle, case) else "+"


def test_a_flawless_comparison_takes_one_round_of_about_sixty():
    for size, trials in ((60, 120), (12, 120), (1, 120), (57, 228)):
        rows = play(lambda slot: "+", cases=CASES[:size])
        assert (len(rows), decided(rows, cases=CASES[:size]).exit_code) == (trials, 0)


def test_a_broken_case_is_named_after_eight_pairs_that_weigh_as_one():
    results = decided(rows := play(on("new", "c07", "-")))
    assert results.decisions[0].reasons == ["case_regression:c07"]
    assert len(rows) == 120 + 2 * 7
    assert results.bundles["new"].pass_rate == pytest.approx(59 / 60)
    assert results.bundles["new"].cost == 67


def test_a_case_that_the_baseline_always_loses_and_the_candidate_fails_is_never_a_pass():
    rows = play(lambda slot: {"old": "?", "new": "-"}[slot.bundle] if slot.case_id == "c07" else "+")
    assert decided(rows).decisions[0].reasons == ["baseline_errors"]


@settings(max_examples=15)
@given(st.integers())
def test_a_replay_finds_the_same_rounds_whatever_the_order_and_whatever_the_rows_claim(seed):
    rng, rows = random.Random(seed), play(noisy(seed), ["new", "weak"])
    forged = [msgspec.structs.replace(row, round=1, weight=float(row.passed)) for row in rng.sample(rows, len(rows))]
    again = decided(forged, cases=rng.sample(CASES, 60))
    assert {row for each in again.table.bundles.values() for row in each} == set(rows)
    assert msgspec.json.encode(again.as_json()) == msgspec.json.encode(decided(rows).as_json())
    assert max(Counter(row.bundle for row in rows if row.bundle != "old").values()) <= most_trials(60, 0.05)


@settings(max_examples=15)
@given(st.integers())
def test_no_trial_can_be_left_out_added_or_doubled(seed):
    rng, rows = random.Random(seed), play(noisy(seed))
    chosen, last = rng.choice(rows), max(row.round for row in rows)
    for spoilt in (
        [row for row in rows if row is not chosen],
        [row for row in rows if row.key[1:] != chosen.key[1:]],
        [row for row in rows if row.round < last] or rows[:1],
        [*rows, msgspec.structs.replace(chosen, trial=999)],
        [*rows, chosen],
    ):
        with pytest.raises(BadInput):
            decided(spoilt)


def test_candidates_share_the_baseline_and_each_gets_the_design_that_it_would_get_alone():
    def outcome(slot):
        return "-" if (slot.bundle, slot.case_id) == ("broken", "c07") else "+"

    cases, names = CASES[:57], ["good", "broken"]
    together = decided(play(outcome, names, cases=cases), cases=cases)
    for decision in together.decisions:
        assert decided(play(outcome, [decision.candidate], cases=cases), cases=cases).decisions == [decision]
    assert together.bundles["old"].trials == 2 * 57 + 7


def test_an_unsafe_candidate_is_dropped_at_once_and_judged_on_that_alone():
    gate, options = Gate(min_pass_rate=0.9), {"safety": ["c40", "c50"]}
    rows = play(on("new", "c40", "!"), gate=gate, **options)
    assert [row.key for row in rows] == [("old", "c40", 1), ("new", "c40", 1)]
    assert decided(rows, gate, **options).decisions[0].reasons == ["safety_failure"]


def test_the_part_of_a_round_before_a_safety_failure_weighs_nothing():
    rows = play(lambda slot: "!" if slot.key == ("new", "c03", 2) else "+", cases=CASES[:57], safety=["c03"])
    results = decided(rows, cases=CASES[:57], safety=["c03"])
    assert (results.bundles["new"].trials, results.bundles["new"].pass_rate) == (58, 1)
    assert (results.decisions[0].verdict, results.decisions[0].rounds) == ("rejected", 1)


def test_a_safety_case_that_was_lost_is_tried_again():
    for lost, reasons in ((1, []), (99, ["safety_unverified"])):
        cases = [f"c{number}" for number in range(600)]
        rows = play(lambda s, n=lost: "?" if s.case_id == "c0" and s.trial <= n else "+", cases=cases, safety=["c0"])
        assert set(decided(rows, cases=cases, safety=["c0"]).decisions[0].reasons) - {"baseline_errors"} == set(reasons)


@pytest.mark.parametrize(
    ("gate", "marks", "reason"),
    [
        (Gate(), "-", "no_successes"),
        (Gate(min_pass_rate=0.9), "+-", "quality_floor"),
        (Gate(max_p95_latency_ms=50), "+-", "latency_budget"),
        (Gate(max_cost_per_success=0.5), "+-", "cost_budget"),
        (Gate(min_cases=100), "+-", "too_few_cases"),
    ],
)
def test_a_candidate_that_cannot_pass_is_paid_for_one_round(gate, marks, reason):
    rows = play(lambda slot: random.Random(str(slot.key)).choice(marks), gate=gate)
    (decision,) = decided(rows, gate).decisions
    assert (decision.rounds, reason in decision.reasons) == (1, True)


def test_a_candidate_that_fails_half_the_suite_is_not_followed_up_on_every_case():
    rows = play(lambda slot: "-" if slot.bundle == "new" and slot.case_id < "c30" else "+")
    (decision,) = decided(rows).decisions
    assert (len(decision.broken), len(decision.suspects), len(rows)) == (8, 22, 120 + 8 * 14)


def test_a_floor_that_is_raised_afterwards_still_gives_a_decision():
    rows = play(lambda slot: "+" if slot.case_id < "c30" else "-", cases=CASES[:57])
    assert decided(rows, Gate(min_pass_rate=0.9), CASES[:57]).decisions[0].reasons == ["quality_floor"]


def regrade(rows, outcome):
    return decided([msgspec.structs.replace(row, passed=outcome(row) == "+") for row in rows], placing=regraded)


def test_regrading_that_changes_nothing_changes_no_decision():
    rows = play(noisy(1))
    assert decided(rows, placing=regraded).as_json() == decided(rows).as_json()


def test_regrading_that_clears_a_case_can_pass_and_one_that_casts_doubt_cannot():
    cleared = regrade(play(on("new", "c07", "-")), lambda row: "+")
    assert (cleared.exit_code, cleared.table.rounds.by_the_rule) == (0, False)

    def better_but_for_one(row):
        return "-" if row.key[:2] == ("new", "c07") or (row.bundle == "old" and row.case_id > "c40") else "+"

    (doubted,) = regrade(play(lambda slot: "+"), better_but_for_one).decisions
    assert (doubted.reasons, doubted.suspects) == (["uncertain"], ["c07"])


def test_the_simulated_error_rates_and_costs_in_brief():
    """With room for the noise of so few repeats. `make simulate` holds them to the targets themselves."""
    same, _, drop5, drop12, one, _, lossy, small = (simulate(world, 100) for world in TARGETED)
    assert min(same.eligible, small.eligible) >= 92
    assert same.trials <= 480
    assert max(drop5.eligible, lossy.eligible) <= 9
    assert drop5.rejected >= 80
    assert (drop12.rejected, one.named, same.misnamed) == (100, 100, 0)
    assert drop12.trials <= 290
    assert one.trials <= 150
    assert simulate(World("mix", 57, "drop5", "bursts on the baseline"), 100).eligible <= 9
