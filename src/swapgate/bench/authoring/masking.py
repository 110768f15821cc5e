"""Masking emails, phone numbers and card numbers, before live text goes into a suite."""

import re
from typing import Any

# Spaces and dashes of every kind that people and editors put inside a number.
_GAP = r"[\s\u2010-\u2015\u2212.-]"
_PERSONAL = re.compile(
    rf"""
    (?P<email> (?<![\w.+%'-]) [\w.+%'-]+ (?:@|%40) [\w-]+ (?:\.[\w-]+)+ )
    | (?<![\d+]) (?<!\d\.) (?:
        (?P<card>
            \d{{4}} (?:{_GAP}{{0,3}}\d{{4}}){{3}} (?:{_GAP}?\d{{2,3}} (?!/))?
            | 3\d{{3}} {_GAP}? \d{{6}} {_GAP}? \d{{4,5}}
        )
        | (?P<phone>
            \+ \d (?: (?:{_GAP}|[()]){{0,3}} \d ){{7,14}}
            | [78] {_GAP}{{0,2}} \(? \d{{3,4}} \)? {_GAP}{{0,2}} \d{{2,3}} {_GAP}? \d{{2}} {_GAP}? \d{{2}}
            | (?:1{_GAP})? (?: \(\d{{3,4}}\) {_GAP}? | \d{{3,4}} {_GAP} ) \d{{3}} {_GAP} \d{{2}} {_GAP}? \d{{2}}
            | 9\d{{2}} {_GAP}? \d{{7}}
            | 0\d{{2,4}} {_GAP} \d{{3,4}} {_GAP}? \d{{3,4}}
        )
    ) (?!\d)
    """,
    re.VERBOSE,
)
# Digits of any other shape may be an order or a time, so they are a phone number only where they are called one.
_PHONE_WORD = r"(?:phone|(?<![^\W_])(?:tel|mobile|cell|call|тел|моб)(?![^\W_])|телефон|мобильн|звони)\w{0,12}"
_CALLED_A_PHONE = re.compile(
    rf"(?P<words>{_PHONE_WORD}\W{{1,4}}(?:[^\W\d]{{1,6}}\W{{1,2}}){{0,2}})(?P<phone>\d(?:{_GAP}?\d){{6,14}})(?!\d)",
    re.I,
)


class Masker:
    """The same address or number gets the same placeholder throughout, so the case still makes sense."""

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = {}

    @property
    def count(self) -> int:
        return sum(map(len, self._numbers.values()))

    def mask(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.mask(key): self._mask_field(key, item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.mask(item) for item in value]
        if isinstance(value, str):
            masked = _PERSONAL.sub(self._placeholder, value)
            return _CALLED_A_PHONE.sub(lambda found: found["words"] + self._placeholder(found), masked)
        return self.mask(str(value)) if type(value) is int and _PERSONAL.fullmatch(str(value)) else value

    def _mask_field(self, key: Any, item: Any) -> Any:
        found = _CALLED_A_PHONE.search(f"{key}: {item}") if isinstance(item, str | int) else None
        return self._placeholder(found) if found and found["phone"] == str(item) else self.mask(item)

    def _placeholder(self, found: re.Match[str]) -> str:
        kind = str(found.lastgroup)
        digits = re.sub(r"\D", "", found[kind])
        identity = {"email": found[0].casefold(), "phone": digits[-10:], "card": digits}[kind]
        known = self._numbers.setdefault(kind, {})
        return f"[{kind}-{known.setdefault(identity, len(known) + 1)}]"
