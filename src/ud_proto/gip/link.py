"""One connection to another machine, and the channels on its streams."""

from typing import Protocol

from msgspec import Struct

from ud_proto.gip.channel import Channel, ChannelState
from ud_proto.gip.commands import Abort, Command, Write

MAX_STREAMS = 96  # below the 128 that QUIC lets a peer open at once
# Enough to try each pair of keys, and then to join.
_MAX_UNIDENTIFIED_STREAMS = 16
_MAX_UNIDENTIFIED_BYTES = 32 * 1024


class Conversation(Protocol):
    """A service's side of one channel."""

    def advance(self, channel: Channel) -> None:
        """The channel has opened, or has had input since. Read and send what you can."""

    def finish(self, channel: Channel) -> None:
        """The channel has ended, perhaps without ever opening."""


class Stream(Struct, eq=False):
    """An inbound stream has no conversation until its channel is authenticated."""

    id: int
    channel: Channel
    conversation: Conversation | None
    started_s: float
    announced: bool = False
    peer_ended: bool = False


class LinkOwner(Protocol):
    def respond(self, link: "Link", stream_id: int) -> Stream: ...

    def handle_authenticated(self, link: "Link", stream: Stream) -> None: ...

    def handle_finished(self, link: "Link", stream: Stream) -> None: ...

    def close(self, link: "Link", reason: str) -> None: ...


class Link(Struct, eq=False):
    """``machine`` is who was dialled, or who called. It is proven only once ``identified``.

    ``local_key`` and ``remote_key`` are the pair that proved it, which new channels use.
    """

    id: int
    address: str
    outbound: bool
    started_s: float
    deadline_s: float
    machine: str | None = None
    answered: bool = False
    identified: bool = False
    closed: bool = False
    local_key: bytes = b""
    remote_key: bytes = b""


class Multiplexer:
    """Stream ids are QUIC's: the dialler opens 0, 4, 8 and so on, the other end 1, 5, 9."""

    def __init__(self, link: Link, owner: LinkOwner, commands: list[Command]) -> None:
        self.link = link
        self.streams: dict[int, Stream] = {}
        self._owner = owner
        self._commands = commands
        self._first_id = self._next_id = 0 if link.outbound else 1
        self._draining: set[int] = set()  # ended here, while the peer may still be sending
        self._streams_received = self._bytes_received = 0

    @property
    def is_full(self) -> bool:
        return len(self.streams) + len(self._draining) >= MAX_STREAMS

    def open(self, channel: Channel, conversation: Conversation, now_s: float) -> None:
        self.streams[self._next_id] = Stream(self._next_id, channel, conversation, now_s)
        self._next_id += 4

    def handle_data(self, stream_id: int, data: bytes, end: bool) -> None:
        self._bytes_received += len(data)
        stream = self.streams.get(stream_id) or self._unknown_stream(stream_id, data, end)
        if stream is not None:
            self._feed(stream, data, end)
        if not self.link.identified and (
            self._streams_received > _MAX_UNIDENTIFIED_STREAMS
            or self._bytes_received > _MAX_UNIDENTIFIED_BYTES
        ):
            self._owner.close(self.link, "it sent too much without identifying itself")

    def handle_reset(self, stream_id: int) -> None:
        if stream := self.streams.get(stream_id):
            stream.peer_ended = True
            self.abort(stream, "the peer reset the stream")
        elif stream_id in self._draining:
            self._draining.remove(stream_id)
        elif stream_id % 4 == 1 - self._first_id:
            self._commands.append(Abort(self.link.id, stream_id))

    def abort(self, stream: Stream, reason: str) -> None:
        self._commands.append(Abort(self.link.id, stream.id))
        stream.channel.abandon(reason)
        self._finish(stream)

    def end(self, reason: str) -> None:
        for stream in list(self.streams.values()):
            stream.channel.abandon(reason)
            self._finish(stream)

    def flush(self) -> None:
        for stream in list(self.streams.values()):
            data = stream.channel.take_output()
            ended = stream.channel.state is ChannelState.ENDED
            if (data or ended) and not self.link.closed:
                self._commands.append(Write(self.link.id, stream.id, data, ended))
                if ended:
                    self._finish(stream)

    def _unknown_stream(self, stream_id: int, data: bytes, end: bool) -> Stream | None:
        if stream_id & 2:
            self._owner.close(self.link, "it opened a one-way stream")
        elif stream_id in self._draining or stream_id % 4 == self._first_id:
            if end:
                self._draining.discard(stream_id)
        elif data:
            self._streams_received += 1
            self.streams[stream_id] = self._owner.respond(self.link, stream_id)
            return self.streams[stream_id]
        elif end:
            self._commands.append(Write(self.link.id, stream_id, b"", True))
        return None

    def _feed(self, stream: Stream, data: bytes, end: bool) -> None:
        channel = stream.channel
        channel.handle_data(data)
        if end:
            stream.peer_ended = True
            channel.abandon("the stream ended")
        if channel.violated and not self.link.identified:
            self._owner.close(self.link, channel.end_reason)
        elif channel.authenticated:
            if not stream.announced:
                stream.announced = True
                self._owner.handle_authenticated(self.link, stream)
            if stream.conversation and not self.link.closed:
                stream.conversation.advance(channel)

    def _finish(self, stream: Stream) -> None:
        if self.streams.pop(stream.id, None) is None:
            return
        if not stream.peer_ended:
            self._draining.add(stream.id)
        self._owner.handle_finished(self.link, stream)
