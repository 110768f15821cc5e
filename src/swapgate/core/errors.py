"""The errors that reach a user. Each says where, what, and what to do next."""

from collections.abc import Iterable
lazy from difflib import get_close_matches


class SwapgateError(Exception):
    """An error that the command line prints without a traceback."""

    exit_code = 1


class Refused(SwapgateError):
    """A step was refused for lack of evidence."""


class BadInput(SwapgateError):
    """A file or an argument is wrong. Nothing was spent."""

    exit_code = 2


class Unfinished(SwapgateError):
    """The work could not finish. What was done is stored."""

    exit_code = 4


class SwapgateWarning(UserWarning):
    """Something that the user should know, and that stops nothing."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The cure for a mistyped name: the nearest known one, or else the choices."""
    names = list(known)
    if nearest := get_close_matches(wrong.casefold(), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:30])}{', …' if len(names) > 30 else ''}."
