"""promptfoo's assertions as checks that pass and fail the same answers."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from swapgate.bench.promptfoo.patterns import from_javascript
from swapgate.bench.promptfoo.source import Keys, Source, Unconvertible, is_file
from swapgate.bench.promptfoo.templates import as_json, as_text, render
from swapgate.checks.apply import find_fault
from swapgate.core.files.documents import read_text
from swapgate.core.files.json_schema import DRAFT
from swapgate.core.files.yaml_text import Malformed, parse_yaml
from swapgate.core.spec.checks import Checks

# Our `equals` forgives spaces around an answer, and our `json_schema` a code fence. promptfoo forgives neither.
_PADDED = {"regex": r"\A\s|\s\Z"}
_FENCED = {"regex": r"\A\s*```"}
_CONTAINS = re.compile("(i?)contains(-any|-all)?")
_LIMITS = {"latency": "max_latency_ms", "cost": "max_cost"}


def checks_for(assertion: Keys, variables: Keys, source: Source, judge: Callable[[Any], str]) -> Keys:
    """A case's keys for one assertion. `judge` gives the bundle's file for a grading provider."""
    kind = str(assertion.get("type")).removeprefix("not-")
    negated = kind != assertion.get("type")
    if not _CONTAINS.fullmatch(kind) and kind not in (*_LIMITS, *"equals regex starts-with is-json llm-rubric".split()):
        is_code = kind in ("javascript", "python", "ruby")
        raise Unconvertible("code is not converted. Write a `python` check" if is_code else "no check means the same")
    if negated and kind in (*_LIMITS, "is-json", "llm-rubric"):
        raise Unconvertible("no check means the same")
    if assertion.get("transform"):
        raise Unconvertible("it tests what a JavaScript `transform` makes of the answer")
    value = _value(assertion.get("value"), variables, source)
    if kind in _LIMITS:
        keys = {_LIMITS[kind]: assertion.get("threshold")}
        if keys[_LIMITS[kind]] is None:
            raise Unconvertible("it has no `threshold`")
    elif kind == "is-json":
        keys = {"json_schema": _schema(value), "forbid": [_FENCED]}
    elif value is None or value == "" or value == []:
        raise Unconvertible("its `value` is empty")
    elif kind == "llm-rubric":
        if assertion.get("threshold") is not None or assertion.get("rubricPrompt"):
            raise Unconvertible("a judge gives no score, and takes no `rubricPrompt`")
        rubric = value if isinstance(value, str) else as_json(value)
        keys = {"judge": [{"rubric": rubric, "bundle": judge(assertion.get("provider"))}]}
    else:
        keys = _text_checks(kind, negated, value)
    try:
        fault = find_fault(msgspec.convert(keys, Checks))
    except msgspec.ValidationError as error:
        raise Unconvertible(str(error)) from None
    if fault:
        raise Unconvertible(fault[1].rstrip("."))
    return keys


def add_checks(case: Keys, more: Keys) -> None:
    """Every assertion must hold, so lists join and the lower of two limits stays."""
    if case.get("json_schema") and more.get("json_schema") not in (None, {}, case["json_schema"]):
        raise Unconvertible("a case has one schema, and this is its second. Join them with `allOf`")
    for key, value in more.items():
        if isinstance(value, list):
            case[key] = case.get(key, []) + [item for item in value if item not in case.get(key, [])]
        elif key == "equals" and case.get(key, value) != value:
            add_checks(case, {"expect_each": [[_whole(value)]]})
        elif key in _LIMITS.values() and key in case:
            case[key] = min(case[key], value)
        else:
            case[key] = case.get(key) or value


def _value(value: Any, variables: Keys, source: Source) -> Any:
    if isinstance(value, list):
        return [_value(item, variables, source) if isinstance(item, str) else item for item in value]
    if is_file(value):
        path = source.files(value)[0]
        return read_text(path).strip() if path.suffix == ".txt" else source.data(path)
    return render(value, variables) if isinstance(value, str) else value


def _schema(value: Any) -> Any:
    try:
        schema = parse_yaml(value) if isinstance(value, str) and value else value
    except Malformed:
        raise Unconvertible("its schema is not YAML or JSON") from None
    return {"$schema": DRAFT, **schema} if isinstance(schema, dict) and schema else schema or {}


def _text_checks(kind: str, negated: bool, value: Any) -> Keys:
    if family := _CONTAINS.fullmatch(kind):
        return _contains("any_case" if family[1] else "exact", family[2], negated, value)
    if kind == "equals" and isinstance(value, dict | list):
        if negated:
            raise Unconvertible("no check means the same")
        return {"json_schema": {"const": value}, "forbid": [_FENCED]}
    text = as_text(value)
    if kind == "equals":
        if not negated and text == text.strip():
            return {"equals": text, "forbid": [_PADDED]}
        phrase = _whole(text)
    else:
        phrase = {"regex": from_javascript(text) if kind == "regex" else rf"\A{_escaped(text)}"}
    return {"forbid": [phrase]} if negated else {"expect_each": [[phrase]]}


def _contains(mode: str, quantity: str | None, negated: bool, value: Any) -> Keys:
    if isinstance(value, dict) or (isinstance(value, list) and not quantity):
        raise Unconvertible("promptfoo refuses such a `value` too")
    if quantity and isinstance(value, str):
        value = _comma_separated(value)
    texts = [as_text(item) for item in value] if isinstance(value, list) else [as_text(value)]
    phrases = [{mode: text} for text in texts]
    if not negated:
        return {"expect_each": [[phrase] for phrase in phrases] if quantity == "-all" else [phrases]}
    if quantity != "-all":
        return {"forbid": phrases}
    all_present = "".join(f"(?=.*{_escaped(text)})" for text in texts)
    return {"forbid": [{"regex": rf"(?s{'i' * (mode == 'any_case')})\A{all_present}.*"}]}


def _comma_separated(text: str) -> list[str]:
    """An item in double quotes may hold commas, and keeps its spaces."""
    items = re.findall(r'[\s,]*(?:"((?:\\.|""|[^"\\])*)"|([^,]+))', text.rstrip(", \t\n"))
    return [bare.strip() or re.sub(r'\\(["\\])|"(")', r"\1\2", quoted) for quoted, bare in items]


def _whole(text: str) -> Keys:
    return {"regex": rf"\A{_escaped(text)}\Z"}


def _escaped(text: str) -> str:
    return re.escape(text).replace("\\ ", " ")
