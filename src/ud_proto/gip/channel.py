"""One authenticated conversation: a handshake, then messages both ways under credit.

    initiator:  AWAITING_ACCEPT --ACCEPT--> OPEN
    responder:  AWAITING_OPEN --OPEN--> AWAITING_PROOF --first sealed frame--> OPEN

Every state can go to ENDED. A responder is not OPEN until a sealed frame proves that the caller
is live, because an OPEN frame alone may be a replay.
"""

from collections.abc import Callable
from enum import Enum, auto

from ud_proto.gip import handshake
from ud_proto.gip.credit import MAX_MESSAGE_BYTES, Inbox, Outbox, RecordType
from ud_proto.gip.frames import FrameReader, FrameType, ProtocolError, encode_frame
from ud_proto.gip.handshake import Identity, Refused, RejectReason
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.noise import Initiator, Transport

_MAX_REASON_CHARACTERS = 300

Gate = Callable[[str, bytes], int]
"""Given a service and the caller's key, gives the largest message allowed or raises ``Refused``."""


class ChannelState(Enum):
    AWAITING_OPEN = auto()
    AWAITING_ACCEPT = auto()
    AWAITING_PROOF = auto()
    OPEN = auto()
    ENDED = auto()


def printable(reason: str) -> str:
    """A peer's words, made fit for a log or a terminal."""
    return "".join(c if c.isprintable() else "?" for c in reason[:_MAX_REASON_CHARACTERS])


