"""Engines that are a model behind an HTTP API."""

import re
from typing import Annotated, Any, ClassVar
from urllib.parse import urlsplit

import msgspec

from swapgate.core.digest import digest
from swapgate.core.documents import Place, read_document
from swapgate.core.reader import Reader, resolved_by
from swapgate.core.spec.engine import BaseEngine
from swapgate.core.spec.fields import LocalPath, Name, Settings, Url

_SET_BY_THE_BUNDLE = ("model", "messages", "input", "system", "tools", "functions")


class ApiEngine(BaseEngine, frozen=True, kw_only=True):
    default_base_url: ClassVar[str | None] = None

    model: Name
    base_url: Url | None = None
    key_env: str | None = None
    key_file: LocalPath | None = None
    headers: Settings = {}
    ca_bundle: LocalPath | None = None
    params: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.key_env and self.key_file:
            raise ValueError("both `key_env` and `key_file` are given. Keep one.")
        if self.key_env and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", self.key_env):
            raise ValueError("`key_env` takes the name of a variable, such as LLM_KEY, and never the key itself.")
        if not (self.base_url or self.default_base_url):
            raise ValueError("`base_url` is missing. Add it.")
        for name in self.params:
            if name in _SET_BY_THE_BUNDLE:
                raise ValueError(f"`params` may not hold `{name}`, which the bundle itself sets. Remove it.")
            if re.fullmatch(r"api[-_]?key|authorization|access_token", name, re.IGNORECASE):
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
        limits = [self.params.get(name) for name in ("max_tokens", "max_completion_tokens", "max_output_tokens")]
        return max((limit for limit in limits if isinstance(limit, int) and limit > 0), default=None)


class OpenAI(ApiEngine, frozen=True, kw_only=True, tag="openai"):
    """Chat Completions, on any compatible server."""

    module = "openai_chat"
    default_base_url = "https://api.openai.com/v1"


def _script(value: Any, reader: Reader, place: Place) -> Any:
    """A path, or the script itself. The emulator's own types say what it may hold."""
    from swapgate.emulator.script import Script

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

    @property
    def account(self) -> str:
        return digest([self.model, self.script])

    @property
    def simulated(self) -> bool:
        return True


# The first is the kind of an engine that names none.
API_ENGINES: tuple[type[BaseEngine], ...] = (OpenAI, Emulator)
