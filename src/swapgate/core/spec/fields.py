"""Kinds of field that several files share."""

from typing import Annotated, Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from swapgate.core import secrets
from swapgate.core.digest import digest
from swapgate.core.documents import Place
from swapgate.core.programs import attach_function
from swapgate.core.reader import Reader, resolved_by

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


def _url(value: Any, reader: Reader, place: Place) -> str:
    try:
        parts = urlsplit(url := str(value).strip())
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise reader.error(place, "this is not a web address. Write it in full, as in http://127.0.0.1:8080/v1.")
    if parts.username or any(secrets.KEY_LIKE_NAME.search(name) for name, _ in parse_qsl(parts.query)):
        raise reader.error(place, "this address holds a key, and would be stored. Use `key_env` or `headers`.")
    return url


def _settings(value: Any, reader: Reader, place: Place) -> Any:
    """Any header or variable may hold a key, so its value stays in the user's file unless it plainly does not."""
    settings = reader.resolve(dict[str, str], value, place)
    for name, text in settings.items() if isinstance(settings, dict) else ():
        if not isinstance(text, str) or secrets.REFERENCE.search(text) or name.lower() in _PLAIN_SETTINGS:
            continue
        key_like = secrets.KEY_LIKE_NAME.search(name)
        if key_like or len(text) >= secrets.SHORTEST_HIDDEN_IN_ANSWERS:
            reference = secrets.set_aside(text, reader.document.path.absolute(), (*place, name))
            # A value that may steer the answer leaves a trace in the hash: too short to reveal it.
            settings[name] = reference if key_like else f"{reference[:-1]}~{digest(text)[:4]}}}"
    return settings


LocalPath = Annotated[str, resolved_by(_local_path)]
Url = Annotated[str, resolved_by(_url)]
Function = Annotated[str, resolved_by(attach_function)]
Settings = Annotated[dict[str, str], resolved_by(_settings)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]
Count = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
