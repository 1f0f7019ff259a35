"""Matching rules: how an assertion compares with the stored values of each syntax (RFC 4517)."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from enum import Enum
from functools import lru_cache
from typing import Final, NamedTuple

from attrs import evolve, frozen

from ud_proto.errors import InvalidName, SyntaxViolation
from ud_proto.naming import Rdn, parse_dn
from ud_proto.naming.preparation import caseless_key, caseless_piece, exact_key, exact_piece
from ud_proto.schema.ldap_attributes import ValueType, standard_attribute, usual_type
from ud_proto.schema.model import AttributeDef
from ud_proto.syntax import SYNTAXES, parse_timestamp
from ud_proto.syntax.generalized_time import from_generalized_time


@frozen
class MatchingRule:
    """``stored_form`` reads an assertion value, and raises ``SyntaxViolation``.

    The next three map a stored form to what equality, ordering and substring matching compare. A
    filter that needs one that is None is Undefined. ``rank`` raises ``SyntaxViolation`` for a
    value that has no place in the order. A filter may name any rule of the attribute's ``family``.
    """

    name: str  # of its equality rule in LDAP
    family: str
    stored_form: Callable[[str], str] = SYNTAXES["string"]
    key: Callable[[str], str] = str
    rank: Callable[[str], str] | Callable[[str], int] | Callable[[str], bytes] | None = None
    piece: Callable[[str], str] | None = None


_BARE_OFFSET = re.compile(r"([+-]\d\d)(\d\d)\Z")
_NOT_IN_NUMBERS = re.compile("[ \\-\u058a\u2010\u2011\u2212]")


def _telephone_key(text: str) -> str:
    return _NOT_IN_NUMBERS.sub("", caseless_piece(text))


def _digits_key(text: str) -> str:
    return text.replace(" ", "")


def _lines_key(text: str) -> str:
    return "$".join(map(caseless_key, text.split("$")))


def _timestamp(text: str) -> str:
    """A generalized time, or RFC 3339 with or without the colon in its offset."""
    if text[:10].isdecimal():
        return from_generalized_time(text)
    return SYNTAXES["timestamp"](_BARE_OFFSET.sub(r"\1:\2", text))


def _base64(text: str) -> str:
    return b64encode(text.encode(errors="surrogateescape")).decode()


def _octets(value: str) -> bytes:
    try:
        return b64decode(value)
    except ValueError:
        raise SyntaxViolation("the value is not base64") from None


def rdn_key(rdn: Rdn) -> tuple[tuple[str, str], ...]:
    """Equal for the spellings of one RDN, whose parts have no order."""
    if not rdn.others:
        return (pair_key(rdn.type, rdn.value),)
    return tuple(sorted(pair_key(*pair) for pair in (rdn[:2], *rdn.others)))


def pair_key(type_: str, value: str) -> tuple[str, str]:
    kind, key = _naming_rule(type_)
    return kind, key(value)


@lru_cache(maxsize=64)
def _naming_rule(type_: str) -> tuple[str, Callable[[str], str]]:
    standard = standard_attribute(type_)
    is_exact = standard is not None and standard.type.equality.startswith("caseExact")
    return usual_type(type_), exact_key if is_exact else caseless_key


def _dn_text(text: str) -> str:
    try:
        parse_dn(SYNTAXES["string"](text))
    except InvalidName as error:
        raise SyntaxViolation(str(error)) from None
    return text


def _dn_key(text: str) -> str:
    try:
        return repr([*map(rdn_key, parse_dn(text))])
    except InvalidName:  # the JSON API takes any text
        return text


def _text_rule(name: str, key: Callable[[str], str], piece: Callable[[str], str]) -> MatchingRule:
    return MatchingRule(name, "text", key=key, rank=key, piece=piece)


CASELESS = _text_rule("caseIgnoreMatch", caseless_key, caseless_piece)
EXACT = _text_rule("caseExactMatch", exact_key, exact_piece)
TELEPHONE = _text_rule("telephoneNumberMatch", _telephone_key, _telephone_key)
INTEGER = MatchingRule("integerMatch", "integer", SYNTAXES["integer"], rank=int)
BOOLEAN = MatchingRule("booleanMatch", "boolean", SYNTAXES["boolean"])
TIMESTAMP = MatchingRule("generalizedTimeMatch", "time", _timestamp, rank=parse_timestamp)
GUID = MatchingRule("uuidMatch", "guid", SYNTAXES["reference"], rank=str)
REFERENCE = MatchingRule("distinguishedNameMatch", "dn", SYNTAXES["reference"])
BINARY = MatchingRule("octetStringMatch", "bytes", _base64, rank=_octets)
_DIGITS = _text_rule("numericStringMatch", _digits_key, _digits_key)
_LINES = _text_rule("caseIgnoreListMatch", _lines_key, caseless_piece)
_CASELESS_ASCII = evolve(CASELESS, name="caseIgnoreIA5Match")
_EXACT_ASCII = evolve(EXACT, name="caseExactIA5Match")
_OID = evolve(CASELESS, name="objectIdentifierMatch")
_BITS = MatchingRule("bitStringMatch", "bits")

RULE_OF_SYNTAX: Final = {
    "integer": INTEGER,
    "boolean": BOOLEAN,
    "timestamp": TIMESTAMP,
    "reference": REFERENCE,
    "binary": BINARY,
}


def _over_text(rule: MatchingRule) -> MatchingRule:
    """For values that were stored unchecked. One that does not fit matches nothing."""

    def key(value: str) -> str:
        try:
            return rule.stored_form(value)
        except SyntaxViolation:
            return value

    def rank(value: str) -> int:
        assert rule.rank is not None
        return int(rule.rank(rule.stored_form(value)))

    return evolve(rule, key=key, rank=rank)


class Use(Enum):
    """What a filter that names a rule tests."""

    EQUALITY = "equal"
    ORDERING = "less than"
    SUBSTRINGS = "matches a pattern with *"
    WORD = "has this word"
    ALL_BITS = "has all these bits"
    ANY_BIT = "has one of these bits"
    IN_CHAIN = "is linked through any number of groups"


class NamedRule(NamedTuple):
    """``syntax`` is the number of its assertion syntax under RFC 4517's arc."""

    name: str
    oid: str
    syntax: int
    rule: MatchingRule
    use: Use = Use.EQUALITY


