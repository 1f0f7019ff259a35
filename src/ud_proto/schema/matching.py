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
class MatchingRule:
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
_BARE_OFFSET = re.compile(r"([+-]\d\d)(\d\d)\Z")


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
    """A generalized time, or RFC 3339 with or without the colon in its offset."""
    if text[:10].isdecimal():
        return from_generalized_time(text)
    return SYNTAXES["timestamp"](_BARE_OFFSET.sub(r"\1:\2", text))


def _base64(text: str) -> str:
    return b64encode(text.encode(errors="surrogateescape")).decode()


CASELESS = MatchingRule(
    "caseIgnoreMatch", SYNTAXES["string"], _caseless_key, _caseless_key, _caseless_piece
)
EXACT = MatchingRule("caseExactMatch", SYNTAXES["string"], str, str, str)
TELEPHONE = MatchingRule(
    "telephoneNumberMatch", SYNTAXES["string"], _telephone_key, _telephone_key, _telephone_key
)
INTEGER = MatchingRule("integerMatch", SYNTAXES["integer"], rank=int)
BOOLEAN = MatchingRule("booleanMatch", SYNTAXES["boolean"])
TIMESTAMP = MatchingRule("generalizedTimeMatch", _timestamp, rank=parse_timestamp)
GUID = MatchingRule("uuidMatch", SYNTAXES["reference"])
REFERENCE = MatchingRule("distinguishedNameMatch", SYNTAXES["reference"])
BINARY = MatchingRule("octetStringMatch", _base64)

_SPECIAL_RULES = {TELEPHONE.name: TELEPHONE}
RULE_OF_SYNTAX = {
    "integer": INTEGER,
    "boolean": BOOLEAN,
    "timestamp": TIMESTAMP,
    "reference": REFERENCE,
}


# By name, each rule's OID and the number of its assertion syntax under RFC 4517's arc.
MATCHING_RULES = {
    "distinguishedNameMatch": ("2.5.13.1", 12),
    "caseIgnoreMatch": ("2.5.13.2", 15),
    "caseExactMatch": ("2.5.13.5", 15),
    "booleanMatch": ("2.5.13.13", 7),
    "integerMatch": ("2.5.13.14", 27),
    "octetStringMatch": ("2.5.13.17", 40),
    "telephoneNumberMatch": ("2.5.13.20", 50),
    "generalizedTimeMatch": ("2.5.13.27", 24),
    "uuidMatch": ("1.3.6.1.1.16.2", 15),
    "integerBitAndMatch": ("1.2.840.113556.1.4.803", 27),
    "integerBitOrMatch": ("1.2.840.113556.1.4.804", 27),
    "inChainMatch": ("1.2.840.113556.1.4.1941", 12),
}


def rule_of(definition: AttributeDef) -> MatchingRule:
    if definition.syntax in RULE_OF_SYNTAX:
        return RULE_OF_SYNTAX[definition.syntax]
    if definition.binary:
        return BINARY
    if definition.policy.matching:
        return _SPECIAL_RULES[definition.policy.matching]
    return CASELESS if definition.caseless else EXACT


def ldap_syntax(definition: AttributeDef) -> str:
    """One of ours, or ``binary``."""
    return "binary" if definition.binary and not definition.is_reference else definition.syntax
