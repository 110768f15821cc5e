import math

import pytest

from simulations.canary import simulate
from swapgate.core.release import Side
from swapgate.gate.canary import Monitor


def test_the_evidence_is_the_stated_formula():
    baseline, candidate = (
        Side(conversations=9000, failed_conversations=900),
        Side(conversations=1000, failed_conversations=110),
    )
    monitor = Monitor(share=0.1, margin=0.05, shadow_rate=0.2)
    to_stop = sum(r**110 / (1 + 0.1 * (r - 1)) ** 1010 for r in (1.25, 1.5, 2, 4)) / 4
    assert monitor.evidence_to_stop(baseline, candidate) == pytest.approx(to_stop)
    assert monitor.evidence_to_promote(baseline, candidate) == pytest.approx(1.025**1010 / 1.25**110)
    assert math.isfinite(monitor.evidence_to_stop(Side(), Side(conversations=10**9, failed_conversations=10**9)))


def test_a_stop_wins_over_promotion():
    sides = Side(conversations=9000), Side(conversations=1000, failed_conversations=10)
    monitor = Monitor(0.1, 0.05)
    assert monitor.evidence_to_promote(*sides) > 20
    assert not monitor.promotes(*sides)


def test_an_equal_candidate_is_seldom_stopped():
    assert simulate(0.13, 0.13, 200, conversations=2000).stopped_with_rollout <= 0.05


def test_a_doubled_failure_rate_is_stopped_soon():
    assert simulate(0.13, 0.26, 200, conversations=4000).stopped_after <= 100


def test_a_loss_of_five_points_is_seldom_promoted():
    assert simulate(0.13, 0.18, 200, conversations=10_000).promoted <= 0.05


def test_a_candidate_is_promoted_when_neither_side_fails():
    assert simulate(0, 0, 20, conversations=2000).promoted == 1
