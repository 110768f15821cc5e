"""Kinds of field that several files share."""

import os
import re
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from swapgate.core import secrets
from swapgate.core.files.documents import Place
from swapgate.core.files.reader import Reader, resolved_by
from swapgate.core.programs import attach_function

# Headers and variables that choose behaviour or an account, and are never keys.
_PLAIN_SETTINGS = frozenset(
    "accept anthropic-beta anthropic-version content-type http-referer openai-beta openai-organization "
    "openai-project user-agent x-data-logging-enabled x-folder-id x-title home path tmpdir lang codex_home "
    "claude_config_dir anthropic_base_url openai_base_url".split()
)


class Spec(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Part of a user's file. A mistyped key is an error, so it cannot switch anything off."""


def _local_path(value: Any, reader: Reader, place: Place) -> str:
    return str(reader.locate(value, place))


def _is_host(name: str) -> bool:
    return bool(re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[0-9a-f.]*:[\w:.%]+", name))


def _url(value: Any, reader: Reader, place: Place) -> str:
    try:
        parts = urlsplit(url := str(value).strip())
        valid = parts.scheme in ("http", "https") and parts.port != 0 and _is_host(parts.hostname or "")
    except ValueError:
        valid = False
    if not valid:
        raise reader.error(place, "this is not a web address. Write it in full, as in http://127.0.0.1:8080/v1.")
    names = [name for name, _ in parse_qsl(parts.query)]
    # Azure calls its keys `code` and `sig`.
    if "@" in parts.netloc or any(name in ("code", "sig") or secrets.KEY_LIKE_NAME.search(name) for name in names):
        raise reader.error(place, "this address holds a key, and would be stored. Use `key_env` or `headers`.")
    return url


def _settings(value: Any, reader: Reader, place: Place) -> Any:
    """Any header or variable may hold a key, so its value stays in the user's file unless it plainly does not."""
    settings = reader.resolve(dict[str, str], value, place)
    for name, text in settings.items() if isinstance(settings, dict) else ():
        if not isinstance(text, str):
            continue
        settings[name] = text = text.strip()
        key_like = bool(secrets.KEY_LIKE_NAME.search(name))
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
            raise reader.error(place, "a name here holds a space or a sign. Write each as `Name: value`.")
        if place[-1] == "headers" and re.search(r"[\0\r\n]", text):
            raise reader.error((*place, name), "a header cannot hold a line break. Remove it.")
        typed, references = secrets.REFERENCE.subn(" ", text)
        if key_like and references and secrets.RANDOM_RUN.search(typed):
            raise reader.error((*place, name), "a key is typed beside ${…} and would be stored. Use a variable.")
        is_plain = references or name.lower() in _PLAIN_SETTINGS
        if not is_plain and (key_like or len(text) >= secrets.SHORTEST_HIDDEN_IN_ANSWERS):
            file = reader.document.path.absolute()
            settings[name] = secrets.set_aside(text, file, (*place, name), reader.tree, surely=key_like)
    return settings


def _variable(value: Any, reader: Reader, place: Place) -> str:
    """Many keys would pass for a name, and would then be printed as a variable that is not set."""
    name = reader.read(str, value, place)
    pasted = name not in os.environ and re.search(r"(?=[A-Za-z]{0,19}\d)[A-Za-z0-9]{20}|^hf_[A-Za-z]{30}", name)
    if pasted or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", name):
        raise reader.error(place, "`key_env` takes the name of a variable, such as LLM_KEY, and never the key itself.")
    return name


def _key_file(value: Any, reader: Reader, place: Place) -> str:
    path = reader.locate(value, place)
    if re.fullmatch(r"sk-[\w-]+|[\w+=-]{24,}", value) and not os.path.exists(path):
        raise reader.error(place, "there is no such file. `key_file` takes a file's path, and never the key itself.")
    return str(path)


LocalPath = Annotated[str, resolved_by(_local_path)]
Variable = Annotated[str, resolved_by(_variable)]
KeyFile = Annotated[str, resolved_by(_key_file)]
Url = Annotated[str, resolved_by(_url)]
Function = Annotated[str, resolved_by(attach_function)]
Settings = Annotated[dict[str, str], resolved_by(_settings)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
Count = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
