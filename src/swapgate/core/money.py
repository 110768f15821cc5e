"""Tokens, prices and sums of money. Unknown is None, never zero."""

import math
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15)]


class Usage(msgspec.Struct, frozen=True, omit_defaults=True):
    """Tokens of one call. The three kinds of input do not overlap; `reasoning` is inside `output`."""

    input: int = 0
    cached_input: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int | None = None

    @property
    def all_input(self) -> int:
        return self.input + self.cached_input + self.cache_write


def counted(plain: int | None, cached: int, written: int, output: int | None, reasoning: int | None) -> Usage | None:
    """A provider's counts, or None when they cannot be true. Proxies that cannot count send zeros."""
    if plain is None or output is None:
        return None
    counts = (plain, cached, written, output, reasoning or 0)
    believable = plain + cached + written > 0 and min(counts) >= 0 and max(counts) < 1e9
    return Usage(plain, cached, written, output, reasoning) if believable else None


def counted_with_cache_inside(
    whole_input: int | None, cached: int, written: int, output: int | None, reasoning: int | None
) -> Usage | None:
    # Behind some proxies the cached count is outside the input count after all, and can exceed it.
    if whole_input is not None and cached + written <= whole_input:
        whole_input -= cached + written
    return counted(whole_input, cached, written, output, reasoning)


class Price(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Per million tokens. Cached input and cache writes cost as plain input unless priced."""

    currency: str
    input: Amount
    output: Amount
    cached_input: Amount | None = None
    cache_write: Amount | None = None

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "currency", self.currency.strip().upper())


def cost_of(usage: Usage | None, price: Price | None) -> float | None:
    """What a call cost, or None when its usage or price is unknown."""
    if usage is None or price is None:
        return None
    cached = price.input if price.cached_input is None else price.cached_input
    written = price.input if price.cache_write is None else price.cache_write
    return (
        usage.input * price.input
        + usage.cached_input * cached
        + usage.cache_write * written
        + usage.output * price.output
    ) / 1e6


def total(amounts: Iterable[float | None]) -> float | None:
    """The sum, or None when any part is unknown."""
    parts: list[Any] = [*amounts]
    return None if None in parts else math.fsum(parts)


def format_money(amount: float | None, currency: str | None = None) -> str:
    """Three significant digits for small sums, and two decimals from 1 up."""
    if amount is None:
        return "unknown"
    decimals = 2 if amount >= 1 or amount <= 0 else min(2 - math.floor(math.log10(amount)), 10)
    whole, _, fraction = f"{amount:,.{decimals}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(2, '0')} {currency or ''}".strip()
