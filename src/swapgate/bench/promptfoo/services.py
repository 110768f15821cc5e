"""promptfoo's HTTP provider as an `http` engine."""

import json
import re
from collections.abc import Sequence
from typing import Any

from swapgate.bench.promptfoo.providers import ENV_REFERENCE, Provider, keyless, shared_settings, template_env
from swapgate.bench.promptfoo.source import Keys, Source, Unconvertible
from swapgate.bench.promptfoo.templates import as_text, has_tags, render
from swapgate.core.digest import digest

# A case as it will be written, and the variables that made it.
Made = tuple[Keys, Keys]

_KEY_FIELD = re.compile("(key|token|secret|password)$", re.IGNORECASE)
_PROMPT = re.compile(r"\{\{\s*prompt\s*\}\}")
_DUMPED = re.compile(r"\{\{\s*(\w+)\s*\|\s*dump\s*\}\}")
_ARROW = re.compile(r"\(?\s*(\w+)\b[\w\s,]*\)?\s*=>\s*(.*)")
_STEP = re.compile(r"""\??\.([^\W\d]\w*)|(?:\?\.)?\[(?:(\d+)|["']([^"'\\]+)["'])\]""")


def http_engine(provider: Provider, cases: Sequence[Made], source: Source) -> Keys:
    """Parts of the body that change from test to test are added to each case's `context`."""
    config = provider.config
    if code := sorted(config.keys() & {"request", "transformRequest", "queryParams", "multipart"}):
        raise Unconvertible(f"its `{code[0]}` is not converted")
    if "method" not in config and config.get("body"):
        source.note(provider.where, "it has a body and no `method`, so POST is assumed")
        config["method"] = "POST"
    if as_text(config.pop("method", "GET")).upper() != "POST":
        raise Unconvertible("only a POST of JSON is converted")
    url = as_text(config.pop("url", provider.id))
    if has_tags(ENV_REFERENCE.sub("", url)):
        raise Unconvertible("its address changes from test to test")
    body = source.loaded(config.pop("body", None))
    if isinstance(body, str):
        try:
            body = json.loads(_DUMPED.sub(r'"{{\1}}"', body))
        except ValueError, RecursionError:
            raise Unconvertible("its body is not JSON until it is rendered") from None
    parser = config.pop("responseParser", None)
    engine = {
        "kind": "http",
        "url": render(url, template_env(provider.env)),
        "read": {"answer": _path(as_text(config.pop("transformResponse", parser)).strip())},
        "body": _body("", body, provider, cases, source),
        "effects": "sandboxed",
    }
    source.note(provider.where, "`effects: sandboxed` is assumed. If this service changes real things, say `real`")
    return engine | shared_settings(provider, source)


def _path(transform: str) -> str:
    """JMESPath for JavaScript that only picks a part of the reply."""
    if transform in ("", "text"):
        return "@"
    arrow = _ARROW.fullmatch(transform)
    reply, transform = arrow.groups() if arrow else ("json", transform)
    steps = transform.removeprefix(reply).removesuffix(";")
    if not transform.startswith(reply) or not steps or _STEP.sub("", steps):
        raise Unconvertible("its `transformResponse` is more than a path. Write `read.answer` by hand")
    path = ""
    for name, index, quoted in _STEP.findall(steps):
        path += f"[{index}]" if index else f".{name}" if name and name.isascii() else f'."{name or quoted}"'
    return path.removeprefix(".")


def _body(name: str, value: Any, provider: Provider, cases: Sequence[Made], source: Source) -> Any:
    if isinstance(value, dict):
        return {key: _body(key, item, provider, cases, source) for key, item in value.items()}
    if isinstance(value, list):
        return [_body(name, item, provider, cases, source) for item in value]
    if not isinstance(value, str):
        return value
    if ENV_REFERENCE.fullmatch(value) or (_KEY_FIELD.search(name) and not has_tags(value)):
        return keyless(name, value, provider, source)
    if not has_tags(value):
        return f"${value}" if value.startswith("$") else value
    if _PROMPT.fullmatch(value) and all("messages" in case for case, _ in cases):
        return "$messages"
    texts = [render(value, variables) for _, variables in cases]
    if all(text == case.get("input") for text, (case, _) in zip(texts, cases, strict=True)):
        return "$input"
    field = f"{re.sub(r'[^A-Za-z0-9]', '', name)}_{digest(value)[:4]}"
    for text, (case, _) in zip(texts, cases, strict=True):
        case.setdefault("context", {})[field] = _parsed(text)
    return f"$context.{field}"


def _parsed(text: str) -> Any:
    """promptfoo sends a text that is a JSON object or list as that object or list."""
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else text
    except ValueError, RecursionError:
        return text
