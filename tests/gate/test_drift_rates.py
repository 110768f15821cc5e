from simulations.drift import caught, false_alarms


def test_an_unchanged_agent_seldom_raises_the_alarm():
    assert false_alarms("mix", 57, repeats=40) <= 0.05


def test_a_12_point_fall_is_caught_within_two_runs():
    assert caught("mix", 57, "drop12", earlier=3, repeats=400)[1] >= 0.85
