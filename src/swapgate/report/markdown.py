"""A run as Markdown, for a pull request or a job summary. Nothing that a model or a user wrote takes effect in it."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from swapgate.bench.results import Results
from swapgate.bench.reviews.grid import Grid, rate_of
from swapgate.core.secrets import hide
from swapgate.core.trial import Measurement
from swapgate.core.wording import count
from swapgate.report.explain import (
    MEANING,
    cautions,
    labelled_findings,
    outcome_in_words,
    ranking_in_words,
    reasons_in_words,
    record_rows,
)
from swapgate.report.figures import bundle_names, bundle_rows, group_rows
from swapgate.report.plain import clipped, harmless
from swapgate.report.shortfalls import Fetch, shortfall

# GitHub refuses a comment of over 65,536 characters. This leaves room for a workflow's own lines.
MOST_BYTES = 60_000
_CUT = "_The rest is left out, to fit GitHub's limit. The HTML report has it all._"
_MOST_ROWS = 40
_MOST_ANSWERS = 15
_MARKS = {"eligible": "✅", "rejected": "❌", "inconclusive": "⚠️", "passed": "✅", "failed": "❌", "unfinished": "⚠️"}
_SYNTAX = re.compile(r"[\\`*\[\]<>|~&$!#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= )")
# GitHub finds mentions, references, addresses and emoji in the rendered text, where a backslash no longer stops them.
_LIVE = re.compile(r"@|#(?=\d)|\bgh-(?=\d)|:(?=//|[\w+-]+:)|\bwww(?=\.)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def markdown_report(results: Results, fetch: Fetch | None = None, opening: Sequence[str] = ()) -> str:
    """`opening` stands in place of the verdict on a run that decides nothing."""
    kept, size = [], len(_CUT) + 2
    for block in _blocks(results, fetch, opening):
        if (size := size + len(block.encode()) + 2) > MOST_BYTES:
            kept.append(_CUT)
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"


def finding_blocks(badge: str, lines: Sequence[str]) -> list[str]:
    """What `watch` or `blame` found."""
    return [f"## {_text(badge.capitalize())}", *map(_text, lines)]


def _blocks(results: Results, fetch: Fetch | None, opening: Sequence[str]) -> Iterator[str]:
    """The most needed first, since the end may be cut."""
    yield from opening or _verdicts(results)
    yield from (f"> {_text(caution)}" for caution in cautions(results))
    for decision in results.decisions:
        lines = [*reasons_in_words(results, decision), *labelled_findings(results, decision)]
        yield f"### Why {_text(decision.candidate)} is {decision.verdict}"
        yield _labelled(lines)
    if ranking := ranking_in_words(results):
        yield _text(ranking)
    if rows := bundle_rows(results):
        yield _table(["", *bundle_names(results)], rows)
    if len(groups := group_rows(results)) > 1:
        yield _table(["Group", *results.bundles], groups)
    if run := results.run:
        yield _folded("Manifest", _labelled([("Run", run.id), *record_rows(results)]))
    else:
        yield _text(f"Suite version: {results.table.suite_version or 'not stated'}.")
    yield from _cases(results, fetch)


def _verdicts(results: Results) -> Iterator[str]:
    for decision in results.decisions:
        mark, meaning = _MARKS[decision.verdict], MEANING[decision.verdict]
        yield f"## {mark} {decision.verdict.capitalize()}: {_text(decision.candidate)} {meaning}"
    if outcome := outcome_in_words(results):
        yield f"## {_MARKS[outcome[0]]} {outcome[0].capitalize()}: {outcome[1]}"
    if results.run and results.run.stop:
        yield _text(results.run.stop.message)


def _cases(results: Results, fetch: Fetch | None) -> Iterator[str]:
    """Against a baseline, the cases that changed. Otherwise those that failed."""
    grid = Grid(results)
    cases = {case_id: grid.cells(case_id) for case_id in grid.failing}
    baseline = results.table.baseline if results.decisions else None
    judged = [decision.candidate for decision in results.decisions] or list(results.bundles)
    ranked = []
    for case_id, played in cases.items():
        before = rate_of(played[baseline]) if baseline and played[baseline] else 1.0
        moves = [rate_of(played[name]) - before for name in judged if played[name]]
        safe = all(row.safety_passed for name in judged for row in played[name])
        if any(moves) or not safe:
            ranked.append((safe, min(moves), case_id))
    listed = [case_id for *_, case_id in sorted(ranked)]
    if not listed:
        yield from ["No case changed."] * bool(baseline)
        return
    columns = [baseline, *judged] if baseline else judged
    yield f"### {count(len(listed), 'case')} {'changed' if baseline else 'failed'}, worst first"
    yield _table(["Case", *columns], [[name, *(_tally(cases[name][c]) for c in columns)] for name in listed])
    if fetch:
        failed = ([row for row in cases[case_id][name] if not row.success] for case_id in listed for name in judged)
        for _, rows in zip(range(_MOST_ANSWERS), filter(None, failed), strict=False):
            row = min(rows, key=lambda row: (row.safety_passed, row.error is not None, row.trial))
            where = f"{row.case_id}, {row.bundle}, trial {row.trial}"
            yield _folded("Failure", _fenced(shortfall(fetch(row), longest_answer=1200)), where)


def _tally(rows: Sequence[Measurement]) -> str:
    if not rows:
        return "–"
    causes = dict.fromkeys(name for row in rows for name in (row.error or row.failed).split())
    notes = ["unsafe"] * any(not row.safety_passed for row in rows) + list(causes)
    return f"{sum(row.success for row in rows)} of {len(rows)}" + (f" ({', '.join(notes)})" if notes else "")


def _inert(text: str) -> str:
    return _LIVE.sub(rf"\g<0>{_WORD_JOINER}", harmless(clipped(hide(text), 1000)))


def _text(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", _inert(text))


def _labelled(rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- **{_text(label)}**: {_text(words)}" for label, words in rows)


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(_text, row))} |" for row in (headers, *rows[:_MOST_ROWS])]
    lines.insert(1, "|:--|" + "--:|" * (len(headers) - 1))
    return "\n".join(lines) + (f"\n\nAnd {len(rows) - _MOST_ROWS:,} more." if len(rows) > _MOST_ROWS else "")


def _fenced(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`{2,}", text)), default=2))
    return f"{fence}text\n{text}\n{fence}"


def _folded(title: str, body: str, detail: str = "") -> str:
    summary = f"{title}: {html.escape(_inert(detail))}" if detail else title
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"
