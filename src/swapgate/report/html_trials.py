"""What a page shows of a trial, beyond its record."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import msgspec
from markupsafe import Markup

from swapgate.bench.reviews.verdicts import label_on
from swapgate.core.money import format_money
from swapgate.core.spec.checks import PROHIBITIONS
from swapgate.core.spec.suite import Case
from swapgate.core.trial import Flag, Measurement, TrialKey, Verdict
from swapgate.core.turn import Turn
from swapgate.core.wording import count
from swapgate.report.html_text import Highlights, Tone
from swapgate.report.plain import clipped, milliseconds
from swapgate.report.reviews import spelt
from swapgate.store.reviews import Review

MOST_MARKS = 24
OUTCOMES = {"pass": "passed", "fail": "failed", "unsafe": "safety failure", "lost": "lost to a fault"}


def outcome(row: Measurement) -> str:
    return "pass" if row.success else "unsafe" if not row.safety_passed else "lost" if row.error else "fail"


def marks(rows: Sequence[Measurement], reviewed: Mapping[TrialKey, Review]) -> Markup:
    """A mark for each trial of a cell or, of very many, for the worst. A template would be several times slower."""
    if len(rows) > MOST_MARKS:
        rows = sorted(rows, key=lambda row: (row.safety_passed, row.success, not row.flags, row.trial))[:MOST_MARKS]
    pieces = []
    for row in sorted(rows, key=lambda row: row.trial):
        review, kind = reviewed.get(row.key), outcome(row)
        label = spelt(label_on(row, review)) if review else ""
        notes = [f"trial {row.trial}: {OUTCOMES[kind]}", row.failed, row.flags, label]
        classes = f"mark {kind}{' flagged' if row.flags else ''}{' read' if review else ''}"
        pieces.append(f'<i class="{classes}" title="{escape(", ".join(filter(None, notes)))}"></i>')
    return Markup("".join(pieces))


def highlights(verdicts: Iterable[Verdict], flags: Iterable[Flag] = (), searched: str = "") -> Highlights:
    found: list[tuple[str, Tone]] = [(quote, "flag") for flag in flags for quote in flag.quotes]
    for verdict in verdicts:
        forbidden = verdict.check in PROHIBITIONS or verdict.check == "links_exist"
        tone: Tone = "bad" if forbidden else "flag" if verdict.near_miss or not verdict.ok else "good"
        found += [(quote, tone) for quote in verdict.quotes]
    return [*found, (searched, "found")] if searched else found


def passed(verdicts: Sequence[Verdict]) -> list[str]:
    """What a judge or a function said in passing an answer, then every check that passed."""
    said = [f"{v.check}: {v.evidence}" for v in verdicts if v.ok and v.evidence and v.check in ("judge", "python")]
    names = ", ".join(dict.fromkeys([verdict.check for verdict in verdicts if verdict.ok]))
    return [*said, names] if names else []


def as_json(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value).decode(), indent=0)


def asked_of(case: Case) -> list[tuple[str, str]]:
    return [(name, clipped(as_json(setting), 400)) for name, setting in case.asked()]


def spending(turns: Sequence[Turn], row: Measurement, currency: str | None) -> str:
    calls = [call for turn in turns for call in turn.calls]
    facts = [f"cost {format_money(row.cost, currency)}", f"latency {milliseconds(row.latency_ms)}"]
    if row.input_tokens is not None:
        cached = f" ({row.cached_tokens:,} cached)" if row.cached_tokens else ""
        reasoning = f" ({row.reasoning_tokens:,} reasoning)" if row.reasoning_tokens else ""
        facts.append(f"{row.input_tokens:,} tokens in{cached}, {row.output_tokens:,} out{reasoning}")
    return " · ".join([*facts, *[count(len(calls), "call")] * (len(calls) > 1), *filter(None, [row.model])])
