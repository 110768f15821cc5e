"""Nunjucks templates, rendered by Jinja's sandbox with JavaScript's ways of printing and testing values."""

import json
import re
from functools import lru_cache
from typing import Any

from jinja2 import ChainableUndefined, StrictUndefined, Template, TemplateError
from jinja2.runtime import LoopContext
from jinja2.sandbox import ImmutableSandboxedEnvironment

from swapgate.bench.promptfoo.source import Unconvertible

_LONGEST_TEXT = 20_000_000
_MOST_STEPS = 1_000_000
_SAME_FILTERS = "abs capitalize d default first float int last length list lower replace safe trim upper".split()
_TAG = re.compile(r"\{[{%#]")
_HALF_A_TAG = re.compile(r"\{%[^%]*$|\{\{[^}]*$|\{#[^#]*$", re.MULTILINE)


def as_text(value: Any) -> str:
    """What JavaScript prints, with nothing for null."""
    if isinstance(value, list):
        return ",".join(map(as_text, value))
    if isinstance(value, dict):
        return "[object Object]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))


class _Array(list[Any]):
    """True even when empty, as in JavaScript."""

    def __bool__(self) -> bool:
        return True


class Variables(dict[str, Any]):
    """`env` in a template. This machine's variables may be keys, so only the configuration's own are given."""

    def __missing__(self, name: str) -> Any:
        return StrictUndefined(f"env.{name} is not read, since it may be a key")


class _Nunjucks(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["*", "**", "%"])
    steps = 0

    def __init__(self) -> None:
        super().__init__(undefined=ChainableUndefined, finalize=as_text, keep_trailing_newline=True)
        self.filters = {name: self.filters[name] for name in _SAME_FILTERS}
        self.filters |= {"dump": as_json, "load": json.loads, "string": as_text}
        self.filters["join"] = lambda items, between="": between.join(map(as_text, items))
        self.globals = {"null": None, "range": self._range}

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Data has keys and a length. Python's methods do not exist in Nunjucks."""
        if isinstance(obj, LoopContext):
            return super().getattr(obj, attribute)
        if attribute == "length" and isinstance(obj, list | str):
            return len(obj)
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        try:
            return _with_arrays(obj[argument])
        except LookupError, TypeError:
            return self.undefined(f"JavaScript's `{argument}` is not available")

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        return super().call_binop(context, operator, float(left), float(right))

    def _range(self, *bounds: int) -> range:
        self.steps += len(numbers := range(*bounds))
        if self.steps > _MOST_STEPS:
            raise OverflowError(f"it loops over {_MOST_STEPS:,} times")
        return numbers


_NUNJUCKS = _Nunjucks()


def _with_arrays(value: Any) -> Any:
    return _Array(value) if type(value) is list else value


@lru_cache(maxsize=1024)
def _compiled(template: str) -> Template:
    return _NUNJUCKS.from_string(template)


def has_tags(text: str) -> bool:
    return bool(_TAG.search(text))


def render(template: str, variables: dict[str, Any]) -> str:
    if not has_tags(template):
        return template
    if re.search(r"\b_conversation\b", template):
        raise Unconvertible("`_conversation` holds earlier tests' answers. Write them as one case with `turns`")
    pieces, size, _NUNJUCKS.steps = [], 0, 0
    try:
        for piece in _compiled(template).generate({name: _with_arrays(value) for name, value in variables.items()}):
            pieces.append(piece)
            if (size := size + len(piece)) > _LONGEST_TEXT:
                raise OverflowError(f"it gives over {_LONGEST_TEXT:,} characters")
    except (TemplateError, ArithmeticError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise Unconvertible(f"a template cannot be rendered: {str(error).rstrip('.')}") from None
    return "".join(pieces)


def render_prose(text: str, variables: dict[str, Any]) -> str:
    """promptfoo leaves a prompt or a variable alone if a tag in it is never closed."""
    return text if _HALF_A_TAG.search(text) and "endraw" not in text else render(text, variables)


def render_all(value: Any, variables: dict[str, Any]) -> Any:
    """Every text in some data."""
    if isinstance(value, dict):
        return {key: render_all(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [render_all(item, variables) for item in value]
    return render(value, variables) if isinstance(value, str) else value
