"""The gate's sums against published vectors and scipy, and what must hold of any table."""

import math
import random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from swapgate.bench.results import summarize, with_decisions
from swapgate.core.spec.experiment import Gate
from swapgate.core.trial import Measurement
from swapgate.gate.figures import figures_of, p95_bound
from swapgate.gate.pairs import Pair, confirmed_regressions, interval, new_cases_difference
from swapgate.gate.table import Table, by_bundle

RANK = {"rejected": 0, "inconclusive": 1, "eligible": 2}


def rows_of(bundle, cases, cost=1.0):
    """A case is a string of trials: + passed, - failed, ? lost."""
    return [
        Measurement(bundle, f"c{case:03}", trial, mark == "+", error="server" if mark == "?" else None, cost=cost)
        for case, marks in enumerate(cases)
        for trial, mark in enumerate(marks, 1)
    ]


def decided(rows, holdout=(), **gate):
    expected = sorted({(row.case_id, row.trial) for row in rows})
    table = Table(by_bundle(rows, ["old"]), expected, baseline="old", gate=Gate(**gate), holdout=frozenset(holdout))
    return with_decisions(summarize(table))


def decision(old, new, **options):
    return decided(rows_of("old", old) + rows_of("new", new), **options).decisions[0]


def test_the_intervals_test_vectors():
    assert interval(0, 0, 171, 1.7).high == pytest.approx(0.01754, abs=1e-5)
    worse = interval(-20, 16, 171, 1.7)
    assert (worse.low, worse.high) == pytest.approx((-0.16042, -0.07349), abs=1e-5)


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=2, max_size=80))
def test_the_interval_on_new_cases_is_two_standard_errors_of_the_cases_and_the_rule_of_three(rates):
    differences = [new - old for old, new in rates]
    half = (
        math.hypot(2 * stats.tstd([*differences]) / math.sqrt(len(rates)), 3 / len(rates))
        if (max(differences) - min(differences) > 1e-6)
        else 3 / len(rates)
    )
    found = new_cases_difference(rates)
    assert found.high == pytest.approx(min(1, sum(differences) / len(rates) + half), abs=1e-5)


def test_more_trials_narrow_the_suites_interval_and_not_the_one_on_new_cases():
    few, many = (decision(["+" * k] * 30, ["+" * k] * 30) for k in (2, 20))
    assert many.difference.high == pytest.approx(few.difference.high / 10)
    assert many.new_cases == few.new_cases


@given(st.lists(st.tuples(st.integers(0, 8), st.integers(0, 8)), min_size=1, max_size=12))
def test_cases_are_named_by_fishers_test_with_tarones_correction(counts):
    def p(old, new):
        return stats.fisher_exact([[old, 8 - old], [new, 8 - new]], alternative="greater").pvalue

    least = [p(min(old + new, 8), max(old + new - 8, 0)) for old, new in counts]
    tests = next(k for k in range(1, 14) if sum(value <= 0.01 / k for value in least) <= k)
    pairs = [Pair(str(case), 8, old, new, 0) for case, (old, new) in enumerate(counts)]
    assert confirmed_regressions(pairs) == [x.case_id for x in pairs if p(x.baseline, x.candidate) <= 0.01 / tests]


@pytest.mark.parametrize("size", [1, 8, 58, 59, 92, 93, 124, 153, 1000, 40_000])
def test_the_p95_bound_is_the_least_value_that_has_95_percent_confidence(size):
    above = int(sum(stats.binom.cdf(range(size), size, 0.05) <= 0.05))
    assert p95_bound(range(size)) == (size - above if above else None)
    assert (p95_bound(range(size)) is None) == (size < 59)


def test_estimates_are_weighted_and_money_is_not():
    rows = [
        Measurement("b", "easy", 1, True, cost=1, latency_ms=10, round=1),
        Measurement("b", "hard", 1, False, cost=4, latency_ms=20, round=1, weight=0.5),
        Measurement("b", "hard", 2, True, cost=2, latency_ms=90, round=1, weight=0.5),
        Measurement("b", "hard", 3, False, cost=8, latency_ms=99, round=1, weight=0),
    ]
    figures = figures_of(rows, 4, "RUB", sequential=True)
    assert (figures.pass_rate, figures.cost, figures.p95_latency_ms, figures.pass_k) == (0.75, 15, 20, [])
    assert figures.cost_per_success == pytest.approx(4 / 1.5)


