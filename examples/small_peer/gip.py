"""GIP as docs/gip.md gives it: tickets, and the channels that a dialler opens."""

import base64
import hashlib
import hmac
import os
import socket
import ssl
import struct
import time
from collections import defaultdict
from typing import NamedTuple
from uuid import UUID

from aioquic.quic import events
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.connection import QuicConnection
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

OPEN, ACCEPT, REFUSE, SEALED = 1, 2, 3, 4
CREDIT, PART, LAST, CLOSE = 1, 2, 3, 4
WINDOW = 256 * 1024
LONGEST_PIECE = 65_518
PATIENCE_S = 60
BOOT_ID = os.urandom(16)


class Ticket(NamedTuple):
    root: UUID
    machine: UUID
    inviter_key: bytes
    secret: bytes
    expiry: int
    addresses: list[str]


def read_ticket(text):
    digits = "".join(text.split()).upper().removeprefix("UDT1")
    data = base64.b32decode(digits + "=" * (-len(digits) % 8))
    if hashlib.sha256(data[:-4]).digest()[:4] != data[-4:]:
        raise ValueError("the ticket is damaged")
    root, machine, _inviter, key, secret, expiry = struct.unpack(">16s16s16s32s32sQ", data[:120])
    addresses = data[120:-4].decode().split()
    return Ticket(UUID(bytes=root), UUID(bytes=machine), key, secret, expiry, addresses)


class Link:
    """A QUIC connection that does its work only while someone reads from it."""

    def __init__(self, address):
        has_port = ":" in address and not address.endswith("]")
        host, port = address.rsplit(":", 1) if has_port else (address, 5390)
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_DGRAM)
        family, *_, self.remote = found[0]
        self.socket = socket.socket(family, socket.SOCK_DGRAM)
        self.socket.connect(self.remote)
        settings = QuicConfiguration(alpn_protocols=["gip/1"], verify_mode=ssl.CERT_NONE)
        self.quic = QuicConnection(configuration=settings)
        self.quic.connect(self.remote, time.monotonic())
        self.arrived = defaultdict(bytearray)
        self.ended = set()

    def read(self, stream, size):
        deadline = time.monotonic() + PATIENCE_S
        while len(self.arrived[stream]) < size:
            if stream in self.ended or time.monotonic() > deadline:
                raise ConnectionError("the peer sends no more on this stream")
            self.turn()
        data = bytes(self.arrived[stream][:size])
        del self.arrived[stream][:size]
        return data

    def turn(self):
        self.transmit()
        self.socket.settimeout(max(self.quic.get_timer() - time.monotonic(), 0.001))
        try:
            self.quic.receive_datagram(self.socket.recv(65_535), self.remote, time.monotonic())
        except TimeoutError:
            self.quic.handle_timer(time.monotonic())
        while event := self.quic.next_event():
            if isinstance(event, events.ConnectionTerminated):
                raise ConnectionError(f"the link ended: {event.reason_phrase!r}")
            if isinstance(event, events.StreamDataReceived):
                self.arrived[event.stream_id] += event.data
            if isinstance(event, events.StreamReset) or getattr(event, "end_stream", False):
                self.ended.add(event.stream_id)

    def transmit(self):
        for datagram, _ in self.quic.datagrams_to_send(time.monotonic()):
            self.socket.send(datagram)

    def close(self):
        self.quic.close()
        self.transmit()
        self.socket.close()


class Cipher:
    def __init__(self, key):
        self.aead, self.count = ChaCha20Poly1305(key), -1

    def nonce(self):
        self.count += 1
        return bytes(4) + self.count.to_bytes(8, "little")

    def encrypt(self, plain, associated=b""):
        return self.aead.encrypt(self.nonce(), plain, associated)

    def decrypt(self, sealed, associated=b""):
        return self.aead.decrypt(self.nonce(), sealed, associated)


