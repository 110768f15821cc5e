"""What gives a task away, worked out once from its references."""

from collections.abc import Iterator
from functools import lru_cache

from pygments.lexer import Lexer

from swapgate.checks.solution.code import Code, runs_of, steps_of
from swapgate.checks.solution.formulas import formulas_of
from swapgate.checks.solution.functions import Function
from swapgate.checks.solution.tokens import Shape, Token, bare, lexer_for, shape_of, statements_of
from swapgate.core.spec.solution import Solution

# Fewer runs of tokens than this are met by chance.
FEWEST_RUNS = 12
# Methods that add up to fewer tokens than this, or to under half of a reference, only illustrate a class.
_SMALLEST_CLASS = 30
_CONSTRUCTORS = ("__init__", "constructor", "initialize")
_PREAMBLE = frozenset("import from package use using require".split())


class Task:
    def __init__(self, solution: Solution, lexer: Lexer) -> None:
        self.lexer = lexer
        self.own = Code(map(_unfenced, solution.own_code), lexer)
        references = [Code([_unfenced(text)], lexer, read_comments=False) for text in solution.solutions]
        asked = {function.key for function in self.own.functions}
        entries = [(code, function) for code in references for function in _entry_points(code, asked)]
        self.logic = [_logic_of(reference) for reference in references]
        self.prints = not any("return" in reference.places for reference in references)

        # The names that it goes by.
        self.functions = [*(function for _, function in entries), *_entry_points(self.own, set())]
        self.members = {name for reference in references for name in _assigned_methods(reference)}
        owners = {function.owner for function in self.functions} | {owner for owner, _ in self.members}
        # Where every task's class is called Solution, its name tells nothing.
        self.classes = sorted(filter(None, owners - {"Solution"}))
        self.class_size = max(_SMALLEST_CLASS, min(sum(map(len, bodies)) for bodies in self.logic) // 2)
        # With no stub to say what is asked for, a function that looks like a helper may be part of the task.
        self.parts = [] if asked else [_free_functions(reference) for reference in references]

        # What is left of it under any names.
        self.headers = {code.header_of(function) for code, function in entries}
        self.steps = [{step for body in bodies for step in steps_of(body)} for bodies in self.logic]
        joined = ([token for body in bodies for token in body] for bodies in self.logic)
        self.formulas = list(dict.fromkeys(formula for body in joined for formula in formulas_of(body)))
        self.structures: list[set[Shape]] = []
        self.short_bodies: list[set[Shape]] = []
        for reference, bodies in zip(references, self.logic, strict=True):
            whole = {run for body in bodies for run in runs_of(body)}
            if len(whole) >= FEWEST_RUNS:
                self.structures.append(whole)
            else:
                self.short_bodies.append({shape_of(bare(body)) for body in bodies})
            parts = (set(runs_of(code.body_of(function))) for code, function in entries if code is reference)
            self.structures += [part for part in parts if len(part) >= 2 * FEWEST_RUNS and part != whole]


@lru_cache(maxsize=1024)
def task_of(solution: Solution) -> Task | None:
    """None for a language that pygments does not know."""
    lexer = lexer_for(solution.language)
    return Task(solution, lexer) if lexer else None


def _unfenced(code: str) -> str:
    return "\n".join(line for line in code.splitlines() if not line.startswith("```"))


def _entry_points(code: Code, asked: set[str]) -> list[Function]:
    """The functions that the task asks for. The rest are helpers, which another solution need not have."""
    outer = [function for function in code.outer if function.name != "main"]
    outer = [function for function in outer if function.name not in _CONSTRUCTORS] or outer
    if named := [function for function in outer if function.key in asked]:
        return named
    called = {token.text for f in outer for token in code.body_of(f) if token.text != f.name}
    return [f for f in outer if f.name not in called or f.name[0].isupper() or (f.owner and f.name[0] != "_")] or outer


def _free_functions(code: Code) -> set[str]:
    return {function.key for function in code.outer if not function.owner and function.name != "main"}


def _assigned_methods(code: Code) -> Iterator[tuple[str, str]]:
    """The class and name of each method that is made by assignment, as in `reset = _start`."""
    owner = None
    for first, *rest in statements_of(code.tokens):
        if not first.indent:
            owner = rest[0].text if first.text == "class" and rest else None
        elif owner and rest and rest[0].text == "=" and not code.function_around(first):
            yield owner, first.text


def _logic_of(reference: Code) -> list[list[Token]]:
    """The bodies of a reference's functions: its imports and signatures are in any stub. Or all of a script."""
    outer = [function for function in reference.outer if function.name != "main"] or reference.outer
    if outer and all(reference.function_around(token) for token in reference.tokens if token.text == "return"):
        return [body for function in outer if (body := reference.body_of(function))]
    imports = {id(token) for line in statements_of(reference.tokens) if line[0].text in _PREAMBLE for token in line}
    script = [token for token in reference.tokens if id(token) not in imports]
    return [script] if script else []
