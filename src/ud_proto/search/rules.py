"""Matching rules: how an assertion compares with the stored values of each syntax."""

import re
from base64 import b64encode
from collections.abc import Callable
from unicodedata import normalize

from attrs import frozen

from ud_proto.naming import fold
from ud_proto.schema.model import AttributeDef
from ud_proto.syntax import SYNTAXES, parse_timestamp
from ud_proto.syntax.generalized_time import from_generalized_time


@frozen
class Rule:
    """``stored_form`` reads an assertion value, and raises ``SyntaxViolation``.

    The others map a stored form to what equality, ordering and substring matching compare. A
    filter that needs one that is None is Undefined.
    """

    name: str  # of its equality rule in LDAP
    stored_form: Callable[[str], str]
    key: Callable[[str], str] = str
    rank: Callable[[str], str] | Callable[[str], int] | None = None
    piece: Callable[[str], str] | None = None


_SPACES = re.compile("  +")


def _caseless_piece(text: str) -> str:
    # Composed again, or "e*" would match the first half of an "é".
    folded = text.lower() if text.isascii() else normalize("NFC", fold(text))
    return _SPACES.sub(" ", folded) if "  " in folded else folded


def _caseless_key(text: str) -> str:
    """As RFC 4518 says, spaces at the ends do not count, and a run of them counts once."""
    return _caseless_piece(text).strip(" ")


def _telephone_key(text: str) -> str:
    return fold(text).replace(" ", "").replace("-", "")


def _timestamp(text: str) -> str:
    return SYNTAXES["timestamp"](text) if ":" in text else from_generalized_time(text)


def _base64(text: str) -> str:
    return b64encode(text.encode(errors="surrogateescape")).decode()


CASELESS = Rule(
    "caseIgnoreMatch", SYNTAXES["string"], _caseless_key, _caseless_key, _caseless_piece
)
EXACT = Rule("caseExactMatch", SYNTAXES["string"], str, str, str)
TELEPHONE = Rule(
    "telephoneNumberMatch", SYNTAXES["string"], _telephone_key, _telephone_key, _telephone_key
)
INTEGER = Rule("integerMatch", SYNTAXES["integer"], rank=int)
BOOLEAN = Rule("booleanMatch", SYNTAXES["boolean"])
TIMESTAMP = Rule("generalizedTimeMatch", _timestamp, rank=parse_timestamp)
GUID = Rule("uuidMatch", SYNTAXES["reference"])
REFERENCE = Rule("distinguishedNameMatch", SYNTAXES["reference"])
BINARY = Rule("octetStringMatch", _base64)

RULE_OF_SYNTAX = {
    "integer": INTEGER,
    "boolean": BOOLEAN,
    "timestamp": TIMESTAMP,
    "reference": REFERENCE,
}


def rule_of(definition: AttributeDef) -> Rule:
    if definition.syntax in RULE_OF_SYNTAX:
        return RULE_OF_SYNTAX[definition.syntax]
    if definition.binary:
        return BINARY
    if definition.name == "Std-telephoneNumber":
        return TELEPHONE
    return CASELESS if definition.caseless else EXACT
