"""What a judge does to a run's money and to its stopping."""

import pytest

import swapgate
from swapgate.report.figures import bundle_rows

PASS = {"say": '{"pass": true, "reason": "fine"}'}


def judged(project, emulator, judge, currency="RUB"):
    def priced(currency):
        return {"price": {"currency": currency, "input": 1000, "output": 1000}}

    project.bundle("judge", judge, priced(currency))
    cases = [{"id": f"c{n}", "input": "q", "judge": {"bundle": "judge.yaml", "rubric": "Polite."}} for n in range(20)]
    return project.suite(cases), project.bundle("agent", emulator({"say": "It is probably so."}), priced("RUB"))


def test_a_judge_that_is_down_stops_the_run_and_its_trials_are_played_again(project, emulator, script):
    judge = emulator({"fault": "quota"})
    with pytest.raises(swapgate.RunStopped, match="The judge 'judge' is down with quota"):
        swapgate.run(*judged(project, emulator, judge))
    assert judge.count == 3
    judge.play(script(PASS))
    assert swapgate.resume().bundles["agent"].successes == 20


def test_judging_is_shown_apart_in_its_own_currency_and_flags_per_50_answers(project, emulator):
    rows = dict(bundle_rows(swapgate.run(*judged(project, emulator, emulator(PASS), "USD"))))
    assert (rows["Judging, apart"][-3:], rows["Cost"][-3:]) == ("USD", "RUB")
    assert rows["Flag hedge, per 50 answers"] == "50.0"


def test_a_budget_cannot_cover_a_judge_in_another_currency(project, emulator):
    with pytest.raises(swapgate.BadInput, match="RUB and USD"):
        swapgate.run(*judged(project, emulator, emulator(PASS), "USD"), budget=10)
