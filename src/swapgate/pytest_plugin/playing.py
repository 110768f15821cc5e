"""Playing the selected cases once, however many processes ask for their outcomes."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest
lazy from filelock import FileLock

from swapgate.api.results import trials
from swapgate.api.running import run
from swapgate.bench.playing.running import RunStopped
from swapgate.core.errors import SwapgateError, SwapgateWarning
from swapgate.core.secrets import hide
from swapgate.core.spec.bundle import Bundle
from swapgate.report.explain import cautions
from swapgate.report.plain import harmless
from swapgate.report.shortfalls import is_lost, shortfall


class Wanted(NamedTuple):
    suite: str
    case_id: str
    bundle: str

    @property
    def key(self) -> str:
        return "\0".join(self)


class Outcome(msgspec.Struct):
    """The trials of one case on one bundle."""

    run: str
    successes: int = 0
    failures: list[str] = []
    errors: list[str] = []


class Played(msgspec.Struct):
    """`stop` says why a case has no outcome, or too few trials."""

    outcomes: dict[str, Outcome] = {}
    notes: list[str] = []
    stop: str = ""


def play(wanted: Sequence[Wanted], bundles: dict[str, Bundle], config: pytest.Config) -> Played:
    """A run for each suite, or several where bundles were selected for different cases. A stop ends them all."""
    cases_of: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for suite, case_id, bundle in wanted:
        cases_of[suite, bundle].append(case_id)
    runs: defaultdict[tuple[str, frozenset[str]], list[Bundle]] = defaultdict(list)
    for (suite, bundle), cases in cases_of.items():
        runs[suite, frozenset(cases)].append(bundles[bundle])
    played, budget = Played(), config.getoption("swapgate_budget")
    # A project that turns warnings into errors must not lose a run to the announcement of a new store.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", SwapgateWarning)
        for (suite, ids), chosen in runs.items():
            spent = _play_one(played, suite, sorted(ids), chosen, budget, config)
            if budget is not None and (budget := budget - spent) <= 0:
                played.stop = played.stop or "The budget is spent. Raise --swapgate-budget."
            if played.stop:
                break
    notes = [*played.notes, *(str(warning.message) for warning in caught)]
    return Played(played.outcomes, [harmless(hide(note)) for note in notes], harmless(hide(played.stop)))


def _play_one(
    played: Played, suite: str, cases: list[str], bundles: list[Bundle], budget: float | None, config: pytest.Config
) -> float:
    """Adds one run's outcomes to `played`, and gives what it cost."""
    store = config.getoption("swapgate_store")
    try:
        results = run(
            suite,
            *bundles,
            cases=cases,
            trials=config.getoption("swapgate_trials"),
            concurrency=config.getoption("swapgate_concurrency"),
            budget=budget,
            store=store,
        )
    except RunStopped as stopped:
        results, played.stop = stopped.results, str(stopped)
    except SwapgateError as error:
        played.stop = str(error)
        return 0
    assert results.run
    played.notes += [*cautions(results), f"Run {results.run.id} of {results.run.suite.name} is stored."]
    spent = 0.0
    for trial in trials(results.run.id, store=store):
        row = trial.measure()
        spent += (row.known_cost or 0) + (row.judge_cost or 0)
        outcome = played.outcomes.setdefault(Wanted(suite, row.case_id, row.bundle).key, Outcome(results.run.id))
        if row.success:
            outcome.successes += 1
        else:
            (outcome.errors if is_lost(row) else outcome.failures).append(f"Trial {row.trial}\n{shortfall(trial)}")
    return spent


def once_among_workers(folder: Path, work: Callable[[], Played]) -> Played:
    """The first of xdist's workers to come does the work, and the rest wait and read what it found."""
    record = folder / "played.json"
    with FileLock(folder / "lock"):
        with suppress(FileNotFoundError):
            return msgspec.json.decode(record.read_bytes(), type=Played)
        # Written first, so that the worker which replaces a crashed one does not pay for everything again.
        crashed = Played(stop="The worker that was playing the cases died. To go on: swapgate resume latest")
        record.write_bytes(msgspec.json.encode(crashed))
        played = work()
        record.write_bytes(msgspec.json.encode(played))
        return played
