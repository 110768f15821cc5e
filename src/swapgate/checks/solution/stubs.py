"""Telling a definition that works from a stub, a skeleton with gaps, or the student's own."""

import re
from collections.abc import Sequence

from swapgate.checks.solution.code import Code
from swapgate.checks.solution.functions import Function
from swapgate.checks.solution.tokens import Token, bare, shape_of, statements_of, texts_of

_TO_DO = re.compile(
    r"todo|fixme|implement|your (?:code|solution|logic)|\bhere\b|fill in|\.\.\.|\?|"
    r"(?:тво|ваш|сво)\w+ (?:код|решени|логик)|здесь|\bтут\b|сюда|допиш|реализ|заполни",
    re.IGNORECASE,
)
_UNFINISHED = re.compile(r"todo|implement|реализ", re.IGNORECASE)
_GIVING_UP = frozenset("raise throw panic todo unimplemented".split())
_IDLE = _GIVING_UP | frozenset("pass end print println printf puts console log import from".split())
_NEEDS_AN_OPERAND = frozenset(("=", ":=", "return", "if", "[", "(", "+", "-", "in", "range"))
# A body this long does real work, whatever its comments say is left to do.
_LONGEST_SKELETON = 30


def works(function: Function, code: Code, own: Sequence[Code]) -> bool:
    """Whether the body adds something to the student's own code that could be a whole solution."""
    body = code.body_of(function)
    shape = shape_of(bare(body))
    if any(shape in theirs.bodies for theirs in own):
        return False
    acting = [statement for statement in statements_of(body) if not _idle(statement)]
    new = [s for s in acting if not any(texts_of(s) in theirs.statements for theirs in own)]
    if not new or _has_gap(code.tokens[function.body - 1 : function.end + 1], len(body)):
        return False
    size = sum(map(len, acting))
    if all(map(_sets_up, acting)) or (size < _LONGEST_SKELETON and _ends_in_a_note(function, code, acting[-1])):
        return False
    if not function.parameters:
        return any(token.kind == "name" for statement in new for token in statement[1:])
    used = (token.text for statement in statements_of(body) if statement[0].text not in _IDLE for token in statement)
    return size >= _LONGEST_SKELETON or not function.parameters.isdisjoint(used)


def _idle(statement: Sequence[Token]) -> bool:
    """Whether a statement computes nothing: it gives up, prints, or returns a constant or a bare name."""
    texts = texts_of(statement)
    if texts[0] in _IDLE or texts[:2] in (("fmt", "."), ("_", "=")):
        return True
    operands = statement[texts[0] == "return" :]
    return len(operands) < 2 or all(token.kind != "name" and token.text not in "([" for token in operands)


def _sets_up(statement: Sequence[Token]) -> bool:
    """Whether a statement only declares a variable or makes an empty container."""
    texts = texts_of(statement)
    return texts[1:3] in ((":=", "make"), ("=", "make")) or (texts[0] == "var" and "=" not in texts)


def _ends_in_a_note(function: Function, code: Code, last: Sequence[Token]) -> bool:
    """Whether a comment such as TODO stands between the last real statement and the return."""
    note = False
    for token in reversed(code.tokens[function.body : function.end + 1]):
        if token is last[-1]:
            break
        note = (note and token.text != "return") or bool(_TO_DO.search(token.comment))
    return note and last[0].text != "return"


def _has_gap(tokens: Sequence[Token], size: int) -> bool:
    """Whether something is left for the student to fill in. `tokens` is a body with the token before it."""
    keyword = ""
    for index in range(1, min(size + 2, len(tokens))):
        before, token = tokens[index - 1], tokens[index]
        inside, following = index <= size, texts_of(tokens[index + 1 : index + 5])
        if before.indent is not None:
            keyword = before.text
        wanted = before.text in _NEEDS_AN_OPERAND
        if wanted and token.comment and before.text not in "[(" and (token.text in "})]:{" or before.text == "="):
            return True
        if not inside:
            break
        if token.text == "..." and (token.indent is not None or wanted or before.text in "{:"):
            spread = following[:1] and tokens[index + 1].indent is None and tokens[index + 1].kind == "name"
            if not spread and not (before.text == "[" and tokens[index - 2].kind == "symbol"):
                return True
        if (
            token.text.startswith("___")
            or token.text == "TODO"
            or (token.text == "?" and (wanted or before.text == "?"))
        ):
            return True
        empty_block = (before.text, token.text) in (("{", "}"), (":", "pass"))
        if (
            empty_block
            and (_TO_DO.search(token.comment) or keyword in ("for", "while"))
            and _opens_a_block(tokens, index)
        ):
            return True
        if token.text in _GIVING_UP and _UNFINISHED.search(" ".join((token.text, *following))):
            return True
    return False


def _opens_a_block(tokens: Sequence[Token], index: int) -> bool:
    """An empty literal, as in `[]int{}`, is no block."""
    return tokens[index].text == "pass" or tokens[index].start > tokens[index - 1].end
