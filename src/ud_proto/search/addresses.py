"""LDAP DNs: ours, each part with the type that it was imported with, plus the suffix."""

import re
from collections.abc import Container, Sequence
from typing import Final

from ud_proto.merge import STRUCTURAL, Atom
from ud_proto.naming import (
    Rdn,
    escape_dn_value,
    parse_dn,
)
from ud_proto.naming.ldap_dns import UNTYPED, shown_rdn_type, shown_suffix, spell_dn
from ud_proto.naming.preparation import caseless_key
from ud_proto.schema.matching import rdn_key
from ud_proto.schema.standard import EXACT_RDN, LDAP_SUFFIX, LOGIN, RDN_TYPE
from ud_proto.search.exact_rdns import exact_rdn, is_plain, names_for
from ud_proto.search.irregular_names import IrregularNames
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_MAX_CACHED_PARENTS: Final = 10_000
_MAX_CACHED_CHARS: Final = 1000
_LOGIN_TYPES: Final = ("uid", "userid", "0.9.2342.19200300.100.1.1")
_PLAIN_LEAF: Final = re.compile(r'[A-Za-z]++=([^"+,;<>\\\x00 #][^"+,;<>\\\x00]*+)(?<! ),')


class Addresses:
    """Both directions remember containers, so a leaf costs one step whatever its depth."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.rdn_type_id = store.ids[RDN_TYPE]
        self._login_id = store.ids[LOGIN]
        self._exact_id = store.ids[EXACT_RDN]
        self._exact_needle = self._exact_id.encode()
        self._names = store.derived(IrregularNames)
        self._configuration = store.ids["/Configuration"]
        self._suffix: list[Rdn] | None = None
        self._dn_of_parent: dict[str, str] = {}
        self._parent_at: dict[str, Entry] = {}
        store.observers.append(self._observe)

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

    def rdn_type(self, entry: Entry, stored: Sequence[str] | None = None) -> str:
        """``stored`` is the entry's ``Std-rdnType``, for a caller that has already read it."""
        if stored is None:
            stored = entry.values(self.rdn_type_id)
        if entry.parent is None:
            return self.suffix[0].type
        definition = self._store.schema.classes.get(entry.class_id)
        return shown_rdn_type(stored, definition.dn_prefix if definition else None)

    def name(self, entry: Entry, held: Container[str] | None = None) -> str:
        """The first value of its RDN. ``held`` has its attributes, if the caller has read them."""
        if entry.parent is None:
            return self.suffix[0].value
        if (held is None or self._exact_id in held) and (exact := self._exact(entry)):
            return exact.value
        return self._store.tree.name(entry)

    def rdn(self, entry: Entry) -> Rdn:
        return self._exact(entry) or Rdn(self.rdn_type(entry), self.name(entry))

    def child(self, parent_id: str, rdn: Rdn) -> Entry | None:
        """An entry with an exact RDN answers to that, or to its name with the type ``x``. Any
        other answers to its name with any type."""
        if rdn.type.lower() == UNTYPED and not rdn.others:
            return self._names.child(parent_id, rdn.value)
        if found := self._holder(parent_id, rdn):
            return found
        # A conflict's loser may show a name that is too long to give.
        found = None if rdn.others else self._store.tree.child(parent_id, rdn.value)
        return found if found and not self._exact(found) else None

    def _holder(self, parent_id: str, rdn: Rdn) -> Entry | None:
        for place, name in enumerate(names_for(rdn)):
            if (found := self._names.child(parent_id, name)) is not None:
                stored = self._stored_rdn(found)
                if rdn_key(stored) == rdn_key(rdn) if stored else place == 0 and is_plain(rdn):
                    return found
            if not self._names.may_have_brackets(parent_id):
                break
        return None

    def free_name(self, parent_id: str, rdn: Rdn, mover: Entry | None = None) -> str | None:
        """The first of the names for this RDN that no other child has."""
        free = (n for n in names_for(rdn) if self._names.child(parent_id, n) in (None, mover))
        return next(free, None)

    def _stored_rdn(self, entry: Entry) -> Rdn | None:
        stored = entry.may_hold(self._exact_id, self._exact_needle) and entry.value(self._exact_id)
        return exact_rdn(stored, self._store.tree.name(entry)) if stored else None

    def _exact(self, entry: Entry) -> Rdn | None:
        """Of two entries that store one RDN, only the one that a look-up finds may show it."""
        if (rdn := self._stored_rdn(entry)) is None:
            return None
        return rdn if self._holder(self._store.tree.parent_id(entry) or "", rdn) is entry else None

    def dn(
        self, entry: Entry, rdn_type: str | None = None, held: Container[str] | None = None
    ) -> str:
        """The one spelling of a live entry's DN."""
        tree = self._store.tree
        parent_id = tree.parent_id(entry)
        if parent_id is None:
            return self.suffix_text
        above = self._dn_of_parent.get(parent_id) or self._learn_dn(parent_id)
        guid = self._exact_id
        may_be_exact = entry.may_hold(guid, self._exact_needle) if held is None else guid in held
        if may_be_exact and (exact := self._exact(entry)):
            return spell_dn([exact], above)
        return f"{rdn_type or self.rdn_type(entry)}={escape_dn_value(tree.name(entry))},{above}"

    def find(self, dn: str) -> Entry | None:
        """The live entry at a DN. Raises ``InvalidName``."""
        found = self._find(dn)
        type_, _, rest = dn.partition("=")
        if found is None or type_.strip().lower() not in _LOGIN_TYPES:
            return found
        if rest.startswith(f"{found.value(self._login_id)},"):  # spares most reads the parsing
            return found
        return None if self._has_another_login(found, parse_dn(dn)[0]) else found

    def _has_another_login(self, entry: Entry, rdn: Rdn) -> bool:
        """Although any type finds an entry, ``uid=kit`` is not a ``cn=Kit`` with another login."""
        login = entry.value(self._login_id)
        return (
            login is not None
            and caseless_key(login) != caseless_key(rdn.value)
            and not rdn.others
            and self.rdn(entry).type.lower() not in _LOGIN_TYPES
        )

    def _find(self, dn: str) -> Entry | None:
        if (found := self._parent_at.get(dn)) is not None:
            return found
        leaf = _PLAIN_LEAF.match(dn)
        if leaf and (parent := self._parent_at.get(dn[leaf.end() :])) is not None:
            found = self._store.tree.child(parent.id, leaf[1])
            if found is None or found.may_hold(self._exact_id, self._exact_needle):
                return self.child(parent.id, Rdn(dn.partition("=")[0], leaf[1]))
            return found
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
        while depth and (child := self.child(entry.id, rdns[depth - 1])):
            entry, depth = child, depth - 1
        return entry, depth

    def _is_suffix(self, rdns: Sequence[Rdn]) -> bool:
        return rdns == self.suffix or _folded(rdns) == _folded(self.suffix)

    def _remember(self, dn: str, parent: Entry) -> None:
        if len(self._parent_at) >= _MAX_CACHED_PARENTS:
            self._parent_at.clear()
        if len(dn) <= _MAX_CACHED_CHARS:
            self._parent_at[dn] = parent

    def _learn_dn(self, parent_id: str) -> str:
        dn = self.suffix_text
        if (parent := self._store.entries.get(parent_id)) is not None:
            for step in reversed(list(self._store.tree.lineage(parent))):
                if step.parent is not None:
                    dn = spell_dn([self.rdn(step)], dn)
        self._dn_of_parent[parent_id] = dn
        return dn

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        # A leaf is in no other DN, unless it has just lost its children or contests a name.
        tree = self._store.tree
        if (
            tree.has_children(entry)
            or entry.id in self._dn_of_parent
            or entry.id == self._configuration
            or self._store.is_schema_object(entry)  # a ghost's class brings its prefix
            or tree.conflicted
            or any(atom.attribute in STRUCTURAL for atom in removed)
        ):
            self._suffix = None
            self._dn_of_parent.clear()
            self._parent_at.clear()


def _folded(rdns: Sequence[Rdn]) -> list[object]:
    return [(caseless_key(rdn.value), rdn.others) for rdn in rdns]
