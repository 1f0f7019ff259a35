"""The kit's end of a ``ud/drs`` channel. Each message is held to the rules of a pull."""

import time
from collections.abc import Callable

from ud_client.conformance.gip import messages
from ud_client.conformance.gip.channel import MAX_WINDOW_BYTES
from ud_client.conformance.gip.messages import (
    Birth,
    Bookmark,
    Change,
    Chunk,
    Message,
    Position,
    Vector,
)
from ud_client.conformance.gip.peer import Peer
from ud_client.conformance.rules import Violation


class Session:
    """``status`` is what the kit says of itself. It starts as a joiner."""

    first: Message  # the node's
    position: Position  # the kit's, once a chunk has completed the pull

    def __init__(self, peer: Peer, grant: int = MAX_WINDOW_BYTES) -> None:
        self.channel = peer.open(peer.identified_link(), "ud/drs", grant=grant)
        hello = peer.ticket.domain, peer.node_id
        self.status = Message(0, 0, 0, invocation=peer.invocation, hello=hello, joining=True)
        self.chunks: list[Chunk] = []
        self.taken = 0  # the node's watermark in the kit's stream
        self.last: Message | None = None
        self._peer = peer
        self._heard: Vector = {}

    @property
    def records(self) -> list[Change]:
        sent = (record for chunk in self.chunks for record in chunk.records)
        return [record.as_change() if isinstance(record, Birth) else record for record in sent]

    def resume(self, position: Position) -> "Session":
        """Speak as one that has pulled up to there, and has heard no more."""
        self.status.joining = False
        self.status.vector, self.status.bookmark = dict(position.vector), position.bookmark
        return self

    def send(self, chunk: Chunk | None = None, compressed: bool = False) -> None:
        status, peer = self.status, self._peer
        status.wall_us, status.head, status.chunk = time.time_ns() // 1000, peer.head, chunk
        if peer.head and not status.joining:
            status.vector[peer.invocation] = peer.head
        self.channel.send(messages.encode(status, compressed))
        status.sequence += 1
        status.vector, status.bookmark, status.invocation, status.hello = {}, None, None, None

    def sync(self, digest: bool = False) -> Chunk:
        """Ask for all that the node holds, and give the chunk that answers."""
        asks = self.status.asks = self.status.asks + 1
        self.status.asks_digest = digest
        self.send()
        self.until("pull.completes", lambda: any(c.answers >= asks for c in self.chunks[-1:]))
        answer = self.chunks[-1]
        assert self.last is not None
        shown, expected = (answer.answers, answer.up_to_usn), (asks, self.last.head)
        self._peer.expect("pull.completes", "(answers, up_to_usn)", shown, expected)
        return answer

    def give(self, *records: Change | Birth, compressed: bool = False) -> None:
        """Send the kit's next USN, and wait until the node has been through it."""
        peer = self._peer
        peer.head += 1
        self.send(Chunk(peer.head - 1, peer.head, [*records]), compressed)
        self.sync()
        peer.expect("pull.takes", "the watermark of the node's bookmark", self.taken, peer.head)

    def until(self, rule: str, condition: Callable[[], object]) -> None:
        """Patience is for each step forward, since a node may talk on without making one."""
        deadline = time.monotonic() + self.channel.link.patience_s
        while not condition():
            message = self.receive(rule)
            if message is None:
                raise Violation(rule, "the node ended the channel")
            if message.refusal and not condition():
                raise Violation(rule, f"the node refuses: {message.refusal!a:.300}")
            if message.chunk and message.chunk.up_to_usn < message.head:
                deadline = time.monotonic() + self.channel.link.patience_s
            elif time.monotonic() > deadline:
                raise Violation(rule, "the node sends only other messages")

    def receive(self, rule: str) -> Message | None:
        if (data := self.channel.receive(rule)) is None:
            return None
        message, expect = messages.decode(data), self._peer.expect
        expect(
            "pull.shape", "sequence", message.sequence, self.last.sequence + 1 if self.last else 0
        )
        if self.last is None:
            self.first = message
        if self.first.hello is None or self.first.invocation is None:
            raise Violation("pull.hello", "the first message lacks a hello or an invocation")
        self.last = message
        self._heard |= message.vector
        self.taken = message.bookmark.watermark if message.bookmark else self.taken
        if chunk := message.chunk:
            self.channel.note(f"a chunk from {chunk.after_usn} to {chunk.up_to_usn}")
            in_order = chunk.after_usn <= chunk.up_to_usn <= message.head
            expect("pull.ranges", "whether after_usn <= up_to_usn <= head", in_order, True)
            if self.chunks and self.chunks[-1].rewinds == chunk.rewinds:
                expect("pull.ranges", "after_usn", chunk.after_usn, self.chunks[-1].up_to_usn)
            self.chunks.append(chunk)
            if chunk.up_to_usn == message.head:
                mark = Bookmark(self.first.hello[1], self.first.invocation, *[message.head] * 2)
                self.position = Position(dict(self._heard), mark)
        return message
