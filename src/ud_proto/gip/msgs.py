"""``ud/msgs``: one text on one channel, with no queue and an outcome that claims no more than
is known.
"""

from collections import deque
from math import inf
from typing import Literal

from attrs import define

from ud_proto.errors import BadText, UnknownRecipient
from ud_proto.gip.channel import Channel
from ud_proto.gip.fabric import Fabric
from ud_proto.gip.link import Conversation, Link
from ud_proto.gip.machines import Machine
from ud_proto.naming import fold

MAX_TEXT_BYTES = 16384
OPEN_TIMEOUT_S = 5.0
ACK_TIMEOUT_S = 10.0
_LOG_LENGTH = 200
_ACK = b"\x06"


@define
class LoggedMessage:
    at_ms: int
    direction: Literal["in", "out"]
    peer_guid: str
    peer_name: str
    text: str
    outcome: Literal["delivered", "failed", "unconfirmed", "received"]
    rtt_ms: float | None = None
    detail: str | None = None


class Messages:
    name = "ud/msgs"
    max_message_bytes = MAX_TEXT_BYTES
    admits_strangers = False

    def __init__(self, fabric: Fabric) -> None:
        self.fabric = fabric
        self.log: deque[LoggedMessage] = deque(maxlen=_LOG_LENGTH)
        self._deliveries: list[Delivery] = []
        fabric.register(self)

    def send(self, to: str, text: str, now_s: float) -> "Delivery":
        """``to`` is a GUID or a caseless name. Raises ``BadText`` or ``UnknownRecipient``."""
        if not 1 <= len(text.encode()) <= MAX_TEXT_BYTES:
            raise BadText(f"a message is 1 to {MAX_TEXT_BYTES} bytes")
        delivery = Delivery(self, self._recipient(to), text, now_s + OPEN_TIMEOUT_S)
        self._deliveries.append(delivery)
        self.fabric.request_review()
        return delivery

    def accept(self, link: Link) -> Conversation:
        assert link.machine is not None
        return _Receipt(self, self.fabric.peers[link.machine].machine)

    def review(self) -> float:
        for delivery in self._deliveries:
            delivery.review()
        self._deliveries = [d for d in self._deliveries if d.record is None]
        return min((delivery.deadline_s for delivery in self._deliveries), default=inf)

    def _recipient(self, to: str) -> Machine:
        machines = [peer.machine for peer in self.fabric.peers.values()]
        found = [m for m in machines if m.guid == to.lower()] or [
            m for m in machines if fold(m.name) == fold(to)
        ]
        if not found:
            raise UnknownRecipient(f"no other machine has the name or GUID {to!r}")
        if len(found) > 1:
            raise UnknownRecipient(f"{len(found)} machines are named {to!r}; give a GUID")
        return found[0]


class Delivery:
    """A send under way. ``record`` is set when it is over."""

    def __init__(self, messages: Messages, to: Machine, text: str, deadline_s: float) -> None:
        self.record: LoggedMessage | None = None
        self.deadline_s = deadline_s
        self._messages = messages
        self._fabric = messages.fabric
        self._to = to
        self._text = text
        self._channel: Channel | None = None
        self._sent_s: float | None = None

    def review(self) -> None:
        fabric = self._fabric
        peer = fabric.peers.get(self._to.guid)
        if self.record:
            return
        if self.deadline_s <= fabric.now_s:
            if self._sent_s is not None:
                self._give_up(f"no acknowledgement within {ACK_TIMEOUT_S:g} s")
            else:
                cause = f": {peer.last_error}" if peer and peer.last_error else ""
                self._give_up(f"no channel opened within {OPEN_TIMEOUT_S:g} s{cause}")
        elif peer is None:
            self._give_up("the machine no longer has a key")
        elif self._channel is None and peer.link and fabric.can_open(peer.link):
            self._channel = fabric.open(peer.link, self._messages, self)

    def advance(self, channel: Channel) -> None:
        now_s = self._fabric.now_s
        if self.record:
            return
        if self._sent_s is None:
            if channel.has_room:
                channel.send(self._text.encode())
                self._sent_s, self.deadline_s = now_s, now_s + ACK_TIMEOUT_S
        elif channel.poll_message() == _ACK:
            self._conclude().rtt_ms = round((now_s - self._sent_s) * 1000, 3)

    def finish(self, channel: Channel) -> None:
        # A channel that was merely cut before the text left can be tried again on the next link.
        self._channel = None
        if not self.record and (self._sent_s is not None or channel.refusal or channel.violated):
            self._give_up(channel.end_reason)

    def _give_up(self, detail: str) -> None:
        record = self._conclude()
        record.outcome = "failed" if self._sent_s is None else "unconfirmed"
        record.detail = detail

    def _conclude(self) -> LoggedMessage:
        at_ms, to = self._fabric.now.wall_us // 1000, self._to
        self.record = LoggedMessage(at_ms, "out", to.guid, to.name, self._text, "delivered")
        self._messages.log.append(self.record)
        if self._channel:
            self._channel.close()
        return self.record


class _Receipt:
    def __init__(self, messages: Messages, sender: Machine) -> None:
        self._messages = messages
        self._sender = sender
        self._recorded = False

    def advance(self, channel: Channel) -> None:
        message = channel.poll_message()
        if message is None or self._recorded:
            return
        try:
            text = message.decode()
        except UnicodeDecodeError:
            text = ""
        if not text:
            channel.close("the text is empty or not UTF-8")
            return
        at_ms, sender = self._messages.fabric.now.wall_us // 1000, self._sender
        self._messages.log.append(
            LoggedMessage(at_ms, "in", sender.guid, sender.name, text, "received")
        )
        self._recorded = True
        channel.send(_ACK)
        channel.close()

    def finish(self, channel: Channel) -> None:
        """There is nothing to tidy: the text is either recorded or not."""