_X500, _IA5, _AD = "2.5.13", "1.3.6.1.4.1.1466.109.114", "1.2.840.113556.1.4"
_ORDER, _PIECES = Use.ORDERING, Use.SUBSTRINGS
NAMED_RULES: Final = (
    NamedRule(_OID.name, f"{_X500}.0", 38, _OID),
    NamedRule(REFERENCE.name, f"{_X500}.1", 12, REFERENCE),
    NamedRule(CASELESS.name, f"{_X500}.2", 15, CASELESS),
    NamedRule("caseIgnoreOrderingMatch", f"{_X500}.3", 15, CASELESS, _ORDER),
    NamedRule("caseIgnoreSubstringsMatch", f"{_X500}.4", 58, CASELESS, _PIECES),
    NamedRule(EXACT.name, f"{_X500}.5", 15, EXACT),
    NamedRule("caseExactOrderingMatch", f"{_X500}.6", 15, EXACT, _ORDER),
    NamedRule("caseExactSubstringsMatch", f"{_X500}.7", 58, EXACT, _PIECES),
    NamedRule(_DIGITS.name, f"{_X500}.8", 36, _DIGITS),
    NamedRule("numericStringOrderingMatch", f"{_X500}.9", 36, _DIGITS, _ORDER),
    NamedRule("numericStringSubstringsMatch", f"{_X500}.10", 58, _DIGITS, _PIECES),
    NamedRule(_LINES.name, f"{_X500}.11", 41, _LINES),
    NamedRule("caseIgnoreListSubstringsMatch", f"{_X500}.12", 58, _LINES, _PIECES),
    NamedRule(BOOLEAN.name, f"{_X500}.13", 7, BOOLEAN),
    NamedRule(INTEGER.name, f"{_X500}.14", 27, INTEGER),
    NamedRule("integerOrderingMatch", f"{_X500}.15", 27, INTEGER, _ORDER),
    NamedRule(_BITS.name, f"{_X500}.16", 6, _BITS),
    NamedRule(BINARY.name, f"{_X500}.17", 40, BINARY),
    NamedRule("octetStringOrderingMatch", f"{_X500}.18", 40, BINARY, _ORDER),
    NamedRule(TELEPHONE.name, f"{_X500}.20", 50, TELEPHONE),
    NamedRule("telephoneNumberSubstringsMatch", f"{_X500}.21", 58, TELEPHONE, _PIECES),
    NamedRule("uniqueMemberMatch", f"{_X500}.23", 34, REFERENCE),
    NamedRule(TIMESTAMP.name, f"{_X500}.27", 24, TIMESTAMP),
    NamedRule("generalizedTimeOrderingMatch", f"{_X500}.28", 24, TIMESTAMP, _ORDER),
    NamedRule("wordMatch", f"{_X500}.32", 15, CASELESS, Use.WORD),
    NamedRule("keywordMatch", f"{_X500}.33", 15, CASELESS, Use.WORD),
    NamedRule(_EXACT_ASCII.name, f"{_IA5}.1", 26, _EXACT_ASCII),
    NamedRule(_CASELESS_ASCII.name, f"{_IA5}.2", 26, _CASELESS_ASCII),
    NamedRule("caseIgnoreIA5SubstringsMatch", f"{_IA5}.3", 58, _CASELESS_ASCII, _PIECES),
    NamedRule("caseExactIA5SubstringsMatch", "1.3.6.1.4.1.4203.1.2.1", 58, _EXACT_ASCII, _PIECES),
    NamedRule(GUID.name, "1.3.6.1.1.16.2", 15, GUID),
    NamedRule("uuidOrderingMatch", "1.3.6.1.1.16.3", 15, GUID, _ORDER),
    NamedRule("integerBitAndMatch", f"{_AD}.803", 27, INTEGER, Use.ALL_BITS),
    NamedRule("integerBitOrMatch", f"{_AD}.804", 27, INTEGER, Use.ANY_BIT),
    NamedRule("inChainMatch", f"{_AD}.1941", 12, REFERENCE, Use.IN_CHAIN),
)
_BY_NAME: Final = {word.lower(): named for named in NAMED_RULES for word in (named.name, named.oid)}

