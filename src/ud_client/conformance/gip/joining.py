"""Checks of tickets and ``ud/join``, and of leaving the domain again."""

import time
from uuid import UUID

from attrs import evolve

from ud_client.conformance import replies
from ud_client.conformance.gip.peer import Peer, invite, new_key
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.tickets import Ticket

_WELCOME, _REFUSED = b"\1", b"\0"
_SHORTEST_LIFE_S = 1


def ticket_contents(peer: Peer) -> None:
    ticket, examiner = peer.ticket, peer.examiner
    root = examiner.get("schema.base", "root", replies.Identified)
    peer.expect("join.ticket", "the ticket's root", ticket.domain, root.id)
    listed = _spelled(ticket.inviter_key) in peer.computer(ticket.inviter).texts("machineKey")
    peer.expect("join.ticket", "whether the inviter's computer lists its key", listed, True)


def stranger(peer: Peer) -> None:
    link = peer.dial()
    peer.examiner.passed.add("link.quic")
    for service in ("gip/ident", "ud/drs", "ud/msgs"):
        opening, _ = peer.opening(service, new_key())
        peer.expect_refusal("handshake.stranger", link, opening, f"an unknown key for {service}", 4)


def wrong_secret(peer: Peer) -> None:
    ticket = peer.ticket
    flipped = ticket.secret[:-1] + bytes([ticket.secret[-1] ^ 1])
    # With the key that will join, so that the later checks can run even if it is let in here.
    for forged in (evolve(ticket, secret=flipped), evolve(ticket, expires_us=2**62)):
        _expect_answer(peer, "join.secret", forged, peer.key, _REFUSED, [])


def admission(peer: Peer) -> None:
    _expect_answer(peer, "join.admits", peer.ticket, peer.key, _WELCOME, [peer.key])


def resumption(peer: Peer) -> None:
    before = peer.computer().usn_changed
    _expect_answer(peer, "join.resumes", peer.ticket, peer.key, _WELCOME, [peer.key])
    peer.expect("join.resumes", "usnChanged", peer.computer().usn_changed, before)


def second_use(peer: Peer) -> None:
    _expect_answer(peer, "join.once", peer.ticket, new_key(), _REFUSED, [peer.key])


def expiry(peer: Peer) -> None:
    ticket = invite(peer.examiner, f"{peer.scratch.name}-late", _SHORTEST_LIFE_S)
    time.sleep(_SHORTEST_LIFE_S * 1.05)
    _expect_answer(peer, "join.expiry", ticket, new_key(), _REFUSED, [])


def key_removal(peer: Peer) -> None:
    rule, link = "handshake.key-removed", peer.identified_link()
    standing = peer.open(link, "ud/msgs")
    standing.until("credit.first", "credit", lambda: standing.credit)
    target = f"objects/{peer.ticket.machine}/attributes/machineKey"
    peer.examiner.parse(rule, peer.examiner.send("PUT", target, {"values": []}), replies.Object)
    link.wait(lambda: link.end_reason)
    peer.expect(rule, "whether the link was closed", link.end_reason is not None, True)
    peer.expect_refusal(rule, peer.dial(), peer.opening("ud/drs")[0], "a removed key", 4)
    _expect_answer(peer, "join.once", peer.ticket, peer.key, _REFUSED, [])


def _expect_answer(
    peer: Peer, rule: str, ticket: Ticket, key: KeyPair, answer: bytes, listed: list[KeyPair]
) -> None:
    """The kit gives no address, so no node ever dials it."""
    channel = peer.open(peer.dial(), "ud/join", key)
    channel.send(UUID(ticket.machine).bytes + ticket.expires_us.to_bytes(8) + ticket.secret)
    peer.expect(rule, "the first byte of the answer", (channel.receive(rule) or b"")[:1], answer)
    found = peer.computer(ticket.machine).texts("machineKey")
    peer.expect(rule, "machineKey", found, [_spelled(each.public) for each in listed])


def _spelled(public: bytes) -> str:
    return f"x25519:{public.hex()}"
