"""A file that stops inside its last entry, which harms too few for a sync's guard to notice."""

import re
from collections.abc import Iterable, Iterator

from ud_client.transfer.links import Link, link_to
from ud_client.transfer.report import Finding, Findings, InvalidFile
from ud_client.transfer.source import Source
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


class Ending:
    """How a file ends. A cut can leave a valid value, such as ``Admins`` of ``Admins-RO``."""

    def __init__(self, data: bytes, format_: str) -> None:
        self._format, self._is_open = format_, ends_openly(data, format_)
        self._has_line_break = data.endswith((b"\n", b"\r"))

    def doubts(
        self,
        entries: list[Entry],
        writes: list[Write],
        source: Source,
        may_ask: bool,
        findings: Findings,
    ) -> Iterator[str]:
        """What is no doubt is a note. Tells the source how its files end."""
        if not writes:
            return
        format_ = self._format
        if not self._is_open:
            source.ends_whole |= format_ == "csv" and self._has_line_break
        elif may_ask and (last := _changed_last_entry(entries, writes, format_, source.ends_whole)):
            source.ends_whole = False
            ending = "line break" if format_ == "csv" else "empty line"
            yield f"This changes {last.label()}, which ends the file with no {ending} after it"
        elif not self._has_line_break:
            reason = "ends the file with no line break: check that its last value is whole"
            findings.notes.append(_last(entries).finding(reason))


def whole_records(records: Iterable[Record], data: bytes) -> Iterator[Record]:
    """Refuses LDIF that stops in a DN. That would change the suffix, and so every entry's place."""
    last, is_bare = None, False
    for last in records:
        is_bare = last.change == "add" and not last.attributes
        yield last
    if last and is_bare and ends_openly(data, "ldif"):
        reason = "the file stops before this entry's values, so it seems cut short"
        raise InvalidFile(Finding(last.line, last.dn, reason))


def _changed_last_entry(
    entries: Iterable[Entry], writes: Iterable[Write], format_: str, usually_ends_whole: bool
) -> Entry | None:
    """The file's last entry, if the writes change it.

    Joiners are often last, so a new row counts only if earlier files had a line break there.
    """
    last = _last(entries)
    link, is_row = link_to(last), format_ == "csv"
    if is_row and last.held is None and not usually_ends_whole:
        return None
    for write in writes:
        if write.entry is last or (is_row and _joins_or_leaves(write, link)):
            return last
    return None


def _last(entries: Iterable[Entry]) -> Entry:
    return max(entries, key=lambda one: (bool(one.record or one.changes), one.last_line()))


def _joins_or_leaves(write: Write, link: Link) -> bool:
    """A row's groups cell becomes edits of those groups."""
    match write:
        case Edit(attribute="member"):
            return link in write.add or link in write.remove
    return False
