"""All the code of some texts, read once."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from pygments.lexer import Lexer

from swapgate.checks.solution.functions import Function, functions_in
from swapgate.checks.solution.snippets import snippets_of
from swapgate.checks.solution.tokens import (
    Shape,
    Token,
    bare,
    mark_renamable,
    quote,
    shape_of,
    statements_of,
    texts_of,
    tokenize,
)

RUN_LENGTH = 6
_COMMENT_MARK = re.compile(r"^(?://+|#+|--|/\*+) ?|\*/$")


class Code:
    """Blocks are joined in order, so that a solution handed over in pieces is whole again."""

    def __init__(self, snippets: Iterable[str], lexer: Lexer, read_comments: bool = True) -> None:
        self.tokens: list[Token] = []
        comments: list[str] = []
        for snippet in dict.fromkeys(snippets):
            tokens, found = tokenize(snippet, lexer)
            self.tokens += tokens
            comments += found
        if comments and read_comments:
            blocks, scraps = snippets_of("\n".join(_COMMENT_MARK.sub("", text) for text in comments))
            self.tokens += [token for snippet in blocks + scraps for token in tokenize(snippet, lexer)[0]]
        self.functions = functions_in(self.tokens)
        methods = {function.name for function in self.functions if function.owner}
        mark_renamable(self.tokens, {function.name for function in self.functions}, methods)

    @classmethod
    def in_markdown(cls, texts: Iterable[str], lexer: Lexer) -> Code:
        found = [snippets_of(text) for text in texts]
        return cls([snippet for part in (0, 1) for snippets in found for snippet in snippets[part]], lexer)

    def body_of(self, function: Function) -> list[Token]:
        return self.tokens[function.body : function.end]

    def quote_of(self, function: Function) -> str:
        return quote(self.tokens[function.start : function.end])

    @cached_property
    def outer(self) -> list[Function]:
        """The functions that are not inside another."""
        return [function for function in self.functions if not function.nested]

    @cached_property
    def runs(self) -> dict[Shape, list[Token]]:
        return runs_of(self.tokens)

    @cached_property
    def statements(self) -> set[tuple[str, ...]]:
        return {texts_of(statement) for statement in statements_of(self.tokens)}

    def header_of(self, function: Function) -> Shape:
        return shape_of(self.tokens[function.start : function.body])

    def function_around(self, token: Token) -> Function | None:
        return self._functions_by_token.get(id(token))

    @cached_property
    def _functions_by_token(self) -> dict[int, Function]:
        return {id(token): function for function in self.outer for token in self.tokens[function.start : function.end]}

    @cached_property
    def bare(self) -> list[Token]:
        return bare(self.tokens)

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """Where each text is among the bare tokens."""
        places: dict[str, list[int]] = {}
        for index, token in enumerate(self.bare):
            places.setdefault(token.text, []).append(index)
        return places

    @cached_property
    def steps(self) -> dict[Shape, list[Token]]:
        return steps_of(self.tokens)

    @cached_property
    def bodies(self) -> dict[Shape, Function]:
        return {shape_of(bare(self.body_of(function))): function for function in self.functions}


def steps_of(tokens: Sequence[Token]) -> dict[Shape, list[Token]]:
    """The shape of every statement."""
    return {shape_of(bare(statement)): statement for statement in statements_of(tokens)}


def runs_of(tokens: Sequence[Token]) -> dict[Shape, list[Token]]:
    """The shape of every short run of tokens, in order of appearance."""
    kept = bare(tokens)
    runs = (kept[start : start + RUN_LENGTH] for start in range(len(kept) - RUN_LENGTH + 1))
    return {shape_of(run): run for run in runs}
