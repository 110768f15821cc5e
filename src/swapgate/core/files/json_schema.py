"""The JSON Schema of a file, made from its type. It takes the spellings that `reader` takes."""

import inspect
from typing import Any

import msgspec
from msgspec import inspect as types

from swapgate.core.files.scalars import TRUTH_WORDS

Schema = dict[str, Any]

# The draft that editors support best.
DRAFT = "http://json-schema.org/draft-07/schema#"
PATH: Schema = {"type": "string", "minLength": 1, "description": "A path, relative to this file."}
_FROM_FILE: Schema = {
    "type": "object",
    "properties": {"file": PATH},
    "required": ["file"],
    "additionalProperties": False,
}
_SPELT_NUMBER = r"^\s*[-+−]?[.,]?\d[\d\s'’.,]*([eE][-+]?\d+)?\s*$"
_SPELT_TRUTH = "|".join("".join(f"[{letter}{letter.upper()}]" for letter in word) for word in TRUTH_WORDS)
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def any_of(*options: Schema) -> Schema:
    return {"anyOf": list(options)}


class SchemaWriter:
    """`written_as` gives, by a type and a field's name, what users write where that is not what the type keeps.

    That is a schema, a type, or a tuple of either. The name "" adds another way to write the whole type.
    """

    def __init__(self, written_as: dict[tuple[type, str], Any]) -> None:
        self._written_as = written_as
        self.definitions: dict[str, Schema] = {}

    def of(self, kind: Any, partial: bool = False) -> Schema:
        """With `partial`, mappings may leave out required keys, since another file may give them."""
        if isinstance(kind, dict):
            return kind
        if isinstance(kind, tuple):
            return any_of(*(self.of(option) for option in kind))
        return self._schema(types.type_info(kind), partial)

    def _schema(self, kind: types.Type, partial: bool) -> Schema:
        match kind:
            case types.Metadata(extra={"step": _}, type=types.StrType()):
                return {"type": "string", "minLength": 1}
            case types.Metadata():
                return self._schema(kind.type, partial)
            case types.StrType():
                limits = _stated(minLength=kind.min_length, maxLength=kind.max_length, pattern=kind.pattern)
                return any_of({"type": ["string", "number", "boolean"], **limits}, _FROM_FILE)
            case types.BoolType():
                return {"type": ["boolean", "string", "integer"], "pattern": rf"^\s*({_SPELT_TRUTH})\s*$"}
            case types.IntType() | types.FloatType():
                bounds = _stated(**{word: getattr(kind, name) for name, word in _BOUNDS.items()})
                number = "integer" if isinstance(kind, types.IntType) else "number"
                return {"type": [number, "string"], "pattern": _SPELT_NUMBER, **bounds}
            case types.NoneType():
                return {"type": "null"}
            case types.DateType():
                return {"type": "string", "format": "date"}
            case types.LiteralType():
                return {"enum": list(kind.values)}
            case types.VarTupleType() | types.ListType():
                return self._list(kind)
            case types.DictType():
                values = self._schema(kind.value_type, partial)
                return {"type": "object", "additionalProperties": values, **_stated(minProperties=kind.min_length)}
            case types.StructType():
                return self._struct(kind, partial)
            case types.UnionType():
                if all(isinstance(option, types.StructType) and option.tag_field for option in kind.types):
                    return self._tagged([o for o in kind.types if isinstance(o, types.StructType)], partial)
                return any_of(*(self._schema(option, partial) for option in kind.types))
            case types.AnyType():
                return {}
        raise TypeError(f"no schema is known for {kind}")

    def _list(self, kind: types.VarTupleType | types.ListType) -> Schema:
        item = self._schema(kind.item_type, partial=False)
        options = kind.item_type.types if isinstance(kind.item_type, types.UnionType) else (kind.item_type,)
        # In a list of text, `null` is a word.
        listed = any_of(item, {"type": "null"}) if any(isinstance(o, types.StrType) for o in options) else item
        whole = {"type": "array", "items": listed, **_stated(minItems=kind.min_length)}
        return whole if (kind.min_length or 0) > 1 else any_of(whole, {"allOf": [item], "not": {"type": "array"}})

    def _struct(self, kind: types.StructType, partial: bool) -> Schema:
        name = kind.cls.__name__.lstrip("_") + "Part" * partial
        if name not in self.definitions:
            fields = [field for field in kind.fields if field.name != "attachments"]
            properties = {field.encode_name: self._field(kind.cls, field, partial) for field in fields}
            if kind.tag_field:
                properties[kind.tag_field] = {"const": kind.tag}
            schema = {
                "type": "object",
                "properties": properties,
                "additionalProperties": not kind.forbid_unknown_fields,
            }
            required = [field.encode_name for field in fields if field.required and not partial]
            description = inspect.cleandoc(kind.cls.__doc__ or "")
            self.definitions[name] = schema | _stated(required=required or None, description=description or None)
        reference = {"$ref": f"#/definitions/{name}"}
        short = self._written_as.get((kind.cls, ""))
        return reference if short is None else any_of(reference, self.of(short))

    def _field(self, owner: type, field: types.Field, partial: bool) -> Schema:
        keys = [(base, field.name) for base in owner.__mro__ if (base, field.name) in self._written_as]
        schema = self.of(self._written_as[keys[0]]) if keys else self._schema(field.type, partial)
        has_default = field.default is not msgspec.NODEFAULT and isinstance(field.default, str | int | float)
        return schema | {"default": field.default} if has_default else schema

    def _tagged(self, kinds: list[types.StructType], partial: bool) -> Schema:
        """Without a tag it is the first kind or, in a partial file, whichever kind the other file names."""
        field = str(kinds[0].tag_field)
        each = {kind.tag: self._struct(kind, partial) for kind in kinds}
        rules = [
            {"if": {"properties": {field: {"const": tag}}, "required": [field]}, "then": schema}
            for tag, schema in each.items()
        ]
        untagged = any_of(*each.values()) if partial else each[kinds[0].tag]
        rules.append({"if": {"not": {"required": [field]}}, "then": untagged})
        return {"type": "object", "properties": {field: {"enum": list(each)}}, "allOf": rules}


def _stated(**keywords: Any) -> Schema:
    return {name: value for name, value in keywords.items() if value is not None}