class Channel:
    """Make one with ``initiate`` or ``respond``. A peer's fault ends it, and never raises."""

    _gate: Gate
    _initiator: Initiator
    _transport: Transport

    def __init__(self, identity: Identity, state: ChannelState) -> None:
        self.state = state
        self.outbound = state is ChannelState.AWAITING_ACCEPT
        self.service = ""
        self.local_key = self.remote_key = self.remote_boot_id = b""
        self.authenticated = False
        self.end_reason = ""
        self.refusal: RejectReason | None = None
        self.violated = False
        self.bytes_sent = self.bytes_received = 0
        self._identity = identity
        self._frames = FrameReader()
        self._inbox = Inbox(0)
        self._outbox = Outbox()
        self._output: list[bytes] = []

    @classmethod
    def initiate(
        cls, identity: Identity, service: str, max_message_bytes: int, key: KeyPair, remote: bytes
    ) -> "Channel":
        self = cls(identity, ChannelState.AWAITING_ACCEPT)
        self.service, self.local_key, self.remote_key = service, key.public, remote
        self._inbox = Inbox(max_message_bytes)
        self._initiator = Initiator(handshake.prologue(identity.domain, service), key, remote)
        try:
            first = self._initiator.write_first(
                identity.boot_id, KeyPair.generate(identity.entropy)
            )
        except ProtocolError as error:
            self.refusal = RejectReason.HANDSHAKE
            self.abandon(str(error))
        else:
            self._write(FrameType.OPEN, handshake.open_header(service) + first)
        return self

    @classmethod
    def respond(cls, identity: Identity, gate: Gate) -> "Channel":
        self = cls(identity, ChannelState.AWAITING_OPEN)
        self._gate = gate
        return self

    @property
    def has_room(self) -> bool:
        """Whether all that was sent has left. Sending only then keeps memory bounded."""
        return self.state is ChannelState.OPEN and not self._outbox

    @property
    def has_message(self) -> bool:
        return bool(self._inbox)

    def handle_data(self, data: bytes) -> None:
        if self.state is ChannelState.ENDED:
            return
        self.bytes_received += len(data)
        self._frames.handle_data(data)
        try:
            while not self.end_reason and (frame := self._frames.poll_frame()):
                self._handle_frame(*frame)
        except Refused as error:
            if not self.outbound:
                self._write(FrameType.REFUSE, bytes([error.refusal]))
            self.refusal = error.refusal
            self.abandon(str(error))
        except ProtocolError as error:
            self.violated = True
            self.close(f"protocol error: {error}")

    def send(self, message: bytes) -> None:
        """Queues a message. On a channel that has ended it is dropped."""
        if not self.authenticated:
            raise RuntimeError("the channel has not opened")
        if len(message) > MAX_MESSAGE_BYTES:
            raise ValueError(f"a message is at most {MAX_MESSAGE_BYTES} bytes")
        if self.state is ChannelState.OPEN:
            self._outbox.add(message)
            self._seal_waiting()

    def send_and_close(self, answer: bytes) -> None:
        self.send(answer)
        self.close()

    def poll_message(self) -> bytes | None:
        """The next whole message. Those that came before the end can be read after it."""
        return self._inbox.poll_message()

    def close(self, reason: str = "") -> None:
        """Ends both directions and tells the peer why. What still awaits credit is dropped."""
        if self.state is ChannelState.OPEN:
            self._seal(bytes([RecordType.CLOSE]) + printable(reason).encode())
        self.abandon(reason or "closed")

    def abandon(self, reason: str) -> None:
        """Ends the channel with no word to the peer, as when its stream is gone."""
        if self.state is not ChannelState.ENDED:
            self.state, self.end_reason = ChannelState.ENDED, reason
            self._outbox = Outbox()

    def take_output(self) -> bytes:
        if self.state is ChannelState.OPEN:
            self._grant()
        if not self._output:
            return b""
        output = b"".join(self._output)
        self._output.clear()
        self.bytes_sent += len(output)
        return output

    def _handle_frame(self, kind: FrameType, body: bytes) -> None:
        match self.state, kind:
            case ChannelState.OPEN | ChannelState.AWAITING_PROOF, FrameType.SEALED:
                self._handle_record(self._transport.receiving.decrypt(body))
            case ChannelState.AWAITING_OPEN, FrameType.OPEN:
                self._handle_open(body)
            case ChannelState.AWAITING_ACCEPT, FrameType.ACCEPT:
                payload, self._transport = self._initiator.read_second(body)
                self.remote_boot_id = handshake.parse_boot_id(payload)
                self.state, self.authenticated = ChannelState.OPEN, True
                self._grant()
            case ChannelState.AWAITING_ACCEPT, FrameType.REFUSE:
                raise Refused(handshake.parse_refusal(body))
            case _:
                raise ProtocolError(f"a frame of type {kind} is out of order")

    def _handle_open(self, body: bytes) -> None:
        identity = self._identity
        self.service, first = handshake.parse_open(body)
        responder, key, remote_key, boot_id = handshake.read_first_message(
            identity, self.service, first
        )
        self._inbox = Inbox(self._gate(self.service, remote_key))
        self.local_key, self.remote_key, self.remote_boot_id = key.public, remote_key, boot_id
        second, self._transport = responder.write_second(
            identity.boot_id, KeyPair.generate(identity.entropy)
        )
        self._write(FrameType.ACCEPT, second)
        self._grant()
        self.state = ChannelState.AWAITING_PROOF

    def _handle_record(self, record: bytes) -> None:
        self.state, self.authenticated = ChannelState.OPEN, True
        match record[0] if record else None:
            case RecordType.LAST | RecordType.PART:
                self._inbox.handle_piece(record)
            case RecordType.CREDIT:
                self._outbox.handle_grant(record)
                self._seal_waiting()
            case RecordType.CLOSE:
                reason = printable(record[1:].decode(errors="replace"))
                self.abandon(f"the peer says: {reason}" if reason else "closed")
            case _:
                raise ProtocolError("a record has an unknown type")

    def _grant(self) -> None:
        if grant := self._inbox.poll_grant():
            self._seal(grant)

    def _seal_waiting(self) -> None:
        while record := self._outbox.poll_record():
            self._seal(record)

    def _seal(self, record: bytes) -> None:
        self._write(FrameType.SEALED, self._transport.sending.encrypt(record))

    def _write(self, kind: FrameType, body: bytes) -> None:
        self._output.append(encode_frame(kind, body))
