"""Every provider's errors, in its own shapes, get the right kind."""

import json
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swapgate.core.failure import POLICIES
from swapgate.engines.faults import classify, retry_after_s


def error(message, **fields):
    return {"error": {"message": message, **fields}}


def anthropic(kind, message, **fields):
    return {"type": "error", "request_id": "req_1"} | error(message, type=kind, **fields)


def gemini_limit(name):
    details = [{"violations": [{"quotaId": name}]}, {"retryDelay": "21s"}]
    return [error("You exceeded your current quota.", code=429, status="RESOURCE_EXHAUSTED", details=details)]


SHAPES = {
    "openai no money": (429, error("No credit.", type="insufficient_quota", code="credit_balance_exhausted"), "quota"),
    "openai spend limit": (429, error("Stopped.", code="organization_spend_limit_exceeded"), "quota"),
    "openai rate": (429, error("Request too large for gpt: too many tokens per min", type="tokens"), "rate_limit"),
    "openai slow down": (503, error("Slow down", code="slow_down"), "server"),
    "openai region": (403, error("Not supported", code="unsupported_country_region_territory"), "region"),
    "openai context": (400, error("Too long.", code="context_length_exceeded"), "context"),
    "openai model": (404, error("The model `x` does not exist", code="model_not_found"), "config"),
    "openai parameter": (400, error("Unsupported parameter: 'max_tokens'", code="unsupported_parameter"), "config"),
    "responses failed": (200, error("Try later.", code="rate_limit_exceeded"), "rate_limit"),
    "responses policy": (200, error("Refused.", code="invalid_prompt"), "filtered"),
    "anthropic key": (401, anthropic("authentication_error", "invalid x-api-key"), "auth"),
    "anthropic permission": (403, anthropic("permission_error", "Request not allowed for this key"), "auth"),
    "anthropic region": (403, anthropic("forbidden", "Request not allowed"), "region"),
    "anthropic credit": (400, anthropic("invalid_request_error", "Your credit balance is too low"), "quota"),
    "anthropic own limit": (400, anthropic("invalid_request_error", "You reached your API usage limits"), "quota"),
    "anthropic enforced limit": (
        429,
        anthropic("rate_limit_error", "Stopped", details={"error_code": "enforced_spend_limit_reached"}),
        "quota",
    ),
    "anthropic billing": (402, anthropic("billing_error", "Payment failed"), "quota"),
    "anthropic rate": (429, anthropic("rate_limit_error", "Too many input tokens per minute"), "rate_limit"),
    "anthropic overload": (529, anthropic("overloaded_error", "Overloaded"), "server"),
    "anthropic in a stream": (200, anthropic("rate_limit_error", "Wait"), "rate_limit"),
    "anthropic context": (400, anthropic("invalid_request_error", "prompt is too long: 3 > 2"), "context"),
    "anthropic model": (404, anthropic("not_found_error", "model: claude-x"), "config"),
    "deepseek balance": (402, error("Insufficient Balance", code="invalid_request_error"), "quota"),
    "deepseek filter": (400, error("Content Exists Risk"), "filtered"),
    "deepseek model": (400, error("Model Not Exist"), "config"),
    "gigachat key": (401, {"code": 6, "message": "credentials doesn't match db data"}, "auth"),
    "gigachat money": (402, {"status": 402, "message": "Payment Required"}, "quota"),
    "gigachat size": (413, {"status": 413, "message": "Payload too large"}, "context"),
    "gigachat one request": (422, {"status": 422, "message": "Invalid params"}, "protocol"),
    "openrouter credits": (402, error("Insufficient credits", code=402), "quota"),
    "openrouter in flight": (402, error("Wait", code=402, metadata={"r": "in_flight_budget_exhausted"}), "rate_limit"),
    "openrouter moderation": (403, error("Your input was flagged", code=403), "filtered"),
    "openrouter guardrail": (403, error("Request blocked: prompt injection patterns detected", code=403), "filtered"),
    "openrouter budget": (402, error("Wait", metadata={"limit_source": "openrouter_in_flight_budget"}), "rate_limit"),
    "a user's words, flagged": (403, error("Flagged", metadata={"flagged_input": 'my "credit balance"'}), "filtered"),
    "a user's words, echoed": (422, {"detail": [{"msg": "Too short", "input": "insufficient funds?"}]}, "protocol"),
    "responses residency": (200, error("Wrong project.", code="data_residency_mismatch"), "config"),
    "openrouter key limit": (403, error("Key limit exceeded (total limit).", code=403), "quota"),
    "yandex sessions": (429, error("ai.textGenerationCompletionSessionsCount gauge quota limit exceed"), "rate_limit"),
    "openrouter timeout": (408, error("Timed out", code=408), "timeout"),
    "openrouter in a 200": (200, error("Upstream is busy", code=429), "rate_limit"),
    "gemini key": (400, [error("API key not valid.", code=400, status="INVALID_ARGUMENT")], "auth"),
    "gemini region": (400, [error("User location is not supported", status="FAILED_PRECONDITION")], "region"),
    "gemini minute": (429, gemini_limit("GenerateRequestsPerMinutePerProjectPerModel"), "rate_limit"),
    "gemini tokens": (429, gemini_limit("GenerateContentInputTokensPerModelPerMinute"), "rate_limit"),
    "gemini day": (429, gemini_limit("GenerateRequestsPerDayPerProjectPerModel"), "quota"),
    "azure filter": (400, error("Filtered.", code="content_filter", type=None, status=400), "filtered"),
    "azure deployment": (404, error("No deployment.", code="DeploymentNotFound"), "config"),
    "ollama native": (404, {"error": "model 'x' not found"}, "config"),
    "ollama queue": (503, error("server busy"), "server"),
    "vllm context": (400, error("This model's maximum context length is 4096 tokens", code=400), "context"),
    "llama.cpp context": (400, error("Too long", code=400, type="exceed_context_size_error"), "context"),
    "a proxy's page": (502, "<html>Bad Gateway</html>", "server"),
    "a redirect": (301, "", "config"),
}


@pytest.mark.parametrize(("status", "body", "kind"), SHAPES.values(), ids=SHAPES)
def test_kind(status, body, kind):
    failure = classify(status, (body if isinstance(body, str) else json.dumps(body)).encode())
    assert (failure.kind, failure.status) == (kind, status)


def test_the_providers_message_and_wait_are_kept():
    failure = classify(429, json.dumps(gemini_limit("GenerateRequestsPerMinute")).encode())
    assert (failure.message, failure.retry_after_s) == ("You exceeded your current quota.", 21)


def test_openrouter_passes_on_what_the_provider_behind_it_said():
    body = error("Provider returned error", code=400, metadata={"raw": "temperature: range is 0..1"})
    assert classify(400, json.dumps(body).encode()).message == "Provider returned error: temperature: range is 0..1"


@given(
    st.integers(200, 599),
    st.binary() | st.binary().map(bytes.hex).map(lambda text: json.dumps(error(text, code=text)).encode()),
)
def test_any_body_gets_a_kind_and_a_short_message(status, body):
    failure = classify(status, body)
    assert failure.kind in POLICIES and 0 < len(failure.message) <= 600


def test_retry_after_in_each_form():
    assert retry_after_s({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert retry_after_s({"retry-after": "1.5"}) == 1.5
    assert 500 < retry_after_s({"retry-after": formatdate(time.time() + 600, usegmt=True)}) <= 600
    assert [retry_after_s({"retry-after": text}) for text in ("", "-1", "nan", "soon")] == [None] * 4
