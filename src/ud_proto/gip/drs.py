"""``ud/drs``: one standing channel to each peer, over which both machines pull.

A machine of another version must be told so in a way that it will show, whatever it is. It is
sent our version, and its link is then closed with a reason that says which machine to upgrade.
"""

from functools import partial
from math import inf
from typing import NamedTuple

from ud_proto.clock import US_PER_SECOND, Now
from ud_proto.gip.channel import Channel, printable
from ud_proto.gip.credit import MAX_MESSAGE_BYTES
from ud_proto.gip.durability import DurabilityGate
from ud_proto.gip.fabric import Fabric
from ud_proto.gip.handshake import RejectReason
from ud_proto.gip.link import Conversation, Link
from ud_proto.gip.supervisor import backoff_s
from ud_proto.replication import ProtocolError, Refusal, Replicator, Session, SessionState

# Small messages are applied together, and a large one has its turn of the loop to itself.
_BYTES_PER_TURN = 8 * 1024
# A peer's first message waits for its disk, and this allows for a slow one.
_LISTEN_S = 2.0
# Closing a link drops what is in flight, so our version is given this long to arrive.
_LINGER_S = 1.0
# A channel that has caught up and stood this long is sound, however busy.
_SOUND_S = 30.0


class FailedPulls(NamedTuple):
    """Channels in a row that ended with changes still to go, in either direction."""

    failures: int
    reason: str
    progress: int  # how far a joiner had got, since it is not failing while that grows


class Drs:
    name = "ud/drs"
    max_message_bytes = MAX_MESSAGE_BYTES
    admits_strangers = False

    def __init__(self, fabric: Fabric, replicator: Replicator, gate: DurabilityGate) -> None:
        self.fabric = fabric
        self.replicator = replicator
        self.gate = gate
        self.exchanges: dict[str, Exchange] = {}  # those that are open, by machine
        self._dialled: dict[Link, Exchange] = {}  # the latest on each link that we dialled
        self.unheard: set[Link] = set()  # whose last channel ended before the peer had spoken
        self.failed_pulls: dict[str, FailedPulls] = {}
        fabric.register(self)

    def session(self, guid: str) -> Session | None:
        exchange = self.exchanges.get(guid)
        return exchange.session if exchange else None

    def refusal(self, guid: str) -> Refusal | None:
        """Why nothing flows to or from that machine, if it has been refused."""
        session = self.session(guid)
        return self.replicator.version_refusal(guid) or (session.refusal if session else None)

    def accept(self, link: Link) -> Conversation:
        return Exchange(self, link, 0)

    def review(self) -> float:
        fabric = self.fabric
        self._dialled = {link: last for link, last in self._dialled.items() if not link.closed}
        self.unheard = {link for link in self.unheard if not link.closed}
        self.replicator.keep_only(fabric.peers)
        self.failed_pulls = {
            guid: failed
            for guid, failed in self.failed_pulls.items()
            if guid in fabric.peers
            and not (guid in self.exchanges and self.exchanges[guid].is_sound)
        }
        deadline_s = inf
        for peer in fabric.peers.values():
            if (link := peer.link) is None or not link.outbound:
                continue
            last = self._dialled.get(link)
            if last and last.reopen_s > fabric.now_s:
                deadline_s = min(deadline_s, last.reopen_s)
            elif fabric.can_open(link):
                self._dialled[link] = Exchange(self, link, last.failures if last else 0)
                fabric.open(link, self, self._dialled[link])
        return deadline_s

    def note_failed_pull(self, guid: str, session: Session, reason: str) -> None:
        progress = session.progress[0] if self.replicator.is_joining else 0
        last = self.failed_pulls.get(guid)
        earlier = last.failures if last and progress <= last.progress else 0
        self.failed_pulls[guid] = FailedPulls(
            earlier + 1, reason, max(progress, last.progress if last else 0)
        )

    def stop(self, reason: str) -> None:
        for exchange in list(self.exchanges.values()):
            exchange.stop(reason)

    def receive(self, now: Now) -> None:
        for exchange in list(self.exchanges.values()):
            exchange.receive(now)

    def send(self, now: Now) -> None:
        for exchange in self.exchanges.values():
            exchange.send(now)

    def deadline_s(self) -> float:
        return min((exchange.deadline_s() for exchange in self.exchanges.values()), default=inf)


