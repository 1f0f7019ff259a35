"""Where each entry ends up: which objects move, and what a namesake is called."""

from collections.abc import Iterable, Iterator
from itertools import count

from ud_client.transfer.absentees import Absentees
from ud_client.transfer.identity import Identity
from ud_client.transfer.lookups import Lookups
from ud_client.transfer.report import Findings
from ud_client.transfer.rows import Row
from ud_client.transfer.snapshot import join_path, name_of, parent_path
from ud_client.transfer.tree import Entry
from ud_client.transfer.writes import Relocate
from ud_proto.api.payloads import SearchHit
from ud_proto.naming import MAX_NAME_BYTES, fold
from ud_proto.naming.ldap_dns import UNTYPED
from ud_proto.search.exact_rdns import legal_name

SYSTEM_PATHS = ("/Configuration", "/LostAndFound", "/Domain Controllers")
_MAX_LABEL_CHARS = 40
# What a row with no name of its own is named by: a file's descriptions, and our attributes.
_NAMED_BY = (
    {"cn": "Std-cn"},
    {"uid": "Std-uid"},
    {"displayName": "displayName"},
    {"givenName": "givenName", "sn": "surname"},
    {"mail": "email"},
)


def mark_moves(entries: list[Entry], may_move: bool, findings: Findings) -> None:
    """Set ``moves`` and ``stays_under``. An entry that does not move gets the name that it has."""
    for entry in entries[1:]:
        held, record, parent = entry.held, entry.record, entry.parent
        if not (held and record and parent) or entry.former:
            continue
        under, _, name = held.path.rpartition("/")
        is_there = parent.held is not None and parent.held.path == (under or "/")
        if is_there and name == entry.name:
            continue
        if isinstance(record, Row):
            if not (record.gives_name or _follows_its_values(entry, held)):
                entry.name = name.removesuffix(_way_made(held))
            if not (record.gives_parent or is_there):
                entry.stays_under, is_there = under or "/", True
        if is_there and name == entry.name:
            continue
        if may_move and not entry.is_left_alone and held.path not in SYSTEM_PATHS:
            entry.moves = True
            entry.stays_under = (under or "/") if is_there else None
            continue
        if not (entry.is_left_alone or (is_there and _is_form_of(name, entry.name))):
            findings.remark(entry.finding(f"is at {held.path} by now, and stays there"), "moved")
        if entry.rdn.type == UNTYPED:
            entry.name = name


def _follows_its_values(entry: Entry, held: SearchHit) -> bool:
    """Whether the object is still named as an import named it, say by its login."""
    assert entry.record
    for parts in _NAMED_BY:
        given = (str(values[0]) for one in parts if (values := entry.record.attributes.get(one)))
        if " ".join(given) == entry.rdn.value:
            before = (texts[0] for one in parts.values() if (texts := held.attributes.get(one)))
            return "cn" in parts or _is_form_of(name_of(held), legal_name(" ".join(before)))
    return False


def _way_made(held: SearchHit) -> str:
    """What a run that stopped may have left after the name that it was to give."""
    return f" ({held.id[:8]})"


def _is_form_of(name: str, plain: str) -> bool:
    return fold(name) == fold(plain) or name.startswith(f"{plain} (")


def namesake_names(entry: Entry, identity: Identity) -> Iterator[str]:
    """``Al Poe (apoe2)``, and others in case that is taken too."""
    name, label = entry.name, identity.label(entry)
    yield with_label(name, label)
    yield from (with_label(name, f"{number} {label}".strip()) for number in count(2))


def with_label(name: str, label: str) -> str:
    ending = f" ({label[:_MAX_LABEL_CHARS]})"
    stem = name.encode()[: MAX_NAME_BYTES - len(ending.encode())].decode(errors="ignore")
    return legal_name(stem + ending)


