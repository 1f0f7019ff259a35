"""The sending half of a session: what has been said, and what is worth saying next."""

from typing import Final

from msgspec import Struct

from ud_proto.clock import US_PER_SECOND, Now
from ud_proto.merge import Vector
from ud_proto.replication.context import Context
from ud_proto.replication.digest import Digests
from ud_proto.replication.messages import Chunk, Forgotten, Hello, Message, Refusal
from ud_proto.replication.peer import Peer
from ud_proto.replication.positions import position_of
from ud_proto.replication.sender import MAX_CHUNK_BYTES, SentParts, read_records
from ud_proto.replication.witnesses import Witnesses
from ud_proto.store.effects import Birth, Bookmark, Change

# Progress alone is not urgent, and one report covers every write in between.
STATUS_DELAY_US: Final = 250_000
# An entry's age matters only for retiring it, so a small one is not worth its bytes.
_QUIET_US: Final = 60 * US_PER_SECOND


class UrgentStatus(Struct):
    """The part of a status that the peer acts on, so that a change goes out at once."""

    joining: bool = False
    waiting: bool = False
    rewinds: int = 0
    refusal: Refusal | None = None
    asks: int = 0
    asks_digest: bool = False
    cloned: bool = False
    forks: int = 0
    disk_failed: bool = False
    in_sync_with: list[str] = []


class Outbox:
    def __init__(self, context: Context, machine_id: str) -> None:
        self._context = context
        self._machine_id = machine_id
        self.deadline_us: int | None = None
        self.cursor: int | None = None  # the peer lacks nothing up to here that was not sent
        self.last_record_usn = 0  # the end of the last chunk that held records
        self._sent_usn = 0
        self._echoed_usn = 0  # all up to here came from the peer, as in a first sync
        self._parts: SentParts = {}
        self._owes_completion = True
        self._answered = 0
        self._sequence = 0
        self._urgent: UrgentStatus | None = None
        self._invocation: str | None = None
        self._vector: Vector = {}
        self._bookmark: Bookmark | None = None

    def rewind(self) -> None:
        """The peer has dropped chunks, so start again from where it says it is."""
        self.cursor, self._owes_completion, self._answered = None, True, 0
        self._parts.clear()

    def note_echo(self, first_usn: int, last_usn: int) -> None:
        """These USNs hold what the peer has just sent, so they need not even be read."""
        if self.cursor == first_usn - 1:
            self.cursor = last_usn
        if self._echoed_usn == first_usn - 1:
            self._echoed_usn = last_usn

    def has_nothing_for(self, peer: Peer) -> bool:
        """Whether the peer, by its last message, had every atom that this node has now."""
        store = self._context.node.store
        position, head = position_of(peer, store.state), store.state.usn
        if self.cursor is not None and position >= self.last_record_usn:
            position = max(position, self.cursor)
        vector = store.state.trusted(peer.vector)
        return read_records(store, position, vector, MAX_CHUNK_BYTES) == ([], head)

    def next_message(self, urgent: UrgentStatus, puller: Peer | None, now: Now) -> Message | None:
        """``puller`` is None unless the peer may be served."""
        due = self.deadline_us is not None and now.monotonic_us >= self.deadline_us
        if due:
            self.deadline_us = None
        speaking = urgent != self._urgent or due
        chunk = self._next_chunk(puller, speaking, now) if puller else None
        if chunk is None and urgent == self._urgent and not (due and self._has_news(None)):
            if self.deadline_us is None and self._has_news(puller):
                self.deadline_us = now.monotonic_us + STATUS_DELAY_US
            return None
        if self.deadline_us is not None and self.deadline_us > now.monotonic_us:
            self.deadline_us = None  # this message has the status that was waiting
        return self._message(urgent, chunk, now)

    def _has_news(self, puller: Peer | None) -> bool:
        usn, vector, bookmarks = self._context.node.position()
        if bookmarks.get(self._machine_id) != self._bookmark:
            return True
        return bool(self._vector_growth(vector)) or (puller is not None and self._sent_usn != usn)

    def _vector_growth(self, vector: Vector) -> Vector:
        sent = self._vector
        return {i: usn for i, usn in vector.items() if usn > sent.get(i, 0)}

    def _next_chunk(self, puller: Peer, speaking: bool, now: Now) -> Chunk | None:
        store = self._context.node.store
        state = store.state
        # Two branches of an invocation meet only where one node is catching up with another.
        witnesses = Witnesses() if self._owes_completion and not puller.joining else None
        if self.cursor is None:
            self._sent_usn = position_of(puller, state)
            self.cursor = max(self._sent_usn, self._echoed_usn)
            if witnesses:
                witnesses.look_back(store, self.cursor)
        records: list[Change | Birth] = []
        asked = puller.asks > self._answered
        if asked and puller.asks_digest and not store.derived(Digests).advance():
            self.deadline_us, asked = now.monotonic_us, False
        if self.cursor < state.usn:
            vector = {} if puller.joining else state.trusted(puller.vector)
            limit = self._context.max_chunk_bytes
            records, self.cursor = read_records(
                store, self.cursor, vector, limit, self._parts, witnesses
            )
        complete = self.cursor == state.usn
        if complete and not (records or speaking or asked or self._owes_completion):
            return None
        chunk = Chunk(self._sent_usn, self.cursor, records, puller.rewinds)
        self._sent_usn, self._owes_completion = self.cursor, not complete
        self._context.told[puller.node_id] = state.usn
        if records:
            self.last_record_usn = self.cursor
        if witnesses:
            chunk.witnesses = witnesses.records()
        if puller.joining:
            chunk.forgotten = Forgotten(state.purged, state.floors)
        if complete and asked:
            chunk.answers = self._answered = puller.asks
            chunk.digest = store.derived(Digests).digest() if puller.asks_digest else None
        return chunk

    def _message(self, urgent: UrgentStatus, chunk: Chunk | None, now: Now) -> Message:
        node = self._context.node
        state = node.store.state
        head, vector, bookmarks = node.position()
        growth, bookmark = self._vector_growth(vector), bookmarks.get(self._machine_id)
        running_us = node.running_us(now)
        ages = {i: running_us - state.grew_us.get(i, running_us) for i in growth}
        message = Message(
            sequence=self._sequence,
            wall_us=now.wall_us,
            head=head,
            vector=growth,
            chunk=chunk,
            bookmark=None if bookmark == self._bookmark else bookmark,
            invocation=None if state.invocation_id == self._invocation else state.invocation_id,
            hello=None if self._sequence else Hello(state.domain_id, state.node_id),
            joining=urgent.joining,
            waiting=urgent.waiting,
            rewinds=urgent.rewinds,
            refusal=urgent.refusal,
            asks=urgent.asks,
            asks_digest=urgent.asks_digest,
            quiet_us={i: age_us for i, age_us in ages.items() if age_us > _QUIET_US},
            forked=state.forked[self._urgent.forks if self._urgent else 0 :],
            cloned=urgent.cloned,
            disk_failed=urgent.disk_failed,
            in_sync_with=urgent.in_sync_with,
        )
        self._sequence += 1
        self._urgent, self._invocation, self._bookmark = urgent, state.invocation_id, bookmark
        self._vector |= growth
        return message
