"""Test vectors for the log, recorded from a real node under a fixed clock and seed."""

from random import Random
from typing import Any

from msgspec import msgpack

import ud_proto as ud
from ud_proto.wal import Damaged, load_snapshot, log_header, read_frames, replay_log
from ud_proto.wal.spare_space import SECTOR_BYTES, SPARE_BYTE

_GENERATION = 7
_NOW = ud.Now(1_800_000_000_000_000, 0)


def log_vectors() -> list[dict[str, Any]]:
    node = ud.new_domain(_NOW, Random(1).randbytes, bare=True)
    snapshot = ud.checkpoint(node, _GENERATION).snapshot
    header = log_header(_GENERATION)
    first, second, third = _blocks(node)
    whole = header + first + second + third
    unwritten = -len(header + first) % SECTOR_BYTES or SECTOR_BYTES
    skipping = SPARE_BYTE * unwritten + (second + third)[unwritten:]
    logs = {
        "a create, a change and a delete": whole,
        "no frames": header,
        "a torn write, inside a payload": whole[:-20],
        "a torn write, inside a block's header": header + first + second[:5],
        "a torn write that left zeros": header + first + bytes(len(second)),
        "spare space": whole + SPARE_BYTE * 40,
        "a torn write that missed a sector of spare space": header + first + skipping,
        "a changed byte, before other blocks": header + _changed(first) + second,
        "a changed byte, in a last block that was completed": header + first + _changed(second),
        "a missing frame": header + first + third,
        "a repeated frame": header + first + first,
        "another generation": log_header(_GENERATION + 1) + first,
    }
    return [{"about": about, **_replayed(snapshot, log)} for about, log in logs.items()]


def _blocks(node: ud.Node) -> list[bytes]:
    with node.transaction(_NOW) as tx:
        ud.create(tx, "/", "Kit", "user", {"email": ["Kit@example.org"]})
    created = node.take_log()
    with node.transaction(_NOW) as tx:
        ud.put_values(tx, "/Kit", "email", ["marsh@example.org"])
    changed = node.take_log()
    with node.transaction(_NOW) as tx:
        ud.delete(tx, "/Kit")
    return [created, changed, node.take_log()]


def _changed(block: bytes) -> bytes:
    middle = len(block) // 2
    return block[:middle] + bytes([block[middle] ^ 1]) + block[middle + 1 :]


def _replayed(snapshot: bytes, log: bytes) -> dict[str, Any]:
    store = load_snapshot(snapshot, _GENERATION)
    given = {
        "generation": _GENERATION,
        "frameCount": store.frame_count,
        "frameChecksum": store.frame_checksum,
        "log": log.hex(),
    }
    try:
        sound_bytes = replay_log(store, log, _GENERATION, newest=True).sound_bytes
    except Damaged:
        return {"input": given, "error": "damaged"}
    frames = [frame for _, frame in read_frames(log[:sound_bytes], _GENERATION)]
    output = {"frames": msgpack.decode(msgpack.encode(frames)), "soundBytes": sound_bytes}
    return {"input": given, "output": output}
