"""A schema that fits some data: its fields and their types, with nothing required."""

from typing import Any

import orjson

from ud_proto.records import hash_of
from ud_proto.records.schemas import MAX_SCHEMA_BYTES

_MAX_DEPTH = 8
# An object with more keys than this is taken for a map, whose keys are data.
_MAX_FIELDS = 500
_NAMES: dict[type, str] = {
    dict: "object",
    list: "array",
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    type(None): "null",
}


def marked(schema: dict[str, Any]) -> dict[str, Any]:
    """With a comment that says it was inferred, and that stops matching once someone edits it."""
    rest = {name: member for name, member in schema.items() if name != "$comment"}
    return {"$comment": f"Inferred from the records ({hash_of(rest)[:8]})", **rest}


def is_inferred(schema: dict[str, Any]) -> bool:
    return schema == marked(schema)


class Shape:
    """What has been seen at one place in the data."""

    __slots__ = ("fields", "items", "kinds")

    def __init__(self) -> None:
        self.kinds: set[type] = set()
        self.fields: dict[str, Shape] | None = {}
        self.items: Shape | None = None

    def add(self, value: Any, depth: int = _MAX_DEPTH) -> None:
        kind = type(value)
        self.kinds.add(kind)
        if kind is dict and depth and (fields := self.fields) is not None:
            for name, member in value.items():
                (fields.get(name) or fields.setdefault(name, Shape())).add(member, depth - 1)
            if len(fields) > _MAX_FIELDS:
                self.fields = None
        elif kind is list and depth and value:
            self.items = items = self.items or Shape()
            for item in value:
                items.add(item, depth - 1)

    def schema(self) -> dict[str, Any]:
        """As deep as fits in the limit on a schema's size."""
        for depth in range(_MAX_DEPTH, -1, -1):
            schema = self._described(depth)
            if len(orjson.dumps(schema)) < MAX_SCHEMA_BYTES // 2:
                break
        return schema

    def _described(self, depth: int) -> dict[str, Any]:
        names = sorted({_NAMES[kind] for kind in self.kinds})
        schema: dict[str, Any] = {"type": names[0] if len(names) == 1 else names}
        if depth and self.fields:
            schema["properties"] = {
                name: shape._described(depth - 1) for name, shape in self.fields.items()
            }
        if depth and self.items:
            schema["items"] = self.items._described(depth - 1)
        return schema
