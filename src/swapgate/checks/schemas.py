"""Whether an answer is JSON that fits a schema. No schema is ever fetched."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
lazy from difflib import get_close_matches

import msgspec
lazy import regex
lazy from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
lazy from jsonschema.exceptions import best_match
lazy from referencing import Registry
lazy from referencing.exceptions import Unresolvable
lazy from referencing.jsonschema import specification_with

from swapgate.checks.observed import Observed
from swapgate.checks.phrases import REGEX_TIMEOUT_S
from swapgate.core.trial import Verdict

_FENCED = re.compile(r"```(?:json)?(.*)```", re.IGNORECASE | re.DOTALL)
_ANNOTATIONS = (
    "title description default examples definitions deprecated readOnly writeOnly then else minContains maxContains "
    "exclusiveMinimum exclusiveMaximum dependencies additionalItems contentEncoding contentMediaType contentSchema"
).split()


def json_schema(schema: dict[str, Any], observed: Observed) -> Verdict:
    text = observed.last.answer.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError) as error:
        return Verdict("json_schema", False, f"not JSON: {str(error).removeprefix('JSON is malformed: ')}")
    try:
        problem = misfit(schema, value) if schema else None
    except TimeoutError, RecursionError:
        return Verdict("json_schema", False, "the schema is too slow or too deep here. Simplify it.", error=True)
    return Verdict("json_schema", problem is None, problem or "")


def misfit(schema: dict[str, Any], value: Any) -> str | None:
    """Where and why a value does not fit a schema that `fault_in` has passed. A slow pattern raises TimeoutError."""
    error = best_match(_validator(msgspec.json.encode(schema)).iter_errors(value))
    if error is None:
        return None
    message = error.message if len(error.message) <= 300 else f"{error.message[:150]} … {error.message[-150:]}"
    return f"{error.json_path}: {message}"


def fault_in(schema: dict[str, Any]) -> str | None:
    """Why a schema cannot work as written."""
    return _fault_in(msgspec.json.encode(schema))


@lru_cache(maxsize=256)
def _validator(encoded: bytes) -> Any:
    schema = msgspec.json.decode(encoded)
    draft = _draft_of(schema)
    timed = validators.extend(draft, {"pattern": _pattern})  # type: ignore[no-untyped-call]
    # With no registry of its own, the library would fetch a remote `$ref`.
    return timed(schema, registry=Registry(), format_checker=draft.FORMAT_CHECKER)


def _draft_of(schema: dict[str, Any]) -> Any:
    named = isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema, Draft202012Validator) if named else Draft202012Validator


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[Exception]:
    if isinstance(value, str) and not regex.search(pattern, value, timeout=REGEX_TIMEOUT_S):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


@lru_cache(maxsize=256)
def _fault_in(encoded: bytes) -> str | None:
    schema = msgspec.json.decode(encoded)
    draft = _draft_of(schema)
    try:
        draft.check_schema(schema)
    except SchemaError as error:
        return f"this is not a JSON Schema: at {error.json_path}, {error.message[:200]}. Fix it."
    root = specification_with(draft.META_SCHEMA["$schema"]).create_resource(schema)
    return next(_faults_under(root, Registry().resolver_with_root(root), [*draft.VALIDATORS, *_ANNOTATIONS]), None)


def _faults_under(resource: Any, resolver: Any, keywords: list[str]) -> Iterator[str]:
    for key, value in resource.contents.items() if isinstance(resource.contents, dict) else ():
        if key in ("$ref", "$dynamicRef"):
            try:
                resolver.lookup(value)
            except Unresolvable, ValueError:
                yield f"the reference {value!r} is not in this schema, and nothing is fetched. Put it under `$defs`."
        # JSON Schema ignores a keyword that it does not know, so a mistyped one would switch its rule off.
        elif key not in keywords and key[:1] != "$" and (meant := get_close_matches(key, keywords, 1, 0.8)):
            yield f"unknown schema keyword {key!r}. Did you mean {meant[0]!r}?"
    for inner in resource.subresources():
        yield from _faults_under(inner, resolver.in_subresource(inner), keywords)
