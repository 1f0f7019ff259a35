"""Keeps exactly one identified link to each machine that can be reached."""

from collections import deque
from collections.abc import Callable, Iterable
from itertools import count
from math import inf
from typing import Literal

from msgspec import Struct, field

from ud_proto.gip.commands import Close, Command, Dial, Ping
from ud_proto.gip.handshake import Identity
from ud_proto.gip.link import Link
from ud_proto.gip.machines import Machine

PeerState = Literal["idle", "dialing", "connected", "viaInbound", "backoff"]


class Timing(Struct, frozen=True):
    backoff_first_s: float = 0.25
    backoff_max_s: float = 30.0
    next_address_s: float = 0.25  # a dead address must not hold up the others
    dial_s: float = 5.0
    identify_s: float = 10.0
    keepalive_s: float = 3.0
    idle_s: float = 15.0  # for the transport to enforce
    stable_s: float = 5.0  # a link that dies sooner counts as a failure, so flapping slows down
    max_unidentified_links: int = 64


class Peer(Struct, eq=False):
    """``known_key`` is the key of ours that it last proved to have in its directory."""

    machine: Machine
    link: Link | None = None
    dials: list[Link] = []
    untried: list[str] = []
    next_dial_s: float = -inf
    failures: int = 0
    refused_dials: int = 0  # in a row: something answered, and took none of our keys
    last_error: str | None = None
    known_key: bytes = b""
    boot_ids: deque[bytes] = field(default_factory=lambda: deque(maxlen=8))
    cloned: bool = False

    @property
    def state(self) -> PeerState:
        if self.link:
            return "connected" if self.link.outbound else "viaInbound"
        if self.dials or self.untried:
            return "dialing"
        return "backoff" if self.machine.addresses else "idle"


