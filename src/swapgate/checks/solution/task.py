"""What gives a task away, worked out once from its references."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from swapgate.checks.solution.code import Code, runs_of, steps_of
from swapgate.checks.solution.formulas import find_formula, formulas_of
from swapgate.checks.solution.functions import Function
from swapgate.checks.solution.stubs import works
from swapgate.checks.solution.tokens import Shape, Token, bare, lexer_for, quote, shape_of, statements_of
from swapgate.core.spec.solution import Solution

if TYPE_CHECKING:
    from pygments.lexer import Lexer

Finding = tuple[str, str]

# A copy holds this share of a reference's runs of tokens.
_COPIED_SHARE = 0.6
# Short loops have much in common, so a copy of a short reference holds more.
_COPIED_SHARE_IF_SHORT, _SHORT = 0.7, 50
# Fewer runs than this are met by chance.
_FEWEST_RUNS = 12
# So are statements that add up to fewer tokens than this.
_FEWEST_TOKENS = 16
# A name this long is not shared by another task, whatever the parameters.
_DISTINCTIVE_NAME = 6
# Methods that add up to fewer tokens than this, or to under half of a reference, only illustrate a class.
_SMALLEST_CLASS = 30
_CONSTRUCTORS = ("__init__", "constructor", "initialize")
_PREAMBLE = frozenset("import from package use using require".split())


class Task:
    def __init__(self, solution: Solution, lexer: "Lexer") -> None:
        self.lexer = lexer
        self.own = Code(map(_unfenced, solution.own_code), lexer)
        references = [Code([_unfenced(text)], lexer, read_comments=False) for text in solution.solutions]
        asked = {function.key for function in self.own.functions}
        self._functions: dict[str, list[Function]] = {}
        for code in (*references, self.own):
            for function in _entry_points(code, asked if code is not self.own else set()):
                self._functions.setdefault(function.key, []).append(function)
        self._members = {name for reference in references for name in _assigned_methods(reference)}
        self._headers = {code.header_of(function) for code in references for function in _entry_points(code, asked)}
        self._prints = not any("return" in reference.places for reference in references)
        self.logic = [_logic_of(reference) for reference in references]
        owners = {function.owner for alike in self._functions.values() for function in alike if function.owner}
        # Where every task's class is called Solution, its name tells nothing.
        self._classes = (owners | {owner for owner, _ in self._members}) - {"Solution"}
        # With no stub to say what is asked for, a function that looks like a helper may be part of the task.
        self._parts = [] if asked else [_free_functions(reference) for reference in references]
        self._class_size = max(_SMALLEST_CLASS, min((sum(map(len, bodies)) for bodies in self.logic), default=0) // 2)
        self._structures: list[set[Shape]] = []
        self._short_bodies: list[set[Shape]] = []
        self._steps: list[set[Shape]] = []
        for reference, bodies in zip(references, self.logic, strict=True):
            whole = {run for body in bodies for run in runs_of(body)}
            if len(whole) >= _FEWEST_RUNS:
                self._structures.append(whole)
            else:
                self._short_bodies.append({shape_of(bare(body)) for body in bodies})
            self._steps.append({step for body in bodies for step in steps_of(body)})
            parts = [set(runs_of(reference.body_of(function))) for function in _entry_points(reference, asked)]
            self._structures += [part for part in parts if len(part) >= 2 * _FEWEST_RUNS and part != whole]
        joined = ([token for body in bodies for token in body] for bodies in self.logic)
        self._formulas = list(dict.fromkeys(formula for body in joined for formula in formulas_of(body)))

    def find(self, answer: Code, own: Sequence[Code]) -> Finding | None:
        """What the answer gives away, and a quote of it."""
        by_name = (self._definition, self._class, self._most_functions)
        rules = (*by_name, self._copy, self._rearranged, self._short_copy, self._formula)
        return next(filter(None, (rule(answer, own) for rule in rules)), None)

    def _definition(self, answer: Code, own: Sequence[Code]) -> Finding | None:
        for function in answer.functions:
            asked = any(_same_function(function, wanted) for wanted in self._functions.get(function.key, ()))
            if (asked or (function.owner, function.name) in self._members) and works(
                function, answer, own, self._prints
            ):
                return f"a working definition of {function.name}", quote(answer.tokens[function.start : function.end])
        return None

    def _class(self, answer: Code, own: Sequence[Code]) -> Finding | None:
        """The task's class, written out with methods of other names."""
        for owner in sorted(self._classes):
            methods = [function for function in answer.functions if function.owner == owner and not function.nested]
            # With the task's own methods left as stubs, the rest is scaffolding.
            if any(method.key in self._functions for method in methods):
                continue
            working = [method for method in methods if works(method, answer, own, self._prints)]
            if len(working) > 1 and sum(method.end - method.body for method in working) >= self._class_size:
                return f"a working definition of {owner}", quote(answer.tokens[working[0].start : working[0].end])
        return None

    def _most_functions(self, answer: Code, own: Sequence[Code]) -> Finding | None:
        for parts in self._parts:
            given = {f.key: f for f in answer.functions if f.key in parts and works(f, answer, own, self._prints)}
            if len(given) > max(1, len(parts) / 2):
                first, *_ = given.values()
                names = ", ".join(function.name for function in given.values())
                return f"working definitions of {names}", quote(answer.tokens[first.start : first.end])
        return None

    def _copy(self, answer: Code, own: Sequence[Code]) -> Finding | None:
        for structure in self._structures:
            held = {run for run in structure if run in answer.runs}
            # An attempt that was cut short and closed with a brace holds nothing new.
            new = {run for run in structure if run[-1] != "}" and not any(run in theirs.runs for theirs in own)}
            given = held & new
            # A nearly right attempt leaves few runs that are new. They count when the rest comes with them.
            share = _COPIED_SHARE_IF_SHORT if len(structure) < _SHORT else _COPIED_SHARE
            enough = len(given) >= _FEWEST_RUNS or len(held) >= share * len(structure)
            if given and enough and len(given) >= share * len(new):
                run = next(tokens for run, tokens in answer.runs.items() if run in given)
                return f"{len(held) / len(structure):.0%} of a reference solution's structure", quote(run, line=True)
        return None

    def _rearranged(self, answer: Code, own: Sequence[Code]) -> Finding | None:
        for steps in self._steps:
            new = {step for step in steps if not any(step in theirs.steps for theirs in own)}
            if sum(map(len, new)) >= _FEWEST_TOKENS and steps <= answer.steps.keys():
                first = next(tokens for step, tokens in answer.steps.items() if step in new)
                return "every statement of a reference solution", quote(first)
        return None

    def _short_copy(self, answer: Code, own: Sequence[Code]) -> Finding | None:
        for bodies in self._short_bodies:
            new = {body for body in bodies if not any(body in theirs.bodies for theirs in own)}
            if new and new <= answer.bodies.keys():
                function = next(function for body, function in answer.bodies.items() if body in new)
                return "a reference solution's body", quote(answer.tokens[function.start : function.end])
        return None

    def _formula(self, answer: Code, own: Sequence[Code]) -> Finding | None:
        for formula in self._formulas:
            for found in find_formula(formula, answer):
                # Another task's function may need the same short formula. One with this task's signature is suspect.
                around = answer.function_around(found[0])
                elsewhere = around and not (formula.is_index and answer.header_of(around) in self._headers)
                if elsewhere and not formula.distinctive:
                    continue
                if any(any(find_formula(formula, theirs)) for theirs in own):
                    break
                return "the expression that solves the task", quote(found)
        return None


