"""The drift monitor on made-up agents: python -m simulations.drift [REPEATS]"""

import sys

from simulations.worlds import CHANGES, SUITES, seeded
from swapgate.gate.drift import REFERENCE_RUNS, RUNS_A_BUDGET, monitor


def _one_run(rng, chances, lost):
    passed, kept = rng.random(len(chances)) < chances, rng.random(len(chances)) >= lost
    return {str(case): bool(passed[case]) for case in range(len(chances)) if kept[case]}


def false_alarms(suite, cases, repeats, lost=0.0):
    """The share of unchanged agents that raise any alarm in 90 runs."""
    rng, alarms = seeded(f"quiet {suite}{cases} {lost}"), 0
    for _ in range(repeats):
        chances = SUITES[suite](rng, cases)
        history = [_one_run(rng, chances, lost) for _ in range(REFERENCE_RUNS)]
        for run in range(1, RUNS_A_BUDGET + 1):
            history.append(_one_run(rng, chances, lost))
            if monitor(history, run).alarm:
                alarms += 1
                break
    return alarms / repeats


def caught(suite, cases, change, earlier, repeats, lost=0.0):
    """The share of changes that have raised the alarm by their first, second and third run."""
    rng, by_run = seeded(f"{suite}{cases} {change} {earlier} {lost}"), [0, 0, 0]
    for _ in range(repeats):
        chances = SUITES[suite](rng, cases)
        history = [_one_run(rng, chances, lost) for _ in range(earlier)]
        changed, alarmed = CHANGES[change](rng, chances), False
        for run in range(3):
            history.append(_one_run(rng, changed, lost))
            alarmed = alarmed or monitor(history, len(history) - REFERENCE_RUNS).alarm
            by_run[run] += alarmed
    return [count / repeats for count in by_run]


def _by_run(shares):
    return " / ".join(f"{share * 100:.0f}" for share in shares)


def main(repeats):
    print("| Suite | False alarm in 90 runs, % | 12-point fall after 3 runs, % | After 30 runs, % |")
    print("|---|---|---|---|")
    worlds = [(suite, 57, 0.0) for suite in ("mix", "beta", "hard", "even", "families")]
    for suite, cases, lost in [*worlds, ("mix", 20, 0.0), ("mix", 57, 0.1)]:
        name = f"{suite}{cases}" + (f", {lost:.0%} of trials lost" if lost else "")
        falls = [_by_run(caught(suite, cases, "drop12", earlier, repeats, lost)) for earlier in (3, 30)]
        print(f"| {name} | {false_alarms(suite, cases, repeats, lost) * 100:.1f} | {' | '.join(falls)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
