"""Python's own values as the directory's text, and back."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, Protocol
from uuid import UUID


class Identified(Protocol):
    @property
    def id(self) -> str: ...


Native = str | int | bool | datetime
Scalar = Native | UUID | Identified


def to_text(value: Scalar) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | UUID):
        return str(value)
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(f"{value} has no time zone, so it names no moment")
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if isinstance(getattr(value, "id", None), str):
        return value.id
    raise TypeError(f"a value is a str, int, bool, datetime or object, not {type(value).__name__}")


def from_text(text: str, syntax: str | None) -> Native:
    if syntax == "integer":
        return int(text)
    if syntax == "boolean":
        return text.lower() == "true"
    if syntax == "timestamp":
        return datetime.fromisoformat(text)
    return text


def one_or_several(values: object) -> Iterable[Any]:
    """Text is one value, and not its characters."""
    is_single = isinstance(values, str | bytes | bytearray | Mapping)
    return values if isinstance(values, Iterable) and not is_single else [values]
