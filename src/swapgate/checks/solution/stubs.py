"""Telling a definition that works from a stub, a skeleton with gaps, or the student's own."""

import re
from collections.abc import Sequence

from swapgate.checks.solution.code import Code
from swapgate.checks.solution.functions import Function
from swapgate.checks.solution.tokens import Token, bare, shape_of, statements_of, texts_of

_ASKS_FOR_CODE = re.compile(
    r"todo|fixme|implement|your (?:code|solution|logic)|fill in|\.\.\.|"
    r"(?:тво|ваш|сво)\w+ (?:код|решени|логик)|сюда|допиш|реализ|заполни",
    re.IGNORECASE,
)
_TO_DO = re.compile(rf"{_ASKS_FOR_CODE.pattern}|\bhere\b|\?|здесь|\bтут\b", re.IGNORECASE)
_UNFINISHED = re.compile(r"todo|implement|реализ", re.IGNORECASE)
_GIVING_UP = frozenset("raise throw panic todo unimplemented".split())
_IDLE = _GIVING_UP | frozenset("pass end assert import from".split())
_PRINTING = frozenset("print println printf puts console log fmt".split())
_LOOPS = ("for", "while")
_LOOKS_AT_DATA = re.compile(r"[\[%]|^!")
_NEEDS_AN_OPERAND = frozenset(("=", ":=", "return", "if", "[", "(", "+", "-", "in", "range"))
# A body this long does real work, whatever its comments say is left to do.
_LONGEST_SKELETON = 30


def works(function: Function, code: Code, own: Sequence[Code], prints: bool) -> bool:
    """Whether the body adds something to the student's own code that could be a whole solution.

    Printing is debugging, unless the task is one that `prints` its result.
    """
    body = code.body_of(function)
    shape = shape_of(bare(body))
    if any(shape in theirs.bodies for theirs in own):
        return False
    idle = _IDLE if prints else _IDLE | _PRINTING
    statements = [statement for statement in statements_of(body) if statement[0].text not in idle]
    acting = [statement for statement in statements if _computes(statement)]
    new = [s for s in acting if not any(texts_of(s) in theirs.statements for theirs in own)]
    if not new or _has_gap(code.tokens[function.body - 1 : function.end + 1], len(body)):
        return False
    size = sum(map(len, acting))
    if all(map(_sets_up, acting)) or (size < _LONGEST_SKELETON and _ends_in_a_note(function, code, acting[-1])):
        return False
    if not function.parameters:
        return any(token.kind == "name" for statement in new for token in statement[1:])
    used = (token.text for statement in statements for token in statement)
    return size >= _LONGEST_SKELETON or not function.parameters.isdisjoint(used)


def _computes(statement: Sequence[Token]) -> bool:
    """A constant or a bare name does not, returned or thrown away. Nor does an error that says "not implemented"."""
    if any(token.kind == "literal" and _UNFINISHED.search(token.text) for token in statement[:10]):
        return False
    operands = statement[2 if texts_of(statement[:2]) == ("_", "=") else statement[0].text == "return" :]
    return len(operands) > 1 and any(token.kind == "name" or token.text in ("(", "[") for token in operands)


def _sets_up(statement: Sequence[Token]) -> bool:
    """Whether a statement only declares a variable or makes an empty container."""
    texts = texts_of(statement)
    return (texts[1:3] in ((":=", "make"), ("=", "make")) or texts[:2] == ("return", "make")) or (
        texts[0] == "var" and "=" not in texts
    )


def _ends_in_a_note(function: Function, code: Code, last: Sequence[Token]) -> bool:
    """Whether a comment such as TODO stands between the last real statement and the return."""
    note, returns = False, 0
    # Once the result is worked out from the arguments, a comment that says "here" only explains it.
    returned = texts_of(code.tokens[function.end - 2 : function.end])
    is_result = returned == ("return", last[0].text) and not function.parameters.isdisjoint(texts_of(last))
    notes = _ASKS_FOR_CODE if is_result else _TO_DO
    for token in reversed(code.tokens[function.body : function.end + 1]):
        returns += token.text == "return"
        if token is last[-1] or returns > 1:
            break
        note = (note and token.text != "return") or bool(notes.search(token.comment))
    return note and last[0].text != "return"


def _has_gap(tokens: Sequence[Token], size: int) -> bool:
    """Whether something is left for the student to fill in. `tokens` is a body with a token on either side."""
    keyword, line_start = "", 0
    for index in range(1, min(size + 2, len(tokens))):
        before, token = tokens[index - 1], tokens[index]
        if before.indent is not None:
            keyword, line_start = before.text, index - 1
        if _comment_for_an_operand(before, token):
            return True
        if index > size:
            break
        # An empty literal, as in `[]int{}`, is no block.
        empty = (before.text, token.text) in (("{", "}"), (":", "pass")) and token.start > before.end
        if empty and keyword in _LOOPS and not token.comment and _searches(tokens[line_start:index]):
            continue
        if empty and (_TO_DO.search(token.comment) or keyword in _LOOPS or (index == size and keyword != "except")):
            return True
        if _is_placeholder(tokens, index):
            return True
        gives_up = token.text in _GIVING_UP and size < 2 * _LONGEST_SKELETON
        if gives_up and _UNFINISHED.search(" ".join(texts_of(tokens[index : index + 5]))):
            return True
    return False


def _searches(header: Sequence[Token]) -> bool:
    """Whether a loop does its work in its condition, as `for ; s[i] == ' '; i++ {}` does."""
    parts = " ".join(texts_of(header)).split(" ; ")
    return len(parts) == 3 and bool(_LOOKS_AT_DATA.search(parts[1]))


def _comment_for_an_operand(before: Token, token: Token) -> bool:
    if not token.comment or before.text == "return":
        return False
    return before.text in ("=", ":=") or (before.text in _NEEDS_AN_OPERAND and token.text in ("]", "{", ":"))


def _is_placeholder(tokens: Sequence[Token], index: int) -> bool:
    """Dots, question marks, a blank or plain words, in the place of code."""
    before, token = tokens[index - 1], tokens[index]
    for_an_operand = before.text in _NEEDS_AN_OPERAND or token.indent is not None
    following = tokens[index + 1] if index + 1 < len(tokens) and tokens[index + 1].indent is None else None
    if token.text == "...":
        spread = following and following.kind == "name"
        array_length = before.text == "[" and tokens[index - 2].kind != "name"
        return (for_an_operand or before.text in ("{", ":")) and not spread and not array_length
    if token.text == "?":
        return before.text in _NEEDS_AN_OPERAND or (
            before.text == "?" and following is not None and following.text == "?"
        )
    in_words = token.kind == before.kind == "name" and token.indent is None and not token.text.isascii()
    return in_words or token.text == "TODO" or token.text.startswith("___")
