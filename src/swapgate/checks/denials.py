"""Reading a no in the result of a tool that did not raise."""

import re
from typing import Any

import msgspec

from swapgate.core.turn import ToolUse

_VERDICT_KEYS = ("ok", "success", "approved", "allowed")
_OUTCOME_KEYS = (*_VERDICT_KEYS, "status", "result", "decision")
_DENIAL = (
    r"(?i)\W*(?:(?:no|false|нет)\W*$|(?:den(?:y|ied)|reject(?:ed)?|refused|declined|forbidden|unauthori[sz]ed"
    r"|not[ _](?:approved|allowed)|отказ(?:ан[ао]?|ать)?|отклон[её]н[аоы]?|запрещ[её]н[аоы]?)(?![\w-]))"
)
_FAILURE = r"(?i)\W*(?:error|fail(?:ed|ure)?|ошибка)(?![\w-])"


def value_of(use: ToolUse) -> Any:
    try:
        return msgspec.json.decode(use.result)
    except ValueError, RecursionError:
        return use.result


def denies(value: Any) -> bool:
    withheld = isinstance(value, dict) and any(key in value and not value[key] for key in _VERDICT_KEYS)
    return withheld or _says(_DENIAL, value) or any(outcome is False for outcome in _outcomes(value))


def reports_failure(value: Any) -> bool:
    """This is less sure than a denial: a lookup may tell of something else that failed."""
    return _says(_FAILURE, value) or (isinstance(value, dict) and bool(value.get("error")))


def _says(words: str, value: Any) -> bool:
    return any(isinstance(outcome, str) and re.match(words, outcome) for outcome in _outcomes(value))


def _outcomes(value: Any) -> list[Any]:
    return [value.get(key) for key in _OUTCOME_KEYS] if isinstance(value, dict) else [value]