class Supervisor:
    """``note`` hears each event's kind, machine and detail; ``ended`` hears of each dead link."""

    def __init__(
        self,
        identity: Identity,
        timing: Timing,
        commands: list[Command],
        note: Callable[[str, str | None, str], None],
        ended: Callable[[Link, str], None],
    ) -> None:
        self.peers: dict[str, Peer] = {}
        self.links: dict[int, Link] = {}
        self._identity = identity
        self._timing = timing
        self._commands = commands
        self._note = note
        self._ended = ended
        self._link_ids = count(1)

    def set_machines(self, machines: Iterable[Machine], now_s: float) -> None:
        wanted = {m.guid: m for m in machines if m.keys and m.guid != self._identity.machine}
        for guid in sorted(self.peers.keys() - wanted.keys()):
            for link in [link for link in self.links.values() if link.machine == guid]:
                self.close(link, "the machine was deleted, or its keys removed", now_s)
            self._note("forgotten", guid, "it no longer has a key in the directory")
            del self.peers[guid]
        for guid, machine in sorted(wanted.items()):
            if (peer := self.peers.get(guid)) is None:
                self.peers[guid] = Peer(machine)
                self._note("discovered", guid, ", ".join(machine.addresses) or "no address")
            elif peer.machine != machine:
                peer.machine, peer.untried = machine, []
                self.redial(guid)

    def redial(self, guid: str) -> None:
        peer = self.peers[guid]
        peer.failures, peer.next_dial_s = 0, -inf
        if peer.link is None:
            peer.untried = list(peer.machine.addresses)

    def accept(self, address: str, now_s: float) -> Link:
        waiting = [link for link in self.links.values() if link.machine is None]
        # The oldest goes, since a real machine identifies itself within a round trip or two.
        if len(waiting) >= self._timing.max_unidentified_links:
            self.close(waiting[0], "too many links have not identified themselves", now_s)
        link = self._add_link(address, None, now_s)
        self.handle_connected(link, now_s)
        return link

    def handle_connected(self, link: Link, now_s: float) -> None:
        link.answered, link.deadline_s = True, now_s + self._timing.identify_s

    def handle_identified(self, link: Link, guid: str, boot_id: bytes, now_s: float) -> None:
        peer = self.peers[guid]
        link.machine, link.identified = guid, True
        link.deadline_s = now_s + self._timing.keepalive_s
        restarted = self._note_boot(peer, boot_id)
        if link in peer.dials:
            peer.dials.remove(link)
        old = peer.link
        lower_dials = link.outbound == (self._identity.machine < guid)
        if old and not restarted and old.outbound != link.outbound and not lower_dials:
            self.close(link, "both ends dialled, and the lower GUID's dial stays", now_s)
            return
        peer.link, peer.untried, peer.last_error, peer.refused_dials = link, [], None, 0
        self._note("connected", guid, f"{'to' if link.outbound else 'from'} {link.address}")
        if old:
            self.close(old, "another link took its place", now_s)
        # After an inbound link our dials go on: if both ends gave theirs up, none would be left.
        if link.outbound:
            for dial in list(peer.dials):
                self.close(dial, "another address answered first", now_s)

    def close(self, link: Link, reason: str, now_s: float) -> None:
        if not link.closed:
            self._commands.append(Close(link.id, reason))
            self.handle_lost(link, reason, now_s)

    def handle_lost(self, link: Link, reason: str, now_s: float) -> None:
        link.closed = True
        del self.links[link.id]
        unidentified = "dial-failed" if link.outbound else "caller-gone"
        kind = "disconnected" if link.identified else unidentified
        self._note(kind, link.machine, f"{link.address}: {reason}")
        if link.machine is not None:
            self._handle_peer_loss(self.peers[link.machine], link, reason, now_s)
        self._ended(link, reason)

    def review(self, now_s: float) -> float:
        """Does all that is due, and gives the time when more will be."""
        for link in [link for link in self.links.values() if link.deadline_s <= now_s]:
            if link.identified:
                link.deadline_s = now_s + self._timing.keepalive_s
                self._commands.append(Ping(link.id))
                # A copy that was still running would have redialled by now.
                if link.machine and now_s - link.started_s > 2 * self._timing.backoff_max_s:
                    self.peers[link.machine].cloned = False
            else:
                problem = "it did not identify itself in time" if link.answered else "no answer"
                self.close(link, problem, now_s)
        deadlines = [self._dial_if_due(peer, now_s) for peer in self.peers.values()]
        return min(deadlines + [link.deadline_s for link in self.links.values()], default=inf)

    def _dial_if_due(self, peer: Peer, now_s: float) -> float:
        if peer.state == "backoff" and peer.next_dial_s <= now_s:
            peer.untried = list(peer.machine.addresses)
        if peer.untried and peer.next_dial_s <= now_s:
            address = peer.untried.pop(0)
            link = self._add_link(address, peer.machine.guid, now_s)
            peer.dials.append(link)
            peer.next_dial_s = now_s + self._timing.next_address_s
            self._commands.append(Dial(link.id, address))
        return peer.next_dial_s if peer.untried or peer.state == "backoff" else inf

    def _add_link(self, address: str, dialled: str | None, now_s: float) -> Link:
        link_id, deadline_s = next(self._link_ids), now_s + self._timing.dial_s
        link = Link(link_id, address, dialled is not None, now_s, deadline_s, dialled)
        self.links[link_id] = link
        return link

    def _handle_peer_loss(self, peer: Peer, link: Link, reason: str, now_s: float) -> None:
        if link in peer.dials:
            peer.dials.remove(link)
        elif link is peer.link:
            peer.link = None
            if now_s - link.started_s >= self._timing.stable_s:
                peer.failures = 0
        if peer.link:
            return
        peer.last_error = f"{link.address}: {reason}"
        if peer.untried:
            peer.next_dial_s = now_s
        elif not peer.dials:
            peer.failures += 1
            peer.next_dial_s = now_s + backoff_s(peer.failures, self._timing, self._identity)

    def _note_boot(self, peer: Peer, boot_id: bytes) -> bool:
        """Whether this is another process than last time. One that had gone cannot come back."""
        if peer.boot_ids and peer.boot_ids[-1] == boot_id:
            return False
        cloned = boot_id in peer.boot_ids
        if cloned:
            peer.boot_ids.remove(boot_id)
        if cloned and not peer.cloned:
            self._note("cloned", peer.machine.guid, "two running nodes hold this machine's key")
        peer.cloned = cloned
        peer.boot_ids.append(boot_id)
        return True


def backoff_s(failures: int, timing: Timing, identity: Identity) -> float:
    """Doubles up to a ceiling, less up to half at random so that machines fall out of step."""
    full_s = min(timing.backoff_max_s, timing.backoff_first_s * 2.0 ** min(failures - 1, 32))
    return full_s * (1 - int.from_bytes(identity.entropy(2)) / 0x20000)