# What stands for a rule where the values are stored as text.
_FOR_TEXT: Final = {
    INTEGER: _over_text(INTEGER),
    TIMESTAMP: _over_text(TIMESTAMP),
    REFERENCE: evolve(REFERENCE, stored_form=_dn_text, key=_dn_key),
    BINARY: _text_rule(BINARY.name, str, str),
    BOOLEAN: CASELESS,
    GUID: CASELESS,
}


def named_rule(name: str) -> NamedRule | None:
    """By its name or its OID."""
    return _BY_NAME.get(name.lower())


def rule_of_type(type_: ValueType, otherwise: MatchingRule = CASELESS) -> MatchingRule:
    if type_.syntax in RULE_OF_SYNTAX:
        return RULE_OF_SYNTAX[type_.syntax]
    named = named_rule(type_.equality)
    return _FOR_TEXT.get(named.rule, named.rule) if named else otherwise


@lru_cache(maxsize=1024)  # each write of a unique value asks
def rule_of(definition: AttributeDef) -> MatchingRule:
    if (syntax := ldap_syntax(definition)) in RULE_OF_SYNTAX:
        return RULE_OF_SYNTAX[syntax]
    native = CASELESS if definition.caseless else EXACT
    if definition.ldap_type is None:
        return native
    return rule_of_type(definition.ldap_type.type._replace(syntax="string"), native)


def ldap_syntax(definition: AttributeDef) -> str:
    """One of ours, or ``binary``."""
    return "binary" if definition.binary and not definition.is_reference else definition.syntax
