"""A passkey in software, which signs whatever a test tells it to (WebAuthn §6.1)."""

import json
from base64 import urlsafe_b64encode
from hashlib import sha256

import cbor2
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

_PRESENT, _HAS_KEY = 0x01, 0x40


def _text(data):
    return urlsafe_b64encode(data).decode().rstrip("=")


class Authenticator:
    def __init__(self, seed=b"one"):
        self.id = sha256(seed).digest()[:16]
        self.key = Ed25519PrivateKey.from_private_bytes(sha256(seed + b"key").digest())

    def create(self, options, origin):
        public = cbor2.dumps({1: 1, 3: -8, -1: 6, -2: self.key.public_key().public_bytes_raw()})
        data = self._data(options["rp"]["id"], _PRESENT | _HAS_KEY)
        data += bytes(16) + len(self.id).to_bytes(2) + self.id + public
        return self._credential(
            clientDataJSON=self._client_data("create", options, origin),
            attestationObject=cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": data}),
        )

    def get(self, options, origin):
        data, client = (
            self._data(options["rpId"], _PRESENT),
            self._client_data("get", options, origin),
        )
        signature = self.key.sign(data + sha256(client).digest())
        return self._credential(clientDataJSON=client, authenticatorData=data, signature=signature)

    def _data(self, domain, flags):
        return sha256(domain.encode()).digest() + bytes([flags, 0, 0, 0, 0])

    def _client_data(self, kind, options, origin):
        data = {"type": f"webauthn.{kind}", "challenge": options["challenge"], "origin": origin}
        return json.dumps(data).encode()

    def _credential(self, **response):
        response = {name: _text(value) for name, value in response.items()}
        return {
            "id": _text(self.id),
            "rawId": _text(self.id),
            "type": "public-key",
            "response": response,
        }
