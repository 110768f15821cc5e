"""A run as JUnit XML: a suite for the decisions, and one for each bundle with a test for each trial."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from swapgate.bench.results import Results
from swapgate.core.secrets import hide
from swapgate.core.trial import Measurement, Trial
from swapgate.core.watch import Drift
from swapgate.report.drift import drift_finding
from swapgate.report.explain import MEANING, cautions, findings, reasons_in_words, record_rows
from swapgate.report.plain import harmless
from swapgate.report.shortfalls import failed_checks, is_lost, shortfall


class _Test(NamedTuple):
    """`outcome` is the name of the element that says how it ended. A pass has none."""

    name: str
    outcome: str | None = None
    type: str = ""
    message: str = ""
    details: str = ""
    latency_ms: float | None = None


def junit_report(results: Results, failures_of: Callable[[str], Iterable[Trial]], drift: Drift | None) -> Iterator[str]:
    """Pieces of text, to be written one after another. `failures_of` gives a bundle's trials that are no success."""
    name = results.run.suite.name if results.run else "measurements"
    verdicts = list(_verdicts(results, drift))
    tallies = {bundle: Counter(map(_outcome, rows)) for bundle, rows in results.table.bundles.items()}
    own = Counter(test.outcome for test in verdicts)
    notes = [*record_rows(results), *(("Caution", caution) for caution in cautions(results))]
    properties = "".join(f"      <property{_attributes(name=label, value=words)}/>\n" for label, words in notes)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield f"<testsuites{_attributes(name=name)}{_counts(sum(tallies.values(), own))}>\n"
    if verdicts:
        yield from _suite(f"{name}.gate", own, verdicts, properties, results)
    for bundle, rows in results.table.bundles.items():
        numbered = len({row.trial for row in rows}) > 1
        passes = (_Test(_name(row, numbered), latency_ms=row.latency_ms) for row in rows if row.success)
        tests = chain((_failure(trial, numbered) for trial in failures_of(bundle)), passes)
        yield from _suite(f"{name}.{bundle}", tallies[bundle], tests, properties, results)
    yield "</testsuites>\n"


def _verdicts(results: Results, drift: Drift | None) -> Iterator[_Test]:
    """An inconclusive decision and an unfinished run must not read as green."""
    if (run := results.run) and not run.finished:
        message = run.stop.message if run.stop else "The run is not finished."
        yield _Test("the run finished", "error", "unfinished", message, f"To go on: swapgate resume {run.id}")
    if drift:
        badge, lines = drift_finding(drift)
        yield _Test("no drift", "failure" if drift.alarming else None, badge, lines[0], "\n".join(lines))
    for decision in results.decisions:
        reasons = [f"{code}: {words}" for code, words in reasons_in_words(results, decision)]
        yield _Test(
            f"{decision.candidate} against {results.table.baseline}",
            None if decision.verdict == "eligible" else "failure",
            decision.verdict,
            f"{decision.verdict}: {decision.candidate} {MEANING[decision.verdict]}",
            "\n".join([*reasons, *findings(results, decision)]),
        )


def _outcome(row: Measurement) -> str | None:
    return None if row.success else "error" if is_lost(row) else "failure"


def _name(row: Measurement, numbered: bool) -> str:
    return f"{row.case_id} #{row.trial}" if numbered else row.case_id


def _failure(trial: Trial, numbered: bool) -> _Test:
    row = trial.measure()
    cause, message = str(row.error) if is_lost(row) else row.failed, "; ".join(failed_checks(trial))
    return _Test(_name(row, numbered), _outcome(row), cause, message, shortfall(trial), row.latency_ms)


def _suite(
    name: str, tally: Counter[str | None], tests: Iterable[_Test], properties: str, results: Results
) -> Iterator[str]:
    when = _attributes(timestamp=results.run.created_at[:19]) if results.run else ""
    yield f'  <testsuite{_attributes(name=name)}{_counts(tally)} skipped="0"{when}>\n'
    yield f"    <properties>\n{properties}    </properties>\n"
    classname = _attributes(classname=name)
    for test in tests:
        time = "" if test.latency_ms is None else f' time="{test.latency_ms / 1000:.3f}"'
        details = test.details and escape(_legal(test.details))
        if test.outcome:
            inner = f"<{test.outcome}{_attributes(type=test.type, message=test.message)}>{details}</{test.outcome}>"
        else:
            inner = details and f"<system-out>{details}</system-out>"
        yield f"    <testcase{classname} name={quoteattr(_legal(test.name))}{time}>{inner}</testcase>\n"
    yield "  </testsuite>\n"


def _counts(tally: Counter[str | None]) -> str:
    return f' tests="{tally.total()}" failures="{tally["failure"]}" errors="{tally["error"]}"'


def _attributes(**values: str) -> str:
    return "".join(f" {name}={quoteattr(_legal(value))}" for name, value in values.items())


def _legal(text: str) -> str:
    # XML 1.0 cannot hold these two even as references. `harmless` spells out the rest of what it cannot.
    return harmless(hide(text)).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
