"""What differs between two bundles."""

import msgspec

from swapgate.core.nested import leaves
from swapgate.core.spec.bundle import Bundle

# A model comes with the way to reach it.
_PART_OF_THE_MODEL = ("model", "kind", "base_url", "script")
_SECTIONS = ("guard", "knowledge", "reminders")
_LONGEST_SHOWN = 60


class Difference(msgspec.Struct, frozen=True):
    setting: str
    change: str
    is_model: bool


def differences(baseline: Bundle, candidate: Bundle) -> list[Difference]:
    old, new = _settings(baseline), _settings(candidate)
    # A section that only one side has is one difference, not one for each of its keys.
    whole = ({path[0] for path in old} ^ {path[0] for path in new}).intersection(_SECTIONS)
    sections = [Difference(name, "removed" if getattr(baseline, name) else "added", False) for name in sorted(whole)]
    return [
        Difference(
            ".".join(path), _change(old.get(path), new.get(path)), path[0] == "engine" and path[1] in _PART_OF_THE_MODEL
        )
        for path in dict.fromkeys([*old, *new])
        if old.get(path) != new.get(path) and path[0] not in whole
    ] + sections


def _settings(bundle: Bundle) -> dict[tuple[str, ...], str]:
    content = bundle.identity()
    if "tools" in content:
        content["tools"] = {tool["name"]: msgspec.json.encode(tool, order="sorted") for tool in content["tools"]}
    if "script" in content["engine"]:
        content["engine"]["script"] = msgspec.json.encode(content["engine"]["script"], order="sorted")
    return {path: value if isinstance(value, str) else _as_typed(value) for path, value in leaves(content)}


def _as_typed(value: object) -> str:
    return msgspec.json.encode(value, order="sorted").decode()


def _change(old: str | None, new: str | None) -> str:
    if max(len(old or ""), len(new or "")) > _LONGEST_SHOWN:
        return "added" if old is None else "removed" if new is None else "changed"
    return f"{'not set' if old is None else old} → {'not set' if new is None else new}"
