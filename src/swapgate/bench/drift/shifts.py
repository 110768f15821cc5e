"""How a run's answers look, and how that differs from earlier runs."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from swapgate.checks.language import language_of
from swapgate.core.trial import Trial
from swapgate.core.watch import Profile

# A figure has shifted when it is this far outside everything seen before: by a share, and by its own least step.
_SHARE = 0.2
_LEAST_STEP = {
    "median latency in ms": 50,
    "input tokens a trial": 5,
    "output tokens a trial": 3,
    "reasoning tokens a trial": 3,
    "tool calls a trial": 0.1,
    "characters an answer": 10,
}
_LEAST_LANGUAGE_STEP = 10


def profile_of(trials: Iterable[Trial]) -> Profile:
    values: dict[str, list[float]] = defaultdict(list)
    languages: Counter[str] = Counter()
    models, fingerprints = set(), set()
    for trial in trials:
        if (row := trial.measure()).error:
            continue
        reasoning = None if row.output_tokens is None else row.reasoning_tokens or 0
        figures = (row.latency_ms, row.input_tokens, row.output_tokens, reasoning, row.tool_calls, row.answer_chars)
        for name, value in zip(_LEAST_STEP, figures, strict=True):
            if value is not None:
                values[name].append(value)
        languages.update(filter(None, [language_of(trial.answer)]))
        for call in (call for turn in trial.turns for call in turn.calls):
            models.add(call.model)
            fingerprints.add(call.fingerprint)
    means = {name: (statistics.median if "median" in name else statistics.fmean)(seen) for name, seen in values.items()}
    shares = {f"percent of answers in {code}": 100 * count / languages.total() for code, count in languages.items()}
    names = {"model": tuple(sorted(filter(None, models))), "fingerprint": tuple(sorted(filter(None, fingerprints)))}
    return Profile(means | shares, names)


def shifts(earlier: Sequence[Profile], now: Profile) -> list[str]:
    found = []
    for what, names in now.names.items():
        known = {name for profile in earlier for name in profile.names.get(what, ())}
        if new := [name for name in names if name not in known]:
            before = ", ".join(earlier[-1].names.get(what, ())) or "none"
            found.append(f"the provider's {what}: {before} → {', '.join(new)}")
    for name, value in now.figures.items():
        # A language that an earlier run does not list had a share of none in it.
        seen = [p.figures.get(name, 0.0) for p in earlier if name in p.figures or name not in _LEAST_STEP]
        step = _LEAST_STEP.get(name, _LEAST_LANGUAGE_STEP)
        if seen and not min(seen) - max(step, min(seen) * _SHARE) <= value <= max(seen) + max(step, max(seen) * _SHARE):
            found.append(f"{name}: {round(statistics.median(seen), 1):g} → {round(value, 1):g}")
    return found
