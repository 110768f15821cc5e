"""Made-up agents: each case's chance of passing, how a change moves it, and what goes wrong on the way."""

import zlib
from dataclasses import dataclass

import numpy as np


def seeded(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def _mix(rng, n, top=1.0, bottom=0.0):
    solid, hopeless = round(0.75 * n), round(0.07 * n)
    return np.concatenate(
        [np.full(solid, top), np.full(hopeless, bottom), rng.uniform(0.35, 0.9, n - solid - hopeless)]
    )


def _high_to_low(draw):
    return lambda rng, n: np.sort(draw(rng, n))[::-1]


SUITES = {
    name: _high_to_low(draw)
    for name, draw in {
        "mix": _mix,
        "leaky": lambda rng, n: _mix(rng, n, 0.99, 0.01),
        "beta": lambda rng, n: rng.beta(3.2, 0.5, n),
        "coin": lambda rng, n: rng.uniform(0.3, 0.7, n),
        "solid": lambda rng, n: np.ones(n),
        # The gate's constants were chosen without these three.
        "hard": lambda rng, n: rng.beta(0.3, 0.3, n),
        "even": lambda rng, n: np.full(n, 0.9),
        "families": lambda rng, n: np.repeat(rng.beta(1.5, 0.2, n // 5 + 1), 5)[:n],
    }.items()
}


def _drop(points):
    return lambda rng, p: p * (1 - points / 100 / p.mean())


def _scale_top(cases, factor):
    return lambda rng, p: np.concatenate([p[:cases] * factor, p[cases:]])


def _tail(rng, p):
    """Five points, taken from the weakest cases upward."""
    weakest_first = p[::-1]
    return np.clip(np.cumsum(weakest_first) - 0.05 * len(p), 0, weakest_first)[::-1]


def _swap(rng, p):
    moved, changed = round(0.05 * len(p)), p.copy()
    changed[:moved], changed[-moved:] = p[-moved:], p[:moved]
    return changed


def _shuffle(rng, p):
    changed, flaky = p.copy(), (p > 0) & (p < 1)
    changed[flaky] = rng.permutation(p[flaky])
    return changed


CHANGES = {
    "same": lambda rng, p: p,
    "up5": lambda rng, p: p + (1 - p) * min(1, 0.05 / (1 - p.mean())),
    "drop3": _drop(3),
    "drop5": _drop(5),
    "drop12": _drop(12),
    "tail5": _tail,
    "one": _scale_top(1, 0),
    "five": _scale_top(5, 0),
    "half": _scale_top(1, 0.5),
    "group": _scale_top(12, 7 / 12),
    "swap": _swap,
    "shuffle": _shuffle,
}


@dataclass(frozen=True)
class World:
    """`trouble` is one of TROUBLES. Every candidate is changed alike."""

    suite: str
    cases: int
    change: str = "same"
    trouble: str | None = None
    candidates: int = 1

    def __str__(self):
        several = f"{self.candidates} candidates" if self.candidates > 1 else None
        return ", ".join(filter(None, [f"{self.suite}{self.cases}", self.change, self.trouble, several]))


class _Losses:
    """The baseline loses 4% of its trials, each on its own."""

    def __init__(self, rng):
        self._rng = rng

    def __call__(self, on_baseline):
        return on_baseline & (self._rng.random(len(on_baseline)) < 0.04)


def _bursts(hits):
    """Outages of 3 to 9 trials of an engine in a row, 3% of its trials in all. A tenth would stop the run."""

    class Bursts:
        def __init__(self, rng):
            self._rng, self._left = rng, 0

        def __call__(self, on_baseline):
            exposed = {"both": np.ones_like(on_baseline), "baseline": on_baseline, "candidate": ~on_baseline}[hits]
            engines, lost = 2 if hits == "both" else 1, np.zeros_like(on_baseline)
            for index, draw in zip(np.flatnonzero(exposed), self._rng.random(exposed.sum()), strict=True):
                if not self._left and draw < 0.005 / engines:
                    self._left = engines * self._rng.integers(3, 10)
                if self._left:
                    lost[index], self._left = True, self._left - 1
            return lost

    return Bursts


# Each makes a function that is told, batch by batch, which trials are the baseline's, and says which are lost.
TROUBLES = {
    "baseline loses 4%": _Losses,
    "bursts on both": _bursts("both"),
    "bursts on the baseline": _bursts("baseline"),
    "bursts on the candidate": _bursts("candidate"),
}
