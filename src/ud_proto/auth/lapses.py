"""Whether an account has been signed out everywhere since someone signed in to it."""

from collections.abc import Sequence

from ud_proto.access.account_status import same_password
from ud_proto.merge import EXISTENCE, Atom
from ud_proto.schema.policies import POLICIES, attributes_where
from ud_proto.schema.standard import PASSWORD
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_SIGN_OUT_TESTS = {name: p.ends_sign_ins for name, p in POLICIES.items() if p.ends_sign_ins}
_SIGN_OUT_IF_LOST = attributes_where(lambda policy: policy.loss_ends_sign_ins)


class Lapses:
    """Counts the changes that end an account's logins, so that reversing one revives no token."""

    def __init__(self) -> None:
        self._usns: dict[str, list[int]] = {}  # of each account's lapses
        self._store: Store | None = None

    def count(self, store: Store, guid: str) -> int:
        """Counting starts with the first call for an account, so others' writes cost nothing."""
        self.follow(store)
        return len(self._usns.setdefault(guid, []))

    def follow(self, store: Store) -> None:
        """A store that was reloaded lacks the writes that the disk refused. Their lapses stand."""
        if store is not self._store:
            self._store = store
            store.observers.append(self._observe)
            for usns in self._usns.values():
                usns[:] = [min(usn, store.state.usn) for usn in usns]

    def _observe(self, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]) -> None:
        if (usns := self._usns.get(entry.id)) is None:
            return
        assert self._store is not None
        usn = self._store.state.usn
        if usns and usns[-1] > usn:
            usns.pop()  # its transaction failed, and is being taken back
        elif self._is_lapse(self._store, entry, removed, added):
            usns.append(usn)

    @staticmethod
    def _is_lapse(
        store: Store, entry: Entry, removed: Sequence[Atom], added: Sequence[Atom]
    ) -> bool:
        factors = {store.ids[name] for name in _SIGN_OUT_IF_LOST}
        kept = {(atom.attribute, atom.value) for atom in added}
        for atom in removed:
            if (
                atom.attribute in factors
                and atom.value
                and (atom.attribute, atom.value) not in kept
            ):
                return True
        passwords = []
        for atom in (*removed, *added):
            if atom.attribute == store.ids[PASSWORD]:
                passwords.append(atom)
            elif atom.attribute == EXISTENCE:
                if atom.value != "alive":
                    return True
            elif atom.value is not None:
                for name, ends in _SIGN_OUT_TESTS.items():
                    if atom.attribute == store.ids[name] and ends(atom.value, entry.arrived_us):
                        return True
        return bool(passwords) and not (len(passwords) == 2 and same_password(*passwords))
