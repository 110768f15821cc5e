"""The prose of an answer: its words without code, links and identifiers."""

import re

import pyromark

_NOT_WORDS = re.compile(r"\S+://\S+|\S+@\S+|\S*(?:[_/\\(=\d]|\w\.\w|[a-z][A-Z])\S*")


def prose_of(markdown: str) -> str:
    pieces, in_code = [], False
    for event in pyromark.events(markdown):
        match event:
            case {"Start": {"CodeBlock": _}}:
                in_code = True
            case {"End": "CodeBlock"}:
                in_code = False
            case {"Text": str(text)} if not in_code:
                pieces.append(text)
    return " ".join(word for word in " ".join(pieces).split() if word.isalpha() or not _NOT_WORDS.fullmatch(word[:200]))
