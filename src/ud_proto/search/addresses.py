"""LDAP DNs: ours, each part with the type that it was imported with, plus the suffix."""

import re
from collections.abc import Container, Sequence
from operator import attrgetter
from typing import Final

from ud_proto.merge import STRUCTURAL, Atom
from ud_proto.naming import Rdn, escape_dn_value, parse_dn
from ud_proto.naming.ldap_dns import shown_suffix, spell_dn
from ud_proto.schema.matching import rdn_key
from ud_proto.schema.standard import EXACT_RDN, LDAP_SUFFIX, RDN_TYPE
from ud_proto.search.rdn_claims import RdnClaims
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_ATTRIBUTE: Final = attrgetter("attribute")
_MAX_CACHED_PARENTS: Final = 10_000
_MAX_CACHED_CHARS: Final = 1000
PLAIN_LEAF: Final = re.compile(r'([A-Za-z]++)=([^"+,;<>\\\x00 #][^"+,;<>\\\x00]*+)(?<! ),')


class Addresses:
    """Both directions remember containers, so a leaf costs one step whatever its depth."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.rdn_type_id = store.ids[RDN_TYPE]
        self._exact_id = store.ids[EXACT_RDN]
        self._exact_needle = self._exact_id.encode()
        self.claims = store.derived(RdnClaims)
        self._naming_attributes = self.claims.attributes | STRUCTURAL
        self._configuration = store.ids["/Configuration"]
        self._suffix: list[Rdn] | None = None
        self._dn_of_parent: dict[str, str] = {}
        self._dn_of_linking: dict[str, str] = {}  # groups above all, which ``memberOf`` repeats
        self._linking_at: dict[str, Entry] = {}  # the reverse, for those that a filter has named
        self._parent_at: dict[str, Entry] = {}
        # What others have made of the DNs that are kept. It goes when they do.
        self.copies: list[dict[Entry, bytes]] = []
        watched = (*self._naming_attributes, store.ids[LDAP_SUFFIX])
        store.observers.watch(self._observe, watched, store.schema_classes)

    @property
    def suffix(self) -> list[Rdn]:
        if self._suffix is None:
            configuration = self._store.alive(self._configuration)
            stored = configuration.value(self._store.ids[LDAP_SUFFIX]) if configuration else None
            self._suffix = shown_suffix(stored)
        return self._suffix

    @property
    def suffix_text(self) -> str:
        return spell_dn(self.suffix)

    def name(self, entry: Entry, held: Container[str] | None = None) -> str:
        """The first value of its RDN. ``held`` has its attributes, if the caller has read them."""
        if entry.parent is None:
            return self.suffix[0].value
        if (held is None or self._exact_id in held) and (exact := self.claims.exact(entry)):
            return exact.value
        return self._store.tree.name(entry)

    def rdn(self, entry: Entry) -> Rdn:
        return self.suffix[0] if entry.parent is None else self.claims.shown(entry)

    def rdn_pairs(self, entry: Entry) -> Sequence[tuple[str, str]]:
        """The types and values by which it claims its RDN."""
        rdn = self.suffix[0] if entry.parent is None else self.claims.exact(entry)
        if rdn is None:
            return ((self.claims.type_of(entry), self._store.tree.name(entry)),)
        return (rdn[:2], *rdn.others)

    def dn(
        self, entry: Entry, rdn_type: str | None = None, held: Container[str] | None = None
    ) -> str:
        """The one spelling of a live entry's DN."""
        if rdn_type is None and (known := self._dn_of_linking.get(entry.id)):
            return known
        tree = self._store.tree
        parent_id = tree.parent_id(entry) if tree.displaced else entry.parent
        if parent_id is None:
            return self.suffix_text
        above = self._dn_of_parent.get(parent_id) or self._learn_dn(parent_id)
        guid, claims = self._exact_id, self.claims
        name = tree.name(entry) if tree.conflicted else entry.name
        may_be_exact = entry.may_hold(guid, self._exact_needle) if held is None else guid in held
        if may_be_exact or (
            parent_id in claims.substituted and claims.may_be_contested(parent_id, name)
        ):
            return spell_dn([claims.shown(entry)], above)
        dn = f"{rdn_type or claims.type_of(entry)}={escape_dn_value(name)},{above}"
        if rdn_type is None and entry.loose and len(self._dn_of_linking) < _MAX_CACHED_PARENTS:
            self._dn_of_linking[entry.id] = dn
        return dn

    def keeps_dn_of(self, entry: Entry) -> bool:
        return entry.id in self._dn_of_linking

    def find(self, dn: str) -> Entry | None:
        """The live entry whose DN matches in every type and value. Raises ``InvalidName``."""
        if (found := self._parent_at.get(dn) or self._linking_at.get(dn)) is not None:
            return found
        leaf, claims = PLAIN_LEAF.match(dn), self.claims
        if leaf and (parent := self._parent_at.get(dn[leaf.end() :])) is not None:
            type_, name = leaf.groups()
            found = self._store.tree.child(parent.id, name)
            if (  # spares most reads the preparing of both RDNs
                found is not None
                and found.name == name
                and not found.may_hold(self._exact_id, self._exact_needle)
                and claims.has_type(found, type_)
                and not (
                    parent.id in claims.substituted and claims.may_be_contested(parent.id, name)
                )
            ):
                if self._store.tree.has_children(found):  # a base, which is asked for again
                    self._remember(dn, found)
                elif found.loose and self.dn(found) == dn and self.keeps_dn_of(found):
                    self._linking_at[self._dn_of_linking[found.id]] = found
                return found
            return claims.holder(parent.id, Rdn(type_, name))
        nearest, missing = self.nearest(parse_dn(dn))
        if nearest is None or missing:
            return None
        if nearest.parent is None:
            self._remember(dn, nearest)
        elif leaf and (parent := self._store.alive(self._store.tree.parent_id(nearest) or "")):
            self._remember(dn[leaf.end() :], parent)
        return nearest

    def nearest(self, rdns: Sequence[Rdn]) -> tuple[Entry | None, int]:
        """The deepest entry on the way to a DN, and how many parts lie beyond it."""
        depth = len(rdns) - len(self.suffix)
        entry = self._store.alive(self._store.state.domain_id)
        if depth < 0 or entry is None or not self._is_suffix(rdns[depth:]):
            return None, len(rdns)
        while depth and (child := self.claims.holder(entry.id, rdns[depth - 1])):
            entry, depth = child, depth - 1
        return entry, depth

    def _is_suffix(self, rdns: Sequence[Rdn]) -> bool:
        return rdns == self.suffix or [*map(rdn_key, rdns)] == [*map(rdn_key, self.suffix)]

    def _remember(self, dn: str, parent: Entry) -> None:
        if len(self._parent_at) >= _MAX_CACHED_PARENTS:
            self._parent_at.clear()
        if len(dn) <= _MAX_CACHED_CHARS:
            self.claims.survey(parent.id)
            self._parent_at[dn] = parent

    def _learn_dn(self, parent_id: str) -> str:
        dn = self.suffix_text
        if (parent := self._store.entries.get(parent_id)) is not None:
            for step in reversed(list(self._store.tree.lineage(parent))):
                if step.parent is not None:
                    dn = spell_dn([self.rdn(step)], dn)
        self.claims.survey(parent_id)
        self._dn_of_parent[parent_id] = dn
        return dn

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if known := self._dn_of_linking.pop(entry.id, None):
            self._linking_at.pop(known, None)
            for copies in self.copies:
                copies.pop(entry, None)
        # A leaf is in no other DN, unless it has just lost its children or contests a name.
        tree, naming = self._store.tree, self._naming_attributes
        if (
            tree.has_children(entry)
            or entry.id in self._dn_of_parent
            or entry.id == self._configuration
            or self._store.is_schema_object(entry)  # a ghost's class brings its prefix
            or not STRUCTURAL.isdisjoint(map(_ATTRIBUTE, removed))
            or (
                (tree.conflicted or entry.parent in self.claims.substituted)
                and not naming.isdisjoint(map(_ATTRIBUTE, (*removed, *added)))
            )
        ):
            self._suffix = None
            self._dn_of_parent.clear()
            self._dn_of_linking.clear()
            self._linking_at.clear()
            for copies in self.copies:
                copies.clear()
            self._parent_at.clear()
