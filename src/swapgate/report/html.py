"""Pages from templates: the ones that `view` serves, and the report that is one file."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby, islice
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from swapgate.bench.results import Results
from swapgate.bench.reviews import verdicts
from swapgate.bench.reviews.grid import Grid
from swapgate.bench.reviews.scores import scores_of
from swapgate.core.money import format_money
from swapgate.core.trial import Measurement, Trial
from swapgate.core.version import VERSION
from swapgate.core.wording import count
from swapgate.report import drift, explain, figures, html_charts, html_text, html_trials, plain, reviews
from swapgate.store.database import Store
from swapgate.store.reviews import Review
from swapgate.store.trials import get_trial

# A browser is slow to open more.
_MOST_TRIALS_IN_A_REPORT, _MOST_CHARS_IN_A_REPORT = 5_000, 10_000_000
_TURN_ID = re.compile(r"(?<=\bturn )[0-9a-f]{20,}\b")

Sides = dict[str, tuple[Measurement, Trial]]


def link(*path: str, **query: Any) -> str:
    """An address on the server. Names go in the query, where no character has a meaning of its own."""
    given = urlencode({key: value for key, value in query.items() if value not in (None, "", False)}, doseq=True)
    return "/" + "/".join(quote(part, safe="") for part in path) + (f"?{given}" if given else "")


def _linking_turns(words: str) -> Markup:
    """Our own sentence, with each live turn that it names as a link."""
    linked = _TURN_ID.sub(lambda found: f'<a href="{link("live", id=found[0])}">{found[0]}</a>', html_text.plain(words))
    return Markup(linked)


def _shown(value: Any) -> Any:
    return plain.harmless(value) if type(value) is str else value


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        # Folding constants takes longer than it saves.
        optimized=False,
    )
    environment.globals |= {
        "explain": explain,
        "figures": figures,
        "charts": html_charts,
        "trials": html_trials,
        "reviews": reviews,
        "reviewing": verdicts,
        "drift_in_words": drift.drift_in_words,
        "link": link,
        "asset": _asset,
        "version": VERSION,
    }
    environment.filters |= {
        "markdown": html_text.markdown,
        "plain": html_text.plain,
        "linking_turns": _linking_turns,
        "json": html_trials.as_json,
        "money": format_money,
        "percent": plain.percent,
        "points": plain.points,
        "ms": plain.milliseconds,
        "counted": count,
        "clipped": plain.clipped,
        "spelt": reviews.spelt,
        "thousands": "{:,}".format,
        "moment": plain.moment,
    }
    return environment


@cache
def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "static" / name).read_text(encoding="utf-8"))


@cache
def content_policy(script: str) -> str:
    """Only our own style and this script take effect, and nothing is loaded."""

    def source(name: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()}'"

    return (
        f"default-src 'none'; style-src {source('style.css')}; script-src {source(script)}; "
        "img-src data:; base-uri 'none'"
    )


@lru_cache(maxsize=3)
def _tables(grid: Grid) -> dict[str, list[list[str]]]:
    return {"bundles": figures.bundle_rows(grid.results), "groups": figures.group_rows(grid.results)}


def overview(grid: Grid, reading: verdicts.Reading | None) -> dict[str, Any]:
    """What the page of a run and its report both show."""
    reviewed: Mapping[tuple[str, str, int], Review] = reading.reviewed() if reading else {}
    return {
        "results": grid.results,
        "run": grid.results.run,
        "grid": grid,
        "tables": _tables(grid),
        "drift": reading and reading.drift,
        "reviewed": reviewed,
        "scores": scores_of(grid, reviewed) if reviewed else None,
        "simulated": grid.results.table.synthetic,
    }


def side_by_side(reading: verdicts.Reading, rows: Iterable[Measurement]) -> Iterator[Sides]:
    """These trials of one case, whole, with those of one number together."""
    for _, together in groupby(sorted(rows, key=lambda row: row.trial), key=lambda row: row.trial):
        yield {row.bundle: (row, get_trial(reading.store, reading.run.id, row)) for row in together}


def _first_to_read(grid: Grid) -> dict[str, list[Measurement]]:
    """By case, the trials whose answers fit into a report."""
    in_order = (row for case_id in grid.order for row in sorted(grid.rows[case_id], key=lambda row: row.success))
    included: dict[str, list[Measurement]] = {}
    room = _MOST_CHARS_IN_A_REPORT
    for row in islice(in_order, _MOST_TRIALS_IN_A_REPORT):
        included.setdefault(row.case_id, []).append(row)
        if (room := room - (row.answer_chars or 0)) <= 0:
            break
    return included


def html_report(store: Store | None, results: Results) -> Iterator[str]:
    """One page that needs no other file, in pieces. Saved measurements have no store, and no answers to show."""
    reading = verdicts.Reading(store, results) if store and results.run else None
    grid = reading.grid if reading else Grid(results)
    included = _first_to_read(grid) if reading else {}

    def transcripts(case_id: str) -> Iterator[Sides]:
        return side_by_side(reading, included[case_id]) if reading else iter(())

    return (
        templates()
        .get_template("report.html")
        .generate(
            overview(grid, reading),
            policy=f"{content_policy('report.js')}; form-action 'none'",
            transcripts=transcripts,
            included=included,
            shown=sum(map(len, included.values())),
        )
    )
