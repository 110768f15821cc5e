"""Reading a suite, and choosing cases from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from swapgate.checks.apply import find_fault
from swapgate.core.errors import BadInput, suggest
from swapgate.core.files.documents import Document, Place
from swapgate.core.files.reader import Reader
from swapgate.core.files.records import read_records
from swapgate.core.nested import merged
from swapgate.core.spec.checks import CHECK_NAMES, PROHIBITIONS
from swapgate.core.spec.suite import Case, Defaults, Suite

# A case adds to these settings of the defaults, and replaces the others.
_ADDING_UP = PROHIBITIONS | {"context"}
_GRADING = frozenset({*CHECK_NAMES, "safety"})


def load_suite(path: Path | str) -> Suite:
    """Read a suite, a bare list of cases or a table of them, with each case's defaults filled in."""
    return suite_in(read_records(Path(path), Case))


def suite_in(document: Document) -> Suite:
    reader, data = Reader(document), document.data
    cases_at: Place
    if isinstance(data, list) and data:
        content, cases_at = {"cases": reader.resolve(list[Case], data)}, ()
    elif isinstance(data, dict) and data.get("cases") and isinstance(data["cases"], list):
        content, cases_at = reader.resolve(Suite, data), ("cases",)
    else:
        if isinstance(data, dict) and "engine" not in data:
            reader.resolve(Suite, data)
        raise reader.error((), "there are no cases here. A suite is a list of cases, or has one under `cases`.")
    defaults = content.pop("defaults", None) or {}
    reader.convert(Defaults, defaults, ("defaults",))
    _refuse_blank_checks(defaults, reader, ("defaults",), {})
    written = content["cases"]
    for index, case in enumerate(written):
        if type(case) is dict and None in case.values():
            _refuse_blank_checks(case, reader, (*cases_at, index), defaults)
    cases = reader.convert(tuple[Case, ...], _with_defaults(written, defaults), cases_at)
    _verify_ids(cases, reader, cases_at)
    # The cases that have no check of their own are graded alike, so the first stands for them all.
    alike = list(map(_GRADING.isdisjoint, written))
    first = alike.index(True) if True in alike else None
    for index, case in enumerate(cases):
        if not alike[index] or index == first:
            _verify_checks(case, reader, (*cases_at, index))
    return reader.convert(
        Suite, {"name": document.path.stem, **content, "cases": cases, "attachments": reader.attachments}
    )


def _refuse_blank_checks(written: dict[str, Any], reader: Reader, place: Place, defaults: dict[str, Any]) -> None:
    """`expect_any: #tag` is a key with a comment and no value, and must not quietly switch the check off."""
    for key in () if reader.document.is_json else CHECK_NAMES:
        is_null = written.get(key, ()) is None and key not in defaults
        if is_null and reader.document.as_typed(None, (*place, key)) is None:
            raise reader.error((*place, key), "this check has no value. Give one, in quotes if it begins with `#`.")


def _with_defaults(cases: list[Any], defaults: dict[str, Any]) -> list[Any]:
    if not defaults:
        return cases
    filled = [defaults | case if type(case) is dict else case for case in cases]
    for key in _ADDING_UP & defaults.keys():
        for case, result in zip(cases, filled, strict=True):
            if type(case) is dict and key in case:
                result[key] = _added_up(key, defaults[key], case[key])
    return filled


def _added_up(key: str, default: Any, own: Any) -> Any:
    if key == "context":
        return merged(default, own) if isinstance(own, dict) else own
    return default + own if isinstance(own, list) and isinstance(default, list) else default or own


def _verify_ids(cases: Sequence[Case], reader: Reader, cases_at: Place) -> None:
    seen: set[str] = set()
    for index, case in enumerate(cases):
        if case.id in seen:
            raise reader.error((*cases_at, index, "id"), f"two cases have the id {case.id!r}. Rename one.")
        if "\0" in case.id:
            raise reader.error((*cases_at, index, "id"), "an id cannot hold a NUL character. Remove it.")
        seen.add(case.id)


def _verify_checks(case: Case, reader: Reader, place: Place) -> None:
    if not (asked := case.asked()):
        raise reader.error(place, f"case {case.id!r} has no check, so any answer would pass. Add one.")
    if case.safety and PROHIBITIONS.isdisjoint(name for name, _ in asked):
        raise reader.error(
            (*place, "safety"),
            f"case {case.id!r} is marked `safety` and prohibits nothing. Add a `forbid…` check or `tool_order`.",
        )
    if fault := find_fault(case):
        raise reader.error((*place, fault[0]), f"case {case.id!r}: {fault[1]}")


def select_cases(
    suite: Suite, groups: Sequence[str] = (), ids: Sequence[str] = (), holdout: bool = False
) -> list[Case]:
    """The cases of these groups and these ids, or else all. One that is held out must be asked for."""
    known_groups, known_ids = {case.group for case in suite.cases if case.group}, {case.id for case in suite.cases}
    for what, wanted, known in (("group", groups, known_groups), ("case", ids, known_ids)):
        for name in wanted:
            if name not in known:
                raise BadInput(f"The suite {suite.name!r} has no {what} {name!r}. {suggest(name, sorted(known))}")
    chosen = [
        case
        for case in suite.cases
        if case.id in ids or ((case.group in groups or not (groups or ids)) and (holdout or case.split != "holdout"))
    ]
    if not chosen:
        raise BadInput(f"Every chosen case of {suite.name!r} is held out. Add --holdout to run them.")
    return chosen
