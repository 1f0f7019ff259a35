"""Attribute types and object classes in the notation of RFC 4512 §4.1."""

import re
from collections.abc import Iterable
from typing import Final, NamedTuple

from ud_proto.errors import SyntaxViolation
from ud_proto.schema.ldap_attributes import LdapAttribute, value_type

STRUCTURAL, AUXILIARY, ABSTRACT = "STRUCTURAL", "AUXILIARY", "ABSTRACT"

_TOKEN: Final = re.compile(r"'[^']*'|[()]|[^\s()$']+|'")
_KINDS: Final = (STRUCTURAL, AUXILIARY, ABSTRACT)
_FLAGS: Final = (*_KINDS, "OBSOLETE", "SINGLE-VALUE", "COLLECTIVE", "NO-USER-MODIFICATION")
_WITH_VALUES: Final = re.compile(
    "NAME|DESC|SUP|EQUALITY|ORDERING|SUBSTR|SYNTAX|USAGE|MUST|MAY|X-.+"
)
_NAME: Final = re.compile("[A-Za-z][A-Za-z0-9-]*")
_OID: Final = re.compile(r"[0-9]+(\.[0-9]+)+|[A-Za-z][A-Za-z0-9-]*")

Terms = dict[str, list[str]]
"""A definition's values by upper-case keyword. ``OID`` has the one that it starts with."""


class LdapClass(NamedTuple):
    """Lists are space-separated. ``native`` is our class for an entry of this one."""

    name: str
    oid: str
    kind: str
    superiors: str = "top"
    native: str | None = None
    attributes: str = ""


def read_terms(text: str) -> Terms:
    """Raises ``SyntaxViolation``."""
    tokens = _TOKEN.findall(text)
    if len(tokens) < 3 or (tokens[0], tokens[-1]) != ("(", ")") or "'" in tokens:
        raise SyntaxViolation("a definition is an OID and keywords in brackets, with paired quotes")
    terms, rest = {"OID": [tokens[1].strip("'")]}, iter(tokens[2:-1])
    for keyword in map(str.upper, rest):
        values = terms.setdefault(keyword, [])
        if keyword in _FLAGS:
            continue
        if not _WITH_VALUES.fullmatch(keyword):
            raise SyntaxViolation(f"{keyword[:50]!r} is not a keyword of a definition")
        first = next(rest, ")")
        for token in iter(lambda: next(rest, "("), ")") if first == "(" else (first,):
            if token in ("(", ")"):
                raise SyntaxViolation(f"{keyword} needs a value, or several in brackets")
            values.append(token.strip("'"))
    if not terms.get("NAME") or not all(map(_NAME.fullmatch, terms["NAME"])):
        raise SyntaxViolation("a definition needs a NAME of letters, digits and hyphens")
    return terms


def term(terms: Terms, keyword: str) -> str:
    """Its first value, or nothing."""
    return next(iter(terms.get(keyword, ())), "")


def _checked(words: Iterable[str]) -> str:
    """They go into the subschema, which a client reads whole or not at all."""
    for word in (words := list(words)):
        if not _OID.fullmatch(word):
            raise SyntaxViolation(f"{word[:100]!r} is neither a name nor an OID")
    return " ".join(words)


def attribute_from(terms: Terms) -> LdapAttribute:
    if not (syntax := term(terms, "SYNTAX").partition("{")[0]):
        raise SyntaxViolation("an attribute type needs a SYNTAX or a SUP")
    type_ = value_type(term(terms, "EQUALITY"), _checked([syntax]))
    oid = _checked(terms["OID"])
    return LdapAttribute(" ".join(terms["NAME"]), oid, type_, "SINGLE-VALUE" in terms)


def class_from(terms: Terms) -> LdapClass:
    return LdapClass(
        terms["NAME"][0],
        _checked(terms["OID"]),
        next((kind for kind in _KINDS if kind in terms), STRUCTURAL),
        _checked(terms.get("SUP") or ["top"]),
        None,
        _checked([*terms.get("MUST", ()), *terms.get("MAY", ())]),
    )


def write_definition(oid: str, names: Iterable[str], *words: str) -> str:
    """Empty words are left out."""
    quoted = [f"'{name}'" for name in names]
    listed = quoted[0] if len(quoted) == 1 else f"( {' '.join(quoted)} )"
    return f"( {' '.join(filter(None, (oid, 'NAME', listed, *words)))} )"


def write_class(class_: LdapClass, names: Iterable[str] = ()) -> str:
    """Nothing is a MUST, since nothing is required of an entry."""
    superiors, may = class_.superiors.split(), class_.attributes.split()
    return write_definition(
        class_.oid,
        names or [class_.name],
        f"SUP ( {' $ '.join(superiors)} )" if len(superiors) > 1 else "",
        f"SUP {class_.superiors}" if len(superiors) == 1 else "",
        class_.kind,
        f"MAY ( {' $ '.join(may)} )" if may else "",
    )
