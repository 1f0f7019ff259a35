"""The vectors are checked as an outsider would: from the files, with none of the engine."""

import hashlib
import hmac
import json
import re
import struct
from datetime import datetime
from pathlib import Path
from uuid import UUID, uuid5
from zlib import crc32

import pytest
import zstandard
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from msgspec import msgpack

from examples.small_peer.gip import read_ticket
from examples.small_peer.replica import Atom, Replica
from tests.core.harness import Directory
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


@pytest.mark.parametrize(("name", "count"), [("merge", 64), ("merge-revocations", 144)])
def test_the_higher_stamp_wins(name, count, cases):
    def rank(atom):
        at = datetime.fromisoformat(atom["at"])
        return atom.get("revocation", 0), atom["version"], at, atom["origin"]

    assert len(cases[name]) == count
    for case in cases[name]:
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
    (s, e), (rs, r_e) = (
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
    for ours, theirs in ((e, rs), (s, rs), (e, r_e), (s, r_e)):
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


def test_a_second_run_writes_the_same_files_and_each_is_documented(cases, tmp_path):
    assert main(["vectors", str(tmp_path)]) == 0
    assert {p.stem: json.loads(p.read_bytes())["cases"] for p in tmp_path.iterdir()} == cases
    page = (Path(__file__).parents[2] / "docs" / "conformance.md").read_text()
    assert set(re.findall(r"^\| `([\w-]+)\.json`", page, re.MULTILINE)) == set(cases)


def test_derived_guids_are_version_5_uuids(cases):
    assert cases["derived-guid"]
    for case in cases["derived-guid"]:
        assert case["output"] == str(uuid5(UUID(case["input"]["root"]), case["input"]["label"]))


def test_idempotent_guids_are_as_documented_and_as_the_api_gives_them(cases):
    def documented(*request):
        spelled = json.dumps(request, sort_keys=True, ensure_ascii=False, separators=(",", ":"))
        return str(UUID(bytes=hashlib.sha256(spelled.encode()).digest()[:16], version=4))

    listed = cases["idempotent-guid"]
    assert [documented(*case["input"].values()) for case in listed] == [c["output"] for c in listed]
    directory, key = Directory(), listed[0]["input"]["key"]
    root, header = directory.id("/"), {"idempotency-key": key.upper()}
    body = {"name": "Ré", "class": "USER", "attributes": {"SURNAME": [{"value": "a"}]}}
    given = "Ré", "USER", {"SURNAME": [["a", None]]}
    made = directory.call("POST", f"objects/{root}/children", body, header)["id"]
    assert made == documented(root, None, key, root, *given)
    batch = {"operations": [{"op": "create", "parent": made, **body}]}
    [result] = directory.call("POST", "batch", batch, header)["results"]
    assert result["id"] == documented(root, None, f"{key}/0", made, *given)


def test_the_small_peer_reads_the_tickets(cases):
    assert ["output" in case for case in cases["ticket"]] == [True] * 3 + [False] * 4
    for case in cases["ticket"][:3]:
        read, fields = read_ticket(case["input"]), case["output"]
        assert [str(read.root), str(read.machine), read.inviter_key.hex(), read.secret.hex()] == [
            fields[name] for name in ("root", "machine", "inviterKey", "secret")
        ]
        assert (read.expiry, read.addresses) == (fields["expiresUs"], fields["addresses"])
    for case in cases["ticket"][3:6]:
        with pytest.raises(ValueError):
            read_ticket(case["input"])


def test_the_small_peer_reaches_the_digests(cases):
    for case in cases["digest"]:
        replica = Replica(None, None)
        for record in case["input"]:
            *header, atoms = record.values()
            replica.merge([1, *header, [[atom[name] for name in Atom._fields] for atom in atoms]])
        assert replica.digest() == case["output"]
    digests = [case["output"] for case in cases["digest"]]
    # The last two add to the fourth only an object that is not live.
    assert len(set(digests)) == 5 and digests[-2:] == [digests[3]] * 2


def test_a_message_is_its_fields_in_order_less_trailing_defaults(cases):
    def check(sent, named):
        if isinstance(sent, list) and isinstance(named, dict):
            tag = [1] if "atoms" in named else [18] if "class_id" in named else []
            fields = [*tag, *named.values()]
            assert not any(fields[len(sent) :])
            for pair in zip(sent, fields, strict=False):
                check(*pair)
        elif isinstance(sent, list):
            for pair in zip(sent, named, strict=True):
                check(*pair)
        else:
            assert sent == named

    messages = cases["replication-message"]
    assert ["output" in case for case in messages] == [True] * 8 + [False] * 12
    assert {case["input"][:4] for case in messages[:8]} == {"0200", "0201"}
    for case in messages[:8]:
        data = bytes.fromhex(case["input"])
        body = zstandard.decompress(data[2:]) if data[1] else data[2:]
        check(msgpack.decode(body), case["output"])


def read_log(generation, frameCount, frameChecksum, log):
    """By docs/storage-format.md. None for a damaged one."""
    data, offset, frames, end_mark = bytes.fromhex(log), 24, [], b"\xc1END"
    if struct.unpack_from(">8sIQI", data) != (b"UD-WAL\0\0", 2, generation, crc32(data[:20])):
        return None
    while offset + 12 <= len(data):
        length, length_sum, payload_sum = struct.unpack_from(">III", data, offset)
        payload, end = data[offset + 12 : offset + 12 + length], offset + 16 + length
        is_length_sound = length_sum == crc32(data[offset : offset + 4])
        if is_length_sound and end > len(data):
            break
        if not is_length_sound or payload_sum != crc32(payload) or data[end - 1] == 0xC1:
            reached = range(offset // 512 * 512, end if is_length_sound else offset + 12, 512)
            sectors = [set(data[max(at, offset) : at + 512]) for at in reached]
            if end_mark in data[offset:] and {0xC1} not in sectors:
                return None
            break
        count, previous, frame = msgpack.decode(payload)
        if (count, previous) != (frameCount + len(frames), frameChecksum):
            return None
        assert data[end - 4 : end] == end_mark
        frames, offset, frameChecksum = [*frames, frame], end, payload_sum
    return {"frames": frames, "soundBytes": offset}


def test_the_logs_read_as_the_storage_format_says(cases):
    read = [read_log(**case["input"]) for case in cases["log"]]
    assert read == [case.get("output") for case in cases["log"]]
    assert [each and len(each["frames"]) for each in read] == [3, 0, 2, 1, 1, 3, 1, *[None] * 5]
