"""GIP's test vectors, recorded from real channels under fixed keys."""

from typing import Any

from attrs import evolve

from ud_proto.errors import BadRequest
from ud_proto.gip.channel import Channel
from ud_proto.gip.frames import FrameReader, FrameType, ProtocolError, encode_frame
from ud_proto.gip.handshake import Identity, prologue
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.noise import Initiator
from ud_proto.gip.tickets import Ticket, format_ticket, parse_ticket

DOMAIN = "d0d0d0d0-0000-4000-8000-000000000000"
_SERVICE = "ud/msgs"
_MAX_MESSAGE_BYTES = 16_384
_TEXT, _ACKNOWLEDGEMENT = "Grüße".encode(), b"\x06"


def frame_vectors() -> list[dict[str, Any]]:
    whole = [encode_frame(kind, bytes([kind])) for kind in FrameType]
    streams = [
        *whole,
        b"".join(whole),
        whole[3] + whole[0][:-1],
        encode_frame(FrameType.SEALED, b""),
    ]
    streams += map(bytes.fromhex, ["000000", "050000", "010200", "010201", "030002", "04ffff"])
    return [{"input": stream.hex(), "output": _read(stream)} for stream in streams]


def _read(stream: bytes) -> dict[str, Any]:
    reader, frames = FrameReader(), []
    reader.handle_data(stream)
    try:
        for kind, body in iter(reader.poll_frame, None):
            frames.append({"type": int(kind), "body": body.hex()})
    except ProtocolError:
        return {"frames": frames, "protocolError": True}
    return {"frames": frames, "protocolError": False}


def ticket_vectors() -> list[dict[str, Any]]:
    machine, inviter = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "12")
    key, secret = _identity(0x20).keys[0].public, bytes(range(32))
    ticket = Ticket(
        DOMAIN, machine, inviter, key, secret, 1_800_000_000_000_000, ("127.0.0.1:5390",)
    )
    text = format_ticket(ticket)
    texts = [
        text,
        format_ticket(evolve(ticket, addresses=("dc1.example", "[::1]:5391"))),
        f" {text[:70].upper()}\n{text[70:]}\n",
        text[:-8],
        text[:50] + ("b" if text[50] == "a" else "a") + text[51:],
        "udt2" + text[4:],
        format_ticket(evolve(ticket, addresses=("no_address",))),
    ]
    return [{"input": each, **_parsed(each)} for each in texts]


def _parsed(text: str) -> dict[str, Any]:
    try:
        ticket = parse_ticket(text)
    except BadRequest as refusal:
        return {"error": refusal.code}
    output = {
        "root": ticket.domain,
        "machine": ticket.machine,
        "inviter": ticket.inviter,
        "inviterKey": ticket.inviter_key.hex(),
        "secret": ticket.secret.hex(),
        "expiresUs": ticket.expires_us,
        "addresses": list(ticket.addresses),
    }
    return {"output": output}


def handshake_vectors() -> list[dict[str, Any]]:
    """A ``ud/msgs`` channel: the handshake, credit, a text, its acknowledgement and the close."""
    caller, callee = _identity(0x10), _identity(0x20)
    key, remote_key = caller.keys[0], callee.keys[0].public
    initiator = Channel.initiate(caller, _SERVICE, _MAX_MESSAGE_BYTES, key, remote_key)
    responder = Channel.respond(callee, lambda service, key: _MAX_MESSAGE_BYTES)
    frames: list[dict[str, Any]] = []

    def carry(sender: Channel, receiver: Channel) -> None:
        receiver.handle_data(data := sender.take_output())
        name = "initiator" if sender is initiator else "responder"
        frames.extend({"from": name, **frame} for frame in _read(data)["frames"])

    carry(initiator, responder)
    carry(responder, initiator)
    initiator.send(_TEXT)
    carry(initiator, responder)
    responder.send(_ACKNOWLEDGEMENT)
    responder.close()
    carry(responder, initiator)

    # The initiator's ciphers, derived again, show what each sealed frame holds.
    noise = Initiator(prologue(DOMAIN, _SERVICE), key, remote_key)
    noise.write_first(caller.boot_id, KeyPair.generate(caller.entropy))
    _, transport = noise.read_second(bytes.fromhex(frames[1]["body"]))
    ciphers = {"initiator": transport.sending, "responder": transport.receiving}
    for frame in frames:
        body = bytes.fromhex(frame.pop("body"))
        frame["bytes"] = encode_frame(frame["type"], body).hex()
        if frame["type"] == FrameType.SEALED:
            frame["record"] = ciphers[frame["from"]].decrypt(body).hex()
    given = {"initiator": _secrets(caller), "responder": _secrets(callee)}
    output = {
        "prologue": prologue(DOMAIN, _SERVICE).hex(),
        "handshakeHash": transport.handshake_hash.hex(),
        "frames": frames,
    }
    return [{"input": {"domain": DOMAIN, "service": _SERVICE, **given}, "output": output}]


def _identity(start: int) -> Identity:
    def counting(offset: int, size: int) -> bytes:
        return bytes(range(start + offset, start + offset + size))

    key, boot_id = KeyPair(counting(0, 32)), counting(0x80, 16)
    return Identity(DOMAIN, "", [key], boot_id, lambda size: counting(0x40, size))


def _secrets(identity: Identity) -> dict[str, str]:
    return {
        "staticPrivate": identity.keys[0].private.hex(),
        "staticPublic": identity.keys[0].public.hex(),
        "ephemeralPrivate": KeyPair.generate(identity.entropy).private.hex(),
        "bootId": identity.boot_id.hex(),
    }
