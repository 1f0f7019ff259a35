"""``Noise_IK_25519_ChaChaPoly_SHA256``, from revision 34 of the Noise specification.

    <- s
    ...
    -> e, es, s, ss
    <- e, ee, se

Each side gives its own step's result and raises ``ProtocolError`` on a message that does not
authenticate. A first message can be replayed, so a responder acts on nothing until it has
decrypted a transport message.
"""

import hashlib
import hmac

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from msgspec import Struct

from ud_proto.gip.frames import ProtocolError
from ud_proto.gip.keys import KEY_BYTES, KeyPair

# Exactly one hash long, so it is the initial hash as it stands (section 5.2).
PROTOCOL_NAME = b"Noise_IK_25519_ChaChaPoly_SHA256"
TAG_BYTES = 16


class Cipher:
    """One direction's key and counter (section 5.1)."""

    def __init__(self, key: bytes) -> None:
        self._aead = ChaCha20Poly1305(key)
        self._count = 0

    def encrypt(self, plaintext: bytes, associated: bytes = b"") -> bytes:
        return self._aead.encrypt(self._take_nonce(), plaintext, associated)

    def decrypt(self, ciphertext: bytes, associated: bytes = b"") -> bytes:
        try:
            return self._aead.decrypt(self._take_nonce(), ciphertext, associated)
        except InvalidTag:
            raise ProtocolError("a message does not authenticate") from None

    def _take_nonce(self) -> bytes:
        nonce = b"\0\0\0\0" + self._count.to_bytes(8, "little")
        self._count += 1
        return nonce


class Transport(Struct, frozen=True):
    sending: Cipher
    receiving: Cipher
    handshake_hash: bytes


class _Transcript:
    """The symmetric state (section 5.2)."""

    _cipher: Cipher

    def __init__(self, prologue: bytes, responder_key: bytes) -> None:
        self.hash = self._chaining_key = PROTOCOL_NAME
        self.mix_hash(prologue)
        self.mix_hash(responder_key)

    def mix_hash(self, data: bytes) -> bytes:
        self.hash = hashlib.sha256(self.hash + data).digest()
        return data

    def mix_exchange(self, ours: KeyPair, theirs: bytes) -> None:
        try:
            secret = ours.exchange(theirs)
        except ValueError:
            raise ProtocolError("a public key is not usable") from None
        self._chaining_key, key = self._derive(secret)
        self._cipher = Cipher(key)

    def seal(self, plaintext: bytes) -> bytes:
        return self.mix_hash(self._cipher.encrypt(plaintext, self.hash))

    def unseal(self, ciphertext: bytes) -> bytes:
        plaintext = self._cipher.decrypt(ciphertext, self.hash)
        self.mix_hash(ciphertext)
        return plaintext

    def split(self) -> tuple[Cipher, Cipher]:
        """The initiator's sending cipher, then the responder's."""
        first, second = self._derive(b"")
        return Cipher(first), Cipher(second)

    def _derive(self, material: bytes) -> tuple[bytes, bytes]:
        key = hmac.digest(self._chaining_key, material, "sha256")
        first = hmac.digest(key, b"\x01", "sha256")
        return first, hmac.digest(key, first + b"\x02", "sha256")


class Initiator:
    def __init__(self, prologue: bytes, static: KeyPair, remote_key: bytes) -> None:
        self._transcript = _Transcript(prologue, remote_key)
        self._static = static
        self._remote_key = remote_key

    def write_first(self, payload: bytes, ephemeral: KeyPair) -> bytes:
        transcript, self._ephemeral = self._transcript, ephemeral
        message = transcript.mix_hash(ephemeral.public)
        transcript.mix_exchange(ephemeral, self._remote_key)
        message += transcript.seal(self._static.public)
        transcript.mix_exchange(self._static, self._remote_key)
        return message + transcript.seal(payload)

    def read_second(self, message: bytes) -> tuple[bytes, Transport]:
        transcript = self._transcript
        remote_ephemeral = transcript.mix_hash(message[:KEY_BYTES])
        transcript.mix_exchange(self._ephemeral, remote_ephemeral)
        transcript.mix_exchange(self._static, remote_ephemeral)
        payload = transcript.unseal(message[KEY_BYTES:])
        sending, receiving = transcript.split()
        return payload, Transport(sending, receiving, transcript.hash)


class Responder:
    def __init__(self, prologue: bytes, static: KeyPair) -> None:
        self._transcript = _Transcript(prologue, static.public)
        self._static = static

    def read_first(self, message: bytes) -> tuple[bytes, bytes]:
        """The initiator's static key, and the payload."""
        transcript, payload_at = self._transcript, 2 * KEY_BYTES + TAG_BYTES
        self._remote_ephemeral = transcript.mix_hash(message[:KEY_BYTES])
        transcript.mix_exchange(self._static, self._remote_ephemeral)
        self._remote_key = transcript.unseal(message[KEY_BYTES:payload_at])
        transcript.mix_exchange(self._static, self._remote_key)
        return self._remote_key, transcript.unseal(message[payload_at:])

    def write_second(self, payload: bytes, ephemeral: KeyPair) -> tuple[bytes, Transport]:
        transcript = self._transcript
        message = transcript.mix_hash(ephemeral.public)
        transcript.mix_exchange(ephemeral, self._remote_ephemeral)
        transcript.mix_exchange(ephemeral, self._remote_key)
        message += transcript.seal(payload)
        receiving, sending = transcript.split()
        return message, Transport(sending, receiving, transcript.hash)
