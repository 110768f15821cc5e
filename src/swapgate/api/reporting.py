"""Writing a stored run as a file for people or for CI."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from swapgate.api import PathLike
from swapgate.bench.results import Results, load_results
from swapgate.core.errors import BadInput
from swapgate.core.files.writing import write_whole
from swapgate.store.answers import failures_of
from swapgate.store.database import Store
from swapgate.store.runs import find_run
from swapgate.store.trials import get_trial
from swapgate.store.watches import drifts_of
lazy from swapgate.report.drift import drift_finding
lazy from swapgate.report.html import html_report
lazy from swapgate.report.junit import junit_report
lazy from swapgate.report.markdown import finding_blocks, markdown_report


def write_report(run: str = "latest", *, out: PathLike, store: PathLike | None = None) -> Results:
    """Write a run as `.html`, `.md` or `.xml` (JUnit), by the ending of `out`."""
    path = Path(out)
    if path.suffix.lower() not in (".html", ".md", ".xml"):
        raise BadInput(f"{path}: the name's ending chooses the format. End it with .html, .md or .xml (JUnit).")
    with Store(store, create=False) as opened:
        found = find_run(opened, run)
        results = load_results(opened, found)
        pieces = _pieces(opened, found.id, results, path.suffix.lower())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, map(str.encode, pieces))
        except OSError as error:
            raise BadInput(f"Cannot write {path}: {error.strerror}. Name another file with --out.") from None
    return results


def _pieces(store: Store, run_id: str, results: Results, ending: str) -> Iterable[str]:
    drift = drifts_of(store, [run_id]).get(run_id)
    if ending == ".md":
        opening = finding_blocks(*drift_finding(drift)) if drift else []
        return [markdown_report(results, partial(get_trial, store, run_id), opening)]
    if ending == ".xml":
        return junit_report(results, partial(failures_of, store, run_id), drift)
    return html_report(store, results)
