"""OpenLDAP's schema files, in both of their forms."""

from collections.abc import Iterator
from contextlib import suppress

from ud_proto.errors import SyntaxViolation
from ud_proto.mapping.ldif import LdifError
from ud_proto.mapping.schema_files import CLASS, read_schema_file
from ud_proto.schema.ldap_definitions import attribute_from, class_from, read_terms, write_class


def check(data: bytes) -> None:
    try:
        definitions = read_schema_file(data, {})
    except LdifError as refusal:
        assert 1 <= refusal.line <= data.count(b"\n") + data.count(b"\r") + 1
        return
    for _, kind, terms in definitions:
        class_ = None
        with suppress(SyntaxViolation):
            if kind == CLASS:
                class_ = class_from(terms)
            else:
                assert attribute_from(terms).names.split() == terms["NAME"]
        if class_:
            assert class_from(read_terms(write_class(class_, terms["NAME"]))) == class_


def seeds() -> Iterator[bytes]:
    attribute = b"( A:1 NAME ( 'a' 'b' ) DESC 'x (y)' EQUALITY integerMatch SYNTAX 1.2.27{9} )"
    class_ = b"( A:2 NAME 'c' SUP ( top $ d ) AUXILIARY MUST cn MAY ( a $ sn ) X-ORIGIN 'z' )"
    yield b"# note\nobjectidentifier A 1.3\nattributetype %b\nobjectclass\n\t%b\n" % (
        attribute,
        class_,
    )
    yield b"\xef\xbb\xbf#objectclass ( 1.2\r\n  NAME 'e' )\r\nldapsyntax ( 1.2 )\r\ninclude f\r\n"
    yield (
        b"dn: cn={0}a,cn=schema,cn=config\nolcObjectIdentifier: {0}A 1.3\n"
        b"olcAttributeTypes: {0}%b\nolcObjectClasses:\n  %b\n" % (attribute, class_)
    )
    yield b"dn: cn=schema\nchangetype: modify\nadd: objectClasses\nobjectClasses: ( 1.2 NAME 'g' )"
