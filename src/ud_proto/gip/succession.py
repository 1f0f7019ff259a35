"""Lets a machine that lists only a peer's old key come to trust the new one.

A rotation waits for every machine, but one that is restored from a backup has forgotten it. So
before an old key is destroyed it endorses the new one, once for each key of another machine.
"""

import hmac
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Final, NamedTuple

from attrs import evolve

from ud_proto.directory.transaction import Transaction
from ud_proto.gip.keys import KeyPair, parse_key
from ud_proto.gip.machines import Machine
from ud_proto.store.entry import Entry
from ud_proto.store.membership import Endorsement, Endorsements
from ud_proto.store.store import Store

# A backup from before this many rotations of one peer needs a new ticket.
MAX_ROTATIONS: Final = 32


def missing_endorsements(store: Store, old: KeyPair, new_key: bytes) -> list[Endorsement]:
    """Removed keys get one too, so that a retired machine can still be told that it is."""
    done = {e.reader for e in store.state.endorsements if e.new_key == new_key}
    made = []
    for computer in store.instances.get(store.ids["computer"], {}).values():
        if computer.id != store.state.machine_id:
            for reader in sorted(_keys_ever_listed(store, computer) - done):
                with suppress(ValueError):  # an unusable key, which no machine holds
                    tag = _tag(old.exchange(reader), old.public, new_key)
                    made.append(Endorsement(old.public, new_key, reader, tag))
    return made


def keep_endorsements(tx: Transaction, made: Sequence[Endorsement]) -> None:
    every = [*tx.store.state.endorsements, *made]
    recent = list(dict.fromkeys(e.new_key for e in every))[-MAX_ROTATIONS:]
    tx.apply(Endorsements([e for e in every if e.new_key in recent]))


def chain_for(store: Store, own_key: bytes, reader: bytes) -> list[Endorsement]:
    """The endorsements that lead up to a key of ours, oldest first."""
    by_new_key = {e.new_key: e for e in store.state.endorsements if e.reader == reader}
    chain = []
    while step := by_new_key.pop(own_key, None):
        chain.append(step)
        own_key = step.old_key
    return chain[::-1]


class _Successor(NamedTuple):
    listed_key: bytes
    key: bytes


class Successors:
    """Peers' keys that are trusted on an endorsement, until the directory has caught up."""

    def __init__(self) -> None:
        self.by_machine: dict[str, _Successor] = {}

    def learn(
        self, store: Store, machines: Iterable[Machine], own: KeyPair, chain: Sequence[Endorsement]
    ) -> str | None:
        """Gives the machine for which this chain proves a new key, if there is one."""
        holders = {key: machine.guid for machine in machines for key in machine.keys}
        while chain and chain[0].old_key not in holders:
            chain = chain[1:]
        if not chain:
            return None
        key = listed_key = chain[0].old_key
        for step in chain:
            if step.old_key != key or not _is_genuine(step, own):
                return None
            key = step.new_key
        guid = holders[listed_key]
        entry, found = store.entries.get(guid), _Successor(listed_key, key)
        # A key that this node has seen removed is older than its directory, and stays out.
        if key in holders or (entry and key in _keys_ever_listed(store, entry)):
            return None
        if self.by_machine.get(guid) == found:
            return None
        self.by_machine[guid] = found
        return guid

    def added_to(
        self, machines: Iterable[Machine], catching_up_from: Machine | None
    ) -> list[Machine]:
        """A successor goes with the key that endorsed it.

        But a pull can bring that key's removal some chunks before the newest key. So a successor
        stays for as long as its machine is the only one that this node is pulling from.
        """
        by_guid = {machine.guid: machine for machine in machines}
        for guid, successor in list(self.by_machine.items()):
            machine = by_guid.get(guid)
            if machine and successor.key in machine.keys:
                del self.by_machine[guid]
            elif machine and successor.listed_key in machine.keys:
                by_guid[guid] = evolve(machine, keys=(successor.key, *machine.keys))
            elif catching_up_from and catching_up_from.guid == guid:
                by_guid[guid] = evolve(catching_up_from, keys=(successor.key,))
            else:
                del self.by_machine[guid]
        return list(by_guid.values())


def _keys_ever_listed(store: Store, computer: Entry) -> set[bytes]:
    atoms = computer.slots(store.ids["machineKey"]).values()
    return {parse_key(text) for atom in atoms if (text := atom.value or atom.key)}


def _is_genuine(step: Endorsement, own: KeyPair) -> bool:
    try:
        secret = own.exchange(step.old_key)
    except ValueError:
        return False
    return hmac.compare_digest(step.tag, _tag(secret, step.old_key, step.new_key))


def _tag(secret: bytes, old_key: bytes, new_key: bytes) -> bytes:
    return hmac.digest(secret, b"GIP successor" + old_key + new_key, "sha256")
