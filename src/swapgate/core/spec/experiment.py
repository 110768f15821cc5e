"""What will be compared, and by which thresholds."""

from typing import Annotated, Any, Literal

import msgspec

from swapgate.core.files.documents import Place
from swapgate.core.files.reader import Reader, resolved_by
from swapgate.core.money import Amount
from swapgate.core.spec.admission import Card
from swapgate.core.spec.checks import Filled
from swapgate.core.spec.fields import LocalPath, Positive, Share, Spec

Trials = int | Literal["auto"]


def parse_trials(written: object) -> Trials:
    """Raises ValueError for anything but `auto` and a number from 1 up."""
    word = str(written).strip().lower()
    if word == "auto":
        return "auto"
    if word.isdecimal() and int(word) >= 1:
        return int(word)
    raise ValueError(f"{word!r} is not a number of trials. Give `auto`, or a whole number from 1 up.")


def _trials(value: Any, reader: Reader, place: Place) -> Trials:
    try:
        return parse_trials(value)
    except ValueError as error:
        raise reader.error(place, str(error)) from None


def _cards(value: Any, reader: Reader, place: Place) -> Any:
    if not isinstance(value, dict):
        raise reader.error(place, "give each candidate's name and its card, as in {pro: admission.yaml}.")
    return {str(name): _card(card, reader, (*place, name)) for name, card in value.items()}


def _card(value: Any, reader: Reader, place: Place) -> Any:
    if isinstance(value, dict) and list(value) == ["file"]:
        value = value["file"]
    return (
        str(reader.existing_file(value, place)) if isinstance(value, str) else reader.resolve(Card, value or {}, place)
    )


class Gate(Spec, frozen=True):
    """The thresholds that a candidate must meet, fixed before any result is seen."""

    regression: Literal["statistical", "strict"] = "statistical"
    margin: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.05
    min_cases: Positive | None = None
    min_pass_rate: Share | None = None
    max_p95_latency_ms: Amount | None = None
    max_cost_per_success: Amount | None = None


class AtCommit(Spec, frozen=True):
    """A bundle with every file as of one commit."""

    git: str
    path: LocalPath


class Experiment(Spec, frozen=True):
    """A baseline, its candidates, the suite that they answer and the gate that decides."""

    suite: LocalPath
    baseline: str | AtCommit
    candidates: Annotated[tuple[LocalPath, ...], Filled]
    trials: Annotated[Trials, resolved_by(_trials)] = "auto"
    gate: Gate = Gate()
    fallback: bool = False
    owner: str | None = None
    scope: str | None = None
    admission: Annotated[dict[str, str | Card], resolved_by(_cards)] = {}
