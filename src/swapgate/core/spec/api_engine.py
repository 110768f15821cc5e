"""Engines that are a model behind an HTTP API."""

import re
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

import msgspec

from swapgate.core.digest import digest
from swapgate.core.files.documents import Place, read_document
from swapgate.core.files.reader import Reader, resolved_by
from swapgate.core.nested import leaves
from swapgate.core.spec.engine import BaseEngine, Limits
from swapgate.core.spec.fields import KeyFile, LocalPath, Name, Settings, Url, Variable
lazy from swapgate.emulator.script import Script

_SET_BY_THE_BUNDLE = ("model", "messages", "input", "system", "instructions", "tools", "functions")
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_ANTHROPIC_OUTPUT_LIMIT = 8192


class ApiEngine(BaseEngine, frozen=True, kw_only=True):
    default_base_url: ClassVar[str | None] = None
    # For a provider that refuses or ignores the other names of the output limit.
    only_limit_name: ClassVar[str | None] = None

    model: Name
    base_url: Url | None = None
    key_env: Variable | None = None
    key_file: KeyFile | None = None
    headers: Settings = {}
    ca_bundle: LocalPath | None = None
    params: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.key_env and self.key_file:
            raise ValueError("both `key_env` and `key_file` are given. Keep one.")
        if not (self.base_url or self.default_base_url):
            raise ValueError("`base_url` is missing. Add it.")
        for name in self.params:
            if name in _OUTPUT_LIMITS and self.only_limit_name not in (None, name):
                raise ValueError(f"`{self.kind}` does not know `{name}`. Write `{self.only_limit_name}` in `params`.")
            if name in _SET_BY_THE_BUNDLE:
                raise ValueError(f"`params` may not hold `{name}`, which the bundle itself sets. Remove it.")
        for path, _ in leaves(self.params):
            # Elsewhere, such as in a response's schema, an inner name is only a name.
            for name in path if path and path[0].startswith(("extra_", "headers")) else path[:1]:
                if re.fullmatch(r"(x-)?api[-_]?key|authorization|access_token", name, re.IGNORECASE):
                    raise ValueError(f"`params` holds `{name}`, and would be stored. Use `key_env` or `key_file`.")
        if self.params.get("n", 1) != 1:
            raise ValueError("`params` asks for several answers with `n`. Remove it, and use --trials.")

    @property
    def url(self) -> str:
        return str(self.base_url or self.default_base_url).rstrip("/")

    @property
    def label(self) -> str:
        return f"{self.kind}/{self.model}"

    @property
    def host(self) -> str | None:
        return urlsplit(self.url).hostname

    @property
    def account(self) -> str:
        return digest([self.kind, self.url, self.model, self.key_env, self.key_file, self.headers, self.params])

    @property
    def output_limit(self) -> int | None:
        limits = [self.params.get(name) for name in _OUTPUT_LIMITS]
        return max((limit for limit in limits if isinstance(limit, int) and limit > 0), default=None)


class OpenAI(ApiEngine, frozen=True, kw_only=True, tag="openai"):
    """Chat Completions, on any compatible server."""

    module = "openai_chat"
    default_base_url = "https://api.openai.com/v1"


class OpenAIResponses(ApiEngine, frozen=True, kw_only=True, tag="openai-responses"):
    """OpenAI's Responses API."""

    module = "openai_responses"
    default_base_url = "https://api.openai.com/v1"
    only_limit_name = "max_output_tokens"


class Anthropic(ApiEngine, frozen=True, kw_only=True, tag="anthropic"):
    """Anthropic's Messages API, with prompt caching on."""

    module = "anthropic_messages"
    default_base_url = "https://api.anthropic.com"
    only_limit_name = "max_tokens"

    @property
    def output_limit(self) -> int:
        """The API requires one, and it must leave room beyond the budget for thinking."""
        thinking = self.params.get("thinking")
        budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
        return super().output_limit or _ANTHROPIC_OUTPUT_LIMIT + (budget if isinstance(budget, int) else 0)


