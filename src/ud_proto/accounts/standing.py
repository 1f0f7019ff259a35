"""Whether an account may act now, and whether it has lapsed since someone signed in to it."""

from collections.abc import Sequence

from ud_proto.access.holdings import FOREVER_US
from ud_proto.directory.entry import Entry, Stage
from ud_proto.directory.store import Store
from ud_proto.merge import EXISTENCE, Atom
from ud_proto.syntax import parse_timestamp


def stands_until(store: Store, entry: Entry) -> int:
    """When the account expires. Zero if it is deleted or disabled."""
    if entry.stage is not Stage.ALIVE or entry.value(store.ids["Std-disabled"]) == "true":
        return 0
    expires = entry.value(store.ids["Std-accountExpires"])
    return FOREVER_US if expires is None else parse_timestamp(expires)


def same_password(one: Atom | None, other: Atom | None) -> bool:
    """A stronger hash of a password keeps its version, and takes the next microsecond."""
    if one is None or other is None:
        return False
    return one.version == other.version and abs(one.at_us - other.at_us) <= 1


class Lapses:
    """Counts the changes that end an account's logins, so that reversing one revives no token."""

    def __init__(self) -> None:
        self._usns: dict[str, list[int]] = {}  # of each account's lapses
        self._store: Store | None = None

    def count(self, store: Store, guid: str) -> int:
        """Counting starts with the first call for an account, so others' writes cost nothing."""
        if store is not self._store:
            self._store = store
            store.observers.append(self._observe)
        return len(self._usns.setdefault(guid, []))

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
        ids = store.ids
        passwords = []
        for atom in (*removed, *added):
            attribute, value = atom.attribute, atom.value
            if attribute == ids["Std-password"]:
                passwords.append(atom)
            elif (
                (attribute == EXISTENCE and value != "alive")
                or (attribute == ids["Std-disabled"] and value == "true")
                or (
                    attribute == ids["Std-accountExpires"]
                    and value is not None
                    and parse_timestamp(value) <= entry.arrived_us
                )
            ):
                return True
        return bool(passwords) and not (len(passwords) == 2 and same_password(*passwords))
