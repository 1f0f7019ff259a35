"""Which child of a container has an RDN, and which RDN an entry shows.

An entry claims its exact RDN (see ``exact_rdns``), or else its type and its name. Native names are
unique, but claims need not be: ``X`` can be created beside an ``X (cn)`` that is ``cn=X``. The
older claim holds, so no write takes over a DN. The newer shows as ``cn=X+entryUUID=GUID``.
"""

from collections.abc import Sequence
from typing import Final

from ud_proto.merge import EXISTENCE, PLACEMENT, STRUCTURAL, Atom
from ud_proto.naming import Rdn
from ud_proto.naming.ldap_dns import UNTYPED, shown_rdn_type
from ud_proto.naming.preparation import caseless_key
from ud_proto.schema.matching import rdn_key
from ud_proto.schema.standard import EXACT_RDN, RDN_TYPE
from ud_proto.search.exact_rdns import exact_rdn, is_plain, names_for
from ud_proto.search.irregular_names import IrregularNames
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_TIE_BREAKER: Final = "entryUUID"


class RdnClaims:
    """For live entries other than the root."""

    def __init__(self, store: Store) -> None:
        self._store, self._tree = store, store.tree
        self._type_id, self._exact_id = store.ids[RDN_TYPE], store.ids[EXACT_RDN]
        self._exact_needle = self._exact_id.encode()
        self.attributes = frozenset((EXISTENCE, PLACEMENT, self._type_id, self._exact_id))
        self._names = store.derived(IrregularNames)
        self._surveyed: set[str] = set()
        # By surveyed container, the keys of the names that some child has a substitute for. Some
        # are stale. Entries reach /LostAndFound with no write of their own, so any name may there.
        self.substituted: dict[str, set[str]] = {store.tree.lost_and_found: set()}
        store.observers.watch(self._observe, self.attributes | STRUCTURAL)

    def type_of(self, entry: Entry, stored: Sequence[str] | None = None) -> str:
        """``stored`` is the entry's ``Std-rdnType``, for a caller that has already read it."""
        if stored is None:
            stored = entry.values(self._type_id)
        if stored and (kept := shown_rdn_type(stored, None)) != UNTYPED:
            return kept  # with no look at the schema
        definition = self._store.schema.classes.get(entry.class_id)
        return shown_rdn_type(stored, definition.dn_prefix if definition else None)

    def has_type(self, entry: Entry, type_: str) -> bool:
        """For a legal type, in any case."""
        stored = entry.values(self._type_id)
        if stored == [type_] and type_ != UNTYPED:
            return True
        return self.type_of(entry, stored).lower() == type_.lower()

    def exact(self, entry: Entry) -> Rdn | None:
        stored = entry.may_hold(self._exact_id, self._exact_needle) and entry.value(self._exact_id)
        return exact_rdn(stored, self._tree.name(entry)) if stored else None

    def shown(self, entry: Entry) -> Rdn:
        parent_id, exact = self._tree.parent_id(entry) or "", self.exact(entry)
        rdn = exact or Rdn(self.type_of(entry), self._tree.name(entry))
        is_safe = exact is None and not self.may_be_contested(parent_id, rdn.value)
        if is_safe or self.holder(parent_id, rdn) is entry:
            return rdn
        return rdn._replace(others=(*rdn.others, (_TIE_BREAKER, entry.id)))

    def holder(self, parent_id: str, rdn: Rdn) -> Entry | None:
        key, tree = rdn_key(rdn), self._tree
        guid = dict(key).get(_TIE_BREAKER.lower())
        loser = self._store.alive(guid) if guid and rdn.others else None
        if loser and tree.parent_id(loser) == parent_id:
            claim = self._claim(loser)
            # Only a shorter RDN is looked up next, so this ends.
            if len(claim.others) < len(rdn.others) and rdn_key(self.shown(loser)) == key:
                return loser
        names = names_for(rdn)
        first = next(names)
        # A conflict's loser may show a name that is too long to give.
        found = {self._names.child(parent_id, first), tree.child(parent_id, rdn.value)}
        if self.may_be_contested(parent_id, first):
            found.update(self._names.child(parent_id, name) for name in names)
        claimants = [one for one in found if one and rdn_key(self._claim(one)) == key]
        if len(claimants) > 1:
            claimants.sort(key=self._claimed_since)
        return next(iter(claimants), None)

    def is_vacant(self, parent_id: str, rdn: Rdn) -> bool:
        """A quick test: True proves that it has no ``holder``, and its value is a ``free_name``."""
        return (
            is_plain(rdn)
            and self._names.child(parent_id, rdn.value) is None
            and not self.may_be_contested(parent_id, rdn.value)
        )

    def free_name(self, parent_id: str, rdn: Rdn, mover: Entry | None = None) -> str | None:
        """The first of the names for this RDN that no other child has."""
        free = (n for n in names_for(rdn) if self._names.child(parent_id, n) in (None, mover))
        return next(free, None)

    def may_be_contested(self, parent_id: str, name: str) -> bool:
        self.survey(parent_id)
        keys = self.substituted.get(parent_id)
        return keys is not None and (not keys or caseless_key(name) in keys)

    def survey(self, parent_id: str) -> None:
        """From now on ``substituted`` tells of this container."""
        if parent_id not in self._surveyed and (names := self._tree.claimed_names(parent_id)):
            self._surveyed.add(parent_id)
            bracketed = [self._tree.child(parent_id, one) for one in names if one[-1:] == ")"]
            for child in filter(None, (*bracketed, *self._tree.conflict_losers(parent_id))):
                self._note(parent_id, child)

    def _claim(self, entry: Entry) -> Rdn:
        return self.exact(entry) or Rdn(self.type_of(entry), self._tree.name(entry))

    def _claimed_since(self, entry: Entry) -> tuple[int, str]:
        atoms = filter(None, map(entry.atom, self.attributes))
        return max(atom.at_us for atom in atoms), entry.id

    def _note(self, parent_id: str, child: Entry) -> None:
        # By its own name, which a conflict's loser shows again with no write of its own.
        stored = parent_id != self._tree.lost_and_found and child.value(self._exact_id)
        if stored and (rdn := exact_rdn(stored, child.name)):
            self.substituted.setdefault(parent_id, set()).add(caseless_key(next(names_for(rdn))))

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if entry.name[-1:] == ")" and entry.parent in self._surveyed:
            self._note(entry.parent, entry)
