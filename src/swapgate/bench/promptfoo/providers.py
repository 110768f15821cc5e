"""promptfoo's providers as engines, with the settings that it sends unasked written out."""

import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from swapgate.bench.promptfoo.source import Keys, Source, Unconvertible, is_file, listed, mapping
from swapgate.bench.promptfoo.templates import Variables, as_text, render, render_all
from swapgate.core.secrets import KEY_LIKE_NAME, remember

ENV_REFERENCE = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
_OPENAI_PARAMS = "seed top_p presence_penalty frequency_penalty stop response_format service_tier user metadata store"
_REASONING_PARAMS = "max_completion_tokens reasoning_effort verbosity"
_RESPONSES_PARAMS = "top_p reasoning truncation user metadata store"
_ANTHROPIC_PARAMS = "top_p top_k stop_sequences thinking service_tier metadata"
_NOT_CHAT = (
    "completion embedding embeddings moderation realtime transcription tts speech agents chatkit assistant image video "
    "codex codex-sdk codex-app-server codex-desktop claude-agent-sdk claude-code"
).split()
_REASONS = re.compile(r"(^|/)(ft:)?(o[134]|gpt-5)")
_TAKES_NO_SAMPLING = re.compile(r"claude-((fable|mythos|opus|sonnet)-5|opus-4-[78])(?!\d)")
_ADDRESS_VARIABLES = {"openai": ("OPENAI_API_BASE_URL", "OPENAI_BASE_URL"), "anthropic": ("ANTHROPIC_BASE_URL",)}


class Provider(NamedTuple):
    """`config` is a copy, from which each setting is taken as it is converted."""

    where: str
    id: str
    label: str | None
    config: Keys
    env: Keys

    @property
    def is_http(self) -> bool:
        return self.id in ("http", "https") or self.id.startswith(("http://", "https://"))


def providers_in(written: Any, name: str, source: Source) -> Iterator[Provider]:
    for index, item in enumerate(listed(written)):
        where = f"{name}[{index}]" if isinstance(written, list) else name
        try:
            for entry in listed(source.loaded(item)):
                yield _provider(entry, where, source)
        except Unconvertible as why:
            source.lose(where, f"the provider is left out: {why}")


def _provider(entry: Any, where: str, source: Source) -> Provider:
    keys = {"id": entry} if isinstance(entry, str) else mapping(entry, "it")
    if "id" not in keys and len(keys) == 1:
        ((name, inner),) = keys.items()
        keys = mapping(inner, "it") | {"id": name}
    for key in sorted(keys.keys() - {"id", "label", "config", "env"}):
        source.lose(f"{where}.{key}", "the bundle is written without it")
    env = mapping(source.config.get("env"), "`env`") | mapping(keys.get("env"), "`env`")
    config = dict(mapping(source.loaded(keys.get("config")), "`config`"))
    return Provider(where, str(keys.get("id")), keys.get("label") and str(keys["label"]), config, env)


def template_env(env: Any) -> Keys:
    given = env.items() if isinstance(env, dict) else ()
    return {"env": Variables({name: value for name, value in given if not KEY_LIKE_NAME.search(name)})}


def model_engine(provider: Provider, source: Source) -> Keys:
    vendor, _, model = provider.id.partition(":")
    api, config = "", provider.config
    if vendor not in ("openai", "anthropic", "openrouter", "deepseek"):
        named = "code" if is_file(provider.id) else f"`{vendor}`"
        raise Unconvertible(f"{named} is not converted. Write its bundle by hand")
    if vendor in ("openai", "anthropic") and model.partition(":")[0] in ("chat", "responses", "messages", *_NOT_CHAT):
        api, _, model = model.partition(":")
    if api in _NOT_CHAT:
        raise Unconvertible(f"`{vendor}:{api}` is not a chat model")
    if not (model := render(as_text(model or config.get("model")), template_env(provider.env))):
        raise Unconvertible("it names no model")
    config.pop("model", None)
    if vendor == "anthropic":
        params = _anthropic_params(model, config)
    else:
        params = _responses_params(model, config) if api == "responses" else _openai_params(model, config)
    for name in ("passthrough", "extra_body"):
        params |= mapping(config.pop(name, None), f"`{name}`")
    params = render_all({name: source.loaded(value) for name, value in params.items()}, template_env(provider.env))
    engine = {"kind": "openai-responses" if api == "responses" else vendor, "model": model}
    engine |= _access(vendor, provider, source) | {"params": params} | _price(config)
    return engine | shared_settings(provider, source)


def _taken(config: Keys, names: str) -> Keys:
    return {name: value for name in names.split() if (value := config.pop(name, None)) is not None}


def _with_defaults(config: Keys, limit: str) -> Keys:
    defaults = {} if config.pop("omitDefaults", False) else {limit: 1024, "temperature": 0}
    return defaults | _taken(config, f"{limit} temperature")


