"""A tool's parameters in the narrow form that GigaChat takes. Calls are still held to the whole schema."""

from typing import Any

import msgspec

Schema = dict[str, Any]

_LEFT_OUT = ("$ref", "$defs", "definitions", "$schema", "additionalProperties", "nullable")
_TYPES = {bool: "boolean", int: "integer", float: "number"}


def plain_schema(parameters: Schema) -> Schema:
    """No references or unions, one type everywhere, `properties` on every object, and only text in an `enum`."""
    return _plain({"type": "object"} | parameters, parameters, ())


def _plain(schema: Any, root: Schema, inside: tuple[str, ...]) -> Schema:
    schema = _mapping(schema)
    plain = {key: value for key, value in schema.items() if key not in _LEFT_OUT}
    if isinstance(reference := schema.get("$ref"), str):
        section, _, name = reference.removeprefix("#/").partition("/")
        target = None if reference in inside else _mapping(root.get(section)).get(name)
        return _plain((_mapping(target) or {"type": "object"}) | plain, root, (*inside, reference))
    for union in ("allOf", "anyOf", "oneOf"):
        if choices := [_mapping(choice) for choice in plain.pop(union, ())]:
            first = next((choice for choice in choices if choice.get("type") != "null"), {})
            return _plain(first | plain, root, inside)
    values = [plain.pop("const")] if "const" in plain else plain.pop("enum", ())
    values = [value for value in values if value is not None]
    plain["type"] = _one_type(plain, values)
    if not all(isinstance(value, str) for value in values):
        plain["description"] = f"{plain.get('description', '')} One of: {msgspec.json.encode(values).decode()}".strip()
    elif values:
        plain["enum"] = values
    if plain["type"] == "object":
        plain["properties"] = {name: _plain(part, root, inside) for name, part in plain.get("properties", {}).items()}
    if "items" in plain:
        plain["items"] = _plain(plain["items"], root, inside)
    return plain


def _one_type(schema: Schema, values: list[Any]) -> str:
    stated = schema.get("type", [])
    for kind in [stated] if isinstance(stated, str) else stated:
        if kind != "null":
            return str(kind)
    if values:
        return _TYPES.get(type(values[0]), "string")
    return "object" if "properties" in schema else "array" if "items" in schema else "string"


def _mapping(schema: Any) -> Schema:
    """A schema may be just `true`."""
    return schema if isinstance(schema, dict) else {}
