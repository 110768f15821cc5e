"""Providers that speak Chat Completions, each with its own departures from it."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from swapgate.core.money import Usage, counted_with_cache_inside
from swapgate.core.spec.api_engine import ApiEngine, Azure, Yandex
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Message
from swapgate.engines.codec import Codec
from swapgate.engines.history import NOTHING, Manners, opening_instructions
from swapgate.engines.openai_chat import ChatCodec, ChatUsage
from swapgate.engines.pool import EnginePool
from swapgate.engines.tool_loop import opener

# Google's word for a call that Gemini did not make, and so never signed.
_UNSIGNED = "skip_thought_signature_validator"


class _Preset(ChatCodec):
    manners = Manners(later_instructions=False, blank_messages=False)

    def encode(self, prompt: str, messages: Sequence[Message], tools: Sequence[Tool], stream: bool) -> bytes:
        instructions, spoken = opening_instructions(prompt, messages)
        return super().encode("\n\n".join(instructions), spoken, tools, stream)


class _NeverBlank(_Preset):
    def encode_message(self, message: Message) -> dict[str, Any]:
        wire = super().encode_message(message)
        if not message.content.strip():
            del wire["content"]
        return wire if "content" in wire or message.tool_requests else wire | {"content": NOTHING}


class _Yandex(_NeverBlank):
    # YandexGPT gives a call its function's name for an id, and gets it back so.
    manners = Manners(later_instructions=False, blank_messages=False, repeated_ids=True)
    stream_settings = {}
    spec: Yandex

    @property
    def model(self) -> str:
        whole = "://" in self.spec.model or not self.spec.folder
        return self.spec.model if whole else f"gpt://{self.spec.folder}/{self.spec.model}"

    def own_headers(self, key: str | None) -> dict[str, str]:
        folder = self.spec.folder or urlsplit(self.spec.model).netloc
        project = {"OpenAI-Project": folder} if folder else {}
        return super().own_headers(key) | project | {"x-data-logging-enabled": "false"}


class _DeepSeek(_Preset):
    keeps_every_state = True

    def encode_message(self, message: Message) -> dict[str, Any]:
        # Leaving the field out is refused, even where there was no reasoning.
        return ({"reasoning_content": ""} if message.role == "assistant" else {}) | super().encode_message(message)


class _OpenRouter(_Preset):
    keeps_every_state = True


class _Gemini(_NeverBlank):
    def encode_message(self, message: Message) -> dict[str, Any]:
        wire = super().encode_message(message)
        if message.tool_requests:
            wire["tool_calls"][0].setdefault("extra_content", {"google": {"thought_signature": _UNSIGNED}})
        return wire

    def usage(self, usage: ChatUsage) -> Usage | None:
        """Thinking is billed as output, and shows only in the total."""
        usual = super().usage(usage)
        if usual is None or (thought := (usage.total_tokens or 0) - usual.all_input - usual.output) <= 0:
            return usual
        return counted_with_cache_inside(usual.all_input, usual.cached_input, 0, usual.output + thought, thought)


class _Azure(ChatCodec):
    spec: Azure

    def address(self) -> str:
        base, version = self.spec.url, self.spec.api_version
        if not version:
            missing = {"": "/openai/v1", "/openai": "/v1"}.get(urlsplit(base).path, "")
            return self.at(f"{missing}/chat/completions")
        if "/openai/deployments/" not in base:
            resource = base.removesuffix("/v1").removesuffix("/openai")
            base = f"{resource}/openai/deployments/{quote(self.spec.model, safe='')}"
        return f"{base}/chat/completions?{urlencode({'api-version': version})}"

    def own_headers(self, key: str | None) -> dict[str, str]:
        return {"api-key": key} if key else {}


class _Ollama(_Preset):
    def address(self) -> str:
        return self.at("/chat/completions" if urlsplit(self.spec.url).path else "/v1/chat/completions")


_CODECS: dict[str, type[ChatCodec]] = {
    "yandex": _Yandex,
    "deepseek": _DeepSeek,
    "openrouter": _OpenRouter,
    "gemini": _Gemini,
    "azure": _Azure,
    "ollama": _Ollama,
}


def codec_for(spec: ApiEngine, pool: EnginePool) -> Codec:
    return _CODECS[spec.kind](spec, pool)


open_engine = opener(codec_for)
