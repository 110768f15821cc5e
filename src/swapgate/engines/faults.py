"""Naming a provider's error. The status alone misleads: a 429 can mean no money, and a 400 a blocked region."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

from swapgate.core.failure import QUOTED_CHARS, Failure, FailureKind
from swapgate.core.secrets import hide

# The first that matches the error's code, type or message wins.
_BY_WORDS: tuple[tuple[FailureKind, str], ...] = (
    # Gemini says "quota" of every limit. Only the name of the limit tells a minute's from a day's.
    ("quota", r"RequestsPerDay|TokensPer\w{0,20}Day|free-models-per-day"),
    ("rate_limit", r"in_flight_budget|slow_down|(Requests|Tokens)Per\w{0,20}Minute"),
    (
        "quota",
        r"insufficient[_ ](quota|balance|credits|funds)|credit[_ ]balance|spend(ing)?[_ ]limit|billing_(error|hard)"
        r"|exceeded your current quota|usage[_ ]limits?|key limit exceeded",
    ),
    (
        "region",
        r"unsupported_country|country, region|location is not supported|not available in your (region|country)"
        # Anthropic's refusal does not name its cause.
        r'|^(?=.*"type":"forbidden").*Request not allowed',
    ),
    (
        "context",
        r"context[_ ](length|size|window)|prompt is too long|too many tokens|string_above_max_length"
        r"|input token count|number of input tokens|request_too_large|request too large",
    ),
    (
        "filtered",
        r"content[_ ](filter|policy|management)|moderation|flagged|invalid_prompt|inappropriate|exists risk"
        r"|bio_policy|_policy_violation|request blocked: ",
    ),
    ("auth", r"invalid[_ ](x-)?api[_ -]key|api key not valid|incorrect api key|authentication_error|api_key_invalid"),
    (
        "config",
        r"data_residency_mismatch|model_not_found"
        r"|(unknown|invalid|no such|not a valid) model|model\b.{0,120}\b(not (exist|found))"
        r"|(unknown|unsupported|unrecognized|unexpected|extra)[_ ](request )?"
        r"(param|argument|value|field|inputs|keyword)",
    ),
)
# Where an error quotes the request, the words are the user's, and name nothing.
_QUOTED_REQUEST = re.compile(r'"(flagged_input|failed_generation|input)":"([^"\\]|\\.)*"?')
_BY_STATUS: dict[int, FailureKind] = {
    401: "auth",
    402: "quota",
    403: "auth",
    404: "config",
    405: "config",
    407: "auth",
    408: "timeout",
    409: "server",
    413: "context",
    429: "rate_limit",
    451: "region",
}


def classify(status: int, body: bytes) -> Failure:
    """The failure that an error reply stands for. An error inside a 200 is judged by the code that it carries."""
    error = _error_object(body)
    said = str(error.get("message") or error.get("detail") or "") or body.decode(errors="replace")
    # OpenRouter keeps the words of the provider behind it apart from its own.
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        said = f"{said}: {metadata['raw']}"
    message = " ".join(hide(said).split())[:QUOTED_CHARS] or "the reply has no body"
    inner = next((code for code in (error.get("code"), error.get("status")) if isinstance(code, int)), 0)
    effective = inner if status == 200 and 400 <= inner < 600 else status
    words = _QUOTED_REQUEST.sub("", msgspec.json.encode(error).decode()[:4000]) if error else message
    # Gemini names its wait in the body.
    delay = re.search(r'"retryDelay":"(\d{1,9}(\.\d+)?)s"', words)
    return Failure(_kind(effective, words), message, status, float(delay[1]) if delay else None)


def failure_of(error: Any) -> Failure:
    """An error that came after HTTP 200."""
    return classify(200, msgspec.json.encode({"error": error}))


def _kind(status: int, words: str) -> FailureKind:
    if status == 401:
        return "auth"
    for kind, pattern in _BY_WORDS:
        # Rate-limit and server messages mention tokens and models in passing.
        plausible = kind in ("rate_limit", "quota") if status == 429 else status < 500 or kind in ("context", "quota")
        if plausible and re.search(pattern, words, re.IGNORECASE):
            return kind
    if status == 200:
        return "rate_limit" if re.search(r"rate[_ ]limit", words, re.IGNORECASE) else "server"
    return _BY_STATUS.get(status) or ("server" if status >= 500 else "config" if status < 400 else "protocol")


def _error_object(body: bytes) -> dict[str, Any]:
    try:
        parsed = msgspec.json.decode(body)
    except ValueError, RecursionError:
        return {}
    if isinstance(parsed, list) and parsed:
        parsed = parsed[0]
    error = parsed.get("error") or parsed if isinstance(parsed, dict) else {}
    return error if isinstance(error, dict) else {"message": error}


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """How long the server asks us to wait: milliseconds, seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError, OverflowError:
        return None
