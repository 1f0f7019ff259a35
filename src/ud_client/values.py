"""Values as the API takes them."""

from collections.abc import Iterable, Mapping

from ud_proto.api.payloads import ValueInput
from ud_proto.plain_values import Scalar as Scalar
from ud_proto.plain_values import one_or_several
from ud_proto.plain_values import to_text as to_text

Value = Scalar | ValueInput
Values = Value | Iterable[Value]


def with_meta(value: Scalar, /, **meta: Scalar | Iterable[Scalar]) -> ValueInput:
    """A value and its metadata: ``with_meta("/Sales/Kit", expiry=tomorrow)``."""
    texts = {key: [held.value for held in to_inputs(given)] for key, given in meta.items()}
    return ValueInput(to_text(value), texts or None)


def to_inputs(values: Values) -> list[ValueInput]:
    """One value or several."""
    return [
        value if isinstance(value, ValueInput) else ValueInput(to_text(value))
        for value in one_or_several(values)
    ]


def to_attributes(attributes: Mapping[str, Values] | None) -> dict[str, list[ValueInput]]:
    if not (attributes is None or isinstance(attributes, Mapping)):
        raise TypeError(f"attributes should be a mapping, not {type(attributes).__name__}")
    return {name: to_inputs(values) for name, values in (attributes or {}).items()}
