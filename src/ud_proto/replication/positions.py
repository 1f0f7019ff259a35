"""Where a peer stands in this node's stream, and whether it is too far behind to sync."""

from ud_proto.merge import dominates
from ud_proto.replication.messages import Forgotten, Refusal, RefusalCode
from ud_proto.replication.peer import Peer
from ud_proto.store.state import NodeState


def position_of(peer: Peer, state: NodeState) -> int:
    """The USN up to which it has everything, from this node or by way of others."""
    ends = state.trusted(state.ends())
    position = max((min(peer.vector.get(i, 0), end) for i, end in ends.items()), default=0)
    mark = peer.bookmark
    if mark and mark.node_id == state.node_id and mark.head <= ends.get(mark.invocation, -1):
        return max(position, mark.watermark)
    return position


def has_missed_deletions(peer: Peer, state: NodeState) -> bool:
    """If so it may hold objects that were purged here, and nothing is left to delete them with."""
    return (
        not dominates(peer.vector, state.purged) and position_of(peer, state) < state.purge_horizon
    )


def refuse_source(peer: Peer, forgotten: Forgotten, state: NodeState) -> Refusal | None:
    """A joiner has no vector yet, so it makes both checks itself. The refusal is as sent."""
    if not dominates(peer.vector, state.purged):
        return too_old(peer.machine_id, state.machine_id, "must-rejoin")
    if state.basis is not None and not dominates(state.basis, forgotten.purged):
        return too_old(state.machine_id, peer.machine_id, "peer-must-rejoin")
    return None


def too_old(stale_machine: str, other_machine: str, code: RefusalCode) -> Refusal:
    return Refusal(
        code,
        f"machine {stale_machine} has missed deletions that machine {other_machine} has purged:"
        " it was away for longer than maxTimeApart, and must rejoin",
    )
