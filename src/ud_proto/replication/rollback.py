"""What a node does when a peer knows more of its past than it does.

A folder put back from a copy boots as a new invocation, so it has only writes to catch up on.
Memory put back, as by a snapshot of a virtual machine, goes on in the old invocation and issues
the same coordinates again. That invocation is forked: no vector can vouch for it any more.
"""

from ud_proto.clock import Now
from ud_proto.directory.built_ins import install_built_ins
from ud_proto.directory.node import Node
from ud_proto.directory.transaction import Transaction
from ud_proto.merge import raise_to, recertified
from ud_proto.replication.peer import Peer
from ud_proto.store.effects import Forked, Quarantine
from ud_proto.store.state import NodeState


def proves_fork(peer: Peer, state: NodeState, told: dict[str, int]) -> bool:
    """``told`` is the head that this invocation last sent to each node.

    Claims are compared with what was sent, not with what was written, since writes made after
    the revert may already have carried the counter past them.
    """
    mark, invocation = peer.bookmark, state.invocation_id
    if mark and mark.invocation == invocation and mark.head > told.get(peer.node_id, 0):
        return True
    return peer.vector.get(invocation, 0) > max(told.values(), default=0)


def _lost_invocation(peer: Peer, state: NodeState) -> str | None:
    """An earlier invocation of this node of which the peer has more than this node has."""
    ends, mark = state.ends(), peer.bookmark
    claims = {i: peer.vector.get(i, 0) for i in ends if i != state.invocation_id}
    if mark and mark.node_id == state.node_id:
        raise_to(claims, {mark.invocation: mark.head})
    raise_to(ends, state.seen)
    return next((i for i, claim in claims.items() if claim > ends.get(i, 0)), None)


def recover_from_fork(node: Node, forked: str, witness: str, now: Now) -> None:
    """The witness has shown that an invocation, of this node or any other, has two branches."""
    state = node.store.state
    if forked in state.forked:
        return
    if is_running := forked == state.invocation_id:
        node.mint_invocation(now)
        node.heads_told.clear()
    with node.bookkeeping(now) as tx:
        salvage(tx, forked)
        evidence = f"{witness} has another branch of invocation {forked}"
        if is_running:
            cause = "this node's memory was put back to an earlier moment, or its folder was copied"
            _quarantine(tx, f"{cause}: {evidence}")
        else:
            tx.alarm("rollback", f"a node's memory was put back to an earlier moment: {evidence}")


def look_for_lost_past(node: Node, peer: Peer, now: Now) -> None:
    state = node.store.state
    if (invocation := _lost_invocation(peer, state)) is None:
        return
    order = [step.id for step in state.lineage]
    since = state.lineage[order.index(invocation) + 1 :] if invocation in order else state.lineage
    evidence = f"machine {peer.machine_id} holds more of invocation {invocation} than it does"
    with node.bookkeeping(now) as tx:
        if any(step.restored for step in since):
            tx.journal("rollback", f"this node was restored from a backup, and {evidence}")
        else:
            cause = "this node's folder was put back to an earlier copy, or salvaged"
            _quarantine(tx, f"{cause}: {evidence}")


def salvage(tx: Transaction, forked: str) -> None:
    """Every node does this on hearing of a fork, since each may hold either branch."""
    tx.apply(Forked(forked))
    needle, state = forked.encode(), tx.store.state
    # A peer on the other branch has passed over what this node pulled under the same USNs, too.
    starts = {invocation.id: invocation.after_usn for invocation in state.lineage}
    after, end = (starts[forked], state.ends()[forked]) if forked in starts else (0, 0)
    own = range(after + 1, end + 1)
    changed = {entry for _, entry in tx.store.changes.rows(after, end)}
    for entry in list(tx.store.entries.values()):
        if entry in changed or entry.may_mention(needle):
            atoms = [a for a in entry.atoms() if a.cert_invocation == forked or a.local_usn in own]
            tx.write(entry, [recertified(atom, tx.origin) for atom in atoms])
    tx.journal("rollback", f"invocation {forked} is forked; its writes were certified again")


def lift_quarantine(tx: Transaction, why: str) -> None:
    if tx.store.state.quarantine is not None:
        tx.apply(Quarantine(None))
        tx.journal("rollback", f"local writes are accepted again: {why}")
        install_built_ins(tx)


def declare_restored(node: Node, now: Now) -> None:
    """For a node booted from a backup: it is writable, whatever peers later claim."""
    node.mint_invocation(now, restored=True)
    with node.bookkeeping(now) as tx:
        lift_quarantine(tx, "this node was restored from a backup")


def _quarantine(tx: Transaction, finding: str) -> None:
    tx.alarm("rollback", finding)
    way_out = "Writes are refused until a pull completes; if no peer is left, run `ud release`"
    tx.apply(Quarantine(f"{finding}. {way_out}"))
