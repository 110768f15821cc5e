"""Adding cases and examples to a user's suite, leaving the rest of the file as it is."""

import json
import os
import tempfile
from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any, Literal

import msgspec
from filelock import FileLock

from swapgate.bench.suites import select_cases, suite_in
from swapgate.core.digest import digest
from swapgate.core.errors import BadInput
from swapgate.core.files.documents import JSON_LINES_SUFFIXES, Document, Place, parse_document, read_text
from swapgate.core.files.records import is_table
from swapgate.core.files.splicing import appended, as_block, one_line
from swapgate.core.files.trees import DISK
from swapgate.core.files.writing import write_whole
from swapgate.core.files.yaml_text import Malformed, with_merges
from swapgate.core.secrets import scrub
from swapgate.core.spec.suite import Suite

# Given the file as it is, the list to add to and what to add, or None when there is nothing to do.
_Addition = Callable[[Document], tuple[Place, Any] | None]


def add_case(path: Path | str, case: dict[str, Any]) -> Suite:
    """Append a case, making the file if there is none. Nothing is written unless the result is a valid suite."""
    return _edit(Path(path), lambda document: (_cases_at(document), case))


def add_example(path: Path | str, case_id: str, kind: Literal["good", "bad"], answer: str) -> Suite:
    """Add an answer to a case's examples, unless it is there already."""
    if kind not in ("good", "bad"):
        raise BadInput(f"An example is good or bad, not {kind!r}.")

    def addition(document: Document) -> tuple[Place, Any] | None:
        suite = suite_in(document)
        (case,) = select_cases(suite, ids=[case_id])
        opposite = "bad" if kind == "good" else "good"
        if answer in getattr(case.examples, opposite, ()):
            raise BadInput(f"{path}: case {case_id!r} has this answer as a {opposite} example. Remove it there first.")
        if answer in getattr(case.examples, kind, ()):
            return None
        return (*_cases_at(document), suite.cases.index(case), "examples", kind), answer

    return _edit(Path(path), addition)


def _cases_at(document: Document) -> Place:
    return () if isinstance(document.data, list) else ("cases",)


def _edit(path: Path, addition: _Addition) -> Suite:
    if is_table(path):
        raise BadInput(f"{path} is a table, and is not edited for you. Add the row yourself, or keep cases in YAML.")
    target = Path(os.path.realpath(path))
    try:
        with FileLock(Path(tempfile.gettempdir(), f"swapgate-{digest([ascii(target), ascii(Path.home())])}.lock")):
            text = read_text(path) if target.exists() else ""
            text = text if text.strip() or path.suffix.lower() != ".json" else '{"cases": []}\n'
            before = parse_document(path, text)
            if (added := addition(before)) is None:
                return suite_in(before)
            after = _with_item(before, text, added[0], _plain(added[1]))
            suite = suite_in(parse_document(path, after))
            _replace(target, after)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Nothing was changed.") from None
    return suite


def _plain(item: Any) -> Any:
    try:
        return scrub(msgspec.json.decode(msgspec.json.encode(item)))
    except (TypeError, ValueError) as error:
        raise BadInput(f"This cannot be written into a suite: {error}.") from None


def _with_item(before: Document, text: str, place: Place, item: Any) -> str:
    """The new text, seen to hold all that the old one did and the item besides."""
    if not isinstance(before.data, dict | list | None):
        suite_in(before)
    try:
        if before.path.suffix.lower() in JSON_LINES_SUFFIXES:
            after = _in_lines(text, place, item)
        elif before.data is None:
            after = _ended(text) + as_block({"cases": [item]})
        else:
            after = appended(text, place, item, before.is_json)
        if parse_document(before.path, after).data == _expected(before.data, place, item):
            return after
    except Malformed, BadInput:
        pass
    raise BadInput(
        f"{before.path} cannot be added to without changing something else, as where an alias or `<<` shares "
        "that part. Nothing was written. Write that part out in full, or add this by hand."
    )


def _in_lines(text: str, place: Place, item: Any) -> str:
    if not place:
        return f"{_ended(text)}{one_line(item)}\n"
    lines = text.split("\n")
    number = [number for number, line in enumerate(lines) if line.strip()][int(place[0])]
    lines[number] = appended(lines[number], place[1:], item, is_json=True)
    return "\n".join(lines)


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}\n"


def _expected(data: Any, place: Place, item: Any) -> Any:
    if not place:
        return [*(data if isinstance(data, list) else [] if data is None else [data]), item]
    step, changed = place[0], copy(data) if data is not None else {}
    inner = changed[step] if isinstance(step, int) else with_merges(changed).get(step)
    changed[step] = _expected(inner, place[1:], item)
    return changed


def _replace(target: Path, text: str) -> None:
    """In the file's own encoding and line ends."""
    old = DISK.read(target) if target.exists() else b""
    encoding = json.detect_encoding(old)
    if "\r\n" in old.decode(encoding):
        text = text.replace("\n", "\r\n")
    write_whole(target, [text.encode(encoding)])
