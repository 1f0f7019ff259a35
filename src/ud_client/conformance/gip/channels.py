"""Checks of the handshake, frames and credit. Most use ``ud/msgs``, the simplest service.

After breaking a rule the kit goes on to send a sound text. So a node that overlooks the fault
gives itself away by acknowledging it, and nothing has to time out.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

from ud_client.conformance import replies
from ud_client.conformance.gip.channel import MAX_WINDOW_BYTES, Channel, Frame, Record, frame
from ud_client.conformance.gip.link import Link
from ud_client.conformance.gip.peer import BOOT_ID_BYTES, Peer, new_key, open_header, prologue
from ud_client.conformance.rules import Violation
from ud_proto.gip.frames import ProtocolError
from ud_proto.gip.noise import Responder

_MSGS, _ACKNOWLEDGEMENT = "ud/msgs", b"\6"
_MAX_TEXT_BYTES = 16_384
_TEXT = "Grüße from the conformance kit"


def boot_id(peer: Peer) -> None:
    link = peer.identified_link()
    first, second = (peer.handshake(peer.stream(link), "gip/ident") for _ in range(2))
    peer.expect("handshake.accept", "the boot id on a second channel", second, first)


def refusals(peer: Peer) -> None:
    link = peer.identified_link()
    for rule, what, (opening, _), code in (
        ("handshake.version", "version 2", peer.opening(_MSGS, version=2), 1),
        ("handshake.service", "an unknown service", peer.opening("conformance/none"), 2),
        ("handshake.domain", "another root", peer.opening(_MSGS, root=str(uuid4())), 3),
        ("handshake.domain", "another's key", peer.opening(_MSGS, their_key=new_key().public), 3),
    ):
        peer.expect_refusal(rule, link, opening, what, code)


def replay(peer: Peer) -> None:
    """A second link that counted as identified would take the place of the first."""
    rule, link = "handshake.replay", peer.identified_link()
    _deliver(peer, "frames.message", peer.open(link, _MSGS), b"before the replay")
    opening, other, answers = peer.opening("gip/ident")[0], peer.dial(), set()
    for channel in (peer.stream(other), peer.stream(other)):
        channel.write(opening, "a recorded OPEN gip/ident")
        answers.add(channel.read_frame(rule, "an answer to OPEN"))
    peer.expect(rule, "the number of different answers to one OPEN", len(answers), 2)
    peer.handshake(peer.stream(link), "gip/ident", rule=rule)


def as_initiator(peer: Peer) -> None:
    """The node is asked to send the kit a text, and so opens a channel itself."""
    link = peer.identified_link()
    _deliver(peer, "frames.message", peer.open(link, _MSGS), b"so that the link is known")
    for rule, outcome in (("handshake.initiates", "delivered"), ("handshake.forged", "failed")):
        body = {"to": peer.ticket.machine, "text": _TEXT}
        with ThreadPoolExecutor(1) as thread:
            sending = thread.submit(peer.examiner.send, "POST", "msgs/send", body)
            channel, answer = _answer_open(peer, link, rule)
            if outcome == "failed":
                answer = answer[:-1] + bytes([answer[-1] ^ 1])
            channel.write(frame(Frame.ACCEPT, answer), f"ACCEPT, for {rule}")
            channel.grant(MAX_WINDOW_BYTES)
            text = channel.receive(rule)
            channel.send(_ACKNOWLEDGEMENT * (text is not None))
            channel.close()
            link.wait(sending.done)
        peer.expect(rule, "the text sent", text, None if outcome == "failed" else _TEXT.encode())
        peer.expect(rule, "the outcome", sending.result().field("outcome"), outcome)


def one_way_stream(peer: Peer) -> None:
    link = peer.identified_link()
    Channel(link, link.new_stream(one_way=True), peer.transcript).write(
        b"\1", "on a one-way stream"
    )
    link.wait(lambda: link.end_reason)
    peer.expect("link.one-way", "whether the link was closed", link.end_reason is not None, True)


def pieces(peer: Peer) -> None:
    link = peer.identified_link()
    for rule, text in (("frames.message", f"{_TEXT}, in pieces"), ("frames.split", _TEXT)):
        channel = peer.stream(link)
        channel.trickles = rule == "frames.split"
        peer.handshake(channel, _MSGS, rule=rule)
        channel.grant(2)  # just what the acknowledgement costs
        _deliver(peer, rule, channel, text.encode(), piece_bytes=3)  # which cuts the ü in two
        log = peer.examiner.get(rule, "msgs", replies.Messages).records
        texts = [record.text for record in log if record.peer_guid == peer.ticket.machine]
        peer.expect(rule, "the text recorded", texts[-1:], [text])
        channel.until("frames.sent", "CLOSE", lambda: False)
        peer.expect("frames.sent", "whether CLOSE followed the answer", channel.closed, True)
        peer.examiner.passed.add("credit.first")


def unknown_types(peer: Peer) -> None:
    _expect_end(peer, "frames.type", "a frame of type 9", lambda _: frame(9, b""))
    _expect_end(peer, "frames.type", "a record of type 9", lambda channel: channel.sealed(9, b""))


def frames_out_of_order(peer: Peer) -> None:
    _expect_end(peer, "frames.order", "a second OPEN", lambda _: peer.opening(_MSGS)[0])
    _expect_end(peer, "frames.order", "ACCEPT", lambda _: frame(Frame.ACCEPT, bytes(64)))


def long_frame(peer: Peer) -> None:
    rule, channel = "frames.length", peer.stream(peer.identified_link())
    channel.write(frame(Frame.OPEN, bytes(513))[:3], "the header of an OPEN of 513 bytes")
    peer.expect(rule, "the answer", channel.read_frame(rule, "the end of the stream"), None)


def forgeries(peer: Peer) -> None:
    def altered(channel: Channel) -> bytes:
        sound = channel.sealed(Record.PART, b"a")
        return sound[:-1] + bytes([sound[-1] ^ 1])

    _expect_end(peer, "frames.forged", "a SEALED frame with one bit changed", altered)
    _expect_end(peer, "frames.forged", "a frame twice", lambda c: c.sealed(Record.PART, b"a") * 2)


def excess_credit(peer: Peer) -> None:
    one_more = (1).to_bytes(4)
    what = "CREDIT 1, on top of 1 MiB"
    _expect_end(peer, "credit.window", what, lambda c: c.sealed(Record.CREDIT, one_more))


def message_size(peer: Peer) -> None:
    rule, link = "credit.message-size", peer.identified_link()
    _deliver(peer, rule, peer.open(link, _MSGS), b"a" * _MAX_TEXT_BYTES, piece_bytes=5000)
    channel = peer.open(link, _MSGS)
    channel.send(b"a" * (_MAX_TEXT_BYTES + 1), piece_bytes=5000)
    peer.expect(rule, "the answer to a text of 16,385 bytes", channel.receive(rule), None)


def _deliver(peer: Peer, rule: str, channel: Channel, text: bytes, piece_bytes: int = 100) -> None:
    channel.send(text, piece_bytes)
    peer.expect(rule, "the answer to a text", channel.receive(rule), _ACKNOWLEDGEMENT)


def _expect_end(peer: Peer, rule: str, what: str, fault: Callable[[Channel], bytes]) -> None:
    channel = peer.open(peer.identified_link(), _MSGS)
    channel.until("credit.first", "credit", lambda: channel.credit)
    channel.write(fault(channel), what)
    channel.send(b"after a protocol error")
    peer.expect(rule, f"the answer to a text after {what}", channel.receive(rule), None)


def _answer_open(peer: Peer, link: Link, rule: str) -> tuple[Channel, bytes]:
    """The node's next ``ud/msgs`` channel, and the body of the ACCEPT for it."""

    def unread() -> list[int]:
        starts = {s: data[3:] for s, data in link.arrived.items() if s % 4 == 1}
        return [stream for stream, start in starts.items() if start.startswith(header)]

    header = open_header(_MSGS)
    if not link.wait(unread):
        raise Violation(rule, f"the node opened no {_MSGS} channel")
    channel = Channel(link, unread()[0], peer.transcript)
    kind, body = channel.read_frame(rule, "OPEN") or (None, b"")
    peer.expect(rule, "the type of the first frame", kind, int(Frame.OPEN))
    noise = Responder(prologue(header, peer.ticket.domain), peer.key)
    try:
        key, payload = noise.read_first(body.removeprefix(header))
        answer, channel.transport = noise.write_second(peer.boot_id, new_key())
    except ProtocolError as error:
        raise Violation(rule, f"in OPEN, {error}") from None
    shown = key, len(payload)
    peer.expect(rule, "(key, boot id's length)", shown, (peer.ticket.inviter_key, BOOT_ID_BYTES))
    return channel, answer