class Relocation:
    """``making_way`` are the renames that free names, and go before every other write."""

    def __init__(
        self,
        claimed: dict[str, Entry],
        absentees: Absentees,
        identity: Identity,
        lookups: Lookups,
        findings: Findings,
    ) -> None:
        self.making_way: list[Relocate] = []
        self._claimed, self._absentees = claimed, absentees
        self._identity, self._lookups, self._findings = identity, lookups, findings
        self._taken: set[tuple[Entry | str | None, str]] = set()  # by parent and folded name

    def settle(self, entries: list[Entry]) -> None:
        """Give a free name to each entry that is new or moves."""
        if not any(entry.moves or entry.obstacle or entry.namesake_of for entry in entries):
            return
        arriving = [
            entry
            for entry in entries
            if entry.moves or entry.obstacle or not (entry.held or entry.deleted_at or entry.former)
        ]
        # Those that get the name that they ask for go first, so that no namesake takes it.
        refused = [one for one in arriving if not self._take(one, one.name)]
        for entry in refused:
            if self._may_be_namesake(entry):
                self._name_namesake(entry)
            elif not self._displace_absentee(entry):
                self._findings.problems.append(entry.finding(self._why_refused(entry)))

    def rename_ahead(self, entries: Iterable[Entry]) -> None:
        """For those whose login changes before they are renamed. After a stop between the two, no
        run could tell that they had been named after it."""
        renamed = {one.entry for one in self.making_way}
        for entry in dict.fromkeys(entries):
            is_unnamed = isinstance(entry.record, Row) and not entry.record.gives_name
            is_renamed = entry.held and entry.moves and entry.name != name_of(entry.held)
            if is_unnamed and is_renamed and entry not in renamed:
                self._make_way(entry)

    def _may_be_namesake(self, entry: Entry) -> bool:
        if entry.rdn.type != UNTYPED or entry.class_ != "user":
            return False
        if entry.namesake_of:
            return self._identity.tells_apart(entry, entry.namesake_of)
        occupant = self._occupant(entry, entry.name)
        return occupant is None or occupant.class_ == "user" or entry.held is not None

    def _name_namesake(self, entry: Entry) -> None:
        names = namesake_names(entry, self._identity)
        entry.name = next(name for name in names if self._take(entry, name))
        if entry.held and entry.stays_under and name_of(entry.held) == entry.name:
            entry.moves = False  # it has been a namesake before
        else:
            reason = f"becomes {entry.path()}: someone else has its name"
            self._findings.renamed.append(entry.finding(reason))

    def _displace_absentee(self, entry: Entry) -> bool:
        """A DN is the file's to give, so someone who has left the file gives it up."""
        occupant = self._occupant(entry, entry.name)
        absentee = occupant and self._absentees.entries.get(occupant.id)
        if not absentee or (self._parent(entry), fold(entry.name)) in self._taken:
            return False
        self._make_way(absentee)
        self._taken.add((self._parent(entry), fold(entry.name)))
        return True

    def _why_refused(self, entry: Entry) -> str:
        if entry.namesake_of:
            return f"line {entry.namesake_of.finding('').line} has this entry already"
        occupant = self._occupant(entry, entry.name)
        if entry.obstacle or not occupant:
            return entry.obstacle or "another entry takes its name"
        return f"{occupant.path} is in the way of the rename"

    def _take(self, entry: Entry, name: str) -> bool:
        place = (self._parent(entry), fold(name))
        if place in self._taken:
            return False
        occupant = self._occupant(entry, name)
        # With ``replaces``, an earlier change record has freed the name.
        if occupant and occupant is not entry.held and not entry.replaces:
            leaving = self._claimed.get(occupant.id)
            if not (leaving and (leaving.moves or self._absentees.is_deleted(occupant))):
                return False
            self._make_way(leaving)
        self._taken.add(place)
        return True

    def _make_way(self, entry: Entry) -> None:
        assert entry.held
        stem = entry.name if entry.moves else name_of(entry.held)
        name = with_label(stem, entry.held.id[:8])
        if self._lookups.at(join_path(parent_path(entry.held.path), name)):
            name = with_label(stem, entry.held.id)
        self.making_way.append(Relocate(entry, 0, None, name))

    def _parent(self, entry: Entry) -> Entry | str | None:
        """Its path as it is now, if it exists."""
        parent = entry.parent_held()
        return entry.stays_under or (parent.path if parent else entry.parent)

    def _occupant(self, entry: Entry, name: str) -> SearchHit | None:
        parent = self._parent(entry)
        return self._lookups.at(join_path(parent, name)) if isinstance(parent, str) else None
