"""The whole of GIP for one process: links, channels and the services on them.

A driver reports what its transport does through the ``handle_*`` methods. After any of them, and
when ``deadline_s`` comes, it calls ``poll_commands`` and carries out the result.
"""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from math import inf
from typing import Protocol

from msgspec import Struct

from ud_proto.clock import US_PER_SECOND, Now
from ud_proto.gip.channel import Channel, ChannelState, printable
from ud_proto.gip.commands import Command
from ud_proto.gip.handshake import Identity, Refused, RejectReason
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.link import Conversation, Link, Multiplexer, Stream
from ud_proto.gip.machines import Machine
from ud_proto.gip.supervisor import Supervisor, Timing

_RING_LENGTH = 100


def seconds(now: Now) -> float:
    """Monotonic time as QUIC counts it, and so as the fabric's deadlines do."""
    return now.monotonic_us / US_PER_SECOND


class Service(Protocol):
    name: str
    max_message_bytes: int
    admits_strangers: bool

    def accept(self, link: Link) -> Conversation:
        """A channel that the peer opened has been authenticated."""

    def review(self) -> float:
        """Links changed or time passed. Do what is due, and say when more will be."""


class Event(Struct, frozen=True):
    at_us: int
    kind: str
    machine: str | None
    name: str | None
    detail: str


class ChannelTrace(Struct, frozen=True):
    """A channel's figures at one moment, without its keys."""

    link: int
    machine: str | None
    service: str
    outbound: bool
    age_s: float
    bytes_sent: int
    bytes_received: int
    outcome: str


