"""What a node remembers across its sessions, for as long as it runs."""

from ud_proto.clock import Now
from ud_proto.directory.node import Node
from ud_proto.replication.peer import Peer
from ud_proto.replication.puller import Repairs
from ud_proto.store.tree import Repair


class Context:
    def __init__(self, node: Node, max_chunk_bytes: int) -> None:
        self.node = node
        self.max_chunk_bytes = max_chunk_bytes
        self.greeted: set[str] = set()  # machines
        # The node's, or after a second ``Replicator`` its peers would seem to prove a rollback.
        self.told = node.heads_told
        self.in_sync_with: list[str] = []  # machines, as the driver last said
        self.has_source = False  # this node is a joiner, and one of its sessions is pulling
        self.repairs = _unreported_repairs(node)
        self._incarnations: dict[str, list[str]] = {}
        self._reported: set[tuple[str, ...]] = set()

    def is_clone(self, peer: Peer) -> bool:
        """A node's invocations follow one another, so one that speaks after its successor is
        a second process."""
        seen = self._incarnations.setdefault(peer.node_id, [])
        if peer.invocation not in seen:
            seen.append(peer.invocation)
        return peer.invocation != seen[-1]

    def report_once(
        self,
        now: Now,
        kind: str,
        subject: tuple[str, ...],
        detail: str,
        *objects: str,
        alarm: bool = False,
    ) -> None:
        """For findings that every new channel would make again. ``objects`` are those named."""
        if (kind, *subject) not in self._reported:
            self._reported.add((kind, *subject))
            with self.node.bookkeeping(now) as tx:
                (tx.alarm if alarm else tx.journal)(kind, detail, *objects)


def _unreported_repairs(node: Node) -> Repairs:
    """Those that were waiting for the end of a stream when the node stopped."""
    store = node.store
    repairs = [(Repair.CONFLICTED, guid) for guid in sorted(store.tree.conflicted)]
    repairs += [(repair, guid) for guid, repair in store.tree.displaced.items()]
    return {
        (repair, store.entries[guid]): None
        for repair, guid in repairs
        if not any(entry.kind == repair for entry in store.journal.about(guid))
    }
