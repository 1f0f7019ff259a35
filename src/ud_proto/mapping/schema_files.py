"""Reading OpenLDAP's schema files: the ``.schema`` form, and the LDIF of ``cn=config``."""

import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from ud_proto.errors import SyntaxViolation
from ud_proto.mapping.ldif import NOT_UTF_8, LdifError, read_ldif
from ud_proto.schema.ldap_definitions import Terms, read_terms

ATTRIBUTE, CLASS, _MACRO = "attribute type", "object class", "OID macro"

_KINDS: Final = {
    **dict.fromkeys(("attributetype", "attributetypes", "olcattributetypes"), ATTRIBUTE),
    **dict.fromkeys(("objectclass", "objectclasses", "olcobjectclasses"), CLASS),
    **dict.fromkeys(("objectidentifier", "olcobjectidentifier"), _MACRO),
}
_IGNORED: Final = ("ldapsyntax", "ditcontentrule")
_IS_LDIF: Final = re.compile(rb"^(?:\xef\xbb\xbf)?dn:", re.MULTILINE | re.IGNORECASE)
_COMMENTED_OUT: Final = re.compile(r"#+\s*(attributetype|objectclass)\s*(\(|\Z)", re.IGNORECASE)
_POSITION: Final = re.compile(r"\A\{\d+\}")
# This entry of a whole configuration holds slapd's own definitions, and not a site's.
_SERVERS_OWN: Final = "cn=schema,cn=config"


class FileDefinition(NamedTuple):
    line: int
    kind: str
    terms: Terms


def read_schema_file(data: bytes, macros: dict[str, str]) -> list[FileDefinition]:
    """``macros`` holds the OID macros so far, and gains this file's. Raises ``LdifError``."""
    definitions = []
    for line, kind, text in (_in_ldif if _IS_LDIF.search(data) else _in_directives)(data):
        try:
            if kind == _MACRO:
                if len(words := text.split()) != 2:
                    raise SyntaxViolation("expected a name and an OID")
                macros[words[0].lower()] = _expanded(words[1], macros)
                continue
            terms = read_terms(text)
            for keyword in terms.keys() & {"OID", "SYNTAX"}:
                terms[keyword] = [
                    _expanded(one.partition("{")[0], macros) for one in terms[keyword]
                ]
        except SyntaxViolation as error:
            raise LdifError(line, f"{kind}: {error}") from None
        definitions.append(FileDefinition(line, kind, terms))
    return definitions


def _expanded(oid: str, macros: dict[str, str]) -> str:
    name, colon, rest = oid.partition(":")
    if name.lower() in macros:
        return macros[name.lower()] + "." * bool(colon) + rest
    if colon:
        raise SyntaxViolation(f"no objectidentifier defines {name[:100]!r}")
    return oid


def _in_ldif(data: bytes) -> Iterator[tuple[int, str, str]]:
    for record in read_ldif(data):
        added = [(m.attribute, m.values) for m in record.modifications if m.operation != "delete"]
        for name, values in (*record.attributes.items(), *added):
            kind = _KINDS.get(name.lower()) if name.lower() != "objectclass" else None
            if kind == _MACRO or (kind and record.dn.replace(" ", "").lower() != _SERVERS_OWN):
                for value in values:
                    text = value if isinstance(value, str) else value.decode(errors="replace")
                    yield record.line_of(name), kind, _POSITION.sub("", text)


def _in_directives(data: bytes) -> Iterator[tuple[int, str, str]]:
    """A directive goes on through the lines that start with white space. As in slapd, a ``#``
    before a definition's first line therefore takes all of it out."""
    if b"\0" in data:
        raise LdifError(1, NOT_UTF_8)
    directives: list[tuple[int, list[str]]] = []
    in_comment = False
    # Only a comment or a description can hold more than ASCII.
    for number, line in enumerate(re.split("\r\n?|\n", data.decode("utf-8-sig", "replace")), 1):
        if not line[:1].isspace():
            in_comment = _COMMENTED_OUT.match(line) is not None
        if line.strip() and not line.lstrip().startswith("#") and not in_comment:
            if not (line[0].isspace() and directives):
                directives.append((number, []))
            directives[-1][1].append(line.strip())
    for number, lines in directives:
        word, text = re.split(r"(?=[\s(]|\Z)", " ".join(lines), maxsplit=1)
        if word.lower() in _KINDS:
            yield number, _KINDS[word.lower()], text
        elif word.lower() not in _IGNORED:
            advice = ": give the included files too" * (word.lower() == "include")
            raise LdifError(number, f"{word[:50]!r} is not a schema directive{advice}")
