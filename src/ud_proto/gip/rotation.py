"""Changing this machine's key with no outage.

The new key is listed beside the old one, and the old one is removed only when every other
machine has accepted a handshake under the new one. A machine that is away therefore holds a
rotation open, and is never locked out by it.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

from ud_proto.directory.attributes import edit_values
from ud_proto.directory.lookup import by_id
from ud_proto.directory.node import Node
from ud_proto.directory.transaction import Transaction
from ud_proto.directory.values import Value
from ud_proto.errors import DirectoryError, StorageFailed
from ud_proto.gip.fabric import Fabric
from ud_proto.gip.keys import KeyPair, format_key
from ud_proto.gip.machines import Machine
from ud_proto.gip.succession import keep_endorsements, missing_endorsements
from ud_proto.store.entry import Entry

StoreKeys = Callable[[Sequence[KeyPair]], None]
"""Makes the private keys durable before it returns, or raises ``StorageFailed``."""


class Rotation:
    def __init__(self, fabric: Fabric, node: Node, store_keys: StoreKeys) -> None:
        self._fabric = fabric
        self._node = node
        self._store_keys = store_keys

    @property
    def under_way(self) -> bool:
        return len(self._fabric.identity.keys) > 1

    def waiting_for(self) -> list[Machine]:
        newest = self._fabric.identity.keys[0].public
        return [peer.machine for peer in self._fabric.peers.values() if peer.known_key != newest]

    def begin(self, tx: Transaction) -> None:
        """Does nothing if one is under way."""
        if not self.under_way:
            keys = [KeyPair.generate(tx.entropy), *self._fabric.identity.keys]
            edit_values(tx, self._own(), "machineKey", add=[Value(format_key(keys[0].public))])
            self._store_keys(keys)
            self._fabric.set_keys(keys, self._fabric.now)
            self._endorse(tx)

    def advance(self) -> None:
        """Removes the old key from the directory, if its time has come."""
        if not self.under_way or self.waiting_for():
            return
        newest, *old = (format_key(key.public) for key in self._fabric.identity.keys)
        # A node that cannot write just now is asked again on the next turn.
        with suppress(DirectoryError):
            own = self._own()
            listed = own.values(self._node.store.ids["machineKey"])
            # A removal is written each time, and each would be one more write to wait for.
            old = [key for key in old if key in listed]
            if newest in listed:
                with self._node.transaction(self._fabric.now, action="rotate-key") as tx:
                    edit_values(tx, own, "machineKey", remove=old)
                    self._endorse(tx)

    def keep_only(self, listed: Sequence[bytes]) -> None:
        """Destroys private keys that the durable directory does not list, but never the last."""
        held = self._fabric.identity.keys
        kept = [key for key in held if key.public in listed]
        if 0 < len(kept) < len(held):
            self._fabric.set_keys(kept, self._fabric.now)
            self._fabric.note("key-rotated", None, f"now {format_key(kept[0].public)}")
            with suppress(StorageFailed):  # the next boot comes this way again
                self._store_keys(kept)

    def _endorse(self, tx: Transaction) -> None:
        """At the start, in case the old key is removed by hand, and at the end, for newcomers."""
        keys = self._fabric.identity.keys
        if made := missing_endorsements(tx.store, keys[-1], keys[0].public):
            keep_endorsements(tx, made)

    def _own(self) -> Entry:
        return by_id(self._node.store, self._fabric.identity.machine)
