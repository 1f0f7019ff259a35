"""A file that stops inside its last entry, which harms too few for a sync's guard to notice."""

import re
from collections.abc import Iterable, Iterator

from ud_client.transfer.links import Link, link_to
from ud_client.transfer.report import Finding, InvalidFile
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Edit, Write
from ud_proto.mapping.ldif import Record

_BLANK_LINE = re.compile(rb"\n\r?\n")
_DN_LINES = (b"\ndn:", b"\nDN:")


def ends_openly(data: bytes, format_: str) -> bool:
    """Whether nothing shows that the last entry is whole. Whole files may end so too."""
    if format_ == "csv":
        return not data.endswith((b"\n", b"\r", b'"'))
    return _BLANK_LINE.search(data, max(0, *map(data.rfind, _DN_LINES))) is None


def whole_records(records: Iterable[Record], data: bytes) -> Iterator[Record]:
    """Refuses LDIF that stops in a DN. That would change the suffix, and so every entry's place."""
    last, is_bare = None, False
    for last in records:
        is_bare = last.change == "add" and not last.attributes
        yield last
    if last and is_bare and ends_openly(data, "ldif"):
        reason = "the file stops before this entry's values, so it seems cut short"
        raise InvalidFile(Finding(last.line, last.dn, reason))


def changed_last_entry(
    entries: Iterable[Entry], writes: Iterable[Write], format_: str
) -> Entry | None:
    """The file's last entry, if the writes change it.

    A new row does not count: joiners are often last, and one that lacks cells has been refused.
    """
    last = max((one for one in entries if one.record), key=Entry.last_line)
    link, is_row = link_to(last), format_ == "csv"
    if is_row and last.held is None:
        return None
    for write in writes:
        if write.entry is last or (is_row and _joins_or_leaves(write, link)):
            return last
    return None


def _joins_or_leaves(write: Write, link: Link) -> bool:
    """A row's groups cell becomes edits of those groups."""
    match write:
        case Edit(attribute="member"):
            return link in write.add or link in write.remove
    return False
