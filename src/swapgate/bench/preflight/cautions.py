"""What is allowed in a bundle, and is likely to be regretted."""

from collections.abc import Iterator

from swapgate.bench.preflight.reach import unsent_settings
from swapgate.core.errors import BadInput
from swapgate.core.secrets import expand, read_key
from swapgate.core.spec.api_engine import ApiEngine
from swapgate.core.spec.bundle import Bundle
from swapgate.core.spec.cli_engine import CliEngine
from swapgate.core.spec.engine import BaseEngine

_REASONING_PARAMS = ("reasoning", "think", "effort", "chat_template_kwargs")
_REASONING_SETTING = {
    "anthropic": "thinking",
    "deepseek": "thinking",
    "openai-responses": "reasoning",
    "openrouter": "reasoning",
}


def cautions_about(bundle: Bundle) -> list[str]:
    found = [*missing_keys(bundle), *(text for engine in bundle.engines for text in _moving_defaults(engine))]
    return list(dict.fromkeys((*found, *unsent_settings(bundle))))


def missing_keys(bundle: Bundle) -> Iterator[str]:
    for engine in bundle.engines:
        try:
            read_key(getattr(engine, "key_env", None), getattr(engine, "key_file", None))
            for setting in (*getattr(engine, "headers", {}).values(), *getattr(engine, "env", {}).values()):
                expand(setting)
        except BadInput as error:
            yield str(error)


def _moving_defaults(engine: BaseEngine) -> Iterator[str]:
    """What the provider may change overnight, with the bundle's hash staying the same."""
    if isinstance(engine, CliEngine) and not engine.model:
        yield f"{engine.label} leaves the model to the program's default, which can move. Set `model`."
    if "latest" in (getattr(engine, "model", None) or "").lower():
        yield f"{engine.label} names a `latest` alias, which the provider can move. Name a fixed version."
    if not isinstance(engine, ApiEngine) or engine.simulated:
        return
    left = "to the provider's default, which can move."
    if engine.output_limit is None:
        setting = engine.only_limit_name or "max_tokens"
        yield f"{engine.label} leaves the token limit {left} Set `params.{setting}`."
    if not any(word in name for name in engine.params for word in _REASONING_PARAMS):
        setting = _REASONING_SETTING.get(engine.kind, "reasoning_effort")
        yield f"{engine.label} leaves the reasoning mode {left} If the model can reason, set `params.{setting}`."
