"""Finding keys, and keeping them out of everything that is stored or shown."""

import os
import re
import warnings
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from swapgate.core.errors import BadInput

T = TypeVar("T")

MASK = "[key hidden]"
KEY_LIKE_NAME = re.compile(r"auth|key|token|secret|passw|credential|cookie|signature", re.IGNORECASE)
REFERENCE = re.compile(r"\$\{([^}]+)\}")
# Local servers take placeholders such as "ollama" for a key. Hiding those in answers would damage the answers.
SHORTEST_HIDDEN_IN_ANSWERS = 8

_keys: list[str] = []
_long_keys: list[str] = []
_encoded_keys: list[bytes] = []
_literals: dict[str, str] = {}


class SwapgateWarning(UserWarning):
    """Something that the user should know, and that stops nothing."""


def remember(key: str) -> str:
    """Hide this value from now on, wherever it turns up."""
    for form in (key, re.sub(r"^(Bearer|Basic|Api-Key|Token) +", "", key, flags=re.IGNORECASE)):
        if len(form) >= 3 and form not in _keys:
            _hide_only([*_keys, form])
    return key


def forget(key: str) -> None:
    """Stop looking for a token that has expired, so that the search does not grow for ever."""
    _hide_only([known for known in _keys if known != key])


def _hide_only(keys: list[str]) -> None:
    # The longest first, in case one key holds another.
    _keys[:] = sorted(keys, key=len, reverse=True)
    _long_keys[:] = [key for key in _keys if len(key) >= SHORTEST_HIDDEN_IN_ANSWERS]
    _encoded_keys[:] = [msgspec.json.encode(key)[1:-1] for key in _long_keys]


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


def set_aside(literal: str, file: Path, place: tuple[str | int, ...]) -> str:
    """Swap a key that was typed into a file for a reference to that place, which is safe to store."""
    reference = f"{file}#{'/'.join(map(str, place))}"
    _literals[reference] = remember(literal)
    return f"${{{reference}}}"


def expand(setting: str) -> str:
    """A header or variable as it is sent: `${NAME}` comes from the environment."""
    return REFERENCE.sub(lambda match: remember(_look_up(match[1])), setting)


def _look_up(reference: str) -> str:
    reference = re.sub(r"~\w{4}$", "", reference)
    if reference in _literals:
        return _literals[reference]
    if "#" not in reference:
        if reference not in os.environ:
            raise BadInput(f"The variable {reference} is not set. Run: export {reference}=<its value>")
        return os.environ[reference]
    from swapgate.core.documents import read_document

    file, _, place = reference.rpartition("#")
    try:
        value = read_document(Path(file)).data
        for step in place.split("/"):
            value = value[int(step) if isinstance(value, list) else step]
    except (LookupError, TypeError, BadInput):
        raise BadInput(
            f"{file} no longer holds {place}, which may be a key and so was not stored. Restore it."
        ) from None
    return str(value)


def hide(text: str) -> str:
    """An error message with every known key masked."""
    for key in _keys:
        if key in text:
            long = len(key) >= SHORTEST_HIDDEN_IN_ANSWERS
            text = text.replace(key, MASK) if long else re.sub(rf"(?<!\w){re.escape(key)}(?!\w)", MASK, text)
    return text


def scrub(record: T) -> T:
    """A record or text with every known key masked, at any depth."""
    if not _encoded_keys:
        return record
    encoded = msgspec.json.encode(record)
    if not any(key in encoded for key in _encoded_keys):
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
