"""The seven value syntaxes."""

from ud_proto.syntax.endpoints import GIP_PORT, Endpoint, parse_endpoint
from ud_proto.syntax.public_keys import PublicKey, parse_public_key
from ud_proto.syntax.scalars import MAX_VALUE_BYTES, parse_boolean, parse_integer
from ud_proto.syntax.table import SYNTAXES
from ud_proto.syntax.timestamps import format_timestamp, parse_timestamp

__all__ = [
    "GIP_PORT",
    "MAX_VALUE_BYTES",
    "SYNTAXES",
    "Endpoint",
    "PublicKey",
    "format_timestamp",
    "parse_boolean",
    "parse_endpoint",
    "parse_integer",
    "parse_public_key",
    "parse_timestamp",
]
