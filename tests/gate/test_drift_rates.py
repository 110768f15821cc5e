from simulations.blame import answers
from simulations.drift import caught, false_alarms


def test_an_unchanged_agent_seldom_raises_the_alarm():
    assert false_alarms("mix", 57, repeats=40) <= 0.05


def test_a_12_point_fall_is_caught_within_two_runs():
    assert caught("mix", 57, "drop12", earlier=3, repeats=400)[1] >= 0.85


def test_blame_seldom_accuses_anyone_when_nothing_changed():
    assert answers("mix", 57, "Nothing changed", repeats=200)["noise"] >= 0.95


def test_blame_finds_a_12_point_fall_on_either_side():
    assert answers("mix", 57, "The change: 12 points", repeats=60)["change"] >= 0.9
    assert answers("mix", 57, "The provider: 12 points", repeats=60, trials_then=3)["provider"] >= 0.85
