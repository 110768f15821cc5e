"""The one expression that is a solution: an index formula, or what a short function returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from swapgate.checks.solution.code import Code
from swapgate.checks.solution.tokens import Shape, Token, bare, closers_of, shape_of, statements_of, texts_of

_ARITHMETIC = frozenset("+ - * / % ** ^ & | << >>".split())
_ASSIGNING = frozenset(("=", ":=", "return"))
# In a longer solution, no one expression gives the task away.
_LONGEST_SOLUTION = 120
# Other tasks' functions hold shorter expressions by chance.
_DISTINCTIVE = 14
# Any sentence may hold `a/b` or `len(x)`, so an expression this short counts only in the reference's own names.
_COMMONPLACE = 4
_MOST_TERMS = 4


@dataclass(frozen=True, slots=True)
class Formula:
    shape: Shape
    # The names that it must be written in, if they matter.
    texts: tuple[str, ...] | None = None
    is_index: bool = False

    @property
    def distinctive(self) -> bool:
        return len(self.shape) >= _DISTINCTIVE


def formulas_of(body: Sequence[Token]) -> Iterator[Formula]:
    if len(body) > _LONGEST_SOLUTION:
        return
    for statement in statements_of(body):
        starts = [index + 1 for index, token in enumerate(statement) if token.text in _ASSIGNING]
        value = statement[starts[0] :] if starts else statement
        if len(value) > 2 and any(token.renamable for token in value):
            computed = _operators(value) >= 3 and len(_names(value)) >= 2
            if len(value) >= 0.6 * len(body) or (starts and computed and len(value) >= 0.25 * len(body)):
                for variant in map(bare, _reordered(value)):
                    yield Formula(shape_of(variant), texts_of(variant) if len(variant) <= _COMMONPLACE else None)
        for opening, closing in closers_of(statement).items():
            index = statement[opening + 1 : closing]
            if statement[opening].text == "[" and _is_index_formula(index):
                for spelling in _spellings(index, body):
                    for variant in _reordered(spelling):
                        yield Formula(shape_of(bare(variant)), is_index=True)


def _operators(tokens: Sequence[Token]) -> int:
    return sum(token.text in _ARITHMETIC for token in tokens[1:])


def _names(tokens: Sequence[Token]) -> set[str]:
    return {token.text for token in tokens if token.renamable}


def _is_index_formula(tokens: Sequence[Token]) -> bool:
    plain = all(token.kind != "keyword" and token.text not in ",:" for token in tokens)
    return plain and _operators(tokens) >= 2 and len(_names(tokens)) >= 2


def _spellings(formula: list[Token], body: Sequence[Token]) -> Iterator[list[Token]]:
    """A formula as written, with a length given a name, and with a name's value written out."""
    yield formula
    texts = texts_of(formula)
    for index, text in enumerate(texts):
        if text == "len" and texts[index + 1 : index + 4 : 2] == ("(", ")"):
            yield [*formula[:index], replace(formula[index], renamable=True), *formula[index + 4 :]]
    for name, *rest in statements_of(body):
        if len(rest) > 2 and rest[0].text in _ASSIGNING and name.text in texts and not _operators(rest):
            yield [part for token in formula for part in (rest[1:] if token.text == name.text else [token])]


def _reordered(formula: list[Token]) -> Iterator[list[Token]]:
    """A sum with its terms in every order: `n-1-i` is `n-i-1`."""
    closers, index = closers_of(formula), 0
    terms = [[replace(formula[0], text="+", kind="symbol", renamable=False)]]
    while index < len(formula):
        end = closers.get(index, index) + 1
        if index and formula[index].text in ("+", "-"):
            terms.append([])
        terms[-1] += formula[index:end]
        index = end
    yield formula
    if len(terms) <= _MOST_TERMS:
        for order in permutations(terms):
            if order[0][0].text == "+":
                yield [token for term in order for token in term][1:]


def find_formula(formula: Formula, code: Code) -> Iterator[list[Token]]:
    """Each place where the code holds the formula as a whole expression."""
    tokens, shape, size = code.bare, formula.shape, len(formula.shape)
    offset, anchor = next(((place, part) for place, part in enumerate(shape) if isinstance(part, str)), (0, ""))
    for place in code.places.get(anchor, ()):
        start = place - offset
        found = tokens[start : start + size]
        if start < 0 or shape_of(found) != shape or formula.texts not in (None, texts_of(found)):
            continue
        before = tokens[start - 1].text if start and found[0].indent is None else ""
        following = tokens[start + size : start + size + 1]
        after = following[0].text if following and following[0].indent is None else ""
        whole = formula.distinctive or (before not in _ARITHMETIC | {"."} and after not in _ARITHMETIC | {"["})
        if whole and found[0].source is found[-1].source:
            yield found
