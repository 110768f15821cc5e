"""Finding function definitions among tokens, by the few forms that most languages share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from swapgate.checks.solution.tokens import OPENERS, Token, closers_of

_INTRODUCERS = frozenset("def defp defn defun define func fn fun function sub proc procedure".split())
_OWNERS = frozenset("class impl object module".split())
_ANONYMOUS = frozenset("lambda func function".split())
# After these, `name(x) {` is a call in a condition.
_BEFORE_A_CALL = frozenset("if for while switch match range in new return else case and or not".split())
_DECORATION = re.compile(r"^my|(?:(?<!\d)v?2|fixed|correct|solution|impl|slice|array|ints|copy)$")
# Whole words that say nothing of what a function does.
_FILLER = re.compile(r"^(?:[Gg]et|[Cc]alc(?:ulate)?|[Cc]ompute)(?=[_A-Z])|(?:_num(?:ber)?|(?<=[a-z])Num(?:ber)?)$")
_LONGEST_HEADER = 200
_DEEPEST_NESTING = 6


@dataclass
class Function:
    """`start`, `body` and `end` are places among the tokens. `owner` is the class or receiver of a method."""

    name: str
    start: int
    body: int
    end: int
    parameters: frozenset[str]
    # How many arguments it can be called with.
    arity: range
    owner: str | None = None
    nested: bool = False

    @cached_property
    def key(self) -> str:
        """The name, whatever its case and style."""
        return _DECORATION.sub("", _FILLER.sub("", self.name).replace("_", "").casefold()) or self.name


def functions_in(tokens: Sequence[Token]) -> list[Function]:
    closers = closers_of(tokens)
    functions: list[Function] = []
    enclosing: list[Function] = []
    line_start, owner, owner_indent = 0, None, 0
    for index, token in enumerate(tokens[:-1]):
        if token.indent is not None:
            line_start = index
            if token.indent <= owner_indent and token.text != "{":
                owner = None
        if token.text in _OWNERS and token.kind == "keyword":
            owner, owner_indent = tokens[index + 1].text, tokens[line_start].indent or 0
        if token.kind not in ("name", "builtin") or (functions and index < functions[-1].body):
            continue
        enclosing = [function for function in enclosing if index < function.end]
        if len(enclosing) < _DEEPEST_NESTING and (function := _defined_at(tokens, index, line_start, closers)):
            function.owner, function.nested = function.owner or owner, bool(enclosing)
            functions.append(function)
            enclosing.append(function)
    return functions


def _defined_at(tokens: Sequence[Token], index: int, line_start: int, closers: dict[int, int]) -> Function | None:
    before = tokens[index - 1] if index > line_start else None
    introducer = before.text if before and before.text in _INTRODUCERS else None
    after, receiver = index + 1, []
    if before and before.text == ")" and tokens[line_start].text == "func" and closers.get(line_start + 1) == index - 1:
        introducer, receiver = "func", [t.text for t in tokens[line_start + 2 : index - 1] if t.kind != "symbol"]
    elif tokens[after].text in ("=", ":=", "<-") and after + 2 < len(tokens):
        arrow = closers.get(after + 1, after + 1) + 1
        if tokens[after + 1].text in _ANONYMOUS:
            introducer, after = tokens[after + 1].text, after + 2
        elif arrow < len(tokens) and tokens[arrow].text == "=>":
            introducer, after = "=>", after + 1
    if not introducer and not (tokens[after].text == "(" and _may_be_a_type(tokens, line_start, index)):
        return None
    if introducer and index - 2 == line_start and tokens[line_start].text == "(" and line_start in closers:
        # A Lisp's definition is one list.
        body, end = closers.get(after, after) + 1, closers[line_start]
        names = [token.text for token in tokens[after:body] if token.kind != "symbol"]
        arity = range(len(names), len(names) + 1)
        return Function(tokens[index].text, line_start, min(body, end), end, frozenset(names), arity)
    body, braced = _end_of_header(tokens, after, introducer, closers)
    if not introducer and not braced:
        return None
    if braced and body - 1 in closers:
        end = closers[body - 1]
    else:
        end = _end_of_indented(tokens, body, tokens[line_start].indent or 0, closers)
    opening = next((place for place in range(after, body) if tokens[place].text == "("), None)
    listed = tokens[after : body - 1] if opening is None else tokens[opening + 1 : closers.get(opening, opening)]
    names = [t.text for t in listed if t.kind in ("name", "builtin")]
    arity = _arity(listed, implied=names[:1] in (["self"], ["cls"]))
    owner = receiver[:2][-1] if receiver else None
    return Function(tokens[index].text, line_start, body, end, frozenset(names + receiver[:1]), arity, owner)


def _may_be_a_type(tokens: Sequence[Token], line_start: int, index: int) -> bool:
    """Whether what leads up to a name could be the modifiers and result type of a function in the style of C."""
    return index - line_start < 20 and all(
        token.text in "<>[]*&:,>>" if token.kind == "symbol" else token.text not in _BEFORE_A_CALL | _INTRODUCERS
        for token in tokens[line_start:index]
    )


def _end_of_header(
    tokens: Sequence[Token], index: int, introducer: str | None, closers: dict[int, int]
) -> tuple[int, bool]:
    """Where the body starts, and whether a brace opens it."""
    for _ in range(_LONGEST_HEADER):
        if index >= len(tokens):
            break
        token = tokens[index]
        if token.text == "{" and tokens[index - 1].text not in ("interface", "struct"):
            return index + 1, True
        if token.indent is not None or token.text in (";", "}"):
            break
        if token.text in ("=", "=>") or (token.text == ":" and introducer in ("def", "lambda")):
            braced = token.text != ":" and index + 1 < len(tokens) and tokens[index + 1].text == "{"
            return index + 1 + braced, braced and introducer is not None
        index = (closers.get(index, index) if token.text in OPENERS else index) + 1
    return index, False


def _end_of_indented(tokens: Sequence[Token], index: int, indent: int, closers: dict[int, int]) -> int:
    while index < len(tokens) and ((found := tokens[index].indent) is None or found > indent):
        index = closers.get(index, index) + 1
    return index


def _arity(listed: Sequence[Token], implied: bool) -> range:
    closers, index, before = closers_of(listed), 0, ","
    count, optional, endless = -implied, 0, False
    while index < len(listed):
        text = listed[index].text
        starred = text == "..." or (before == "," and text in ("*", "**"))
        count, optional, endless = count + (before == ","), optional + (starred or text == "="), endless or starred
        before, index = text, closers.get(index, index) + 1
    return range(count - optional, _LONGEST_HEADER if endless else count + 1)
