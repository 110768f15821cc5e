"""`blame` on made-up agents: python -m simulations.blame [REPEATS]"""

import sys
from collections import Counter

from simulations.worlds import CHANGES, SUITES, seeded
from swapgate.gate.blame import Seen, attribute, closer_looks, trials_for

CAUSES = ("noise", "change", "provider", "both", "unknown")
# What the user did, and what the provider did.
STORIES = {
    "Nothing changed": ("same", "same"),
    "Nothing changed, and the new run is the worst of ten": ("same", "same"),
    "The change: 12 points": ("drop12", "same"),
    "The change: 5 points": ("drop5", "same"),
    "The change: one case": ("one", "same"),
    "The provider: 12 points": ("same", "drop12"),
    "The provider: five cases": ("same", "five"),
    "The provider: one case": ("same", "one"),
    "Both: 12 points each": ("drop12", "drop12"),
}


def _play(rng, chances, trials, more_trials=None):
    counts = [max(trials, (more_trials or {}).get(str(case), 0)) for case in range(len(chances))]
    passed = (rng.random((max(counts), len(chances))) < chances).tolist()
    return [{str(case): row[case] for case, count in enumerate(counts) if n < count} for n, row in enumerate(passed)]


def answers(suite, cases, story, repeats, trials_then=1):
    """The share of each answer, where both stored runs have `trials_then` of each case."""
    rng, found, trials = seeded(f"blame {suite}{cases} {story} {trials_then}"), Counter(), trials_for(cases)
    by_user, by_provider = STORIES[story]
    for _ in range(repeats):
        before = SUITES[suite](rng, cases)
        after = CHANGES[by_provider](rng, before)
        old_then = _play(rng, before, trials_then)
        runs = [_play(rng, CHANGES[by_user](rng, after), trials_then) for _ in range(10 if "worst" in story else 1)]
        new_then = min(runs, key=lambda run: sum(sum(outcomes.values()) for outcomes in run))
        more = closer_looks(old_then, new_then)
        old_now, new_now = (_play(rng, side, trials, more) for side in (after, CHANGES[by_user](rng, after)))
        found[attribute(Seen(old_then, new_then, old_now, new_now), trials).cause] += 1
    return {cause: found[cause] / repeats for cause in CAUSES}


def main(repeats):
    print(f"| Suite | What happened | {' | '.join(f'`{cause}`' for cause in CAUSES)} |")
    print("|---" * (2 + len(CAUSES)) + "|")
    rows = [("mix", 57, story) for story in STORIES]
    noisy = ("Nothing changed", "The change: 12 points", "The provider: 12 points")
    for suite, cases, story in rows + [(suite, 57, story) for suite in ("beta", "hard") for story in noisy]:
        once, thrice = (answers(suite, cases, story, repeats, trials) for trials in (1, 3))
        shares = " | ".join(f"{once[cause] * 100:.0f} / {thrice[cause] * 100:.0f}" for cause in CAUSES)
        print(f"| {suite}{cases} | {story} | {shares} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
