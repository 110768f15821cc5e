"""A JavaScript regular expression, with no flags, respelt so that it matches the same texts here."""

import re

from swapgate.bench.promptfoo.source import Unconvertible

_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|c[A-Za-z]|k<\w+>|.)"
_TOKEN = re.compile(
    rf"\[(?:\\.|[^\]\\])*\]|{_ESCAPE}|\(\?(?:[:=!]|<[=!]|<\w+>)?|(?:[*+?]|\{{\d+(?:,\d*)?\}})\+?|.", re.S
)
_MEMBER = re.compile(rf"{_ESCAPE}|.", re.S)
# JavaScript's digits and word characters are ASCII alone, so its \b does not see the edge of a Russian word.
_SETS = {
    r"\d": "0-9",
    r"\w": "A-Za-z0-9_",
    r"\D": r"\x00-/:-\U0010ffff",
    r"\W": r"\x00-/:-@\[-\^`{-\U0010ffff",
    r"\s": r"\s",
    r"\S": r"\S",
}
_RESPELT = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    "{": r"\{",
    "[]": "(?!)",
    "[^]": r"[\s\S]",
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    r"\w": "[A-Za-z0-9_]",
    r"\W": "[^A-Za-z0-9_]",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
}


def from_javascript(pattern: str) -> str:
    if re.search(r"\\u[dD][89a-fA-F]", pattern):
        raise Unconvertible("the pattern matches halves of characters, which only JavaScript has")
    return "".join(map(_token, _TOKEN.findall(pattern)))


def _token(token: str) -> str:
    if token in _RESPELT:
        return _RESPELT[token]
    if token == "(?" or (len(token) > 1 and token[0] in "*+?{" and token[-1] == "+"):
        raise Unconvertible("it has an inline flag or other syntax that JavaScript may refuse")
    if token.startswith("[") and len(token) > 1:
        return _character_class(token)
    return _escape(token)


def _escape(token: str) -> str:
    if token.startswith(r"\k<"):
        return f"(?P={token[3:-1]})"
    if token.startswith(r"\c") and len(token) == 3:
        return f"\\x{ord(token[2]) % 32:02x}"
    # \A, \Z, \p and the like are only letters there.
    return token[1] if re.fullmatch(r"\\(?![bfnrtvsS])[A-Za-z]", token) else token


def _character_class(token: str) -> str:
    opening = "[^" if token.startswith("[^") else "["
    members = ["", *_MEMBER.findall(token[len(opening) : -1]), ""]
    written = []
    for before, member, after in zip(members, members[1:], members[2:], strict=False):
        is_literal = member == "[" or (member == "-" and (before in _SETS or after in _SETS))
        written.append(f"\\{member}" if is_literal else _SETS.get(member) or _escape(member))
    return f"{opening}{''.join(written)}]"
