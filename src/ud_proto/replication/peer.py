"""What a session knows of the other end: the sum of its messages so far."""

from attrs import Factory, define

from ud_proto.clock import Now
from ud_proto.merge import Vector
from ud_proto.replication.messages import MAX_COUNT, Message, ProtocolError, Refusal
from ud_proto.store.effects import Bookmark


@define
class Peer:
    machine_id: str
    domain_id: str
    node_id: str
    invocation: str
    head: int = 0
    vector: Vector = Factory(dict)
    # The entries that have changed since its last complete stream, with how long ago they grew.
    unclaimed: dict[str, int] = Factory(dict)
    bookmark: Bookmark | None = None
    forked: set[str] = Factory(set)
    joining: bool = False
    waiting: bool = False
    rewinds: int = 0
    refusal: Refusal | None = None
    asks: int = 0
    asks_digest: bool = False
    clock_skew_us: int = 0
    disk_failed: bool = False
    in_sync_with: list[str] = Factory(list)
    cloned: bool = False  # this node has heard from another that passes for it

    def update(self, message: Message, now: Now) -> None:
        mark = message.bookmark
        if mark is not None and not 0 <= mark.watermark <= mark.head <= MAX_COUNT:
            raise ProtocolError("a bookmark lies outside its stream")
        self.invocation = message.invocation or self.invocation
        self.head = message.head
        for invocation, usn in message.vector.items():
            if usn > self.vector.get(invocation, 0):
                self.vector[invocation] = usn
                self.unclaimed[invocation] = message.quiet_us.get(invocation, 0)
        self.bookmark = mark or self.bookmark
        self.forked.update(message.forked)
        self.joining, self.waiting = message.joining, message.waiting
        self.rewinds, self.refusal = message.rewinds, message.refusal
        self.asks, self.asks_digest = message.asks, message.asks_digest
        self.disk_failed, self.in_sync_with = message.disk_failed, message.in_sync_with
        self.clock_skew_us = message.wall_us - now.wall_us
