"""The prose of an answer: its words without code, links and identifiers."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
lazy import pyromark

from swapgate.core.nested import strings_in

# Anything that may be more than plain paragraphs, and so is worth parsing.
_MARKDOWN_SIGNS = ("`", "~", "*", "_", "](", "<", "&", "\\", "    ", "\t")
_IDENTIFIER = re.compile(r"[_/\\=@\d]|\w[.(\[]\w|\w\(|[a-z][A-Z]|^--?[a-z]")
# Code that was given with no fence.
_CODE_LINE = re.compile(
    r"[{};]$|^[})\]]|:=|[=!]=|=>|\w = |\w\(.*\)[,:]?$|^(?://|#include|\$ )|^(?:package|import|return|var|defer|break"
    r"|continue|pass|def|class|func|const|let|elif|SELECT|FROM|WHERE)\b(?!.*[.?!]$)|^(?:if|for|while|else|case)\b.*:$"
)
_SIGN_OF_CODE = re.compile(r"[0-9A-Za-z_/\\=@]")
_ASCII_RUN = re.compile(r"[!-~]+")
_INLINE = ("Emphasis", "Strong", "Link")


@lru_cache(maxsize=16)
def prose_of(answer: str) -> str:
    """Line by line, with the punctuation kept."""
    lines = []
    for line in unicodedata.normalize("NFC", _without_markup(answer)).splitlines():
        if not _SIGN_OF_CODE.search(line):
            lines.append(line)
        elif not (line.isascii() and _CODE_LINE.search(line.strip()[-300:])):
            lines.append(
                " ".join([word if word.isalpha() and not word.isascii() else _kept(word) for word in line.split()])
            )
    return "\n".join(lines)


@lru_cache(maxsize=512)
def _kept(word: str) -> str:
    if not _IDENTIFIER.search(word):
        return word
    # Chinese and Japanese have no spaces, so only the identifier itself goes.
    return "" if word.isascii() or "://" in word else _ASCII_RUN.sub(" ", word)


def _without_markup(answer: str) -> str:
    if answer.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            return "\n".join(strings_in(msgspec.json.decode(answer)))
    if not any(sign in answer for sign in _MARKDOWN_SIGNS):
        return answer
    pieces, in_code = [], False
    event: Any
    content: Any
    for event in pyromark.events(answer):
        kind, content = event.popitem() if isinstance(event, dict) else (event, None)
        if kind == "Text":
            pieces.append("" if in_code else content)
        elif kind in ("Code", "InlineHtml"):
            pieces.append(" ")
        elif kind == "Html":
            pieces.append(re.sub(r"<(pre|code|script|style)\b.*|<[^<>]*>", " ", content))
        elif (tag := next(iter(content)) if isinstance(content, dict) else content) not in _INLINE:
            in_code = kind == "Start" and tag == "CodeBlock"
            pieces.append("\n")
    return "".join(pieces)
