"""Chat Completions as other providers speak it: what each refuses, and how its replies differ."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from swapgate.emulator.exchange import Answer, Asked, Refusal, bearer, is_object, require, signed, text_of
from swapgate.emulator.openai_chat import Json, OpenAIChat
from swapgate.emulator.script import Dialect, Tokens


class _Dialect(OpenAIChat):
    """These providers ignore a parameter that they do not know."""

    parameters = None
    roles = ("system", "user", "assistant", "tool")
    # Status, code and message, where they are not OpenAI's.
    errors: dict[str, tuple[int, Any, str]] = {}

    def error(self, refusal: Refusal) -> tuple[int, Any]:
        if refusal.fault not in self.errors:
            return super().error(refusal)
        status, code, message = self.errors[refusal.fault]
        return status, {"error": {"code": code, "message": refusal.message or message}}


def _assistant_messages(body: Json) -> list[Json]:
    return [message for message in body["messages"] if message["role"] == "assistant"]


def _require_content(body: Json, complaint: str) -> None:
    for message in body["messages"]:
        require(message.get("tool_calls") or text_of(message.get("content")), complaint)


class _Yandex(_Dialect):
    errors = {
        "auth": (401, None, "Unknown api key"),
        "rate_limit": (429, None, "ai.textGenerationCompletionSessionsCount.count gauge quota limit exceed"),
    }

    def verify(self, body: Json) -> None:
        _require_content(body, "empty message text")

    def call(self, asked: Asked, answer: Answer, position: int) -> Json:
        return super().call(asked, answer, position) | {"id": answer.calls[position][0]}

    def streams_usage(self, asked: Asked, answer: Answer) -> bool:
        return not answer.calls


class _DeepSeek(_Dialect):
    limit_names = ("max_tokens",)
    errors = {"quota": (402, "invalid_request_error", "Insufficient Balance")}

    def verify(self, body: Json) -> None:
        thinking = (body.get("thinking") or {}).get("type") != "disabled"
        for message in _assistant_messages(body):
            ids = [call["id"] for call in message.get("tool_calls") or ()]
            require(len(set(ids)) == len(ids), "Duplicate value for 'tool_call_id'")
            passed_back = isinstance(message.get("reasoning_content"), str) or not (ids and thinking)
            require(passed_back, "The `reasoning_content` in the thinking mode must be passed back to the API.")

    def usage(self, tokens: Tokens) -> Json:
        split = {"prompt_cache_hit_tokens": tokens.cached, "prompt_cache_miss_tokens": tokens.input - tokens.cached}
        return super().usage(tokens) | split | {"prompt_tokens_details": {"cached_tokens": tokens.cached}}


class _OpenRouter(_Dialect):
    reasoning_field = "reasoning"
    opening = b": OPENROUTER PROCESSING\n\n"
    errors = {
        "quota": (402, 402, "Insufficient credits."),
        "filtered": (403, 403, "This model requires moderation, and your input was flagged."),
        "rate_limit": (429, 429, "Rate limit exceeded."),
        "server": (502, 502, "Provider returned error"),
        "error_in_200": (200, 502, "Provider returned error"),
    }

    def verify(self, body: Json) -> None:
        for message in _assistant_messages(body):
            for detail in message.get("reasoning_details") or ():
                genuine = detail.get("signature") == signed(body["model"], detail.get("text", ""))
                require(genuine, "Invalid `signature` in `thinking` block")

    def thoughts(self, asked: Asked, answer: Answer, texts: list[str]) -> list[Json]:
        details = [{"type": "reasoning.text", "index": 0, "text": text} for text in texts]
        details[-1]["signature"] = signed(asked.model, answer.reasoning)
        return [{"reasoning": detail["text"], "reasoning_details": [detail]} for detail in details]

    def streams_usage(self, asked: Asked, answer: Answer) -> bool:
        return True


class _Gemini(_Dialect):
    errors = {
        "auth": (400, 400, "API key not valid. Please pass a valid API key."),
        "region": (400, 400, "User location is not supported for the API use."),
        "quota": (402, 402, "Your prepayment credits are depleted."),
        "context": (400, 400, "The input token count exceeds the maximum number of tokens allowed."),
    }

    def verify(self, body: Json) -> None:
        _require_content(body, "contents.parts must not be empty.")
        for message in _assistant_messages(body):
            for call in (message.get("tool_calls") or ())[:1]:
                signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                require(signature, "Function call is missing a thought_signature in functionCall parts.")
                known = (signed(body["model"], "call"), "skip_thought_signature_validator")
                require(signature in known, "Corrupted thought signature.")

    def thoughts(self, asked: Asked, answer: Answer, texts: list[str]) -> list[Json]:
        google = (asked.body.get("extra_body") or {}).get("google", {})
        if not google.get("thinking_config", {}).get("include_thoughts"):
            return []
        return [{"content": text} for text in (f"<thought>{texts[0]}", *texts[1:], "</thought>")]

    def whole(self, asked: Asked, answer: Answer) -> Any:
        """Thoughts come inside the text."""
        thoughts = self.thoughts(asked, answer, [answer.reasoning]) if answer.reasoning else []
        text = "".join(thought["content"] for thought in thoughts) + answer.text
        return super().whole(asked, replace(answer, text=text, reasoning=""))

    def call(self, asked: Asked, answer: Answer, position: int) -> Json:
        signature = {"google": {"thought_signature": signed(asked.model, "call")}}
        return super().call(asked, answer, position) | {"id": ""} | ({} if position else {"extra_content": signature})

    def call_deltas(self, call: Json, position: int) -> list[Json]:
        return [{"tool_calls": [call]}]

    def finish_reason(self, asked: Asked, answer: Answer) -> str:
        if answer.finish == "filtered":
            return "content_filter: PROHIBITED_CONTENT"
        return "stop" if asked.stream and answer.finish == "stop" else super().finish_reason(asked, answer)

    def usage(self, tokens: Tokens) -> Json:
        shown = {"completion_tokens": tokens.output - tokens.reasoning, "completion_tokens_details": None}
        return super().usage(tokens) | shown


class _Azure(OpenAIChat):
    opening = b'data: {"id":"","object":"","created":0,"model":"","choices":[],"prompt_filter_results":[]}\n\n'

    def key_in(self, headers: Mapping[str, str]) -> str | None:
        return headers.get("api-key") or bearer(headers)


class _Ollama(_Dialect):
    reasoning_field = "reasoning"
    limit_names = ("max_tokens",)

    def parse(self, body: Json) -> Asked:
        return replace(super().parse(body), cuts_to_fit=True)

    def verify(self, body: Json) -> None:
        for message in _assistant_messages(body):
            for call in message.get("tool_calls") or ():
                require(is_object(call["function"]["arguments"]), "invalid tool call arguments")

    def usage(self, tokens: Tokens) -> Json:
        return {name: count for name, count in super().usage(tokens).items() if isinstance(count, int)}


DIALECTS: dict[Dialect, OpenAIChat] = {
    "openai": OpenAIChat(),
    "yandex": _Yandex(),
    "deepseek": _DeepSeek(),
    "openrouter": _OpenRouter(),
    "gemini": _Gemini(),
    "azure": _Azure(),
    "ollama": _Ollama(),
}
