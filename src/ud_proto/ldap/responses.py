"""What the server sends (RFC 4511 §4), as bytes."""

from collections.abc import Iterable

from ud_proto.ldap import ber
from ud_proto.ldap.oids import NOTICE_OF_DISCONNECTION
from ud_proto.mapping.results import LdapError, Result

BIND, SEARCH_ENTRY, SEARCH_DONE, EXTENDED = 0x61, 0x64, 0x65, 0x78
# By the tag of the response that ends each.
OPERATION_NAMES = {
    BIND: "bind",
    SEARCH_DONE: "search",
    0x67: "modify",
    0x69: "add",
    0x6B: "delete",
    0x6D: "modifyDn",
    0x6F: "compare",
    EXTENDED: "extended",
}
# Where an ``outcome`` has its result code, which is one byte.
CODE_OFFSET = 2


def outcome(result: Result, message: str = "", matched_dn: str = "") -> bytes:
    """The fields of an ``LDAPResult``."""
    return ber.count(result, 0x0A) + ber.text(matched_dn) + ber.text(message)


SUCCESS = outcome(Result.SUCCESS)


def refused(refusal: LdapError) -> bytes:
    return outcome(refusal.result, str(refusal), refusal.matched_dn)


def response(message_id: int, tag: int, fields: bytes, controls: bytes = b"") -> bytes:
    if (size := len(fields)) < 0x70 and not controls:  # every length is then one byte
        number = message_id.to_bytes(width := (message_id.bit_length() >> 3) + 1)
        return b"\x30%c\x02%c%b%c%c%b" % (width + size + 4, width, number, tag, size, fields)
    content = ber.count(message_id) + ber.element(tag, fields) + controls
    return ber.SEQUENCE_HEADERS[len(content)] + content


def control(oid: str, value: bytes) -> bytes:
    """The ``controls`` of a response that carries this one."""
    return ber.element(0xA0, ber.sequence(ber.text(oid), ber.element(0x04, value)))


def extended_name(oid: str) -> bytes:
    return ber.text(oid, 0x8A)


def extended_value(value: bytes) -> bytes:
    return ber.element(0x8B, value)


def attribute(description: bytes, values: Iterable[bytes]) -> bytes:
    """``description`` and each of ``values`` are BER strings already."""
    listed = b"".join(values)
    return attribute_header(description, len(listed)) + listed


def attribute_header(description: bytes, length: int) -> bytes:
    """What comes before values of this many bytes."""
    head = description + ber.SET_HEADERS[length]
    return ber.SEQUENCE_HEADERS[len(head) + length] + head


def disconnection(result: Result, message: str) -> bytes:
    """The notice that precedes a hang-up (RFC 4511 §4.4.1)."""
    name = extended_name(NOTICE_OF_DISCONNECTION)
    return response(0, EXTENDED, outcome(result, message) + name)
