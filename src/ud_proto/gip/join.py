"""``ud/join``: a stranger shows a ticket, and the key that it called with enters the directory."""

import struct
from collections.abc import Sequence
from functools import partial
from math import inf
from uuid import UUID

from ud_proto.directory.node import Node
from ud_proto.errors import DirectoryError
from ud_proto.gip.channel import Channel, printable
from ud_proto.gip.durability import DurabilityGate
from ud_proto.gip.enrolment import enrol
from ud_proto.gip.fabric import Fabric
from ud_proto.gip.handshake import RejectReason
from ud_proto.gip.link import Conversation, Link
from ud_proto.gip.machines import Machine
from ud_proto.gip.tickets import Ticket, parse_addresses

_CLAIM = struct.Struct(">16sQ32s")
_WELCOME, _REFUSED = b"\x01", b"\x00"


class Admission:
    """The inviter's side."""

    name = "ud/join"
    max_message_bytes = 8192
    admits_strangers = True

    def __init__(self, fabric: Fabric, node: Node, gate: DurabilityGate) -> None:
        self.fabric = fabric
        self._node = node
        self._gate = gate
        fabric.register(self)

    def accept(self, link: Link) -> Conversation:
        return _Claim(self, link)

    def review(self) -> float:
        return inf

    def judge(self, link: Link, channel: Channel, claim: bytes) -> None:
        fabric = self.fabric
        key = next(key for key in fabric.identity.keys if key.public == channel.local_key)
        try:
            machine, expires_us, secret = _CLAIM.unpack_from(claim)
            guid, addresses = str(UUID(bytes=machine)), parse_addresses(claim[_CLAIM.size :])
            with self._node.transaction(fabric.now, action="join") as tx:
                enrol(tx, key, guid, expires_us, secret, channel.remote_key, addresses)
        except (DirectoryError, ValueError, struct.error) as error:
            reason = printable(str(error))
            fabric.note("join-refused", None, f"{link.address}: {reason}")
            channel.send_and_close(_REFUSED + reason.encode())
        else:
            fabric.note("joined", guid, f"from {link.address}")
            self._gate.defer(partial(channel.send_and_close, _WELCOME))


class _Claim:
    def __init__(self, admission: Admission, link: Link) -> None:
        self._admission = admission
        self._link = link
        self._judged = False

    def advance(self, channel: Channel) -> None:
        if not self._judged and (claim := channel.poll_message()) is not None:
            self._judged = True
            self._admission.judge(self._link, channel, claim)

    def finish(self, channel: Channel) -> None:
        """A caller that missed its answer asks again."""


class Applicant:
    """The joiner's side. It shows its ticket on each link that it dials, before ``gip/ident``.

    ``refusal`` is set if the inviter says no.
    """

    def __init__(self, admission: Admission, ticket: Ticket, addresses: Sequence[str]) -> None:
        self.inviter = Machine(
            ticket.inviter, "the inviter", ticket.addresses, (ticket.inviter_key,)
        )
        self.refusal: str | None = None
        self.claim = _CLAIM.pack(UUID(ticket.machine).bytes, ticket.expires_us, ticket.secret)
        self.claim += " ".join(addresses).encode()
        self.fabric = admission.fabric
        self.identify, self.fabric.greet = self.fabric.greet, self._greet
        self._admission = admission

    def withdraw(self) -> None:
        self.fabric.greet = self.identify

    def _greet(self, link: Link) -> None:
        keys = self.fabric.identity.keys[0], self.inviter.keys[0]
        self.fabric.open(link, self._admission, _Application(self, link), keys)


class _Application:
    def __init__(self, applicant: Applicant, link: Link) -> None:
        self._applicant = applicant
        self._link = link
        self._claimed = self._welcomed = False

    def advance(self, channel: Channel) -> None:
        if not self._claimed:
            self._claimed = True
            channel.send(self._applicant.claim)
        answer = channel.poll_message()
        if answer == _WELCOME:
            self._welcomed = True
            self._applicant.identify(self._link)
        elif answer is not None:
            self._applicant.refusal = printable(answer[1:].decode(errors="replace"))

    def finish(self, channel: Channel) -> None:
        if not self._welcomed:
            reason = self._applicant.refusal or channel.end_reason
            if channel.refusal is RejectReason.HANDSHAKE:
                reason = "the node there did not issue this ticket, or has changed its key since"
            self._applicant.fabric.close(self._link, reason)
