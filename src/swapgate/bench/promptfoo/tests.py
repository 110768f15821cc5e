"""promptfoo's tests, gathered from files and scenarios, with `defaultTest` and each choice of variables filled in."""

import math
import re
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from swapgate.bench.promptfoo.rows import tests_in_csv
from swapgate.bench.promptfoo.source import DATA_SUFFIXES, FILE, Keys, Source, Unconvertible, is_file, listed, mapping
from swapgate.bench.promptfoo.templates import as_json, as_text
from swapgate.core.errors import BadInput
from swapgate.core.files.documents import read_text

MOST_CASES = 100_000
_REFERENCE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_NOT_TEXT = re.compile(r"\.(py|[cm]?[jt]s|pdf|png|jpe?g|gif|webp|bmp|svg|mp[34]|wav|webm|ogg)$", re.IGNORECASE)


class Test(NamedTuple):
    """Each assertion comes with its place in the configuration."""

    where: str
    keys: Keys
    options: Keys
    assertions: list[tuple[str, Keys]]
    choices: list[Keys]


def tests_of(source: Source) -> Iterator[Test]:
    config = source.config
    try:
        default = mapping(source.loaded(config.get("defaultTest")), "it")
    except Unconvertible as why:
        raise BadInput(f"`defaultTest`, which every test needs, cannot be read: {why}.") from None
    written = list(_gathered(config.get("tests"), "tests", source))
    for where, scenario in _gathered(config.get("scenarios"), "scenarios", source):
        inner = list(_gathered(scenario.get("tests") or [{}], f"{where}.tests", source))
        for (_, data), (at, test) in product(_gathered(scenario.get("config"), f"{where}.config", source), inner):
            written.append((at, test | {"scenario": data}))
    for where, test in written if config.get("tests") or config.get("scenarios") else [("tests", {})]:
        try:
            scenario = mapping(test.pop("scenario", None), "`scenario`")
            yield _filled(where, [("defaultTest", default), (f"{where} (scenario)", scenario), (where, test)], source)
        except Unconvertible as why:
            source.lose(where, f"the test is left out: {why}")


def _gathered(written: Any, name: str, source: Source) -> Iterator[tuple[str, Keys]]:
    for index, item in enumerate(listed(written)):
        where = f"{name}[{index}]"
        try:
            if isinstance(item, dict) and "path" not in item:
                yield where, item
                continue
            for path in source.files(str(item["path"] if isinstance(item, dict) else item)):
                if path.suffix not in (".csv", *DATA_SUFFIXES):
                    raise Unconvertible(f"{path.name} is not CSV, YAML or JSON, and code is not run")
                tests = tests_in_csv(path) if path.suffix == ".csv" else listed(source.data(path))
                yield from ((f"{path.name}[{row}]", mapping(test, "a test")) for row, test in enumerate(tests))
        except Unconvertible as why:
            source.lose(where, f"these tests are left out: {why}")


def _filled(where: str, layers: list[tuple[str, Keys]], source: Source) -> Test:
    """Later layers win, and assertions add up."""
    keys: Keys = {}
    options: Keys = {}
    variables: Keys = {}
    for _, layer in layers:
        keys |= layer
        options |= {key: value for key, value in mapping(layer.get("options"), "`options`").items() if value != ""}
        for part in listed(layer.get("vars")):
            variables |= mapping(source.data(source.files(part)[0]) if isinstance(part, str) else part, "`vars`")
    for name, holder in (("provider", keys), ("providerOutput", keys), ("transformVars", options)):
        if holder.get(name):
            raise Unconvertible(f"it has its own `{name}`")
    own = layers[1:] if options.get("disableDefaultAsserts") else layers
    assertions = [found for at, layer in own for found in _assertions(layer.get("assert"), at, source)]
    expand = not options.get("disableVarExpansion")
    values = [_values(value, source) if expand else [value] for value in variables.values()]
    if math.prod(map(len, values)) > MOST_CASES:
        raise BadInput(f"{where}: its variables make over {MOST_CASES:,} cases. Shorten their lists.")
    choices = [_resolved(dict(zip(variables, choice, strict=True)), source) for choice in product(*values)]
    return Test(where, keys, options, assertions, choices)


def _assertions(written: Any, where: str, source: Source) -> Iterator[tuple[str, Keys]]:
    for index, item in enumerate(listed(source.loaded(written))):
        at, assertion = f"{where}.assert[{index}]", mapping(source.loaded(item), "an assertion")
        if assertion.get("type") == "assert-set" and assertion.get("threshold") in (None, 1):
            yield from _assertions(assertion.get("assert"), at, source)
        else:
            yield at, assertion


def _values(value: Any, source: Source) -> list[Any]:
    """A list of texts, or a pattern of files, gives a case for each."""
    if is_file(value):
        return [f"{FILE}{path}" for path in source.files(value)]
    return value if isinstance(value, list) and value and isinstance(value[0], str) else [value]


def _resolved(variables: Keys, source: Source) -> Keys:
    for name, value in variables.items():
        if is_file(value):
            path = source.files(value)[0]
            if _NOT_TEXT.search(path.name):
                raise Unconvertible(f"the variable {name!r} comes from {path.name}, which is code or is not text")
            value = as_json(source.data(path)) if path.suffix in (".yaml", ".yml") else read_text(path).strip()
        variables[name] = value.removesuffix("\n") if isinstance(value, str) else value
    # As promptfoo does: five rounds, each of which fills the first reference in each variable.
    for _ in range(5):
        for name, value in variables.items():
            if isinstance(value, str) and (found := _REFERENCE.search(value)) and found[1] in variables:
                variables[name] = value.replace(found[0], as_text(variables[found[1]]), 1)
    return variables
