"""Holding a candidate's admission card against its bundle and the suite, with no call."""

import datetime
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from swapgate.bench.preflight.sizes import USUAL_FRAGMENT_BYTES, case_bytes, largest_fragment, standing_bytes
from swapgate.core.files.documents import read_document
from swapgate.core.files.reader import Reader
from swapgate.core.money import Usage, cost_of, format_money
from swapgate.core.run import Finding
from swapgate.core.spec.admission import Card, Context, Data, Economics, Entry, Interface, Operations, Terms
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.suite import Case

# Tokenizers give about four bytes a token for English prose, and more for Russian. Three leaves room for code.
_BYTES_PER_TOKEN = 3
# The facts that no file can supply. The others are needed only by some bundles, and their rules ask for them.
_REQUIRED = {
    "interface": ("languages",),
    "context": ("window_tokens",),
    "data": ("sends", "retention", "decided_by"),
    "terms": ("licence",),
    "operations": ("requests_per_minute", "pinned", "fallback"),
    "economics": ("turns_per_month", "monthly_limit"),
}

# Whether a thing holds, and the thing in words.
_Facts = Iterator[tuple[bool, str]]


@dataclass(frozen=True)
class _Applicant:
    card: Card
    bundle: Bundle
    cases: Sequence[Case]


def load_card(path: Path | str) -> Card:
    reader = Reader(read_document(Path(path)))
    return reader.read(Card, reader.document.data or {})


def check_card(path: Path | str) -> str:
    """What can be said of a card without its bundle."""
    card = load_card(path)
    blank = [field for field in _REQUIRED if _blanks(field, getattr(card, field))]
    return f"still to fill in: {', '.join(blank)}" if blank else "all six fields are filled in"


def examine(card: Card, bundle: Bundle, cases: Sequence[Case]) -> tuple[Finding, ...]:
    """A finding for each of the six fields."""
    findings = []
    for field, rule in _RULES.items():
        entry: Entry | None = getattr(card, field)
        if entry is None:
            findings.append(Finding(field, False, "the card lacks this field"))
            continue
        if blanks := _blanks(field, entry):
            facts = [(False, f"fill in {', '.join(f'`{name}`' for name in blanks)}")]
        else:
            facts = [*_signed(entry), *rule(entry, _Applicant(card, bundle, cases))]
        faults = [words for holds, words in facts if not holds]
        note = "; ".join(faults or [words for _, words in facts])
        findings.append(Finding(field, not faults, note, entry.evidence, entry.date))
    return tuple(findings)


def _blanks(field: str, entry: Entry | None) -> list[str]:
    values = {name: getattr(entry, name, None) for name in ("evidence", "date", *_REQUIRED[field])}
    return [name for name, value in values.items() if value is None or value == () or not str(value).strip()]


def _signed(entry: Entry) -> _Facts:
    if not entry.ok:
        yield False, "the card says `ok: false`"
    # A day's grace, for a card written in a time zone that is ahead.
    if entry.date and entry.date > datetime.date.today() + datetime.timedelta(days=1):
        yield False, f"its date, {entry.date}, is in the future"


def _interface(entry: Interface, applicant: _Applicant) -> _Facts:
    spoken = {language.strip().lower() for language in entry.languages or ()}
    asked = {case.lang.lower() for case in applicant.cases if case.lang}
    if unspoken := asked - spoken:
        yield False, f"the suite asks for {', '.join(sorted(unspoken))}, which `languages` lacks"
    yield True, f"speaks {', '.join(sorted(spoken))}"
    if applicant.bundle.tool_names:
        yield bool(entry.tools), "calls tools" if entry.tools else "the bundle has tools, and `tools` is not true"
    params = getattr(applicant.bundle.engine, "params", {})
    if "response_format" in params or any(case.json_schema is not None for case in applicant.cases):
        wanted = "answers must be JSON, and `structured_output` is not true"
        yield bool(entry.structured_output), "gives structured output" if entry.structured_output else wanted


def _context(entry: Context, applicant: _Applicant) -> _Facts:
    bundle = applicant.bundle
    reserves = [size for size in (entry.answer_reserve_tokens, bundle.engine.output_limit) if size is not None]
    if not reserves:
        yield False, "the bundle sets no `max_tokens`, so fill in `answer_reserve_tokens`"
        return
    fragment = min(USUAL_FRAGMENT_BYTES, largest_fragment(bundle))
    parts = {name: _tokens(size) for name, size in standing_bytes(bundle, fragment).items() if size}
    parts |= {"longest case": _tokens(max(map(case_bytes, applicant.cases))), "answer": max(reserves)}
    needed, window = sum(parts.values()), entry.window_tokens or 0
    listed = ", ".join(f"{name} {tokens:,}" for name, tokens in parts.items())
    yield needed <= window, f"needs about {needed:,} tokens ({listed}) of a window of {window:,}"


def _data(entry: Data, applicant: _Applicant) -> _Facts:
    hosts = {engine.host for engine in applicant.bundle.engines if engine.host and not engine.simulated}
    if unlisted := hosts - {host.strip().lower() for host in entry.hosts or ()}:
        yield False, f"the bundle sends text to {', '.join(sorted(unlisted))}, which `hosts` lacks"
    where = f" to {', '.join(sorted(hosts))}" if hosts else ""
    yield True, f"sends {entry.sends}{where}; kept: {entry.retention}; decided by {entry.decided_by}"


def _terms(entry: Terms, applicant: _Applicant) -> _Facts:
    yield True, str(entry.licence)


def _operations(entry: Operations, applicant: _Applicant) -> _Facts:
    limit, economics = entry.requests_per_minute or 0, applicant.card.economics
    if peak := economics.peak_turns_per_minute if economics else None:
        yield peak <= limit, f"a peak of {peak:g} turns a minute against a limit of {limit:g} requests"
    else:
        yield True, f"{limit:g} requests a minute"
    model = getattr(applicant.bundle.engine, "model", None) or ""
    if entry.pinned and re.search(r"\blatest\b", model, re.IGNORECASE):
        yield False, f"the card says `pinned`, and the model {model!r} is an alias that moves"
    yield True, f"{'pinned' if entry.pinned else 'not pinned'}; fallback: {entry.fallback}"


def _economics(entry: Economics, applicant: _Applicant) -> _Facts:
    bundle, cases = applicant.bundle, applicant.cases
    turns, limit = entry.turns_per_month or 0, entry.monthly_limit or 0.0
    # Half the estimate, with all that repeats cached: only a plan that is sure to fail is turned down unmeasured.
    fresh, repeated = sum(map(case_bytes, cases)) / len(cases), sum(standing_bytes(bundle, 0).values())
    usage = Usage(input=_tokens(fresh / 2), cached_input=_tokens(repeated / 2))
    if (cost := cost_of(usage, bundle.engine.price)) is None:
        yield False, "the bundle has no `price`, so its cost cannot be held against the limit"
        return
    least, most = format_money(cost * turns, bundle.currency), format_money(limit)
    yield cost * turns <= limit, f"the input alone of {turns:,} turns a month costs over {least}; the limit is {most}"


def _tokens(size: float) -> int:
    return math.ceil(size / _BYTES_PER_TOKEN)


_RULES: dict[str, Callable[[Any, _Applicant], _Facts]] = {
    "interface": _interface,
    "context": _context,
    "data": _data,
    "terms": _terms,
    "operations": _operations,
    "economics": _economics,
}
