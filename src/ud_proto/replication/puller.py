"""The pulling end: one chunk becomes one log frame, with the progress that it earns."""

from typing import Final

from ud_proto.clock import US_PER_SECOND
from ud_proto.directory.built_ins import install_built_ins
from ud_proto.directory.transaction import Transaction
from ud_proto.merge import Vector
from ud_proto.replication.intake import Intake
from ud_proto.replication.messages import Chunk, Forgotten
from ud_proto.replication.peer import Peer
from ud_proto.replication.rollback import lift_quarantine
from ud_proto.store.effects import Birth, Bookmark, Inherited, Pulled
from ud_proto.store.entry import Entry
from ud_proto.store.state import NodeState
from ud_proto.store.store import Store
from ud_proto.store.tree import Repair

# Kerberos draws the line here too.
MAX_CLOCK_SKEW_US: Final = 300 * US_PER_SECOND

Repairs = dict[tuple[Repair, Entry], None]


class CompletedPulls:
    """The machines from which this node has pulled everything at least once since it started."""

    def __init__(self, _: Store) -> None:
        self.peers: set[str] = set()


def apply_chunk(tx: Transaction, peer: Peer, chunk: Chunk, repairs: Repairs) -> bool:
    """Returns whether the peer holds everything that this wrote.

    ``repairs`` wait for the end of a stream, since most last only until a parent arrives.
    """
    state = tx.store.state
    if chunk.forgotten is not None:
        _inherit(tx, peer.vector, chunk.forgotten)
    certified = False
    if chunk.records:
        intake = Intake(tx, peer.vector)
        for record in chunk.records:
            intake.take(record)
        certified = intake.certified
        repairs.update(dict.fromkeys(tx.take_repairs()))
    was_joined, merged_usn = state.joined, state.usn
    complete = chunk.up_to_usn == peer.head
    growth = _claim(state, peer, tx.frame.running_us) if complete else None
    bookmark = Bookmark(peer.node_id, peer.invocation, chunk.up_to_usn, peer.head)
    if growth or bookmark != state.bookmarks.get(peer.machine_id) or not state.joined:
        tx.apply(Pulled(peer.machine_id, bookmark, growth))
    if complete:
        tx.journal_repairs(repairs)
        repairs.clear()
        # Until the peer has heard of a fork, it leaves out the very writes that were lost.
        if peer.forked.issuperset(state.forked):
            lift_quarantine(tx, f"a pull from machine {peer.machine_id} has completed")
            tx.store.derived(CompletedPulls).peers.add(peer.machine_id)
        if not was_joined:
            install_built_ins(tx)
    return not certified and state.usn == merged_usn


def clock_fault(peer: Peer, chunk: Chunk | None, wall_us: int) -> str | None:
    """A wrong clock shows in the peer's messages, or after it is fixed, in its stamps."""
    if abs(skew_us := peer.clock_skew_us) > MAX_CLOCK_SKEW_US:
        way = "ahead of" if skew_us > 0 else "behind"
        seconds = abs(skew_us) // US_PER_SECOND
        return f"the clock of machine {peer.machine_id} is {seconds} s {way} this node's"
    for record in chunk.records if chunk else ():
        write = record if isinstance(record, Birth) else record.atoms[0]
        if (ahead_us := write.at_us - wall_us) > MAX_CLOCK_SKEW_US:
            seconds = ahead_us // US_PER_SECOND
            return f"a write from invocation {write.origin} is stamped {seconds} s in the future"
    return None


def _claim(state: NodeState, peer: Peer, running_us: int) -> dict[str, tuple[int, int]]:
    """This node now has all that the peer has, so all that the peer's vector vouches for."""
    growth = {
        invocation: (peer.vector[invocation], running_us - quiet_us)
        for invocation, quiet_us in peer.unclaimed.items()
        if peer.vector[invocation] > state.seen.get(invocation, 0)
        and invocation != state.invocation_id
    }
    peer.unclaimed.clear()
    return growth


def _inherit(tx: Transaction, source: Vector, forgotten: Forgotten) -> None:
    basis = tx.store.state.basis
    if basis is not None:
        source = {i: min(usn, source[i]) for i, usn in basis.items() if i in source}
    tx.apply(Inherited(dict(source), forgotten.purged, forgotten.floors))
