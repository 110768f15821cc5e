"""Which documents a user may see."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any


def visibility(context: Mapping[str, Any]) -> Callable[[str], bool]:
    """All without `documents`. With it, only what it plainly names: a value of the wrong shape opens nothing."""
    if "documents" not in context:
        return lambda name: True
    given = context["documents"]
    items = given if isinstance(given, list | tuple | set | frozenset) else [given]
    return _opened_by(frozenset(unicodedata.normalize("NFC", item) for item in items if isinstance(item, str)))


@lru_cache(maxsize=32)
def _opened_by(names: frozenset[str]) -> Callable[[str], bool]:
    """Remembered, since a search may ask about every document, and many users have the same rights."""
    patterns = [
        # A bracket is a letter of a name, as in `[id].mdx`.
        (f"{name}**" if name.endswith("/") else name).replace("[", "[[]").split("/")
        for name in names
        if "*" in name or "?" in name or name.endswith("/")
    ]

    @cache
    def is_open(name: str) -> bool:
        if name in names or name.rpartition(".")[0] in names:
            return True
        return bool(patterns) and any(_fits(name.split("/"), pattern) for pattern in patterns)

    return is_open


def _fits(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """`*` stays within one folder, and `**` stands for any number of them."""
    reached = {0}
    for step in pattern:
        if step == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {depth + 1 for depth in reached if depth < len(parts) and fnmatchcase(parts[depth], step)}
        if not reached:
            return False
    return len(parts) in reached
