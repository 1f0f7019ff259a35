"""A file's records as a tree of entries, in whatever order and spelling the file has them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from ud_client.transfer.report import Finding, Findings
from ud_proto.api.payloads import SearchHit
from ud_proto.errors import InvalidName
from ud_proto.mapping.ldif import LdifModification, Record
from ud_proto.mapping.shape import rename_edits
from ud_proto.naming import MAX_TREE_DEPTH, Rdn, parse_dn
from ud_proto.naming.dn import plain_rdn
from ud_proto.naming.ldap_dns import UNTYPED, spell_dn
from ud_proto.schema import matching

# Past the deepest tree that a directory holds, with any suffix.
MAX_DN_COMPONENTS = MAX_TREE_DEPTH + 32


class Position(NamedTuple):
    line: int
    parent: "Entry"
    rdn: Rdn


class Entry(Struct, eq=False):
    """One DN. With no ``record`` it is only changed by the file, or only implied by a child."""

    parent: "Entry | None"
    rdn: Rdn
    line: int
    dn: str
    children: "dict[str, Entry] | None" = None
    record: Record | None = None
    changes: tuple[Record, ...] = ()
    former: tuple[Position, ...] = ()  # where it stood before each of its renames
    deleted_at: int = 0  # the line
    replaces: bool = False  # whether the file deleted another entry from this DN first
    namesake_of: "Entry | None" = None  # an earlier row of a spreadsheet, with the same path
    # Filled in by placement:
    name: str = ""
    class_: str = ""
    guid: str | None = None
    # By matching:
    held: SearchHit | None = None  # the object that it is already
    obstacle: str | None = None  # why the object at its place is another
    is_left_alone: bool = False  # by a sync, since it is from elsewhere
    # By relocation:
    moves: bool = False  # to another name or parent, with no change record
    stays_under: str | None = None  # its parent's path, where that stands whatever ``parent`` is

    def __repr__(self) -> str:
        return f"<Entry {self.dn}>"

    def finding(self, reason: str, attribute: str | None = None) -> Finding:
        source = self.record or next(iter(self.changes), None)
        line = self.line if source is None else source.line
        for record in (source, *self.changes):
            if record and attribute and (found := record.line_of(attribute)) != record.line:
                line = found
                break
        return Finding(line, self.label(), reason)

    def last_line(self) -> int:
        if self.record:
            return self.record.line
        return self.changes[-1].line if self.changes else self.line

    def parent_held(self) -> SearchHit | None:
        return self.parent.held if self.parent else None

    def label(self) -> str:
        """Its DN, or for a row, the path that the file and ``--into`` give it."""
        *_, top = lineage(self)
        return _label(self.dn, top)

    def path(self) -> str:
        """Where the file puts it."""
        if self.parent is None:
            return self.held.path if self.held else "/"
        return f"{(self.stays_under or self.parent.path()).rstrip('/')}/{self.name}"


def rdn_key(rdn: Rdn) -> str:
    """Equal for the spellings of one RDN."""
    type_, value, others = rdn
    if not others:
        return "=".join(matching.pair_key(type_, value))
    return "\0".join(map("=".join, matching.rdn_key(rdn)))


class Tree:
    """``top`` is the empty DN. Renames and deletes have been played through.

    Until the suffix is known, ``top`` stands for ``into``, so that a row has its whole label.
    """

    def __init__(self, records: Iterable[Record], into: SearchHit, findings: Findings) -> None:
        self.top = Entry(None, Rdn("", ""), 0, "", held=into)
        self.displaced: list[Entry] = []  # deleted, and then their DN was used again
        self.first_change = 0  # the line of the first record that is no whole entry
        self._findings = findings
        self._parents: dict[str, Entry] = {}
        self._renamed_from: dict[tuple[Entry, str], Entry] = {}
        for record in records:
            try:
                self.take(record)
            except InvalidName as error:
                self._refuse(record, str(error))

    def find(self, dn: str) -> Entry | None:
        """The entry that has or had this DN. Raises ``InvalidName``."""
        rdns, entry = self._start(dn)
        for rdn in reversed(rdns):
            key = rdn_key(rdn)
            found = (entry.children or {}).get(key) or self._renamed_from.get((entry, key))
            if found is None:
                return None
            entry = found
        return entry

    def _start(self, dn: str) -> tuple[list[Rdn], Entry]:
        """What is left to walk, and from where. Most DNs share their parent with an earlier one."""
        head, _, tail = dn.partition(",")
        if (parent := self._parents.get(tail)) and "\\" not in head and '"' not in head and head:
            return parse_dn(head), parent
        return parse_dn(dn), self.top

    def _reach(self, dn: str, line: int) -> Entry:
        rdns, entry = self._start(dn)
        if len(rdns) > MAX_DN_COMPONENTS:
            raise InvalidName(f"a DN has at most {MAX_DN_COMPONENTS} components")
        for rdn in reversed(rdns):
            if entry.children is None:
                entry.children = {}
            key = rdn_key(rdn)
            if (child := entry.children.get(key)) is None:
                own_dn = dn if rdn is rdns[0] else spell_dn([rdn], entry.dn)
                child = entry.children[key] = Entry(entry, rdn, line, own_dn)
            entry = child
        if len(rdns) > 1 and entry.parent and "\\" not in dn and '"' not in dn and ";" not in dn:
            self._parents[dn.partition(",")[2]] = entry.parent
        return entry

    def take(self, record: Record) -> None:
        dn = record.dn
        head, _, tail = dn.partition(",")
        # Most records are a new entry beside an earlier one.
        if (parent := self._parents.get(tail)) and parent.children and (rdn := plain_rdn(head)):
            new = Entry(parent, rdn, record.line, dn, None, record)
            is_plain = record.change == "add" and not self._renamed_from
            if is_plain and parent.children.setdefault(rdn_key(rdn), new) is new:
                return
        entry = self._reach(dn, record.line)
        if record.change == "add":
            self._add(entry, record)
            return
        self.first_change = self.first_change or record.line
        if entry.deleted_at:
            self._refuse(record, f"line {entry.deleted_at} has deleted this entry")
        elif record.change == "delete":
            entry.deleted_at = record.line
        elif record.change == "modify":
            entry.changes += (record,)
        else:
            self._rename(entry, record)

    def _add(self, entry: Entry, record: Record) -> None:
        if entry.deleted_at and entry.parent:
            entry = self._occupy(entry.parent, Entry(entry.parent, entry.rdn, record.line, ""))
        elif entry.record and entry.rdn.type == UNTYPED and entry.parent and entry.parent.children:
            namesake = Entry(entry.parent, parse_dn(record.dn)[0], record.line, "")
            namesake.namesake_of = entry
            entry = entry.parent.children[str(record.line)] = namesake
        elif entry.record or entry.changes:
            self._refuse(record, f"line {entry.finding('').line} has this entry already")
            return
        elif entry.line != record.line and entry.parent:
            entry.rdn = parse_dn(record.dn)[0]  # A child came first, perhaps in another case.
        if self._renamed_from and entry.parent:
            entry.replaces |= (entry.parent, rdn_key(entry.rdn)) in self._renamed_from
        entry.record, entry.dn = record, record.dn

    def _rename(self, entry: Entry, record: Record) -> None:
        assert record.rename
        new_rdn, delete_old_rdn, superior = record.rename
        rdns = parse_dn(new_rdn)
        parent = entry.parent if superior is None else self._reach(superior, record.line)
        if len(rdns) != 1 or parent is None or entry.parent is None:
            self._refuse(record, "a modrdn gives one new RDN to an entry below the top")
            return
        occupant = (parent.children or {}).get(rdn_key(rdns[0]), entry)
        if occupant is not entry and not occupant.deleted_at:
            self._refuse(record, f"line {occupant.line} has an entry at the new DN already")
            return
        if entry in lineage(parent):
            self._refuse(record, "an entry cannot move under itself")
            return
        old, old_key = entry.rdn, rdn_key(entry.rdn)
        del (entry.parent.children or {})[old_key]
        self._renamed_from[entry.parent, old_key] = entry
        entry.former += (Position(record.line, entry.parent, old),)
        entry.rdn = rdns[0]
        self._occupy(parent, entry)
        naming = [
            LdifModification(operation, kind, [*values])
            for operation, kind, values in rename_edits(old, entry.rdn, delete_old_rdn)
        ]
        entry.changes += (Record(record.line, record.dn, {}, "modify", naming),)

    def _occupy(self, parent: Entry, entry: Entry) -> Entry:
        if parent.children is None:
            parent.children = {}
        key = rdn_key(entry.rdn)
        if occupant := parent.children.get(key):
            self.displaced.append(occupant)
            entry.replaces = True
        entry.parent, parent.children[key] = parent, entry
        self._parents.clear()
        return entry

    def _refuse(self, record: Record, reason: str) -> None:
        self._findings.problems.append(Finding(record.line, _label(record.dn, self.top), reason))


def lineage(entry: Entry | None) -> Iterator[Entry]:
    while entry:
        yield entry
        entry = entry.parent


def _label(dn: str, top: Entry) -> str:
    if dn.startswith(f"{UNTYPED}="):
        with suppress(InvalidName):
            names = (rdn.value for rdn in reversed(parse_dn(dn)))
            return "/".join(["" if top.dn else top.path().rstrip("/"), *names])
    return dn
