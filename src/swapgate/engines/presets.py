"""Providers that speak Chat Completions, each with its own departures from it."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from swapgate.core.money import Usage, counted_with_cache_inside
from swapgate.core.spec.api_engine import ApiEngine, Azure, Yandex
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Message
from swapgate.engines.codec import Codec
from swapgate.engines.history import Manners, opening_instructions
from swapgate.engines.openai_chat import ChatCodec, ChatMessage, ChatUsage
from swapgate.engines.pool import EnginePool
from swapgate.engines.tool_loop import opener

# Google's word for a call that Gemini did not make, and so never signed.
_UNSIGNED = "skip_thought_signature_validator"


class _Preset(ChatCodec):
    manners = Manners(later_instructions=False, blank_messages=False)

    def encode(self, prompt: str, messages: Sequence[Message], tools: Sequence[Tool], stream: bool) -> bytes:
        instructions, spoken = opening_instructions(prompt, messages)
        return super().encode("\n\n".join(instructions), spoken, tools, stream)


class _Yandex(_Preset):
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
    def state_of(self, message: ChatMessage) -> Any:
        return message.reasoning_content or None

    def encode_message(self, message: Message) -> dict[str, Any]:
        wire = super().encode_message(message)
        if message.role == "assistant":
            # Leaving the field out is refused, even where there was no reasoning.
            wire["reasoning_content"] = message.opaque.data if message.opaque else ""
        return wire


class _OpenRouter(_Preset):
    def state_of(self, message: ChatMessage) -> Any:
        return message.reasoning_details

    def encode_message(self, message: Message) -> dict[str, Any]:
        return super().encode_message(message) | ({"reasoning_details": message.opaque.data} if message.opaque else {})


class _Gemini(_Preset):
    def state_of(self, message: ChatMessage) -> Any:
        extras = [call.extra_content for call in message.tool_calls or () if call.function]
        return extras if any(extras) else None

    def encode_message(self, message: Message) -> dict[str, Any]:
        wire = super().encode_message(message)
        extras = message.opaque.data if message.opaque else [{"google": {"thought_signature": _UNSIGNED}}]
        for call, extra in zip(wire.get("tool_calls", ()), extras, strict=False):
            call |= {"extra_content": extra} if extra else {}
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
            return self.at("/chat/completions" if urlsplit(base).path else "/openai/v1/chat/completions")
        if "/openai/deployments/" not in base:
            resource = base.removesuffix("/v1").removesuffix("/openai")
            base = f"{resource}/openai/deployments/{quote(self.spec.model, safe='')}"
        return f"{base}/chat/completions?{urlencode({'api-version': version})}"

    def own_headers(self, key: str | None) -> dict[str, str]:
        return {"api-key": key} if key else {}


_CODECS: dict[str, type[ChatCodec]] = {
    "yandex": _Yandex,
    "deepseek": _DeepSeek,
    "openrouter": _OpenRouter,
    "gemini": _Gemini,
    "azure": _Azure,
    "ollama": _Preset,
}


def codec_for(spec: ApiEngine, pool: EnginePool) -> Codec:
    return _CODECS[spec.kind](spec, pool)


open_engine = opener(codec_for)
