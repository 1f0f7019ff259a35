"""One channel to one peer: a pull in each direction, both standing open.

``session_state`` has the states, and the table of transitions.
"""

from itertools import chain
from typing import Final, NamedTuple

from ud_proto.clock import Now
from ud_proto.replication import rollback
from ud_proto.replication.context import Context
from ud_proto.replication.digest import Digests
from ud_proto.replication.messages import (
    PROTOCOL_VERSION,
    VERSION_NOTICE,
    Chunk,
    Message,
    ProtocolError,
    Refusal,
    RefusalCode,
    decode_message,
    encode_message,
    version_of,
)
from ud_proto.replication.outbox import Outbox, UrgentStatus
from ud_proto.replication.peer import Peer
from ud_proto.replication.positions import (
    has_missed_deletions,
    position_of,
    refuse_source,
    too_old,
)
from ud_proto.replication.puller import apply_chunk, clock_fault
from ud_proto.replication.session_state import TRANSITIONS, SessionEvent, SessionState
from ud_proto.replication.shape import check_chunk
from ud_proto.replication.sync_requests import SyncRequests
from ud_proto.replication.versions import version_refusal
from ud_proto.replication.witnesses import never_had
from ud_proto.store.births import as_change
from ud_proto.store.other_versions import OtherVersion, other_versions
from ud_proto.store.state import NodeState

_MIRRORED: Final[dict[RefusalCode, RefusalCode]] = {
    "must-rejoin": "peer-must-rejoin",
    "peer-must-rejoin": "must-rejoin",
}
_OF_ANOTHER_VERSION: Final = (SessionState.OWING_VERSION, SessionState.OTHER_VERSION)


class Lag(NamedTuple):
    behind: int  # the peer's USNs that this node has not been through
    ahead: int  # this node's USNs that hold something which the peer has not confirmed


class LeftBehind(NamedTuple):
    mutual: bool  # the peer has missed some of this node's too
    other_side: set[str]  # the peer, and the machines that it is in sync with


