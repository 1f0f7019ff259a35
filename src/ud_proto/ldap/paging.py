"""The paged results control (RFC 2696)."""

from typing import Final

from attrs import define

from ud_proto.ldap import ber, responses
from ud_proto.ldap.oids import PAGED_RESULTS
from ud_proto.ldap.requests import Message
from ud_proto.mapping.results import LdapError, Result
from ud_proto.mapping.values import read_text
from ud_proto.naming import parse_guid


@define
class Page:
    """The cookie holds all of it, so any number of paged searches can be open, at no cost."""

    size: int  # 0 ends the search
    after: str = ""
    sent_before: int = 0

    @property
    def is_first(self) -> bool:
        return self.size > 0 and not self.after


def _response(cookie: str) -> bytes:
    return responses.control(PAGED_RESULTS, ber.sequence(ber.count(0), ber.text(cookie)))


LAST_PAGE: Final = _response("")


def more_pages(last_guid: str, sent: int) -> bytes:
    return _response(f"{last_guid} {sent}")


def page_of(message: Message) -> Page | None:
    value = next((c.value for c in message.controls if c.oid == PAGED_RESULTS), None)
    if value is None:
        return None
    match [ber.split(content) for _, content in ber.split(value)]:
        case [[(0x02, size), (0x04, b"")]]:
            return Page(ber.read_count(size))
        case [[(0x02, size), (0x04, cookie)]]:
            after, _, sent = cookie.partition(b" ")
            if (guid := parse_guid(read_text(after))) and sent.isdigit() and len(sent) < 11:
                return Page(ber.read_count(size), guid, int(sent))
    raise LdapError(Result.PROTOCOL_ERROR, "the paged results control or its cookie is not valid")
