"""Which documents a user may see."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from posixpath import splitext
from typing import Any


def visibility(context: Mapping[str, Any]) -> Callable[[str], bool]:
    """All without `documents`. With it, only what it plainly names: a value of the wrong shape opens nothing."""
    if "documents" not in context:
        return lambda name: True
    given = context["documents"]
    items = given if isinstance(given, list | tuple | set | frozenset) else [given]
    names = {unicodedata.normalize("NFC", item) for item in items if isinstance(item, str)}
    patterns = [
        # A bracket is a letter of a name, as in `[id].mdx`.
        (f"{name}**" if name.endswith("/") else name).replace("[", "[[]").split("/")
        for name in names
        if "*" in name or "?" in name or name.endswith("/")
    ]
    return lambda name: (
        name in names or splitext(name)[0] in names or any(_fits(name.split("/"), pattern) for pattern in patterns)
    )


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
