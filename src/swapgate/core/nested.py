"""Nested plain data: state, settings and arguments."""

from collections.abc import Iterator
from typing import Any

MAX_DEPTH = 64


class TooDeep(ValueError):
    """Python's JSON parsers go thousands of levels deeper than its functions can follow, as in `deepcopy`."""


def shallow[T](value: T, spare: int = 0) -> T:
    """Plain data from outside, once it is known to be within the limit of nesting. `spare` levels do not count."""
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH + spare + 1):
        if not (holders := [item for item in level if isinstance(item, dict | list)]):
            return value
        level = [inner for item in holders for inner in (item.values() if isinstance(item, dict) else item)]
    raise TooDeep(f"it is nested past the limit of {MAX_DEPTH} levels")


def merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """`over` laid on `base`: mappings merge, and anything else is replaced."""
    result = dict(base)
    for key, value in over.items():
        old = result.get(key)
        result[key] = merged(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return result


def leaves(value: Any, path: tuple[str, ...] = ()) -> list[tuple[tuple[str, ...], Any]]:
    """Each value that is not itself a mapping with keys, and the way to it."""
    if not isinstance(value, dict) or (not value and path):
        return [(path, value)]
    return [leaf for key, inner in value.items() for leaf in leaves(inner, (*path, str(key)))]


def strings_in(value: Any) -> Iterator[str]:
    """The text in plain data, without its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
