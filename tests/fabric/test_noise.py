import json
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ud_proto.gip.frames import ProtocolError
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.noise import PROTOCOL_NAME, Initiator, Responder

VECTORS = Path(__file__).parents[3] / "shared" / "vectors" / "noise-ik.json"


@pytest.mark.skipif(not VECTORS.exists(), reason="the Noise vectors are absent")
@pytest.mark.parametrize("source", ["cacophony", "snow"])
def test_published_vectors(source):
    [vector] = [
        vector
        for vector in json.loads(VECTORS.read_text())["vectors"]
        if (vector["source"], vector["protocol_name"]) == (source, PROTOCOL_NAME.decode())
    ]

    def value(name):
        return bytes.fromhex(vector[name])

    payloads = [bytes.fromhex(message["payload"]) for message in vector["messages"]]
    expected = [bytes.fromhex(message["ciphertext"]) for message in vector["messages"]]
    static = KeyPair(value("init_static"))
    initiator = Initiator(value("init_prologue"), static, value("init_remote_static"))
    responder = Responder(value("resp_prologue"), KeyPair(value("resp_static")))

    assert initiator.write_first(payloads[0], KeyPair(value("init_ephemeral"))) == expected[0]
    assert responder.read_first(expected[0]) == (static.public, payloads[0])
    second, answering = responder.write_second(payloads[1], KeyPair(value("resp_ephemeral")))
    assert second == expected[1]
    payload, calling = initiator.read_second(second)
    assert payload == payloads[1]
    if "handshake_hash" in vector:
        assert calling.handshake_hash == answering.handshake_hash == value("handshake_hash")
    sender, receiver = calling, answering
    for payload, ciphertext in zip(payloads[2:], expected[2:], strict=True):
        assert sender.sending.encrypt(payload) == ciphertext
        assert receiver.receiving.decrypt(ciphertext) == payload
        sender, receiver = receiver, sender


@given(st.integers(0, 8 * 100 - 1))
def test_any_changed_bit_fails_the_first_message(bit):
    ours, theirs, ephemeral = (KeyPair(Random(n).randbytes(32)) for n in range(3))
    message = bytearray(Initiator(b"p", ours, theirs.public).write_first(b"four", ephemeral))
    message[bit // 8] ^= 1 << bit % 8
    with pytest.raises(ProtocolError):
        Responder(b"p", theirs).read_first(bytes(message))


@given(st.binary(max_size=120) | st.just(bytes(96)))
def test_arbitrary_bytes_raise_only_the_protocol_error(message):
    with pytest.raises(ProtocolError):
        Responder(b"", KeyPair(b"k" * 32)).read_first(message)
