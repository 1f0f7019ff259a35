"""When what LDAP shows of an entry last changed on this node, which is its ``modifyTimestamp``.

An entry shows more than it stores: its ancestors' names, and the DNs and logins of the entries
that it is linked to. That is worked out when it is read, so that a rename still writes one atom.
Each case here needs its reverse in ``recent_changes``.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Final

from ud_proto.access.effective_grants import lasts_until
from ud_proto.access.uniqueness import claimants, has_rival, posix_claims
from ud_proto.clock import US_PER_SECOND
from ud_proto.mapping.founding_members import NO_FOUNDING, Founding, founding_of
from ud_proto.mapping.link_times import LinkTimes
from ud_proto.merge import EXISTENCE, LATCH, PLACEMENT, Atom
from ud_proto.schema.policies import POSIX_ID_ATTRIBUTES, attributes_where
from ud_proto.schema.sign_in import ACCOUNT_STARTS, LOCKED_UNTIL
from ud_proto.schema.standard import ACCOUNT_EXPIRES, LDAP_SUFFIX, LOGIN, MEMBER_URL
from ud_proto.search.dynamic_groups import DynamicGroups
from ud_proto.search.read_view import NONE_HIDDEN, ReadView
from ud_proto.steps import Pause
from ud_proto.store.attribute_settings import last_shown_atom
from ud_proto.store.curtain import Curtain
from ud_proto.store.entry import Entry
from ud_proto.store.indexes import Indexes
from ud_proto.store.store import Store
from ud_proto.syntax import parse_timestamp

_ATTRIBUTE: Final = attrgetter("attribute")
_MAX_CACHED: Final = 10_000
_IN_DNS: Final = (*attributes_where(lambda policy: policy.changes_dn), LDAP_SUFFIX)


class ChangeTimes:
    """Derived from a store: each entry's time, from when the atoms that it shows arrived."""

    def __init__(self, store: Store) -> None:
        self._store, ids = store, store.ids
        self.in_dn = {EXISTENCE, PLACEMENT, LATCH, *(ids[name] for name in _IN_DNS)}
        self.in_links = {*self.in_dn, ids[LOGIN]}
        self._member_id = ids["member"]
        # When one of these times passes, LDAP shows the account as locked, or no longer does.
        self.timed = {ids[ACCOUNT_EXPIRES], ids[ACCOUNT_STARTS], ids[LOCKED_UNTIL]}
        self._dynamic = store.derived(DynamicGroups)
        self._makes_dynamic = {EXISTENCE, LATCH, ids[MEMBER_URL]}
        self._first_usn = usn = store.state.usn
        newest = [entry for _, entry in store.changes.rows(usn - 1, usn)]
        if newest and newest[0].usn_changed != usn:  # an unaudited change, which tells no time
            newest = [*store.entries.values()]
        last_held_us = max((e.arrived_us for e in newest or store.entries.values()), default=0)
        self._newest_us = last_held_us if newest else 2**62  # that change has been collected
        # A name conflict, and its end, rename an entry with no write to it.
        self.renamed_us: dict[str, int] = {}
        self._note_conflicts(last_held_us)
        # A shred erases the links at both their ends. Whose an earlier one erased, nothing tells.
        # A POSIX id, too, shows or goes with a write to another entry that has it.
        self.unwritten_us: dict[str, int] = {}
        self.last_unwritten_us = 0
        # Until the next read, or each of an id's many holders would go over all the others.
        self._contested_us: dict[tuple[str, str], int] = {}
        self._untraced_us = max((store.entries[g].arrived_us for g in store.latched), default=0)
        self._revealed_us = store.derived(Curtain).ended_us
        # Until a name changes.
        self._dn_changes: dict[str, int] = {}
        self.links = LinkTimes(store, self._last_shown, self._link_changed_us, self._dn_changed_us)
        self._foundings: dict[Entry, Founding] = {}  # until the group is written
        # Until the next write.
        self._dynamic_changes: dict[frozenset[str], int] = {}
        self._in_claims = {EXISTENCE, LATCH, *(ids[name] for name in POSIX_ID_ATTRIBUTES)}
        store.derived(Indexes)  # which must hear of a write before ``_note_rivals`` asks it
        store.observers.append(self._observe)
        store.observers.watch(self._observe_claims, self._in_claims)

    def last_change_us(
        self,
        entry: Entry,
        view: ReadView,
        hidden: frozenset[str],
        values: Mapping[str, Sequence[str]] | None,
    ) -> int:
        """``hidden`` is ``view.hidden_on(entry)``. ``values`` are the subject's, or None if it has
        none that is ``timed``."""
        store, guid, dynamic = self._store, entry.id, self._dynamic
        if self._contested_us:
            self.settle_contests()
        above = entry.parent or ""
        latest = self._dn_changes.get(above) or self._dn_changed_us(above)
        if entry.loose:
            links = self.links.of(entry, hidden)
            usn, arrived_us, ends = links.usn, links.latest_us, links.expiries
        else:
            (usn, arrived_us), ends = self._last_shown(entry, hidden), ()
        if arrived_us > latest:
            latest = arrived_us
        if self._untraced_us > latest:
            latest = self._untraced_us
        if guid in self.renamed_us or guid in self.unwritten_us:
            latest = max(latest, self.renamed_us.get(guid, 0), self.unwritten_us.get(guid, 0))
        if guid in self._revealed_us:
            latest = max(latest, self._revealed_us[guid])
        if guid in store.tree.displaced or guid in dynamic.groups:
            # It may be any other entry's doing.
            latest = max(latest, min(self._newest_us, view.now_us))
        if values:
            for timed in self.timed.intersection(values):
                ends += tuple(map(parse_timestamp, values[timed]))
        # Its ``memberOf``: the groups that list it, and those that did.
        member, references = self._member_id, store.back_references
        for group, attribute in references.present.get(guid):
            if attribute != member:
                continue
            named_us = self._dn_changes.get(group.id) or self._dn_changed_us(group.id)
            if named_us > latest:
                latest = named_us
            founding = self._foundings.get(group) or self._learn_founding(group)
            if founding.others is not None and guid not in founding.others:
                if founding.usn > usn and founding.arrived_us > latest:
                    latest = founding.arrived_us
            elif group in references.with_metadata or (  # a link is no newer than its group
                group.usn_changed > usn
                and group.arrived_us // US_PER_SECOND > latest // US_PER_SECOND
            ):
                atom = group.references(member)[guid]
                if atom.local_usn > usn:
                    latest = max(latest, atom.arrived_us)
                if atom.meta and latest < (end_us := lasts_until(store, atom)) <= view.now_us:
                    latest = end_us
        for group, attribute, key in references.residue.get(guid):
            if attribute == member and key == guid:
                atom = group.references(member)[guid]
                if atom.local_usn > usn:
                    latest = max(latest, atom.arrived_us)
        if dynamic.groups or dynamic.former:
            latest = max(latest, self._dynamic_changed_us(view))
        for end_us in ends:
            if latest < end_us <= view.now_us:
                latest = end_us
        return latest

    def read_links(self, entry: Entry, view: ReadView) -> Iterator[Pause]:
        """Does in slices what ``last_change_us`` would do at once for a large group."""
        return self.links.read_in_slices(entry, lambda: view.hidden_on(entry))

    def all_changed_us(self, view: ReadView) -> int:
        """The latest time that may be any entry's, or that of any beneath a displaced one."""
        tree, dynamic = self._store.tree, self._dynamic
        latest = max(self._untraced_us, self._dn_changed_us(tree.lost_and_found))
        if dynamic.groups or dynamic.former:
            return max(latest, self._dynamic_changed_us(view))
        return latest

    def note_earlier_claims(self, entry: Entry) -> None:
        """For each entry older than this. Who shared an id that it gave up, nothing tells."""
        self._note_rivals(entry, ())
        if entry.may_hold_absences or len(entry.packed_usns) > 1:
            for name in POSIX_ID_ATTRIBUTES:
                atom = entry.atom(self._store.ids[name])
                if atom and atom.version > 1 and atom.local_usn <= self._first_usn:
                    self._untraced_us = max(self._untraced_us, atom.arrived_us)

    def settle_contests(self) -> None:
        """Bring ``unwritten_us`` up to date with the writes to shared POSIX ids."""
        while self._contested_us:
            claim, at_us = self._contested_us.popitem()
            for holder in claimants(self._store, *claim):
                self._note_unwritten(holder.id, at_us)

    def _note_rivals(self, entry: Entry, removed: Sequence[Atom]) -> None:
        contested = self._contested_us
        for claim in posix_claims(self._store, entry, removed):
            if claim in contested or has_rival(self._store, entry, *claim):
                at_us = self._atoms_changed_us(entry, self._in_claims)
                contested[claim] = max(at_us, contested.get(claim, 0))

    def _note_unwritten(self, guid: str, at_us: int) -> None:
        self.unwritten_us[guid] = max(at_us, self.unwritten_us.get(guid, 0))
        self.last_unwritten_us = max(at_us, self.last_unwritten_us)

    def _dynamic_changed_us(self, view: ReadView) -> int:
        """When a write to a dynamic group last may have changed any entry's ``memberOf``."""
        hidden = view.viewer.hidden if view.viewer else NONE_HIDDEN
        if (latest := self._dynamic_changes.get(hidden)) is None:
            former = self._dynamic.former.values()
            times = [self._atoms_changed_us(group, self._makes_dynamic) for group in former]
            for group in self._dynamic.groups.values():
                shown = last_shown_atom(self._store, group, hidden) if hidden else None
                times.append((shown or group).arrived_us)
                times.append(self._dn_changed_us(group.id))
            latest = self._dynamic_changes[hidden] = max(times)
        return latest

    def _learn_founding(self, group: Entry) -> Founding:
        if len(self._foundings) >= _MAX_CACHED:
            return NO_FOUNDING
        founding = self._foundings[group] = founding_of(group.references(self._member_id))
        return founding

    def _last_shown(self, entry: Entry, hidden: frozenset[str]) -> tuple[int, int]:
        """The USN and the time of the entry's own last change that is not hidden."""
        if hidden and (shown := last_shown_atom(self._store, entry, hidden)):
            return shown.local_usn, shown.arrived_us
        return entry.usn_changed, entry.arrived_us

    def _link_changed_us(self, target: Entry, since_usn: int) -> int:
        """When what a link shows of its target changed, unless that was before this USN."""
        is_newer = target.usn_changed > since_usn or target.id in self.renamed_us
        return self._atoms_changed_us(target, self.in_links) if is_newer else 0

    def _dn_changed_us(self, guid: str) -> int:
        if (latest := self._dn_changes.get(guid)) is None:
            entry = self._store.entries.get(guid)
            lineage = self._store.tree.lineage(entry) if entry else ()
            changes = (self._atoms_changed_us(step, self.in_dn) for step in lineage)
            latest = max((self._suffix_changed_us(), *changes))
            if len(self._dn_changes) < _MAX_CACHED:
                self._dn_changes[guid] = latest
        return latest

    def _suffix_changed_us(self) -> int:
        holder = self._store.entries.get(self._store.ids["/Configuration"])
        return self._atoms_changed_us(holder, self.in_dn) if holder else 0

    def _atoms_changed_us(self, entry: Entry, attributes: Iterable[str]) -> int:
        atoms = [atom for atom in entry.packed_atoms() if atom.attribute in attributes]
        for attribute in attributes if entry.has_loose else ():
            atoms += entry.loose_attributes().get(attribute, {}).values()
        unwritten = self.renamed_us.get(entry.id, 0), self._revealed_us.get(entry.id, 0)
        return max((*unwritten, *(atom.arrived_us for atom in atoms)))

    def _note_conflicts(self, at_us: int) -> None:
        renamed = self._store.tree.renamed_by_conflicts
        self.renamed_us |= dict.fromkeys(renamed, at_us)
        renamed.clear()

    def _note_shreds(self, entry: Entry, removed: Sequence[Atom]) -> None:
        store = self._store
        for guid in (atom.target for atom in removed if atom.is_reference):
            if guid and entry.id in store.latched:
                self._note_unwritten(guid, entry.arrived_us)
            elif guid and guid in store.latched:
                self._note_unwritten(entry.id, store.entries[guid].arrived_us)

    def _is_in_no_other_dn(self, entry: Entry) -> bool:
        tree = self._store.tree
        return not (
            tree.stored_children(entry.id)
            or tree.renamed_by_conflicts
            or self._store.is_schema_object(entry)
        )

    def _follow_names(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        store, in_links = self._store, self.in_links
        holders = store.back_references.holders(entry.id)
        if not (removed or holders) and self._is_in_no_other_dn(entry):  # as after most creates
            self._dn_changes.pop(entry.id, None)
            return
        # Not at every write, or each sign-in would have a large group's members read again.
        if not store.is_schema_object(entry):
            for atom in (*removed, *added):
                if atom.attribute in in_links:
                    break
            else:
                return
        shown = [atom.arrived_us for atom in added if atom.attribute in in_links]
        if shown and self._is_in_no_other_dn(entry) and self.links.is_new_write(removed, added):
            self._dn_changes.pop(entry.id, None)
            self.links.follow_target(entry, max(shown))
        else:
            self._dn_changes = {}
            self.links.forget()

    def _observe_claims(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if not self._in_claims.isdisjoint(map(_ATTRIBUTE, added)):
            self._note_rivals(entry, removed)

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        self._foundings.pop(entry, None)
        if self._dn_changes or self.links.kept or self._dynamic_changes:
            self._dynamic_changes = {}
            for kept in self.links.kept.values():
                if entry in kept:
                    self.links.follow_holder(entry, removed, added)
                    break
            self._follow_names(entry, removed, added)
        if self._store.tree.renamed_by_conflicts:
            self._note_conflicts(entry.arrived_us)
        if removed and self._store.latched:
            self._note_shreds(entry, removed)
        if entry.usn_changed == self._store.state.usn:
            self._newest_us = entry.arrived_us