def draw_cases(rng, cases, trials, marks):
    return ["".join(rng.choices(marks, k=trials)) for _ in range(cases)]


@given(st.integers(), st.sampled_from(["statistical", "strict"]))
def test_the_order_of_rows_never_shows(seed, regression):
    rng = random.Random(seed)
    rows = [row for name in ("old", "a", "b") for row in rows_of(name, draw_cases(rng, 15, 5, "++++++-?"))]
    rows = [msgspec.structs.replace(row, cost=rng.random(), latency_ms=rng.random()) for row in rows]
    ordered, shuffled = (decided(each, regression=regression) for each in (rows, rng.sample(rows, len(rows))))
    assert msgspec.json.encode(ordered.as_json()) == msgspec.json.encode(shuffled.as_json())


@pytest.mark.parametrize("trials", [1, 2, 3, 6])
@pytest.mark.parametrize("side", ["candidate fails", "baseline is lost"])
def test_a_worse_result_never_makes_a_candidate_eligible(trials, side):
    rng, seen = random.Random(trials), set()
    for _ in range(12):
        cases = 120 // trials
        old, new = draw_cases(rng, cases, trials, "+" * 12 + "-"), ["+" * trials] * cases
        verdict = decision(old, new).verdict
        for _ in range(25):
            changed, case = new if side == "candidate fails" else old, rng.randrange(cases)
            changed[case] = changed[case].replace(*("+-" if side == "candidate fails" else rng.choice(["+?", "-?"])), 1)
            before, verdict = verdict, decision(old, new).verdict
            assert verdict != "eligible" or before == "eligible"
            assert side == "baseline is lost" or RANK[verdict] <= RANK[before]
            seen.add(verdict)
    assert "eligible" in seen


def test_a_lost_baseline_trial_cannot_hide_a_broken_case():
    rest = ["+" * 5] * 99
    assert decision(["+++++", *rest], ["-----", *rest]).reasons == ["case_regression:c000"]
    assert decision(["++++?", *rest], ["-----", *rest]).reasons == ["baseline_errors"]


def test_a_decision_names_suspects_and_the_fixed_and_flaky_cases():
    found = decision(["+++", "---", "+-+", "+++", "+?+", "???"], ["---", "+++", "+++", "-++", "+++", "+++"])
    assert (found.broken, found.suspects, found.fixed, found.flaky) == ([], ["c000"], ["c001"], ["c002", "c003"])


def test_held_out_cases_are_reported_apart():
    held = decision(["++"] * 40, ["+-"] * 4 + ["++"] * 36, holdout=[f"c00{n}" for n in range(8)]).holdout
    assert (held.cases, held.baseline_pass_rate, held.pass_rate, held.difference.estimate) == (8, 1, 0.75, -0.25)


def test_what_would_settle_it_does_settle_it():
    old, new = ["++-"] * 12 + ["+++"] * 18, ["+-+"] * 12 + ["+++"] * 18
    unsure = decision(old, new)
    assert unsure.reasons == ["uncertain"]
    advice = unsure.to_settle
    assert advice.cost == advice.trials == 2 * 30 * advice.trials_per_case
    times = math.ceil(advice.trials_per_case / 3)
    assert decision([case * times for case in old], [case * times for case in new]).verdict == "eligible"
    times = math.ceil(1 + advice.more_cases / 30)
    assert decision(old * times, new * times).verdict == "eligible"


def test_too_few_cases_takes_cases_to_settle():
    advice = decision(["+++"] * 20, ["+++"] * 20, min_cases=25).to_settle
    assert (advice.needs_cases, advice.more_cases, advice.trials_per_case, advice.trials) == (True, 5, 3, 150)


def test_only_eligible_candidates_with_a_known_cost_are_ranked():
    good = ["+++"] * 20
    costs = {"old": 9, "dear": 5, "cheap": 2, "unknown": None, "zero": 0}
    rows = [row for name, cost in costs.items() for row in rows_of(name, good, cost)]
    assert decided(rows + rows_of("bad", ["+--"] * 20, 0.1)).ranking == ["cheap", "dear"]
