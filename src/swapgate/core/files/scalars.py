"""Truth values and numbers, as people and their spreadsheets spell them."""

import re
from collections.abc import Collection

_TRUE = "true yes y t on 1 1.0 1,0 pass passed истина да wahr vrai"
_FALSE = "false no n f off 0 0.0 0,0 fail failed ложь нет falsch faux"
TRUTH_WORDS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
# How a column of errors says that there was none.
NO_ERROR_WORDS = ("", "false", "0", "null", "none")
_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_DECIMAL_MARK = {
    mark: re.compile(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{other}]\d{{3}})+)(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?")
    for mark, other in (".,", ",.")
}


def as_boolean(text: str) -> bool:
    """Raises ValueError, with the cure, for any other word."""
    if (truth := TRUTH_WORDS.get(text.strip().casefold())) is None:
        raise ValueError(f"{text[:40]!r} is neither true nor false. Write true or false.")
    return truth


def decimal_marks(texts: Collection[str]) -> set[str]:
    """The marks that these numbers can only be using as decimal ones: `0,04` tells, and `1,420` does not."""
    marks = set()
    for mark, other in (".,", ",."):
        numbers = (_GROUPING.sub("", text.strip()) for text in texts if mark in text)
        if any(_WITH_DECIMAL_MARK[mark].fullmatch(n) and not _WITH_DECIMAL_MARK[other].fullmatch(n) for n in numbers):
            marks.add(mark)
    return marks


def plain_numbers(texts: Collection[str], marks: Collection[str]) -> list[float | None] | None:
    """A whole column at once, where it holds nothing but digits and the file's one decimal mark."""
    mark, joined = "," if "," in marks else ".", ";".join(texts)
    if len(marks) > 1 or not re.fullmatch(f"[0-9{mark};eE+-]*", joined) or joined.count(";") != len(texts) - 1:
        return None
    try:
        return [float(text) if text else None for text in joined.replace(",", ".").split(";")]
    except ValueError:
        return None


def as_whole_number(text: str) -> float:
    """Where no fraction is possible, `1,500` and `1.500` can only be grouped thousands."""
    if either := _EITHER_WAY.fullmatch(text.strip()):
        return as_number(text, {".", ","}) if text.strip().endswith("000") else int(text.replace(either[1], ""))
    number = as_number(text)
    return int(number) if number.is_integer() else number


def as_number(text: str, marks: Collection[str] = ()) -> float:
    """`marks` are the decimal marks of the file's other numbers, which settle what `1,420` means."""
    number = _GROUPING.sub("", text.strip()).replace("−", "-")
    if (either := _EITHER_WAY.fullmatch(number)) and (len(marks) > 1 or (either[1] == "," and not marks)):
        whole = number.replace(either[1], "")
        raise ValueError(f"{text!r} could be {whole} or {int(whole) / 1000}. Write it with no mark between thousands.")
    for mark, other in (",.", ".,") if "," in marks else (".,", ",."):
        if _WITH_DECIMAL_MARK[mark].fullmatch(number) and any(map(str.isdigit, number.lower().partition("e")[0])):
            return float(number.replace(other, "").replace(mark, "."))
    raise ValueError(f"{text[:40]!r} is not a finite number. Write digits alone, with no unit.")