class Handshake:
    """The initiator's side of Noise IK: ``-> e, es, s, ss`` and ``<- e, ee, se``."""

    def __init__(self, prologue, key, their_key):
        self.key, self.their_key, self.ephemeral = key, their_key, X25519PrivateKey.generate()
        self.hash = self.chain = b"Noise_IK_25519_ChaChaPoly_SHA256"
        self.mix_hash(prologue)
        self.mix_hash(their_key)

    def first(self):
        message = self.mix_hash(self.ephemeral.public_key().public_bytes_raw())
        cipher = self.mix_key(self.ephemeral, self.their_key)
        message += self.mix_hash(
            cipher.encrypt(self.key.public_key().public_bytes_raw(), self.hash)
        )
        cipher = self.mix_key(self.key, self.their_key)
        return message + self.mix_hash(cipher.encrypt(BOOT_ID, self.hash))

    def second(self, message):
        """Gives the ciphers for sending and for receiving."""
        theirs = self.mix_hash(message[:32])
        self.mix_key(self.ephemeral, theirs)
        self.mix_key(self.key, theirs).decrypt(message[32:], self.hash)
        return map(Cipher, self.derive(b""))

    def mix_hash(self, data):
        self.hash = hashlib.sha256(self.hash + data).digest()
        return data

    def mix_key(self, ours, theirs):
        self.chain, key = self.derive(ours.exchange(X25519PublicKey.from_public_bytes(theirs)))
        return Cipher(key)

    def derive(self, material):
        key = hmac.digest(self.chain, material, "sha256")
        first = hmac.digest(key, b"\1", "sha256")
        return first, hmac.digest(key, first + b"\2", "sha256")


class Channel:
    def __init__(self, link, service, root, key, their_key):
        self.link, self.stream = link, link.quic.get_next_available_stream_id()
        header = bytes([1, len(service)]) + service.encode()
        handshake = Handshake(b"GIP" + header + root.bytes, key, their_key)
        self.write_frame(OPEN, header + handshake.first())
        kind, body = self.read_frame()
        if kind != ACCEPT:
            raise ConnectionError(f"{service} was refused with code {body.hex()}")
        self.sending, self.receiving = handshake.second(body)
        self.credit, self.pieces, self.messages = 0, [], []
        self.write_record(CREDIT, WINDOW.to_bytes(4))

    def send(self, message):
        while message:
            while self.credit < 2:
                self.read_record()
            size = min(self.credit - 1, LONGEST_PIECE)
            piece, message = message[:size], message[size:]
            self.write_record(PART if message else LAST, piece)
            self.credit -= 1 + len(piece)

    def receive(self):
        while not self.messages:
            self.read_record()
        return self.messages.pop(0)

    def close(self):
        self.write_record(CLOSE, b"")
        self.link.quic.send_stream_data(self.stream, b"", end_stream=True)

    def read_record(self):
        record = self.receiving.decrypt(self.read_frame()[1])
        kind, rest = record[0], record[1:]
        if kind == CREDIT:
            self.credit += int.from_bytes(rest)
        elif kind in (PART, LAST):
            self.write_record(CREDIT, len(record).to_bytes(4))
            self.pieces.append(rest)
            if kind == LAST:
                self.messages.append(b"".join(self.pieces))
                self.pieces.clear()
        else:
            raise ConnectionError(f"the peer closed the channel: {rest!r}")

    def write_record(self, kind, rest):
        self.write_frame(SEALED, self.sending.encrypt(bytes([kind]) + rest))

    def write_frame(self, kind, body):
        self.link.quic.send_stream_data(self.stream, struct.pack(">BH", kind, len(body)) + body)

    def read_frame(self):
        kind, length = struct.unpack(">BH", self.link.read(self.stream, 3))
        return kind, self.link.read(self.stream, length)


def join(link, ticket, key):
    """Shows the ticket, and gives the ``ud/drs`` channel."""

    def channel(service):
        return Channel(link, service, ticket.root, key, ticket.inviter_key)

    joining = channel("ud/join")
    joining.send(ticket.machine.bytes + ticket.expiry.to_bytes(8) + ticket.secret)
    if (answer := joining.receive()) != b"\1":
        raise ConnectionError(f"the inviter refused: {answer[1:]!r}")
    joining.close()
    channel("gip/ident").close()
    return channel("ud/drs")
