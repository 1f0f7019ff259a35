"""The machine that the kit pretends to be: its key, its ticket and its links."""

import os
from contextlib import ExitStack
from uuid import UUID, uuid4

from ud_client.conformance import replies
from ud_client.conformance.exchanges import Examiner
from ud_client.conformance.gip.channel import MAX_WINDOW_BYTES, Channel, Frame, frame
from ud_client.conformance.gip.link import Link
from ud_client.conformance.gip.messages import Position
from ud_client.conformance.rules import Violation
from ud_client.conformance.scratch import Scratch
from ud_proto.errors import BadRequest
from ud_proto.gip.frames import ProtocolError
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.noise import Initiator
from ud_proto.gip.tickets import Ticket, parse_ticket

BOOT_ID_BYTES = 16


def new_key() -> KeyPair:
    return KeyPair.generate(os.urandom)


def invite(examiner: Examiner, name: str, life_s: int) -> Ticket:
    answer = examiner.send("POST", "machines/invite", {"name": name, "expiresInS": life_s})
    invited = examiner.parse("join.ticket", answer, replies.Invitation)
    try:
        ticket = parse_ticket(invited.ticket)
    except BadRequest as error:
        raise Violation("join.ticket", str(error)) from None
    examiner.expect("join.ticket", "the ticket's computer", ticket.machine, invited.machine)
    return ticket


def prologue(header: bytes, root: str) -> bytes:
    return b"GIP" + header + UUID(root).bytes


def open_header(service: str, version: int = 1) -> bytes:
    return bytes([version, len(service)]) + service.encode()


class Peer:
    """``links`` closes what a check has dialled. ``transcript`` tells that check's frames."""

    def __init__(self, scratch: Scratch, patience_s: float) -> None:
        self.scratch, self.examiner = scratch, scratch.examiner
        self.expect = scratch.examiner.expect
        self.links = ExitStack()
        self.transcript: list[str] = []
        self.key, self.boot_id = new_key(), os.urandom(BOOT_ID_BYTES)
        self.node_id, self.invocation = str(uuid4()), str(uuid4())
        self.head = 0
        self.position: Position | None = None  # after the first pull, where later checks resume
        self.ticket = invite(self.examiner, scratch.name, 3600)
        self.ou = scratch.create_ou()
        self._patience_s = patience_s
        self._addresses = self.ticket.addresses

    def dial(self) -> Link:
        reasons = []
        for address in self._addresses:
            try:
                link = Link(address, self._patience_s)
            except OSError as error:
                reasons.append(f"{address}: {error}")
                continue
            self.links.callback(link.close)
            if link.wait(lambda: link.connected):  # noqa: B023 (it is called at once)
                self._addresses = (address,)
                self.transcript.append(f"the kit dials {address}")
                return link
            reasons.append(f"{address}: {link.end_reason or 'no answer'}")
        raise Violation("link.quic", "; ".join(reasons) or "the ticket has no address")

    def identified_link(self) -> Link:
        link = self.dial()
        self.open(link, "gip/ident").close()
        return link

    def stream(self, link: Link) -> Channel:
        return Channel(link, link.new_stream(), self.transcript)

    def opening(
        self,
        service: str,
        key: KeyPair | None = None,
        *,
        version: int = 1,
        root: str | None = None,
        their_key: bytes | None = None,
    ) -> tuple[bytes, Initiator]:
        """An OPEN frame, and what will read the answer to it."""
        header, ticket = open_header(service, version), self.ticket
        noise = Initiator(
            prologue(header, root or ticket.domain),
            key or self.key,
            their_key or ticket.inviter_key,
        )
        return frame(Frame.OPEN, header + noise.write_first(self.boot_id, new_key())), noise

    def open(
        self, link: Link, service: str, key: KeyPair | None = None, grant: int = MAX_WINDOW_BYTES
    ) -> Channel:
        channel = self.stream(link)
        self.handshake(channel, service, key)
        channel.grant(grant)
        return channel

    def handshake(
        self, channel: Channel, service: str, key: KeyPair | None = None, rule: str = ""
    ) -> bytes:
        """Gives the node's boot id."""
        rule = rule or "handshake.accept"
        opening, noise = self.opening(service, key)
        channel.write(opening, f"OPEN {service}")
        kind, body = channel.read_frame(rule, "ACCEPT") or (None, b"")
        self.expect(rule, f"the type of the answer to OPEN {service}", kind, int(Frame.ACCEPT))
        try:
            boot_id, channel.transport = noise.read_second(body)
        except ProtocolError as error:
            raise Violation(rule, f"in ACCEPT, {error}") from None
        self.expect(rule, "the length of the boot id", len(boot_id), BOOT_ID_BYTES)
        return boot_id

    def expect_refusal(self, rule: str, link: Link, opening: bytes, what: str, code: int) -> None:
        channel = self.stream(link)
        channel.write(opening, f"OPEN with {what}")
        answer = channel.read_frame(rule, "REFUSE")
        self.expect(rule, f"the answer to {what}", answer, (int(Frame.REFUSE), bytes([code])))

    def computer(self, guid: str | None = None) -> replies.Object:
        target = f"objects/{guid or self.ticket.machine}"
        return self.examiner.get("object.shape", target, replies.Object)
