"""Python values as the API's text, and back."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from uuid import UUID

from ud_client.targets import Identified
from ud_proto.api.payloads import ValueInput

Native = str | int | bool | datetime
Scalar = Native | UUID | Identified
Value = Scalar | ValueInput
Values = Value | Iterable[Value]


def with_meta(value: Scalar, /, **meta: Scalar | Iterable[Scalar]) -> ValueInput:
    """A value and its metadata: ``with_meta("/Sales/Kit", expiry=tomorrow)``."""
    texts = {key: [held.value for held in to_inputs(given)] for key, given in meta.items()}
    return ValueInput(to_text(value), texts or None)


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


def to_inputs(values: Values) -> list[ValueInput]:
    """One value or several."""
    is_single = isinstance(values, str | bytes | bytearray | Mapping)
    several = values if isinstance(values, Iterable) and not is_single else [values]
    return [
        value if isinstance(value, ValueInput) else ValueInput(to_text(value))  # type: ignore[arg-type]
        for value in several
    ]


def to_attributes(attributes: Mapping[str, Values] | None) -> dict[str, list[ValueInput]]:
    return {name: to_inputs(values) for name, values in (attributes or {}).items()}


def from_text(text: str, syntax: str | None) -> Native:
    if syntax == "integer":
        return int(text)
    if syntax == "boolean":
        return text.lower() == "true"
    if syntax == "timestamp":
        return datetime.fromisoformat(text)
    return text
