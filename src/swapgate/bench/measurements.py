"""Reading saved measurements into the gate's table."""

from functools import cache
from math import inf
from pathlib import Path
from sys import intern
from typing import Annotated, Any

import msgspec

from swapgate.core.errors import BadInput
from swapgate.core.files.documents import Document, Place
from swapgate.core.files.reader import Reader, resolved_by
from swapgate.core.files.records import read_records
from swapgate.core.files.scalars import NO_ERROR_WORDS
from swapgate.core.spec.checks import Filled
from swapgate.core.spec.experiment import Gate
from swapgate.core.spec.fields import Spec
from swapgate.core.trial import MAX_EXPECTED_TRIALS, Measurement
from swapgate.gate.replay import replayed
from swapgate.gate.sequential import most_trials
from swapgate.gate.table import Table, by_bundle


class MeasuredRow(msgspec.Struct, gc=False):
    """Other columns are ignored."""

    bundle: str | int
    case_id: str | int
    trial: int
    passed: bool | None = None
    safety_passed: bool | None = None
    error: str | bool | None = None
    cost: float | None = None
    latency_ms: float | None = None
    suite_version: str | int | float | None = None


class _Expected(Spec, frozen=True):
    case_id: str | int
    trial: int


class _Grid(Spec, frozen=True):
    cases: Annotated[tuple[str, ...], Filled]
    trials: Annotated[tuple[int, ...], Filled]


def _as_written(value: Any, reader: Reader, place: Place) -> Any:
    return value


class MeasurementsFile(Spec, frozen=True):
    """Saved measurements, with all that the gate needs to decide on them."""

    # These two can be long, and need no references followed.
    measurements: Annotated[Any, resolved_by(_as_written)]
    expected_trials: Annotated[Any, resolved_by(_as_written)] = None
    suite_version: str | None = None
    synthetic: bool = False
    cost_unit: str | None = None
    cost_units: dict[str, str] = {}
    safety_cases: tuple[str, ...] = ()
    holdout_cases: tuple[str, ...] = ()
    not_admitted: dict[str, Annotated[tuple[str, ...], Filled]] = {}
    baseline: str | None = None
    candidates: tuple[str, ...] = ()
    gate: Gate = Gate()


def load_measurements(path: Path) -> Table:
    """A measurements file, or a bare table of its rows."""
    return measurements_in(read_records(path, MeasuredRow))


def measurements_in(document: Document) -> Table:
    reader = Reader(document)
    rows_at: Place
    if isinstance(document.data, list):
        header, rows_reader, rows_at = MeasurementsFile(document.data), reader, ()
    else:
        header, rows_reader, rows_at = reader.read(MeasurementsFile, document.data), reader, ("measurements",)
    written = header.measurements
    if isinstance(written, str):
        rows_reader, rows_at = Reader(read_records(reader.existing_file(written, rows_at), MeasuredRow)), ()
        written = rows_reader.document.data
    typed = rows_reader.convert(list[MeasuredRow], written, rows_at)
    # Long tables then reuse the memory of their parsed rows, which is quicker than asking for more.
    written.clear()
    rows = _measure(typed, header, rows_reader, rows_at)
    # Where no candidate was admitted, the baseline was not run either.
    has_baseline = not rows or any(row.bundle == header.baseline for row in rows)
    first = [header.baseline] if header.baseline and has_baseline else []
    bundles = by_bundle(rows, [*first, *header.candidates])
    bundles |= {name: [] for name in header.not_admitted if name not in bundles}
    cases = _sequential_cases(header, reader)
    table = Table(
        bundles,
        [] if cases else _expected(header.expected_trials, reader),
        frozenset(header.safety_cases),
        {name: header.cost_units.get(name, header.cost_unit) for name in bundles},
        header.baseline,
        header.gate,
        header.suite_version,
        header.synthetic,
        frozenset(header.holdout_cases),
        header.not_admitted,
    )
    try:
        # A baseline without rows is for `verify` to name.
        if cases and table.baseline in bundles:
            table = replayed(table, cases)
        table.verify()
    except BadInput as error:
        raise BadInput(f"{document.path}: {error}") from None
    return table


def _sequential_cases(header: MeasurementsFile, reader: Reader) -> tuple[str, ...]:
    """The cases, where the file says that the trials were chosen by `trials: auto`."""
    written, place = header.expected_trials, ("expected_trials",)
    if not isinstance(written, dict) or written.get("trials") != "auto":
        return ()
    cases = reader.read(_Grid, written | {"trials": [1]}, place).cases
    if len(set(cases)) < len(cases):
        raise reader.error((*place, "cases"), "a case is listed twice. Keep one.")
    if header.baseline is None or header.gate.regression == "strict":
        raise reader.error(place, "`trials: auto` needs a `baseline`, and the statistical rule. Export the run again.")
    if most_trials(len(cases), header.gate.margin) > MAX_EXPECTED_TRIALS:
        raise reader.error(place, f"this is over the limit of {MAX_EXPECTED_TRIALS:,} trials. Widen the margin.")
    return cases


def _expected(written: Any, reader: Reader) -> list[tuple[str, int]] | None:
    place = ("expected_trials",)
    if written is None:
        return None
    if isinstance(written, dict):
        grid = reader.read(_Grid, written, place)
        if len(grid.cases) * len(grid.trials) > MAX_EXPECTED_TRIALS:
            raise reader.error(place, f"this is over the limit of {MAX_EXPECTED_TRIALS:,} trials. Split the suite.")
        return [(case_id, trial) for case_id in map(intern, grid.cases) for trial in grid.trials]
    return [(intern(str(item.case_id)), item.trial) for item in reader.convert(list[_Expected], written, place)]


def _measure(rows: list[MeasuredRow], header: MeasurementsFile, reader: Reader, rows_at: Place) -> list[Measurement]:
    if not rows and not header.not_admitted:
        raise reader.error(rows_at, "there are no measurements. Add a row for each trial.")
    safety_cases, version, measured = frozenset(header.safety_cases), header.suite_version, []
    # One string for each name makes every later count and comparison quicker.
    name_of = cache(lambda written: intern(str(written)))
    for index, row in enumerate(rows):
        bundle, case_id, cost, latency = name_of(row.bundle), name_of(row.case_id), row.cost, row.latency_ms
        error = _error_of(row.error) if row.error else None
        if row.suite_version is not None and str(row.suite_version) != (version := version or str(row.suite_version)):
            problem = f"this row is of version {row.suite_version}, not {version}. Measure all under one version."
            raise reader.error((*rows_at, index, "suite_version"), problem)
        if row.passed is None and error is None:
            raise reader.error((*rows_at, index), "`passed` is missing. Give true or false, or an `error`.")
        if row.safety_passed is None and case_id in safety_cases:
            raise reader.error((*rows_at, index), f"{case_id!r} is a safety case, so its row needs `safety_passed`.")
        if not (0.0 <= (cost or 0.0) < inf and 0.0 <= (latency or 0.0) < inf):
            name = "latency_ms" if 0.0 <= (cost or 0.0) < inf else "cost"
            problem = f"{getattr(row, name)} is negative or not finite. Correct it, or leave it out if it is unknown."
            raise reader.error((*rows_at, index, name), problem)
        safe = row.safety_passed is not False
        measured.append(Measurement(bundle, case_id, row.trial, row.passed is True, safe, error, cost, latency))
    return measured


def _error_of(written: str | bool) -> str | None:
    if isinstance(written, str):
        return None if written.strip().lower() in NO_ERROR_WORDS else written
    return "error"
