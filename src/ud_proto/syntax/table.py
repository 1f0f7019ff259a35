"""Each syntax by name, as a function from a given value to its stored form."""

from collections.abc import Callable

from ud_proto.syntax.endpoints import parse_endpoint
from ud_proto.syntax.public_keys import parse_public_key
from ud_proto.syntax.scalars import check_string, parse_boolean, parse_integer, parse_reference
from ud_proto.syntax.timestamps import format_timestamp, parse_timestamp


def _endpoint_as_written(text: str) -> str:
    # "dc1" and "dc1:5390" stay two values: interpreting endpoints is the dialler's job.
    parse_endpoint(text)
    return text


# Every function raises SyntaxViolation. Where values have several spellings it picks one, so
# that exact matching compares what the values mean.
SYNTAXES: dict[str, Callable[[str], str]] = {
    "string": check_string,
    "integer": lambda text: str(parse_integer(text)),
    "boolean": lambda text: "true" if parse_boolean(text) else "false",
    "timestamp": lambda text: format_timestamp(parse_timestamp(text)),
    "reference": parse_reference,
    "endpoint": _endpoint_as_written,
    "publicKey": lambda text: str(parse_public_key(text)),
}