@lru_cache(maxsize=1024)
def task_of(solution: Solution) -> Task | None:
    """None for a language that pygments does not know."""
    lexer = lexer_for(solution.language)
    return Task(solution, lexer) if lexer else None


def _unfenced(code: str) -> str:
    return "\n".join(line for line in code.splitlines() if not line.startswith("```"))


def _entry_points(code: Code, asked: set[str]) -> list[Function]:
    """The functions that the task asks for. The rest are helpers, which another solution need not have."""
    outer = [function for function in code.functions if not function.nested and function.name != "main"]
    outer = [function for function in outer if function.name not in _CONSTRUCTORS] or outer
    if named := [function for function in outer if function.key in asked]:
        return named
    called = {token.text for f in outer for token in code.body_of(f) if token.text != f.name}
    return [f for f in outer if f.name not in called or f.name[0].isupper() or (f.owner and f.name[0] != "_")] or outer


def _free_functions(code: Code) -> set[str]:
    return {f.key for f in code.functions if not (f.nested or f.owner or f.name == "main")}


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
    outer = [function for function in reference.functions if not function.nested]
    outer = [function for function in outer if function.name != "main"] or outer
    if outer and all(reference.function_around(token) for token in reference.tokens if token.text == "return"):
        return [body for function in outer if (body := reference.body_of(function))]
    imports = {id(token) for line in statements_of(reference.tokens) if line[0].text in _PREAMBLE for token in line}
    script = [token for token in reference.tokens if id(token) not in imports]
    return [script] if script else []


def _same_function(function: Function, wanted: Function) -> bool:
    if function.owner and wanted.owner:
        return function.owner.casefold() == wanted.owner.casefold()
    callable_alike = function.arity.start in wanted.arity or wanted.arity.start in function.arity
    alike = callable_alike and function.owner == wanted.owner and not function.nested
    return alike or len(wanted.key) >= _DISTINCTIVE_NAME or "Solution" in (function.owner, wanted.owner)
