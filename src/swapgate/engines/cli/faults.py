"""Naming a CLI's error from its words, which is often all that it gives."""

import re

from msgspec.structs import replace

from swapgate.core.failure import Failure, FailureKind
from swapgate.engines.faults import classify

# What the CLIs say in their own words. The rest is a provider's error passed on, and is named like any other.
_OWN_WORDS: tuple[tuple[FailureKind, str], ...] = (
    ("quota", r"you.ve hit your .{0,40}limit|(usage|hour|weekly) limit reached|credit balance|quota exceeded"),
    ("region", r"API Error: 403 (request not allowed|forbidden)|status 403\b.*(<html|country|territory)"),
    ("auth", r"not logged in|run /login|invalid api key|missing environment variable|(oauth|access|refresh) token"),
    ("context", r"prompt is too long|ran out of room|exceeds the maximum length"),
    ("filtered", r"usage policy|content.filter|flagged"),
    ("unreachable", r"connection (refused|failed)|unable to connect|ENOTFOUND|waiting for network"),
    ("timeout", r"request timed out|idle timeout"),
    ("server", r"high demand|at capacity|overloaded|stream disconnected|connection (error|lost|closed|dropped)"),
)
# All that an older CLI prints, as if it were the answer, when it could not ask the model.
_NOTICE = re.compile(
    r"(error: )?(not logged in|invalid api key|please run /login|credit balance is too low|quota exceeded"
    r"|you.ve hit your .{0,40}limit|claude (ai )?usage limit reached|\S+ limit reached"
    r"|oauth token|api error\b).{0,300}",
    re.IGNORECASE,
)


def is_notice(text: str) -> bool:
    return _NOTICE.fullmatch(text.strip()) is not None


def name_failure(words: str, status: int | None = None, otherwise: FailureKind = "server") -> Failure:
    if found := re.search(r"(?:status:?|API Error:) ([45]\d\d)\b", words):
        status = status or int(found[1])
    relayed = classify(status or 200, words.encode(errors="replace"))
    own = next((kind for kind, pattern in _OWN_WORDS if re.search(pattern, relayed.message, re.IGNORECASE)), None)
    unexplained = status is None and relayed.kind == "server"
    return replace(relayed, kind=own or (otherwise if unexplained else relayed.kind), status=status)