def _openai_params(model: str, config: Keys) -> Keys:
    """promptfoo sends a reasoning model neither `max_tokens` nor `temperature`, and others no reasoning settings."""
    plain, reasoning = _with_defaults(config, "max_tokens"), _taken(config, _REASONING_PARAMS)
    if "gpt-oss" in model:
        plain |= _taken(reasoning, "reasoning_effort")
    return (reasoning if _REASONS.search(model) else plain) | _taken(config, _OPENAI_PARAMS)


def _responses_params(model: str, config: Keys) -> Keys:
    stated = {"max_output_tokens": config["max_output_tokens"]} if "max_output_tokens" in config else {}
    plain = _with_defaults(config, "max_output_tokens")
    if _REASONS.search(model) and (effort := config.pop("reasoning_effort", None)):
        stated["reasoning"] = {"effort": effort}
    return (stated if _REASONS.search(model) else plain) | _taken(config, _RESPONSES_PARAMS)


def _anthropic_params(model: str, config: Keys) -> Keys:
    thinks = mapping(config.get("thinking"), "`thinking`").get("type") in ("enabled", "adaptive")
    params = {"max_tokens": 2048 if thinks else 1024, "temperature": 0}
    params |= _taken(config, f"max_tokens temperature {_ANTHROPIC_PARAMS}")
    if _TAKES_NO_SAMPLING.search(model):
        _taken(params, "temperature top_p top_k")
    elif thinks or "top_p" in params:
        _taken(params, "temperature top_k" if thinks else "temperature")
    return params


def _access(vendor: str, provider: Provider, source: Source) -> Keys:
    config, access = provider.config, {}
    address = config.pop("apiBaseUrl", None)
    if host := config.pop("apiHost", None):
        address = f"https://{host}/v1"
    for name in _ADDRESS_VARIABLES.get(vendor, ()):
        if not address and not (address := provider.env.get(name)) and (address := os.environ.get(name)):
            source.note(provider.where, f"`base_url` is today's value of {name}")
    if address:
        access["base_url"] = render(str(address), template_env(provider.env))
    key, needed = as_text(config.pop("apiKey", None)), config.pop("apiKeyRequired", True)
    variable = config.pop("apiKeyEnvar", None)
    if named := ENV_REFERENCE.fullmatch(key):
        variable = named[1]
    elif literal := key or provider.env.get(variable or f"{vendor.upper()}_API_KEY"):
        remember(str(literal))
        # The vendor's own variable may hold the vendor's own key, which must not go to another server.
        variable = variable or ("LLM_KEY" if address and key else f"{vendor.upper()}_API_KEY")
        source.note(provider.where, f"its key is not copied. Run: export {variable}=<the key>")
    if variable or needed:
        access["key_env"] = variable or f"{vendor.upper()}_API_KEY"
    if organization := config.pop("organization", None):
        config["headers"] = mapping(config.get("headers"), "`headers`") | {"OpenAI-Organization": organization}
    return access


def _price(config: Keys) -> Keys:
    """promptfoo's prices are dollars a token."""
    both = config.pop("cost", None)
    sides = {side: config.pop(f"{side}Cost", both) for side in ("input", "output")}
    if not all(isinstance(price, int | float) for price in sides.values()):
        return {}
    return {"price": {"currency": "USD", **{side: round(price * 1e6, 9) for side, price in sides.items()}}}


def shared_settings(provider: Provider, source: Source) -> Keys:
    """Headers and retries. Whatever is then left of `config` was not converted."""
    config, settings = provider.config, {}
    if headers := mapping(config.pop("headers", None), "`headers`"):
        settings["headers"] = {name: keyless(name, as_text(text), provider, source) for name, text in headers.items()}
        if any("{{" in text for text in settings["headers"].values()):
            raise Unconvertible("a header changes from test to test")
    if (retries := config.pop("maxRetries", None)) is not None:
        settings["retries"] = retries
    for key in config:
        source.lose(f"{provider.where}.config.{key}", "the bundle is written without it")
    return settings


def keyless(name: str, text: str, provider: Provider, source: Source) -> str:
    """A header or a field with variables as `${NAME}`, and a variable in place of a key that was typed in."""
    if ENV_REFERENCE.search(text):
        return ENV_REFERENCE.sub(r"${\1}", text)
    scheme = re.match(r"(?:(?:Bearer|Basic|Api-Key|Token) +)?", text, re.IGNORECASE)
    assert scheme
    if not (scheme[0] or KEY_LIKE_NAME.search(name)):
        return text
    remember(text)
    variable = re.sub(r"\W", "_", f"{provider.label or 'agent'}_{name}", flags=re.ASCII).upper()
    source.note(provider.where, f"the value of {name} is not copied. Run: export {variable}=<the key>")
    return f"{scheme[0]}${{{variable}}}"