class Exchange:
    """One channel, and the replication session that lives as long as it does."""

    session: Session
    _channel: Channel

    def __init__(self, drs: Drs, link: Link, failures: int) -> None:
        assert link.machine is not None
        self.failures = failures
        self.reopen_s = inf
        self._drs = drs
        self._link = link
        self._machine = link.machine
        self._opened_s: float | None = None
        self._holding = False  # a message is waiting for the disk
        self._may_have_more = True
        self._noted_refusal = drs.replicator.version_refusal(self._machine)
        self._reviewed: tuple[object, ...] = ()  # the session as of the last review asked for
        self._listen_until_s = -inf
        self._hang_up_s = inf  # set once the peer is known to speak another version

    @property
    def is_sound(self) -> bool:
        assert self._opened_s is not None
        lasted = self._drs.fabric.now_s - self._opened_s >= _SOUND_S
        return self.session.completed and (lasted or not self.session.lag.ahead)

    def advance(self, channel: Channel) -> None:
        if self._opened_s is None:
            drs = self._drs
            if earlier := drs.exchanges.get(self._machine):
                earlier.stop("another channel took its place")
            self._channel, self._opened_s = channel, drs.fabric.now_s
            peer = drs.fabric.peers[self._machine]
            self.session = drs.replicator.open(
                self._machine, drs.fabric.now, name=peer.machine.name
            )
            drs.exchanges[self._machine] = self
            peer.last_error = None
            if self._link in drs.unheard:
                # A peer that closes at the sight of our version would never get to tell its own.
                drs.unheard.remove(self._link)
                self._listen_until_s = self._opened_s + _LISTEN_S

    def finish(self, channel: Channel) -> None:
        fabric = self._drs.fabric
        if self._drs.exchanges.get(self._machine) is self:
            self.stop(channel.end_reason)
        if self._opened_s is not None and fabric.now_s - self._opened_s >= fabric.timing.stable_s:
            self.failures = 0
        if (
            (peer := fabric.peers.get(self._machine))
            and peer.link is self._link
            and self._machine not in self._drs.exchanges
        ):
            peer.last_error = f"ud/drs: {channel.end_reason}"
        refuses_keys = channel.refusal in (RejectReason.HANDSHAKE, RejectReason.KEY)
        if refuses_keys and channel.outbound and fabric.can_open(self._link):
            # Two rotations that cross can leave the link on a key that the peer has destroyed.
            fabric.greet(self._link)
        # The first new try is at once, since a key rotation ends a channel that was sound.
        wait_s = backoff_s(self.failures, fabric.timing, fabric.identity) if self.failures else 0
        self.failures, self.reopen_s = self.failures + 1, fabric.now_s + wait_s
        if self._hang_up_s < inf:
            self._hang_up()
        elif self._opened_s is not None and not self.session.greeted:
            self._drs.unheard.add(self._link)

    def receive(self, now: Now) -> None:
        budget = _BYTES_PER_TURN
        while budget > 0 and (message := self._channel.poll_message()) is not None:
            budget -= len(message) + 1
            try:
                self.session.handle_message(message, now)
            except ProtocolError as error:
                self._drs.fabric.note("protocol-error", self._machine, str(error))
                self.stop(f"protocol error: {error}")
                return
        if self.session.state is SessionState.AWAITING_HELLO:
            return
        fabric, refusal = self._drs.fabric, self.session.refusal
        if refusal and refusal != self._noted_refusal:
            fabric.note("sync-refused", self._machine, refusal.reason)
        self._noted_refusal, self._listen_until_s = refusal, -inf
        session = self.session
        mended = self._machine in self._drs.failed_pulls and self.is_sound
        summary = session.state, refusal, session.left_behind, session.peer_disk_failed, mended
        if summary != self._reviewed:
            self._reviewed = summary
            fabric.request_review()
        if self.session.state is SessionState.OWING_VERSION:
            self._hang_up_s = min(self._hang_up_s, fabric.now_s + _LINGER_S)
        if fabric.now_s >= self._hang_up_s:
            self._hang_up()

    def send(self, now: Now) -> None:
        """One message at a time, so that writes made during an fsync share the next."""
        if self._drs.fabric.now_s < self._listen_until_s:
            return
        if not self._holding and self._channel.has_room:
            message = self.session.poll_message(now)
            self._may_have_more = message is not None
            if message is not None:
                self._holding = True
                self._drs.gate.defer(partial(self._release, message))

    def deadline_s(self) -> float:
        if self._channel.has_message:
            return -inf
        if self._drs.fabric.now_s < self._listen_until_s:
            return self._listen_until_s
        if self._holding or not self._channel.has_room:
            return self._hang_up_s
        if self._may_have_more:
            return -inf
        deadline_us = self.session.deadline_us
        return self._hang_up_s if deadline_us is None else deadline_us / US_PER_SECOND

    def stop(self, reason: str) -> None:
        del self._drs.exchanges[self._machine]
        if not (self.is_sound or self.session.refusal):
            self._drs.note_failed_pull(self._machine, self.session, reason)
        self.session.close()
        self._channel.close(reason)

    def _hang_up(self) -> None:
        """The link goes, not only the channel, since only that ends the peer's join at once."""
        assert self.session.refusal is not None
        self._drs.fabric.close(self._link, printable(self.session.refusal.reason))

    def _release(self, message: bytes) -> None:
        self._holding = False
        self._channel.send(message)