class GigaChat(ApiEngine, frozen=True, kw_only=True, tag="gigachat"):
    """Sber's GigaChat. The key is the project's authorization key, which is exchanged for tokens."""

    module = "gigachat"
    default_base_url = "https://api.giga.chat/v1"
    only_limit_name = "max_tokens"

    scope: Name = "GIGACHAT_API_PERS"
    auth_url: Url | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"GIGACHAT_API_[A-Z0-9_]+", self.scope):
            raise ValueError("`scope` is GIGACHAT_API_PERS, GIGACHAT_API_B2B or GIGACHAT_API_CORP. Choose one.")
        if self.price and self.price.cached_input is None:
            # Sber charges nothing for cached tokens.
            msgspec.structs.force_setattr(self, "price", msgspec.structs.replace(self.price, cached_input=0.0))
        if self.limits is None:
            # The provider's own limits: one request at a time for a person, and ten for a business.
            in_flight = 1 if self.scope == "GIGACHAT_API_PERS" else 10
            msgspec.structs.force_setattr(self, "limits", Limits(in_flight=in_flight))

    @property
    def token_url(self) -> str:
        """A stand-in on this machine gives its own tokens, so that a trial run never reaches Sber."""
        parts = urlsplit(self.url)
        local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        origin = f"{parts.scheme}://{parts.netloc}" if local else "https://ngw.devices.sberbank.ru:9443"
        return self.auth_url or f"{origin}/api/v2/oauth"


class Yandex(ApiEngine, frozen=True, kw_only=True, tag="yandex"):
    """Yandex AI Studio. The model is a `gpt://` address, or a name beside `folder`."""

    module = "presets"
    default_base_url = "https://ai.api.cloud.yandex.net/v1"

    folder: Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_-]+$")] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.folder or self.base_url or "://" in self.model):
            raise ValueError(f"Yandex needs the folder's id. Add `folder`, or write gpt://<folder>/{self.model}.")


class DeepSeek(ApiEngine, frozen=True, kw_only=True, tag="deepseek"):
    """DeepSeek's own API."""

    module = "presets"
    default_base_url = "https://api.deepseek.com"
    only_limit_name = "max_tokens"


class OpenRouter(ApiEngine, frozen=True, kw_only=True, tag="openrouter"):
    """OpenRouter."""

    module = "presets"
    default_base_url = "https://openrouter.ai/api/v1"


class Gemini(ApiEngine, frozen=True, kw_only=True, tag="gemini"):
    """Google's Gemini, through its Chat Completions endpoint."""

    module = "presets"
    default_base_url = "https://generativelanguage.googleapis.com/v1beta/openai"


class Azure(ApiEngine, frozen=True, kw_only=True, tag="azure"):
    """Azure OpenAI. `base_url` is the resource's address, and `model` the deployment's name."""

    module = "presets"

    api_version: Name | None = None


class Ollama(ApiEngine, frozen=True, kw_only=True, tag="ollama"):
    """A local Ollama server."""

    module = "presets"
    default_base_url = "http://localhost:11434/v1"
    only_limit_name = "max_tokens"


PROVIDERS: dict[str, type[ApiEngine]] = {
    str(provider.__struct_config__.tag): provider
    for provider in (OpenAI, OpenAIResponses, Anthropic, GigaChat, Yandex, DeepSeek, OpenRouter, Gemini, Azure, Ollama)
}
Wire = Literal[
    "openai",
    "openai-responses",
    "anthropic",
    "gigachat",
    "yandex",
    "deepseek",
    "openrouter",
    "gemini",
    "azure",
    "ollama",
]


def _script(value: Any, reader: Reader, place: Place) -> Any:
    """A path, or the script itself. The emulator's own types say what it may hold."""
    if not isinstance(value, dict):
        reader, place = Reader(read_document(reader.existing_file(value, place), reader.tree), reader.tree), ()
        value = reader.document.data
    return msgspec.to_builtins(reader.read(Script, value, place))


class Emulator(ApiEngine, frozen=True, kw_only=True, tag="emulator"):
    """A scripted stand-in, started for the run."""

    module = "emulated"
    default_base_url = "http://127.0.0.1/v1"

    model: Name = "emulator"
    script: Annotated[dict[str, Any], resolved_by(_script)]
    # The kind of engine that it stands in for. By default the script's `dialect` says.
    wire: Wire | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.standing_in_for("http://127.0.0.1")

    def standing_in_for(self, origin: str) -> ApiEngine:
        """The engine that a user would write to reach this emulator at that address."""
        kind = self.wire or self.script.get("dialect", "openai")
        settings = {name: getattr(self, name) for name in ApiEngine.__struct_fields__}
        settings["base_url"] = origin + ("/api/v1" if kind == "gigachat" else "/v1")
        return PROVIDERS[kind](**settings)

    @property
    def account(self) -> str:
        return digest([self.model, self.script])

    @property
    def simulated(self) -> bool:
        return True


# The first is the kind of an engine that names none.
API_ENGINES: tuple[type[BaseEngine], ...] = (*PROVIDERS.values(), Emulator)
