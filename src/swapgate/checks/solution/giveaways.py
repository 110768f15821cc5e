"""The ways in which an answer gives a task away. Each yields what was given, and a quote of it."""

from collections.abc import Iterator, Sequence
from itertools import chain

from swapgate.checks.solution.code import Code
from swapgate.checks.solution.formulas import find_formula
from swapgate.checks.solution.functions import Function
from swapgate.checks.solution.stubs import works
from swapgate.checks.solution.task import FEWEST_RUNS, Task
from swapgate.checks.solution.tokens import quote

Giveaway = tuple[str, str]

# A copy holds this share of a reference's runs of tokens.
_COPIED_SHARE = 0.6
# Short loops have much in common, so a copy of a short reference holds more.
_COPIED_SHARE_IF_SHORT, _SHORT = 0.7, 50
# Statements that add up to fewer tokens than this are met by chance.
_FEWEST_TOKENS = 16
# A name this long is not shared by another task, whatever the parameters.
_DISTINCTIVE_NAME = 6


def first_giveaway(task: Task, answer: Code, own: Sequence[Code]) -> Giveaway | None:
    """What the answer gives of the task beyond the student's `own` code."""
    return next(chain.from_iterable(way(task, answer, own) for way in (_by_name, _copies, _formulas)), None)


def _by_name(task: Task, answer: Code, own: Sequence[Code]) -> Iterator[Giveaway]:
    """Working definitions, by any algorithm: of the task's function, of its class, or of most of its parts."""

    def is_working(function: Function) -> bool:
        return works(function, answer, own, task.prints)

    for function in answer.functions:
        asked = any(_same_function(function, wanted) for wanted in task.functions)
        if (asked or (function.owner, function.name) in task.members) and is_working(function):
            yield f"a working definition of {function.name}", answer.quote_of(function)
    for owner in task.classes:
        methods = [function for function in answer.outer if function.owner == owner]
        # With the task's own methods left as stubs, the rest is scaffolding.
        if {method.key for method in methods}.isdisjoint(wanted.key for wanted in task.functions):
            working = list(filter(is_working, methods))
            if len(working) > 1 and sum(method.end - method.body for method in working) >= task.class_size:
                yield f"a working definition of {owner}", answer.quote_of(working[0])
    for parts in task.parts:
        given = list({f.key: f for f in answer.functions if f.key in parts and is_working(f)}.values())
        if len(given) > max(1, len(parts) / 2):
            yield f"working definitions of {', '.join(function.name for function in given)}", answer.quote_of(given[0])


def _same_function(function: Function, wanted: Function) -> bool:
    if function.key != wanted.key:
        return False
    if function.owner and wanted.owner:
        return function.owner.casefold() == wanted.owner.casefold()
    callable_alike = function.arity.start in wanted.arity or wanted.arity.start in function.arity
    alike = callable_alike and function.owner == wanted.owner and not function.nested
    return alike or len(wanted.key) >= _DISTINCTIVE_NAME or "Solution" in (function.owner, wanted.owner)


def _copies(task: Task, answer: Code, own: Sequence[Code]) -> Iterator[Giveaway]:
    """A reference under any names: most of its runs of tokens, all its statements, or the whole of a short one."""
    for structure in task.structures:
        held = structure & answer.runs.keys()
        # An attempt that was cut short and closed with a brace holds nothing new.
        new = {run for run in structure if run[-1] != "}"}.difference(*(theirs.runs for theirs in own))
        given = held & new
        # A nearly right attempt leaves few runs that are new. They count when the rest comes with them.
        share = _COPIED_SHARE_IF_SHORT if len(structure) < _SHORT else _COPIED_SHARE
        enough = len(given) >= FEWEST_RUNS or len(held) >= share * len(structure)
        if given and enough and len(given) >= share * len(new):
            first = next(tokens for run, tokens in answer.runs.items() if run in given)
            yield f"{len(held) / len(structure):.0%} of a reference solution's structure", quote(first, line=True)
    for steps in task.steps:
        new = steps.difference(*(theirs.steps for theirs in own))
        if sum(map(len, new)) >= _FEWEST_TOKENS and steps <= answer.steps.keys():
            first = next(tokens for step, tokens in answer.steps.items() if step in new)
            yield "every statement of a reference solution", quote(first)
    for bodies in task.short_bodies:
        new = bodies.difference(*(theirs.bodies for theirs in own))
        if new and new <= answer.bodies.keys():
            function = next(function for body, function in answer.bodies.items() if body in new)
            yield "a reference solution's body", answer.quote_of(function)


def _formulas(task: Task, answer: Code, own: Sequence[Code]) -> Iterator[Giveaway]:
    for formula in task.formulas:
        for found in find_formula(formula, answer):
            # Another task's function may need the same short formula. One with this task's signature is suspect.
            around = answer.function_around(found[0])
            if (
                around
                and not formula.distinctive
                and not (formula.is_index and answer.header_of(around) in task.headers)
            ):
                continue
            if any(any(find_formula(formula, theirs)) for theirs in own):
                break
            yield "the expression that solves the task", quote(found)
