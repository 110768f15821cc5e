"""The admission card: what must hold of a candidate before its quality is worth measuring."""

import datetime
from typing import Annotated, Any

import msgspec

from swapgate.core.files.documents import Place
from swapgate.core.files.reader import Reader, resolved_by
from swapgate.core.money import Amount
from swapgate.core.spec.fields import Count, Positive, Spec


def _day(value: Any, reader: Reader, place: Place) -> datetime.date | None:
    try:
        return datetime.date.fromisoformat(str(value).strip()) if value else None
    except ValueError:
        raise reader.error(place, f"{value!r} is not a date. Write it year first, as in 2027-01-31.") from None


class Entry(Spec, frozen=True, kw_only=True):
    """One field of the card. A blank is never bad input: it keeps the candidate out. So does `ok: false`."""

    evidence: str | None = None
    date: Annotated[datetime.date | None, resolved_by(_day)] = None
    ok: bool = True


class Interface(Entry, frozen=True, kw_only=True):
    languages: tuple[str, ...] | None = None
    tools: bool | None = None
    structured_output: bool | None = None


class Context(Entry, frozen=True, kw_only=True):
    window_tokens: Positive | None = None
    answer_reserve_tokens: Count | None = None


class Data(Entry, frozen=True, kw_only=True):
    sends: str | None = None
    hosts: tuple[str, ...] | None = None
    retention: str | None = None
    decided_by: str | None = None


class Terms(Entry, frozen=True, kw_only=True):
    licence: str | None = None


class Operations(Entry, frozen=True, kw_only=True):
    requests_per_minute: Annotated[float, msgspec.Meta(gt=0)] | None = None
    pinned: bool | None = None
    fallback: str | None = None


class Economics(Entry, frozen=True, kw_only=True):
    turns_per_month: Count | None = None
    peak_turns_per_minute: Amount | None = None
    monthly_limit: Amount | None = None


class Card(Spec, frozen=True):
    """What is known of a candidate before any trial, in six fields."""

    interface: Interface | None = None
    context: Context | None = None
    data: Data | None = None
    terms: Terms | None = None
    operations: Operations | None = None
    economics: Economics | None = None
