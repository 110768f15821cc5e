"""The canary's monitor on made-up traffic: python -m simulations.canary [REPEATS]"""

import statistics
import sys
from typing import NamedTuple

import numpy as np

from simulations.worlds import seeded
from swapgate.core.release import ROLLOUT_SHARE, Side
from swapgate.core.spec.release import Canary, Shadow
from swapgate.gate.canary import ROLLOUT_THRESHOLD, Monitor

CONVERSATIONS = 20_000
# Promotion is asked for this often. The stop is looked at whenever its evidence rises, as in the gateway.
_ASKED_EVERY = 20


class Rates(NamedTuple):
    """Shares of the releases. The medians count the candidate's conversations."""

    stopped: float
    stopped_after: float | None
    promoted: float
    promoted_after: float | None
    stopped_with_rollout: float


def _stage(rng, monitor, baseline_rate, candidate_rate, conversations, swing, promotable=True):
    """The candidate's conversations when the monitor first stopped it, and when it first allowed promotion."""
    on_candidate = rng.random(conversations) < monitor.share
    tide = 1 + swing * np.sin(np.arange(conversations) / 500)
    failed = rng.random(conversations) < np.where(on_candidate, candidate_rate, baseline_rate) * tide
    asked = (np.arange(conversations) % _ASKED_EVERY == _ASKED_EVERY - 1) & promotable
    counts = np.cumsum([~on_candidate, failed & ~on_candidate, on_candidate, failed & on_candidate], axis=1)
    baseline, candidate, promoted = Side(), Side(), None
    looks = np.flatnonzero(failed & on_candidate | asked)
    for is_asked, is_failure, *row in np.vstack([asked, failed, counts])[:, looks].T.tolist():
        baseline.conversations, baseline.failed_conversations = row[:2]
        candidate.conversations, candidate.failed_conversations = row[2:]
        if is_failure and monitor.stops(baseline, candidate):
            return candidate.conversations, promoted
        if is_asked and promoted is None and monitor.promotes(baseline, candidate):
            promoted = candidate.conversations
    return None, promoted


def simulate(baseline_rate, candidate_rate, repeats, conversations=CONVERSATIONS, swing=0.0):
    """The default plan: a short shadow, then a canary and a rollout that each run for all the conversations."""
    rng, plan, pairs = seeded(f"canary {baseline_rate} {candidate_rate} {swing}"), Canary(), Shadow().min_turns
    traffic = (baseline_rate, candidate_rate, conversations, swing)
    stops, promotions, later_stops = [], [], 0
    for _ in range(repeats):
        shadow_rate = rng.binomial(pairs, baseline_rate) / pairs
        stopped, promoted = _stage(rng, Monitor(plan.share, plan.margin, shadow_rate), *traffic)
        stops += [stopped] * (stopped is not None)
        promotions += [promoted] * (promoted is not None)
        if stopped is None:
            rollout = Monitor(ROLLOUT_SHARE, plan.margin, shadow_rate, ROLLOUT_THRESHOLD)
            later_stops += _stage(rng, rollout, *traffic, promotable=False)[0] is not None
    return Rates(*_share(stops, repeats), *_share(promotions, repeats), (len(stops) + later_stops) / repeats)


def _share(moments, repeats):
    """There is a median only where it happened to most."""
    never = [float("inf")] * (repeats - len(moments))
    return len(moments) / repeats, statistics.median(moments + never) if len(moments) > repeats / 2 else None


def _cell(share, after):
    return f"{share * 100:.1f}" + (f" ({after:,.0f})" if after else "")


def main(repeats):
    print("| Failure rate | Stopped in canary, % | In canary or rollout, % | Promotion allowed, % |")
    print("|---|---|---|---|")
    worlds = [(0.13, 0.13, 0), (0.13, 0.13, 0.8), (0.13, 0.18, 0), (0.13, 0.26, 0), (0.3, 0.35, 0)]
    for before, after, swing in [*worlds, (0.02, 0.02, 0), (0.02, 0.07, 0), (0, 0, 0), (0, 0.05, 0)]:
        rates = simulate(before, after, repeats, swing=swing)
        name = f"{before:.0%} → {after:.0%}" + (f", both swinging ±{swing:.0%}" if swing else "")
        cells = (_cell(*rates[:2]), _cell(rates.stopped_with_rollout, None), _cell(*rates[2:4]))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
