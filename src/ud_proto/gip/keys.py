"""A machine's X25519 keys, and how the directory spells the public half."""

from collections.abc import Callable

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

KEY_BYTES = 32
_ALGORITHM = "x25519:"


class KeyPair:
    def __init__(self, private: bytes) -> None:
        self._key = X25519PrivateKey.from_private_bytes(private)
        self.private = private
        self.public = self._key.public_key().public_bytes_raw()

    @classmethod
    def generate(cls, entropy: Callable[[int], bytes]) -> "KeyPair":
        return cls(entropy(KEY_BYTES))

    def exchange(self, public: bytes) -> bytes:
        """Raises ``ValueError`` for a point of small order, whose result anyone could compute."""
        return self._key.exchange(X25519PublicKey.from_public_bytes(public))


def format_key(public: bytes) -> str:
    """The ``machineKey`` value for a public key."""
    return _ALGORITHM + public.hex()


def parse_key(value: str) -> bytes:
    """The public key in a stored, and so already valid, ``machineKey`` value."""
    return bytes.fromhex(value.removeprefix(_ALGORITHM))
