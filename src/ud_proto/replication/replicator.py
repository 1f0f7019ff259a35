"""What one node's sessions share."""

from collections.abc import Container, Iterable
from typing import Final

from ud_proto.clock import US_PER_SECOND, Now
from ud_proto.directory.node import Node
from ud_proto.replication.context import Context
from ud_proto.replication.messages import Refusal
from ud_proto.replication.sender import MAX_CHUNK_BYTES
from ud_proto.replication.session import Session
from ud_proto.replication.versions import version_refusal
from ud_proto.store.other_versions import other_versions

PROBE_LIMIT_US: Final = 2 * US_PER_SECOND


class Replicator:
    """Make one when a node boots, and keep it as long as the node: it remembers what it sent."""

    def __init__(self, node: Node, now: Now, *, max_chunk_bytes: int = MAX_CHUNK_BYTES) -> None:
        if not (isinstance(node, Node) and isinstance(now, Now)):
            raise TypeError("a Replicator takes a Node and a Now")
        self.probe_deadline_us = now.monotonic_us + PROBE_LIMIT_US
        self._context = Context(node, max_chunk_bytes)

    @property
    def is_joining(self) -> bool:
        return not self._context.node.store.state.joined

    def note_in_sync_with(self, machine_ids: Iterable[str]) -> None:
        """A peer that this node refuses is told these, to see which side it is on."""
        self._context.in_sync_with = sorted(machine_ids)

    def open(self, machine_id: str, now: Now, *, name: str | None = None) -> Session:
        """For a new channel to that machine, which must be ordered and authenticated.

        ``name`` is what to call the machine if the directory has no computer for it.
        """
        if not (isinstance(machine_id, str) and isinstance(now, Now)):
            raise TypeError("open takes the peer's machine_id, which is text, and a Now")
        return Session(self._context, machine_id, now, name)

    def version_refusal(self, machine_id: str) -> Refusal | None:
        """Which to upgrade, if that machine last spoke another version. It outlasts sessions."""
        return version_refusal(self._context.node.store, machine_id)

    def keep_only(self, machine_ids: Container[str]) -> None:
        """Stop waiting for any other machine to be upgraded: it has left the domain."""
        waiting = other_versions(self._context.node.store)
        for machine_id in [guid for guid in waiting if guid not in machine_ids]:
            del waiting[machine_id]

    def probing(self, machine_ids: Iterable[str], now: Now) -> bool:
        """Whether local writes should wait, since one of these may yet prove a rollback."""
        if now.monotonic_us >= self.probe_deadline_us:
            return False
        return not self._context.greeted.issuperset(machine_ids)
