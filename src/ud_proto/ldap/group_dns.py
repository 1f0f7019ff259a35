"""The DNs of groups as BER. Every member's ``memberOf`` repeats them."""

from typing import Final

from ud_proto.ldap import ber
from ud_proto.search.addresses import Addresses
from ud_proto.store.entry import Entry
from ud_proto.store.store import Store

_MAX_KEPT: Final = 10_000


class GroupDns(dict[Entry, bytes]):
    """Derived from a store. For live entries."""

    def __init__(self, store: Store) -> None:
        self._addresses = store.derived(Addresses)
        self._addresses.copies.append(self)

    def __missing__(self, group: Entry) -> bytes:
        dn = ber.element(0x04, self._addresses.dn(group).encode())
        if len(self) < _MAX_KEPT and self._addresses.keeps_dn_of(group):
            self[group] = dn
        return dn
