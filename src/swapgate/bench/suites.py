"""Reading a suite, and choosing cases from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from swapgate.checks.apply import find_fault
from swapgate.core.errors import BadInput, suggest
from swapgate.core.files.documents import Document, Place
from swapgate.core.files.reader import Reader
from swapgate.core.files.tables import read_records
from swapgate.core.nested import merged
from swapgate.core.spec.checks import CHECK_NAMES, PROHIBITIONS
from swapgate.core.spec.suite import Case, Defaults, Suite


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
    for index, case in enumerate(content["cases"]):
        if isinstance(case, dict) and None in case.values():
            _refuse_blank_checks(case, reader, (*cases_at, index), defaults)
    cases = reader.convert(tuple[Case, ...], [_with_defaults(case, defaults) for case in content["cases"]], cases_at)
    _verify(cases, reader, cases_at)
    return reader.convert(
        Suite, {"name": document.path.stem, **content, "cases": cases, "attachments": reader.attachments}
    )


def _refuse_blank_checks(written: dict[str, Any], reader: Reader, place: Place, defaults: dict[str, Any]) -> None:
    """`expect_any: #tag` is a key with a comment and no value, and must not quietly switch the check off."""
    for key in () if reader.document.is_json else CHECK_NAMES:
        is_null = written.get(key, ()) is None and key not in defaults
        if is_null and reader.document.as_typed(None, (*place, key)) is None:
            raise reader.error((*place, key), "this check has no value. Give one, in quotes if it begins with `#`.")


def _with_defaults(case: Any, defaults: dict[str, Any]) -> Any:
    if not defaults or not isinstance(case, dict):
        return case
    result = defaults | case
    for key in defaults.keys() & case.keys():
        if key in PROHIBITIONS:
            ours, theirs = case[key], defaults[key]
            result[key] = theirs + ours if isinstance(ours, list) and isinstance(theirs, list) else theirs or ours
        elif key == "context" and isinstance(case[key], dict):
            result[key] = merged(defaults[key], case[key])
    return result


def _verify(cases: Sequence[Case], reader: Reader, cases_at: Place) -> None:
    seen: set[str] = set()
    for index, case in enumerate(cases):
        place, asked = (*cases_at, index), case.asked()
        if case.id in seen:
            raise reader.error((*place, "id"), f"two cases have the id {case.id!r}. Rename one.")
        seen.add(case.id)
        if "\0" in case.id:
            raise reader.error((*place, "id"), "an id cannot hold a NUL character. Remove it.")
        if not asked:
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
