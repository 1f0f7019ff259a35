"""What counts as proof that a machine has been retired.

That a peer does not list a machine proves nothing: the peer may be behind. It is proof once the
peer has seen the very writes that made the machine a member, since only a later write, or one that
beats them, can then have taken it out. No vector shows that for an invocation that has forked, so
it is also proof that the peer holds a removal which beats one of those writes.
"""

from collections.abc import Collection

from ud_proto.gip.keys import parse_key
from ud_proto.gip.machines import read_machine
from ud_proto.merge import EXISTENCE, Atom, Stamp
from ud_proto.store.store import Store

Enrolment = tuple[tuple[str, int], ...]
"""The invocation and USN of the write that made a ``computer`` live, and of the one of its key."""

EnrolmentStamps = tuple[tuple[str | None, Stamp], ...]
"""The stamps of the same two writes: beside None for the first, and beside the key."""


def own_enrolment(store: Store, held_keys: Collection[bytes]) -> Enrolment:
    """Empty if this node's own directory does not list it with a key that it holds."""
    return tuple(_coordinate(store, atom) for atom in _enrolling_writes(store, held_keys))


def own_enrolment_stamps(store: Store, held_keys: Collection[bytes]) -> EnrolmentStamps:
    return tuple((atom.key, atom.stamp) for atom in _enrolling_writes(store, held_keys))


def _enrolling_writes(store: Store, held_keys: Collection[bytes]) -> tuple[Atom, ...]:
    if (own := store.alive(store.state.machine_id)) is None:
        return ()
    slots = own.slots(store.ids["machineKey"]).values()
    listed = {parse_key(atom.value): atom for atom in slots if atom.value}
    # The oldest, since a rotation that began after the retirement has reached nobody.
    for key in reversed([*held_keys]):
        if key in listed:
            return own.structural(EXISTENCE), listed[key]
    return ()


def _coordinate(store: Store, atom: Atom) -> tuple[str, int]:
    """Where it was written, unless no vector vouches for that any more."""
    if atom.origin in store.state.forked:
        return atom.cert_invocation, atom.cert_usn
    return atom.origin, atom.written_usn or atom.cert_usn


def has_retired(
    store: Store, guid: str, keys: Collection[bytes], enrolment: Enrolment, stamps: EnrolmentStamps
) -> bool:
    """Whether this node can vouch that the machine is out. One that is cut off vouches for none."""
    state, entry = store.state, store.alive(guid)
    if state.cut_off or not state.joined or not enrolment:
        return False
    if entry and any(key in keys for key in read_machine(store, entry).keys):
        return False
    seen = state.trusted(state.once_seen | state.vector())
    if all(seen.get(invocation, 0) >= usn > 0 for invocation, usn in enrolment):
        return True
    return any(_is_beaten_by_removal(store, guid, key, stamp) for key, stamp in stamps)


def _is_beaten_by_removal(store: Store, guid: str, key: str | None, stamp: Stamp) -> bool:
    entry = store.entries.get(guid)
    attribute = EXISTENCE if key is None else store.ids["machineKey"]
    held = entry.atom(attribute, key) if entry else None
    return held is not None and held.stamp > stamp and held.value in (None, "deleted", "shredded")
