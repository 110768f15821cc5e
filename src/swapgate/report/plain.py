"""Figures and untrusted text in the form in which every report shows them."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
UNKNOWN = "unknown"
SIMULATED = "The models are simulated."


def harmless(text: str) -> str:
    """Text with its escapes and direction overrides spelt out, so that a terminal cannot act on them."""
    if text.isprintable():
        return text
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def clipped(text: str, limit: int) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: limit * 4].split())
    return f"{line[: limit - 1]}…" if len(line) > limit or len(text) > limit * 4 else line


def moment(at: str) -> str:
    return f"{at[:16].replace('T', ' ')} UTC"


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share:.1%}"


def points(difference: float) -> str:
    return f"{difference * 100:+.1f}".replace("-", "−")


def milliseconds(latency_ms: float | None) -> str:
    return UNKNOWN if latency_ms is None else f"{latency_ms:,.0f} ms"
