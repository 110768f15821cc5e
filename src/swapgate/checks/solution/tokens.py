"""Code as tokens, and the shape that is left of them when names are taken away."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any, Literal

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Operator, String
from pygments.token import Literal as AnyLiteral
from pygments.util import ClassNotFound

Kind = Literal["name", "builtin", "keyword", "literal", "symbol", "comment", "doc"]
Shape = tuple[str | int, ...]

OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")
_PIECES = re.compile(r"\w+|\.\.\.|:=|=>|->|<-|[=!<>]=|&&|\|\||\*\*|<<|>>|[^\s\\]")
_QUOTES = re.compile(r"""^[rbfu]{0,2}["'`]+|["'`]+$""")
# Some lexers are quadratic on unclosed comments and strings, so they get this much text at a time.
_LEXED_AT_ONCE = 8000
# The first that fits counts.
_KINDS: dict[Any, Kind] = {
    String.Doc: "doc",
    Comment: "comment",
    AnyLiteral: "literal",
    Keyword: "keyword",
    Operator.Word: "keyword",
    Name.Builtin: "builtin",
}


@dataclass(slots=True)
class Token:
    text: str
    kind: Kind
    # The snippet that holds the token, and its place there.
    source: str
    start: int
    end: int
    # The indentation of its line, if it is the first on it.
    indent: int | None = None
    renamable: bool = False
    # Its text, if a comment comes right before the token.
    comment: str = ""


@cache
def lexer_for(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language.strip(), startinline=True)
    except ClassNotFound:
        return None


def tokenize(source: str, lexer: Lexer) -> tuple[list[Token], list[str]]:
    """The tokens of some code without its comments and docstrings, and the comments."""
    tokens: list[Token] = []
    comments, comment, previous_end = [], "", 0
    for kind, text, start in _lexed(source, lexer):
        if kind == "comment":
            comments += text.splitlines()
            comment += text
        elif kind == "literal" and tokens and tokens[-1].kind == "literal" and tokens[-1].end == start:
            tokens[-1].end = previous_end = start + len(text)
        elif kind != "doc":
            token = Token(text, kind, source, start, start + len(text), comment=comment)
            line_break = source.rfind("\n", previous_end, start)
            if line_break >= 0 or not tokens:
                token.indent = len(source[line_break + 1 : start].expandtabs(4))
            tokens.append(token)
            comment, previous_end = "", token.end
    for token in tokens:
        if token.kind == "literal":
            text = source[token.start : token.end]
            token.text = text if text[0].isdigit() else f'"{_QUOTES.sub("", text[:200])}"'
    return tokens, comments


def _lexed(source: str, lexer: Lexer) -> Iterator[tuple[Kind, str, int]]:
    begin = 0
    while begin < len(source):
        end = begin + _LEXED_AT_ONCE
        if end < len(source):
            end = max(source.rfind("\n\n", begin + _LEXED_AT_ONCE // 2, end), 0) or end
        position = begin
        lexed = lexer.get_tokens_unprocessed(source[begin:end] + "\n")
        # Lexers differ in how they cut operators, so runs of them are joined and cut again.
        for kind, group in groupby(lexed, lambda token: _kind_of(token[1])):
            text = "".join([token[2] for token in group])
            if kind in ("literal", "comment", "doc"):
                if text and position < len(source):
                    yield kind, text, position
            elif not text.isspace():
                for piece in _PIECES.finditer(text):
                    word = piece[0][0].isalnum() or piece[0][0] == "_"
                    spelling = piece[0].lower() if kind == "keyword" else piece[0]
                    yield (kind if word else "symbol"), spelling, position + piece.start()
            position += len(text)
        begin = end


@cache
def _kind_of(token_type: Any) -> Kind:
    return next((kind for parent, kind in _KINDS.items() if token_type in parent), "name")


def mark_renamable(tokens: Sequence[Token], functions: set[str], methods: set[str]) -> None:
    """Every name can be changed, but for the built-in functions and library methods that the code calls."""
    for index, token in enumerate(tokens):
        if token.kind in ("name", "builtin"):
            called = index + 1 < len(tokens) and tokens[index + 1].text == "(" and tokens[index + 1].indent is None
            dotted = index > 0 and tokens[index - 1].text == "."
            of_a_field = dotted and index > 2 and tokens[index - 3].text == "."
            defined = token.text in (methods if dotted else functions) and not of_a_field
            token.renamable = defined or not (called and (dotted or token.kind == "builtin"))


def shape_of(tokens: Sequence[Token]) -> Shape:
    """The tokens with each name replaced by its number, so that `a[b] = a` and `x[y] = x` are the same."""
    numbers: dict[str, int] = {}
    return tuple([numbers.setdefault(t.text, len(numbers)) if t.renamable else t.text for t in tokens])


def bare(tokens: Sequence[Token]) -> list[Token]:
    """Without what a formatter adds or drops: semicolons, trailing commas and parentheses that only group."""
    kept: list[Token] = []
    grouping: list[bool] = []
    for index, token in enumerate(tokens):
        if token.text == "(":
            before = tokens[index - 1] if index and token.indent is None else None
            grouping.append(not before or not (before.kind in ("name", "builtin") or before.text in CLOSERS))
        if token.text in CLOSERS and kept and kept[-1].text == ",":
            kept.pop()
        closes_a_group = token.text == ")" and grouping and grouping.pop()
        if not (token.text == ";" or closes_a_group or (token.text == "(" and grouping[-1])):
            kept.append(token)
    return kept


def closers_of(tokens: Sequence[Token]) -> dict[int, int]:
    """For each bracket that is closed, where."""
    closers, opened = {}, []
    for index, token in enumerate(tokens):
        if token.text in OPENERS:
            opened.append(index)
        elif token.text in CLOSERS and opened:
            closers[opened.pop()] = index
    return closers


def statements_of(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Split at line ends outside brackets, at semicolons and at braces, so that layout makes no difference."""
    statement: list[Token] = []
    depth = 0
    for token in tokens:
        divider = token.text in (";", "{", "}") and not depth
        if statement and (divider or (token.indent is not None and (not depth or token.source != statement[0].source))):
            yield statement
            statement, depth = [], 0
        if not divider:
            statement.append(token)
            depth = max(0, depth + (token.text in ("(", "[")) - (token.text in (")", "]")))
    if statement:
        yield statement


def texts_of(tokens: Sequence[Token]) -> tuple[str, ...]:
    return tuple([token.text for token in tokens])


def quote(tokens: Sequence[Token], line: bool = False) -> str:
    """The tokens as they were written, as far as their first line goes. With `line`, all of that line."""
    source, start = tokens[0].source, tokens[0].start
    end = max(token.end for token in tokens if token.source is source)
    written = source[source.rfind("\n", 0, start) + 1 :] if line else source[start:end]
    return written.partition("\n")[0].strip()[:200]
