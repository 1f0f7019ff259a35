"""The vectors are checked as an outsider would: from the files, with none of the engine."""

import hashlib
import hmac
import json
from datetime import datetime

import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from ud_client.cli import main
from ud_client.conformance.model import text


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors") / "new"
    assert main(["vectors", str(folder)]) == 0
    return {path.stem: json.loads(path.read_bytes())["cases"] for path in folder.iterdir()}


def test_text_vectors_agree_with_the_model(cases):
    *assigned, later, _, _ = cases["fold"]
    assert all(case["output"] == text.fold(case["input"]) for case in assigned)
    assert later == {"input": "A\ua7cb", "output": "a\ua7cb"}
    rules = {"name": text.is_name, "endpoint": text.is_endpoint, "key": text.is_public_key}
    for name, is_valid in rules.items():
        assert {"output" in case for case in cases[name]} == {True, False}
        assert all(("output" in case) == is_valid(case["input"]) for case in cases[name])
    assert all(c["output"] == text.dn_value(c["input"]) for c in cases["name"] if "output" in c)
    assert {"input": "[::1]", "output": {"host": "::1", "port": 5390}} in cases["endpoint"]
    assert {"input": "2.5.4.3=#04024869", "output": [[["2.5.4.3", "Hi"]]]} in cases["dn"]


def test_the_higher_stamp_wins(cases):
    def rank(atom):
        return atom["version"], datetime.fromisoformat(atom["at"]), atom["origin"]

    assert len(cases["merge"]) == 64
    for case in cases["merge"]:
        higher = rank(case["input"]["incoming"]) > rank(case["input"]["held"])
        assert case["output"] == ("incoming" if higher else "held")


def test_frames_rebuild_the_start_of_their_stream(cases):
    for case in cases["gip-frames"]:
        frames = case["output"]["frames"]
        rebuilt = "".join(f"{f['type']:02x}{len(f['body']) // 2:04x}{f['body']}" for f in frames)
        assert case["input"].startswith(rebuilt)
    assert {case["output"]["protocolError"] for case in cases["gip-frames"]} == {True, False}


def test_the_given_keys_decrypt_the_transcript(cases):
    [case] = cases["gip-handshake"]
    (s, e), (rs, re) = (
        [
            X25519PrivateKey.from_private_bytes(bytes.fromhex(case["input"][side][key]))
            for key in ("staticPrivate", "ephemeralPrivate")
        ]
        for side in ("initiator", "responder")
    )

    def derive(chain, material):
        key = hmac.digest(chain, material, hashlib.sha256)
        first = hmac.digest(key, b"\1", hashlib.sha256)
        return first, hmac.digest(key, first + b"\2", hashlib.sha256)

    chain = b"Noise_IK_25519_ChaChaPoly_SHA256"
    for ours, theirs in ((e, rs), (s, rs), (e, re), (s, re)):
        chain, _ = derive(chain, ours.exchange(theirs.public_key()))
    keys = dict(zip(("initiator", "responder"), derive(chain, b""), strict=True))
    records = {"initiator": [], "responder": []}
    for frame in case["output"]["frames"][2:]:
        earlier = records[frame["from"]]
        nonce = bytes(4) + len(earlier).to_bytes(8, "little")
        sealed = bytes.fromhex(frame["bytes"])[3:]
        earlier.append(ChaCha20Poly1305(keys[frame["from"]]).decrypt(nonce, sealed, b""))
        assert earlier[-1].hex() == frame["record"]
    assert records["initiator"][1:] == ["\3Grüße".encode()]
    assert records["responder"][1:] == [b"\3\6", b"\4"]
