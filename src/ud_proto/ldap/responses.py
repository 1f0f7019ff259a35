"""What the server sends (RFC 4511 §4), as bytes."""

from ud_proto.ldap import ber
from ud_proto.ldap.results import Refusal, Result

SEARCH_ENTRY, SEARCH_DONE, EXTENDED = 0x64, 0x65, 0x78
_NOTICE_OF_DISCONNECTION = "1.3.6.1.4.1.1466.20036"


def outcome(result: Result, message: str = "", matched_dn: str = "") -> bytes:
    """The fields of an ``LDAPResult``."""
    return ber.count(result, 0x0A) + ber.text(matched_dn) + ber.text(message)


SUCCESS = outcome(Result.SUCCESS)


def refused(refusal: Refusal) -> bytes:
    return outcome(refusal.result, str(refusal), refusal.matched_dn)


def response(message_id: int, tag: int, fields: bytes, controls: bytes = b"") -> bytes:
    return ber.element(0x30, ber.count(message_id) + ber.element(tag, fields) + controls)


def control(oid: str, value: bytes) -> bytes:
    """The ``controls`` of a response that carries this one."""
    return ber.element(0xA0, ber.sequence(ber.text(oid), ber.element(0x04, value)))


def disconnection(result: Result, message: str) -> bytes:
    """The notice that precedes a hang-up (RFC 4511 §4.4.1)."""
    name = ber.text(_NOTICE_OF_DISCONNECTION, 0x8A)
    return response(0, EXTENDED, outcome(result, message) + name)
