"""Wrote ``version-1-states.zip``. It runs only under release 0.1.0, whose modules it imports:

    python -m tests.stored.write_version_1_states ZIP

``busy`` is a folder with every kind of record in both its snapshot and its logs. It has three
logs, a torn tail, an erasure owed and a rejoin cut short. ``joining`` has half of its first pull.
``backup.zip`` was taken of the folder in ``version-1.zip``. No key in them guards anything.
"""

import json
import os
import shutil
import sys
import tempfile
from itertools import count
from pathlib import Path
from typing import get_args

import ud_proto as ud
from tests.stored.contents import contents
from tests.stored.write_folder import client_of, serve
from ud_proto.directory import effects
from ud_proto.gip.keys import KeyPair
from ud_proto.gip.tickets import parse_ticket
from ud_proto.replication import unsent_writes
from ud_proto.wal import load_snapshot, log_header, read_frames
from ud_server.fabric.join_note import JoinNote, write_join_note
from ud_server.storage.credentials import write_machine_keys
from ud_server.storage.folder import DiskFolder
from ud_server.storage.generations import load, newest_extent
from ud_server.storage.unsent import save_unsent

_ticks = count(step=1000)


def now():
    tick = next(_ticks)
    return ud.Now(1_790_000_000_000_000 + tick, tick)


def sync(one, other, until=lambda: False, **options):
    pairs = (one, other), (other, one)
    ends = [ud.Replicator(a, now(), **options).open(b.machine_id, now()) for a, b in pairs]
    for _ in range(200):
        for sender, receiver in ends, ends[::-1]:
            if not until() and (message := sender.poll_message(now())):
                receiver.handle_message(message, now())


def live(node, peer, unit):
    with node.transaction(now(), action="create") as tx:
        parent = ud.create(tx, ud.find(node, "/"), unit, "organizationalUnit")
        notes = [ud.Value(f"note {n}") for n in range(60)] + [ud.Value("long" * 200)]
        kit = ud.create(tx, parent, "Kit", "user", {"description": notes})
        others = [ud.create(tx, parent, name, "user") for name in ("Deleted", "Hard", "Purged")]
        member = ud.Value(kit.id, {"expiry": ["2999-01-01T00:00:00Z"]})
        ud.create(tx, parent, "Team", "group", {"member": [member]})
    sync(node, peer)
    for writer in node, peer:
        with writer.transaction(now(), action="set") as tx:
            ud.put_values(tx, ud.find(writer, kit.id), "surname", [ud.Value(writer.machine_id)])
    sync(node, peer)
    with node.transaction(now(), action="delete") as tx:
        ud.edit_values(tx, kit, "description", remove=["note 1", "note 2"])
        for entry in others:
            ud.delete(tx, entry)
    node.mint_invocation(now(), restored=True)
    sync(node, peer)
    with node.bookkeeping(now()) as tx:
        tx.apply(effects.Harden(others[1].id))
        tx.apply(effects.Purge(others[2].id))
        tx.apply(effects.Forget(kit.id, [(node.store.ids["description"], "note 1")]))
        tx.apply(effects.Inherited({unit: 3}, {}, {unit: 4}))
        tx.apply(effects.Forked(node.store.ids[f"forked in {unit}"]))
        tx.apply(effects.SetAside(others[0].id))
        tx.apply(effects.Retire([], tx.frame.running_us))
        tx.apply(effects.Quarantine(None))
        if unit == "Snapshot":
            tx.alarm("rollback", "cleared in the log")
        else:
            tx.apply(effects.ClearAlarms())
            tx.alarm("rollback", "raised in the log", kit.id)


def write_busy(folder):
    node = ud.new_domain(now(), os.urandom)
    peer = ud.new_replica(node.domain_id, now(), os.urandom)
    live(node, peer, "Snapshot")
    (folder.path / "snap-3").write_bytes(ud.checkpoint(node, 3).snapshot)
    live(node, peer, "Log")
    (folder.path / "wal-3").write_bytes(log := log_header(3) + node.take_log())
    kinds = {type(effect) for _, frame in read_frames(log, 3) for effect in frame.effects}
    assert kinds == set(get_args(effects.Effect))
    with node.transaction(now(), action="create") as tx:
        gone = ud.create(tx, ud.find(node, "/"), "Gone", "user", {"email": [ud.Value("erased@x")]})
    save_unsent(folder, "2026-09-21T00:00:00Z", unsent_writes(node.store, peer.store))
    (folder.path / "wal-4").write_bytes(log_header(4) + node.take_log())
    with node.transaction(now(), action="shred") as tx:
        ud.shred(tx, gone)
    with node.bookkeeping(now()) as tx:
        tx.apply(effects.Quarantine("this node's folder was put back to an earlier copy"))
    log = log_header(5) + node.take_log()
    node.record_running_time(now())
    (folder.path / "wal-5").write_bytes(log + node.take_log()[:-7])
    (folder.path / "snap-6.tmp").write_bytes(b"UD-SNAP\0")
    keys = [KeyPair.generate(os.urandom) for _ in range(2)]
    write_machine_keys(folder, peer.store.state.node_id, keys, node.store.state.node_id)
    return peer


def write_joining(folder, source, ticket):
    node = ud.new_replica(source.domain_id, now(), os.urandom)
    (folder.path / "snap-1").write_bytes(ud.checkpoint(node, 1).snapshot)
    sync(source, node, until=lambda: node.store.entries, max_chunk_bytes=30_000)
    assert node.store.entries and not node.store.state.joined
    (folder.path / "wal-1").write_bytes(log_header(1) + node.take_log())
    write_machine_keys(folder, node.store.state.node_id, [KeyPair.generate(os.urandom)])
    write_join_note(folder, JoinNote(parse_ticket(ticket), ["127.0.0.1:9"]))


def write_states(scratch):
    kept = scratch / "kept"
    busy, joining = folders = [DiskFolder(kept / name) for name in ("busy", "joining")]
    for folder in folders:
        folder.path.mkdir(parents=True)
    shutil.unpack_archive(Path(__file__).with_name("version-1.zip"), scratch)
    with serve(scratch / "data") as daemon, client_of(daemon) as client:
        with (kept / "backup.zip").open("wb") as file:
            client.backup(file)
        ticket = client.invite("dc3").ticket
    source = write_busy(busy)
    (kept / "source-snap-1").write_bytes(ud.checkpoint(source, 1).snapshot)
    write_joining(joining, source, ticket)
    expected = {f.path.name: contents(load(f, newest_extent(f)).store) for f in folders}
    expected["snap-3"] = contents(load_snapshot(busy.read("snap-3"), 3))
    (kept / "expected.json").write_text(json.dumps(expected))
    return kept


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", write_states(Path(scratch)))
