"""Providers that speak Chat Completions, each with its own departures from it."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from msgspec.structs import replace

from swapgate.core.failure import Failure
from swapgate.core.money import Usage, counted_with_cache_inside
from swapgate.core.spec.api_engine import ApiEngine, Azure, Yandex
from swapgate.core.spec.tool import Tool
from swapgate.core.turn import Message
from swapgate.engines.codec import Codec, Completion
from swapgate.engines.history import NOTHING, Manners, opening_instructions
from swapgate.engines.openai_chat import ChatCodec, ChatMessage, ChatReply, ChatStream, ChatUsage
from swapgate.engines.pool import EnginePool
from swapgate.engines.tool_loop import opener

# Google's word for a call that Gemini did not make, and so never signed.
_UNSIGNED = "skip_thought_signature_validator"
_THOUGHT_TAG = re.compile(r"(?<!`)(</?)thought>")
# Each of these takes at least one token.
_WORD = re.compile(r"\w{3,}")
_WORDS_THAT_ALWAYS_FIT = 1000
_WIDEN_CONTEXT = "Restart Ollama with a larger context: OLLAMA_CONTEXT_LENGTH=32768 ollama serve"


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


class _GeminiStream(ChatStream):
    def feed(self, data: bytes) -> str:
        return _with_usual_tags(super().feed(data))


def _with_usual_tags(text: str) -> str:
    """Google leaves thoughts inside the text, under a tag of its own. Gemma models do so unasked."""
    return _THOUGHT_TAG.sub(r"\1think>", text)


class _Gemini(_NeverBlank):
    def stream_decoder(self) -> ChatStream:
        return _GeminiStream(self)

    def completion(self, reply: ChatReply, message: ChatMessage, finish_reason: str | None) -> Completion:
        return super().completion(reply, replace(message, content=_with_usual_tags(message.text)), finish_reason)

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
        given, version = urlsplit(self.spec.url), self.spec.api_version
        path = given.path.removesuffix("/chat/completions")
        if not version:
            path += {"": "/openai/v1", "/openai": "/v1"}.get(path, "")
        elif "/openai/deployments/" not in path:
            resource = path.removesuffix("/v1").removesuffix("/openai")
            path = f"{resource}/openai/deployments/{quote(self.spec.model, safe='')}"
        query = urlencode({"api-version": version}) if version else given.query
        return given._replace(path=f"{path}/chat/completions", query=query).geturl()

    def own_headers(self, key: str | None) -> dict[str, str]:
        return {"api-key": key} if key else {}


class _Ollama(_Preset):
    def address(self) -> str:
        return self.at("/chat/completions" if urlsplit(self.spec.url).path else "/v1/chat/completions")

    def bind(self, reply: Completion, prompt: str, messages: Sequence[Message], tools: Sequence[Tool]) -> Completion:
        """Ollama cuts a request that is too long, and answers what is left. Only its count of tokens shows that."""
        if reply.failure or reply.usage is None:
            return reply
        words = sum(len(_WORD.findall(text)) for text in (prompt, *(message.content for message in messages)))
        if words <= max(reply.usage.all_input, _WORDS_THAT_ALWAYS_FIT):
            return reply
        message = f"Ollama read only {reply.usage.all_input:,} tokens of a request that has over {words:,} words"
        return Completion(usage=reply.usage, failure=Failure("context", message, fix=_WIDEN_CONTEXT))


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