class Session:
    """Both ends make one when a channel opens, and may drop it at any moment.

    Call ``poll_message`` until it gives None after each ``handle_message``, after any frame is
    logged, and at ``deadline_us``. Send a message only once the node's ``log_position``, read
    after polling, is durable: it may hold or claim anything up to there.
    """

    def __init__(self, context: Context, machine_id: str, now: Now, name: str | None) -> None:
        self.machine_id = machine_id
        self.state = SessionState.AWAITING_HELLO
        self.digests_agree: bool | None = None  # None where the two held different writes
        self._name = name
        self._context = context
        self._node = context.node
        self._outbox = Outbox(context, machine_id)
        self._peer: Peer | None = None
        self._received = 0
        self._rewinds = 0
        self._requests = SyncRequests()
        self._lasting_refusal: Refusal | None = None  # why it is REFUSED, or of another version
        self._heard = now
        self._said_in_sync_with = context.in_sync_with
        self._idle_at: int | None = None  # the log position at which there was nothing to say
        self._outbox.deadline_us = now.monotonic_us

    @property
    def greeted(self) -> bool:
        return self._peer is not None

    @property
    def completed(self) -> bool:
        """Whether one pull from the peer has reached its end."""
        return self.state is SessionState.CAUGHT_UP

    @property
    def deadline_us(self) -> int | None:
        """The monotonic time at which to poll again."""
        return self._outbox.deadline_us if self._node.takes_frames else None

    @property
    def clock_skew_us(self) -> int | None:
        return self._peer.clock_skew_us if self._peer else None

    @property
    def refusal(self) -> Refusal | None:
        """Why nothing flows in either direction. It can end, by way of a third node."""
        ours, theirs = self._own_refusal(), self._peer.refusal if self._peer else None
        if theirs is not None or ours is None:
            return theirs
        return Refusal(_MIRRORED.get(ours.code, ours.code), ours.reason)

    @property
    def left_behind(self) -> LeftBehind | None:
        """Set if the peer says that this node has missed deletions which it has purged."""
        peer = self._peer
        if peer is None or peer.refusal is None or peer.refusal.code != "must-rejoin":
            return None
        return LeftBehind(self._own_refusal() is not None, {self.machine_id, *peer.in_sync_with})

    @property
    def peer_disk_failed(self) -> bool:
        """If so the peer still pulls, but sends no changes."""
        return self._peer is not None and self._peer.disk_failed

    @property
    def progress(self) -> tuple[int, int]:
        """How far this node is through the peer's stream, and its length, in USNs."""
        peer, mark = self._peer, self._node_state.bookmarks.get(self.machine_id)
        if peer is None:
            return 0, 0
        stored = mark.watermark if mark and mark.node_id == peer.node_id else 0
        return min(stored, peer.head), peer.head

    @property
    def lag(self) -> Lag:
        (done, total), head = self.progress, self._node_state.usn
        confirmed = position_of(self._peer, self._node_state) if self._peer else 0
        needed = self._outbox.last_record_usn if self._outbox.cursor == head else head
        return Lag(total - done, max(0, needed - confirmed))

    def request_sync(self, digest: bool = False) -> int:
        """Returns a mark for ``synced``. With ``digest``, ``digests_agree`` is set by then."""
        self._idle_at = None
        if digest:
            self.digests_agree = None
        return self._requests.make(digest)

    def synced(self, mark: int) -> bool:
        """Whether this node holds all that the peer held at some moment after the request."""
        return self._requests.answered >= mark

    def close(self) -> None:
        self._release_source()

    def poll_message(self, now: Now) -> bytes | None:
        if not isinstance(now, Now):
            raise TypeError(f"now should be Now, not {type(now).__name__}")
        node, deadline_us = self._node, self._outbox.deadline_us
        due = deadline_us is not None and now.monotonic_us >= deadline_us
        if self._said_in_sync_with != self._context.in_sync_with:
            self._said_in_sync_with, self._idle_at = self._context.in_sync_with, None
        if not node.takes_frames or (self._idle_at == node.log_position and not due):
            return None
        node.check_no_transaction("poll a session")
        if self.state in _OF_ANOTHER_VERSION:
            return self._poll_version_notice()
        if self.state is SessionState.STANDING_BY:
            self._review_standing_by()
        urgent = self._urgent()
        message = self._outbox.next_message(urgent, self._puller(urgent), now)
        if self._requests.sent < self._requests.made:
            self._outbox.deadline_us = now.monotonic_us
        self._idle_at = node.log_position if message is None else None
        return None if message is None else encode_message(message)

    def handle_message(self, data: bytes, now: Now) -> None:
        """Raises ProtocolError, after which the session must be closed.

        A peer of another version is no error: it sets ``refusal``, and nothing more of it is read.
        """
        if not (isinstance(data, bytes | bytearray | memoryview) and isinstance(now, Now)):
            raise TypeError("handle_message takes a message's bytes and a Now")
        self._node.check_no_transaction("take a message")
        if self.state in _OF_ANOTHER_VERSION:
            return
        first = self.state is SessionState.AWAITING_HELLO
        if first and (version := version_of(data)) != PROTOCOL_VERSION:
            self._refuse_version(version, now)
            return
        message = decode_message(data)
        if message.sequence < self._received or not self._node.takes_frames:
            return
        if message.sequence > self._received:
            raise ProtocolError("a message was lost on a channel that must be reliable")
        self._received += 1
        self._idle_at, self._heard = None, now
        if message.chunk is not None:
            check_chunk(self._node.store, message.chunk, message.head)
        peer = self._peer = self._peer or self._greet(message)
        if message.rewinds != peer.rewinds:
            self._outbox.rewind()
        peer.update(message, now)
        if self.state is not SessionState.REFUSED:
            self._check_identities(peer, message, first, now)
        if message.chunk is not None:
            self._handle_chunk(peer, message.chunk, now)
        if fault := clock_fault(peer, message.chunk, now.wall_us):
            self._context.report_once(now, "clock-skew", (peer.invocation,), fault)
        if refusal := self.refusal:
            self._release_source()
            subject = (peer.node_id, refusal.code)
            self._context.report_once(now, "sync-refused", subject, refusal.reason)

    @property
    def _node_state(self) -> NodeState:
        return self._node.store.state

    def _advance(self, event: SessionEvent) -> None:
        """The one place where the state changes. An event that it does not allow is our bug."""
        before, self.state = self.state, TRANSITIONS[self.state, event]
        if self.state is SessionState.JOINING:
            self._context.has_source = True
        elif before is SessionState.JOINING:
            self._context.has_source = False
            if not self._node_state.joined:
                # Any frame has the driver poll the other sessions, and one of them takes over.
                self._node.record_running_time(self._heard)

    def _refuse_for_good(self, refusal: Refusal) -> None:
        self._lasting_refusal = refusal
        self._advance(SessionEvent.REFUSED_FOR_GOOD)

    def _refuse_version(self, version: int, now: Now) -> None:
        store, machine = self._node.store, self.machine_id
        self._advance(SessionEvent.OTHER_VERSION_HEARD)
        self._idle_at, self._outbox.deadline_us = None, None
        # It can never prove a rollback to this version, so local writes need not wait for it.
        self._context.greeted.add(machine)
        other_versions(store)[machine] = OtherVersion(self._name, version)
        self._lasting_refusal = refusal = version_refusal(store, machine)
        if refusal and self._node.takes_frames:
            named = machine, store.state.machine_id
            subject = (machine, refusal.code)
            self._context.report_once(now, "sync-refused", subject, refusal.reason, *named)

    def _poll_version_notice(self) -> bytes | None:
        if self.state is SessionState.OTHER_VERSION:
            return None
        self._advance(SessionEvent.VERSION_SENT)
        return VERSION_NOTICE

    def _greet(self, message: Message) -> Peer:
        hello, state = message.hello, self._node_state
        if hello is None or message.invocation is None:
            raise ProtocolError("the first message must be a hello")
        self._context.greeted.add(self.machine_id)
        other_versions(self._node.store).pop(self.machine_id, None)
        if hello.domain_id != state.domain_id:
            first, second = sorted((hello.domain_id, state.domain_id))
            reason = f"the two nodes are of different domains, with roots {first} and {second}"
            self._refuse_for_good(Refusal("other-domain", reason))
        elif hello.node_id == state.node_id:
            self._refuse_for_good(Refusal("cloned-node", _clone_text(state.machine_id)))
        else:
            self._advance(SessionEvent.HELLO if state.joined else SessionEvent.HELLO_TO_JOINER)
        return Peer(self.machine_id, hello.domain_id, hello.node_id, message.invocation)

    def _check_identities(self, peer: Peer, message: Message, first: bool, now: Now) -> None:
        """Look for a past that this node has lost, and for two nodes that pass for one."""
        node, context, state = self._node, self._context, self._node_state
        if rollback.proves_fork(peer, state, context.told) or state.invocation_id in peer.forked:
            rollback.recover_from_fork(node, state.invocation_id, f"machine {peer.machine_id}", now)
        elif first and not (peer.joining or state.quarantine or self._own_refusal()):
            rollback.look_for_lost_past(node, peer, now)
        for invocation in message.forked:
            if invocation not in state.forked:
                with node.bookkeeping(now) as tx:
                    rollback.salvage(tx, invocation)
        peer.cloned |= context.is_clone(peer)
        for machine, cloned in (
            (peer.machine_id, peer.cloned),
            (state.machine_id, message.cloned),
        ):
            if cloned:
                context.report_once(
                    now, "cloned-node", (machine,), _clone_text(machine), alarm=True
                )

    def _own_refusal(self) -> Refusal | None:
        """As the peer is told it."""
        peer, state = self._peer, self._node_state
        if self._lasting_refusal is not None or peer is None or peer.joining:
            return self._lasting_refusal
        if has_missed_deletions(peer, state):
            return too_old(peer.machine_id, state.machine_id, "must-rejoin")
        return None

    def _review_standing_by(self) -> None:
        """What ends the wait happens on other sessions, so it is looked for at each turn."""
        peer = self._peer
        assert peer is not None
        if self._node_state.joined:
            self._advance(SessionEvent.JOINED)
        elif not (self._context.has_source or peer.joining or self.refusal):
            self._advance(SessionEvent.CHOSEN)

    def _urgent(self) -> UrgentStatus:
        state, peer, requests = self._node_state, self._peer, self._requests
        # The digests are compared at one instant, so this node's has to be ready beforehand.
        if not requests.awaits_digest or self._node.store.derived(Digests).advance():
            requests.sent = requests.made
        refusal = self._own_refusal()
        return UrgentStatus(
            joining=not state.joined,
            waiting=not state.joined and self.state is not SessionState.JOINING,
            rewinds=self._rewinds,
            refusal=refusal,
            in_sync_with=self._said_in_sync_with if refusal else [],
            asks=requests.sent,
            asks_digest=requests.asks_digest,
            cloned=peer is not None and peer.cloned,
            forks=len(state.forked),
            disk_failed=self._node.backlog_from is not None,
        )

    def _puller(self, urgent: UrgentStatus) -> Peer | None:
        peer = self._peer
        if peer is None or urgent.joining or urgent.refusal or peer.refusal or peer.waiting:
            return None
        return None if urgent.disk_failed else peer

    def _handle_chunk(self, peer: Peer, chunk: Chunk, now: Now) -> None:
        state = self._node_state
        if chunk.rewinds != self._rewinds:
            return
        if not self._accepts(peer, chunk) or self._finds_fork(peer, chunk, now):
            # Whatever is in flight behind it would leave a gap, so have the peer start again.
            self._rewinds += 1
            return
        first_usn = state.usn + 1
        with self._node.bookkeeping(now) as tx:
            is_echo = apply_chunk(tx, peer, chunk, self._context.repairs)
        if is_echo:
            self._outbox.note_echo(first_usn, state.usn)
        if chunk.up_to_usn == peer.head:
            self._advance(SessionEvent.PULL_COMPLETED)
            self._requests.answered = max(self._requests.answered, chunk.answers)
            if chunk.digest is not None:
                self._compare_digests(peer, chunk.digest)

    def _accepts(self, peer: Peer, chunk: Chunk) -> bool:
        state = self._node_state
        if self._own_refusal() or peer.joining:
            return False
        if chunk.forgotten is None:
            if state.joined and self.state is SessionState.STANDING_BY:
                self._advance(SessionEvent.JOINED)
            return state.joined
        # It was sent to a joiner, without the check that the joiner makes for itself.
        if self.state is not SessionState.JOINING:
            return False
        if refusal := refuse_source(peer, chunk.forgotten, state):
            self._refuse_for_good(refusal)
        return refusal is None

    def _finds_fork(self, peer: Peer, chunk: Chunk, now: Now) -> bool:
        """If so, the chunk leaves out what this node lacks."""
        state = self._node_state
        # While a node catches up from several peers, one sends what another has since vouched for.
        if not state.joined or (self.completed and not chunk.witnesses):
            return False
        records = chain(chunk.witnesses, () if self.completed else map(as_change, chunk.records))
        found = [atom.cert_invocation for atom in never_had(self._node.store, records)]
        if found:
            rollback.recover_from_fork(self._node, found[-1], f"machine {peer.machine_id}", now)
        return bool(found)

    def _compare_digests(self, peer: Peer, theirs: str) -> None:
        """This node has all that the peer had. If the reverse held too, the two must agree."""
        if self._outbox.has_nothing_for(peer):
            self.digests_agree = self._node.store.derived(Digests).digest() == theirs

    def _release_source(self) -> None:
        if self.state is SessionState.JOINING:
            self._advance(SessionEvent.RELEASED)


def _clone_text(machine_id: str) -> str:
    return (
        f"two running nodes are both machine {machine_id}, started from copies of one folder."
        " Stop one, and join it again as a new machine"
    )
