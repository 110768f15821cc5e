"""Telling a service's plain text from a reply that went wrong. Frameworks label both as HTML."""

import re

from swapgate.core.failure import Failure

_HALF = r"\\ud[89ab]\w\w(?!\\ud[c-f])|\\(?<!\\ud[89ab]\w\w\\)ud[c-f]"
# What it looks like, what it is, and the cure.
_NOT_TEXT = (
    (r"(?i)\A\s*<(!doctype html|html)\b", "a web page", "Check `url`. If the page is meant, send it inside JSON."),
    (r"\A(data|event): .*\n\r?\n", "a stream of events", "Ask the service for a whole reply."),
    (rf'(?i)\A\s*["\[{{].*(?:{_HALF})', "JSON with half a character in it", "Do not cut text inside an emoji."),
    (r"\0", "binary data", "Make the service reply with text or JSON."),
)


def plain_text(body: bytes) -> str | Failure:
    """The text of a body that is not JSON."""
    try:
        text = body.decode("utf-8-sig")
    except UnicodeDecodeError:
        return Failure("protocol", "the reply is not UTF-8", fix="Make the service reply in UTF-8.")
    for pattern, what, fix in _NOT_TEXT:
        if re.search(pattern, text, re.DOTALL):
            return Failure("protocol", f"the reply is {what}", fix=fix)
    return text
