"""Checking files without a paid call."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from swapgate.bench.ceiling import describe_ceiling
from swapgate.bench.fit import verify_fit
from swapgate.bench.fixtures import fixture_functions
from swapgate.bench.measurements import load_measurements
from swapgate.bench.plans import load_experiment, plan_experiment
from swapgate.bench.suites import load_suite
from swapgate.core.documents import read_document
from swapgate.core.programs import load_function
from swapgate.core.spec.bundle import Bundle, load_bundle
from swapgate.core.spec.suite import Suite


class Checked(msgspec.Struct):
    """One valid file. A file that is not valid raises BadInput instead."""

    path: str
    kind: str
    summary: str
    warnings: list[str] = []


def check_files(paths: Sequence[Path]) -> list[Checked]:
    checked: list[Checked] = []
    suites: list[Suite] = []
    bundles: list[Bundle] = []
    for path in paths:
        data = read_document(path).data
        keys = data.keys() if isinstance(data, dict) else set()
        if "measurements" in keys:
            table = load_measurements(path)
            checked.append(Checked(str(path), "measurements", f"{sum(map(len, table.bundles.values()))} rows"))
        elif keys & {"baseline", "candidates"}:
            plan = plan_experiment(load_experiment(path))
            fixture_functions(plan.suite)
            verify_fit(plan.suite, plan.cases, plan.bundles)
            checked.append(Checked(str(path), "experiment", describe_ceiling(plan)))
        elif keys & {"engine", "extends", "prompt"}:
            bundles.append(bundle := load_bundle(path))
            for tool in bundle.tools:
                if tool.call:
                    load_function(tool.call, bundle.attachments)
            checked.append(Checked(str(path), "bundle", f"{bundle.name}, {bundle.engine.label}, hash {bundle.hash}"))
        else:
            suites.append(suite := load_suite(path))
            fixture_functions(suite)
            checked.append(Checked(str(path), "suite", f"{len(suite.cases)} cases, version {suite.hash}"))
    if len(suites) == 1 and bundles:
        verify_fit(suites[0], suites[0].cases, bundles)
    return checked
