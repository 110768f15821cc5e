"""Finding keys, and keeping them out of everything that is stored or shown."""

import os
import re
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from swapgate.core.digest import digest
from swapgate.core.errors import BadInput, SwapgateWarning
from swapgate.core.files.trees import DISK, Commit, Tree
lazy from swapgate.core.files.documents import read_document
lazy from swapgate.core.files.reader import Reader
lazy from swapgate.core.files.yaml_text import with_merges

MASK = "[key hidden]"
KEY_LIKE_NAME = re.compile(r"auth|key|token|secret|passw|credential|cookie|signature", re.IGNORECASE)
REFERENCE = re.compile(r"\$\{([^}]+)\}")
# Local servers take placeholders for a key. Hiding those in answers would damage the answers.
SHORTEST_HIDDEN_IN_ANSWERS = 8
_PLACEHOLDER = re.compile(r"lm-?studio|not[-_]?(needed|required|used)|placeholder|anything|whatever", re.IGNORECASE)
RANDOM_RUN = re.compile(r"(?=[A-Za-z]{0,11}\d)[A-Za-z0-9]{12}|[A-Za-z]{20}")
_ASIDE = re.compile(r"(?P<file>.+?)(@(?P<commit>[0-9a-f]{40,64}))?#(?P<place>[^#]+?)(?P<trace>~\w{4})?")

# Each spelling of each key, and whether it is hidden in answers as well as in errors.
_known: dict[str, bool] = {}
_keys: list[str] = []
_long_keys: list[str] = []
_encoded_keys: list[bytes] = []
_literals: dict[str, str] = {}


def remember(key: str, *, surely: bool = True) -> str:
    """Hide this value from now on.

    One that is not `surely` a key, and looks like none, is hidden in errors only. Were a header's "production" masked
    in answers too, the checks would grade a text that the model never wrote.
    """
    in_answers = (surely or _looks_like_key(key)) and not _PLACEHOLDER.fullmatch(key)
    for form in _spellings(key):
        if len(form) >= 3 and (form not in _known or in_answers > _known[form]):
            _known[form] = in_answers
            _sort_keys()
    return key


def forget(key: str) -> None:
    """Stop looking for a token that has expired, so that the search does not grow for ever."""
    for form in _spellings(key):
        _known.pop(form, None)
    _sort_keys()


def _looks_like_key(text: str) -> bool:
    named = text.startswith(("sk-", "Bearer ", "Basic ")) or (KEY_LIKE_NAME.search(text) and not text.isalpha())
    return bool(named or RANDOM_RUN.search(text))


def _spellings(key: str) -> set[str]:
    """A server may echo a key without its scheme, inside a URL, or in JSON as PHP and .NET escape it."""
    bare = re.sub(r"^(Bearer|Basic|Api-Key|Token) +", "", key, flags=re.IGNORECASE)
    return {key, bare, quote(bare, "", errors="replace"), bare.replace("/", "\\/"), bare.replace("+", "\\u002B")}


def _sort_keys() -> None:
    # The longest first, in case one key holds another.
    _keys[:] = sorted(_known, key=len, reverse=True)
    _long_keys[:] = [key for key in _keys if _known[key] and len(key) >= SHORTEST_HIDDEN_IN_ANSWERS]
    _encoded_keys[:] = [msgspec.json.encode(key.encode(errors="replace").decode())[1:-1] for key in _long_keys]


def read_key(key_env: str | None, key_file: str | None) -> str | None:
    """The key that a bundle points to, or None for a server that needs none."""
    if key_env:
        key = os.environ.get(key_env, "").strip()
        if not key:
            raise BadInput(f"The variable {key_env}, named by `key_env`, is not set. Run: export {key_env}=<your key>")
    elif key_file:
        path = Path(key_file)
        try:
            key = path.read_text(encoding="utf-8-sig", errors="replace").strip()
        except OSError as error:
            raise BadInput(f"{path}, named by `key_file`: {error.strerror}. Put the key in that file.") from None
        if os.name == "posix" and path.stat().st_mode & 0o044:
            warnings.warn(f"Others can read the key file {path}. Run: chmod 600 {path}", SwapgateWarning, stacklevel=1)
    else:
        return None
    if not re.fullmatch(r"[!-~]+", remember(key)):
        raise BadInput(f"{key_env or key_file} must hold the key alone: one line of ASCII with no spaces.")
    return key


def set_aside(literal: str, file: Path, place: tuple[str | int, ...], tree: Tree = DISK, *, surely: bool = True) -> str:
    """Swap a key that was typed into a file for a reference to that place, which is safe to store.

    A value that is not `surely` a key may steer the answer, so it leaves a trace for the hash: too short to reveal it.
    """
    # A baseline from git and a candidate share the path, and each must send its own value to its own provider.
    commit = f"@{tree.id}" if isinstance(tree, Commit) else ""
    reference = f"{file}{commit}#{'/'.join(map(str, place))}{'' if surely else _trace(literal)}"
    _literals[reference] = remember(literal, surely=surely)
    return f"${{{reference}}}"


def _trace(value: str) -> str:
    return f"~{digest(value)[:4]}"


def expand(setting: str) -> str:
    """A header or variable as it is sent: `${NAME}` comes from the environment."""
    return REFERENCE.sub(lambda match: _look_up(match[1]), setting)


def _look_up(reference: str) -> str:
    if reference in _literals:
        return _literals[reference]
    if aside := _ASIDE.fullmatch(reference):
        return remember(_read_back(**aside.groupdict()), surely=not aside["trace"])
    if reference not in os.environ:
        raise BadInput(f"The variable {reference} is not set. Run: export {reference}=<its value>")
    value = os.environ[reference].strip()
    return remember(value, surely=not value.isalpha() or bool(KEY_LIKE_NAME.search(reference)))


def _read_back(file: str, commit: str | None, place: str, trace: str | None) -> str:
    gone = BadInput(f"{file} no longer holds {place} as it was. That may be a key, and so was not stored. Restore it.")
    try:
        tree: Tree = Commit(commit, Path(file).parent) if commit else DISK
        reader = Reader(read_document(Path(file), tree), tree)
        value: Any = reader.document.data
        steps: list[str | int] = []
        for step in place.split("/"):
            steps.append(int(step) if isinstance(value, list) else step)
            value = (with_merges(value) if isinstance(value, dict) else value)[steps[-1]]
        text = reader.read(str, value, tuple(steps)).strip()
    except LookupError, TypeError, ValueError, BadInput:
        raise gone from None
    if trace not in (None, _trace(text)):
        raise gone
    return text


def hide(text: str) -> str:
    """An error message with every known key masked."""
    for key in _keys:
        if key in text:
            long = len(key) >= SHORTEST_HIDDEN_IN_ANSWERS
            text = text.replace(key, MASK) if long else re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", MASK, text)
    return text


def scrub[T](record: T) -> T:
    """A record or text with every known key masked, at any depth."""
    if not _encoded_keys:
        return record
    encoded = msgspec.json.encode(record)
    if not any(map(encoded.__contains__, _encoded_keys)):
        return record
    return msgspec.convert(_masked(msgspec.json.decode(encoded)), type(record))


def _masked(value: Any) -> Any:
    if isinstance(value, str):
        for key in _long_keys:
            value = value.replace(key, MASK)
    elif isinstance(value, list):
        return [_masked(item) for item in value]
    elif isinstance(value, dict):
        return {_masked(name): _masked(item) for name, item in value.items()}
    return value


def hidden_in_answers() -> list[str]:
    """The keys that a stream must not let through in pieces."""
    return _long_keys
