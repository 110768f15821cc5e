"""The part of a long YAML suite that holds one case, so that the slow parser that knows lines reads only that."""

import re

from swapgate.core.files.yaml_text import Malformed, parse_yaml

Place = tuple[str | int, ...]

_COMMENTS = r"(?:[ \t]*(?:#.*)?\n)*+"
_BARE_LIST = re.compile(rf"\A{_COMMENTS}(?:---\n{_COMMENTS})?(?=( *)-\s)")
_CASES = re.compile(rf"^cases:{_COMMENTS}(?=( *)-\s)", re.MULTILINE)


def excerpt(text: str, place: Place) -> tuple[int, int, Place]:
    """Where the part begins and ends, and the place within it. All of the text, if no part of it stands alone."""
    keyed = place[:1] == ("cases",)
    inner = place[keyed:]
    opening = (_CASES if keyed else _BARE_LIST).search(text)
    if opening is None or (inner and not isinstance(inner[0], int)):
        return 0, len(text), place
    starts, end = [], len(text)
    for line in re.compile(rf"^(?:({opening[1]}-\s)| {{0,{len(opening[1])}}}[^\s#])", re.M).finditer(
        text, opening.end()
    ):
        if not line[1]:
            end = line.start()
            break
        starts.append(line.start())
    number = int(inner[0]) if inner else len(starts) - 1
    # The case before it shows how cases are spaced.
    first = max(number - 1, 0)
    try:
        start, end = starts[first], [*starts, end][number + 1]
        parse_yaml(text[start:end])
    except IndexError, Malformed:
        return 0, len(text), place
    return start, end, (number - first, *inner[1:]) if inner else ()