class Fabric:
    """``greet`` starts the first channel on a link that we dialled; see ``ident.Ident``."""

    greet: Callable[[Link], None]

    def __init__(self, identity: Identity, now: Now, timing: Timing | None = None) -> None:
        self.identity = identity
        self.timing = timing or Timing()
        self.now = now
        self.deadline_s = -inf
        self.events: deque[Event] = deque(maxlen=_RING_LENGTH)
        self.recent_channels: deque[ChannelTrace] = deque(maxlen=_RING_LENGTH)
        self.observer: Callable[[Event], None] = lambda event: None
        # Called as each service's ``review`` is, and after them.
        self.reviewers: list[Callable[[], float]] = []
        self._commands: list[Command] = []
        self._supervisor = Supervisor(
            identity, self.timing, self._commands, self.note, self._handle_link_ended
        )
        self.peers = self._supervisor.peers
        self.links = self._supervisor.links
        self._multiplexers: dict[int, Multiplexer] = {}
        self._services: dict[str, Service] = {}
        self._machine_by_key: dict[bytes, str] = {}

    @property
    def now_s(self) -> float:
        return seconds(self.now)

    # What the directory and the operator say.

    def register(self, service: Service) -> None:
        self._services[service.name] = service

    def set_machines(self, machines: Iterable[Machine], now: Now) -> None:
        """Channels and links that rest on a key no longer listed end at once."""
        self.now = now
        self._supervisor.set_machines(machines, self.now_s)
        self._machine_by_key = {
            key: guid for guid, peer in sorted(self.peers.items()) for key in peer.machine.keys
        }
        self._end_revoked()

    def set_keys(self, keys: Sequence[KeyPair], now: Now) -> None:
        self.now, self.identity.keys = now, keys
        self._end_revoked()

    def redial(self, guid: str) -> None:
        self._supervisor.redial(guid)
        self.request_review()

    def shut_down(self, now: Now) -> list[Command]:
        """The last commands, which tell peers at once that we have gone."""
        self.now = now
        self._flush()
        for link in list(self.links.values()):
            self.close(link, "the node is stopping")
        return self._take_commands()

    # What the transport says. A link that we have already closed is ignored.

    def handle_accepted(self, address: str, now: Now) -> int:
        """Gives the new link's id."""
        self.now = now
        link = self._supervisor.accept(address, self.now_s)
        self._multiplexers[link.id] = Multiplexer(link, self, self._commands)
        self.request_review()
        return link.id

    def handle_connected(self, link_id: int, now: Now) -> None:
        self.now = now
        link = self.links.get(link_id)
        if link and link.outbound:
            self._multiplexers[link_id] = Multiplexer(link, self, self._commands)
            self._supervisor.handle_connected(link, self.now_s)
            self.greet(link)

    def handle_data(self, link_id: int, stream: int, data: bytes, end: bool, now: Now) -> None:
        self.now = now
        if multiplexer := self._multiplexers.get(link_id):
            multiplexer.handle_data(stream, data, end)

    def handle_reset(self, link_id: int, stream: int, now: Now) -> None:
        self.now = now
        if multiplexer := self._multiplexers.get(link_id):
            multiplexer.handle_reset(stream)

    def handle_lost(self, link_id: int, reason: str, now: Now) -> None:
        self.now = now
        if link := self.links.get(link_id):
            self._supervisor.handle_lost(link, printable(reason), self.now_s)

    def poll_commands(self, now: Now) -> list[Command]:
        self.now = now
        self._flush()
        while self.deadline_s <= self.now_s:
            self.deadline_s = inf
            deadlines = [self._supervisor.review(self.now_s)]
            deadlines += [service.review() for service in self._services.values()]
            deadlines += [review() for review in self.reviewers]
            self.deadline_s = min(self.deadline_s, *deadlines)
            self._flush()
        return self._take_commands()

    # For services.

    def request_review(self) -> None:
        self.deadline_s = -inf

    def note(self, kind: str, machine: str | None, detail: str) -> None:
        peer = self.peers.get(machine or "")
        event = Event(self.now.wall_us, kind, machine, peer.machine.name if peer else None, detail)
        self.events.append(event)
        self.observer(event)

    def can_open(self, link: Link) -> bool:
        return not link.closed and not self._multiplexers[link.id].is_full

    def open(
        self,
        link: Link,
        service: Service,
        conversation: Conversation,
        keys: tuple[KeyPair, bytes] | None = None,
    ) -> Channel:
        """``keys`` is ours and the peer's; by default, the pair that identified the link."""
        ours, theirs = keys or (
            next(key for key in self.identity.keys if key.public == link.local_key),
            link.remote_key,
        )
        channel = Channel.initiate(
            self.identity, service.name, service.max_message_bytes, ours, theirs
        )
        self._multiplexers[link.id].open(channel, conversation, self.now_s)
        self.request_review()
        return channel

    def adopt_keys(self, link: Link, channel: Channel) -> None:
        """Rest the link on the keys that this channel has just proved."""
        assert link.machine is not None
        link.local_key, link.remote_key = channel.local_key, channel.remote_key
        self.peers[link.machine].known_key = channel.local_key

    def close(self, link: Link, reason: str) -> None:
        self._supervisor.close(link, reason, self.now_s)

    def live_channels(self) -> list[ChannelTrace]:
        return [
            self._trace(multiplexer.link, stream)
            for multiplexer in self._multiplexers.values()
            for stream in multiplexer.streams.values()
            if stream.channel.state is ChannelState.OPEN
        ]

    # For multiplexers.

    def respond(self, link: Link, stream_id: int) -> Stream:
        def gate(name: str, key: bytes) -> int:
            service = self._services.get(name)
            if service is None:
                raise Refused(RejectReason.SERVICE)
            if not service.admits_strangers and not self._may_use(link, key):
                raise Refused(RejectReason.KEY)
            return service.max_message_bytes

        return Stream(stream_id, Channel.respond(self.identity, gate), None, self.now_s)

    def handle_authenticated(self, link: Link, stream: Stream) -> None:
        channel = stream.channel
        service = self._services[channel.service]
        # Streams overtake each other, so any channel of a known machine identifies its link.
        if not service.admits_strangers:
            if not self._may_use(link, channel.remote_key):
                self.close(link, "it used the keys of two machines")
            elif not link.identified:
                self._identify(link, channel)
        if stream.conversation is None and not link.closed:
            stream.conversation = service.accept(link)

    def handle_finished(self, link: Link, stream: Stream) -> None:
        self.recent_channels.append(self._trace(link, stream))
        if stream.conversation:
            stream.conversation.finish(stream.channel)
        self.request_review()

    def _identify(self, link: Link, channel: Channel) -> None:
        link.machine = self._machine_by_key[channel.remote_key]
        self.adopt_keys(link, channel)
        self._supervisor.handle_identified(link, link.machine, channel.remote_boot_id, self.now_s)
        self.request_review()

    def _may_use(self, link: Link, remote_key: bytes) -> bool:
        machine = self._machine_by_key.get(remote_key)
        return machine is not None and link.machine in (None, machine)

    def _end_revoked(self) -> None:
        ours = {key.public for key in self.identity.keys}
        for multiplexer in list(self._multiplexers.values()):
            link = multiplexer.link
            if link.identified and not (
                link.local_key in ours and self._may_use(link, link.remote_key)
            ):
                self.close(link, "its key was removed")
            for stream in list(multiplexer.streams.values()):
                channel = stream.channel
                if channel.remote_key and not (
                    channel.local_key in ours
                    and (
                        self._services[channel.service].admits_strangers
                        or self._may_use(link, channel.remote_key)
                    )
                ):
                    multiplexer.abort(stream, "its key was removed")
        self.request_review()

    def _handle_link_ended(self, link: Link, reason: str) -> None:
        if multiplexer := self._multiplexers.pop(link.id, None):
            multiplexer.end(f"the link ended: {reason}")
        self.request_review()

    def _flush(self) -> None:
        for multiplexer in list(self._multiplexers.values()):
            multiplexer.flush()

    def _take_commands(self) -> list[Command]:
        commands = self._commands.copy()
        self._commands.clear()
        return commands

    def _trace(self, link: Link, stream: Stream) -> ChannelTrace:
        channel = stream.channel
        return ChannelTrace(
            link.id,
            link.machine,
            channel.service,
            channel.outbound,
            self.now_s - stream.started_s,
            channel.bytes_sent,
            channel.bytes_received,
            channel.end_reason or "open",
        )
