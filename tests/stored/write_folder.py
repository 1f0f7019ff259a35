"""Writes a small data folder with some of everything: ``python -m tests.stored.write_folder ZIP``.

Keep each one that was released, since later versions must open it. Its keys and its password were
made for it, and guard nothing.
"""

import json
import shutil
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from tests.daemons import Udd, eventually
from tests.fabric.fleet import Fleet, converged
from ud_client import Batch, with_meta
from ud_client.records import RecordsClient

PASSWORD = "the fixture's password"
FILE = b"%PDF- not really"
_NOT_KEPT = ("admin-token", "lock", "url")
FAR_OFF = datetime(2999, 1, 1, tzinfo=UTC)


def client_of(daemon):
    return RecordsClient(daemon.url, daemon.token)


def serve(data_dir):
    return Udd(data_dir, "--gip-bind", "127.0.0.1:0")


def write_aged(client):
    """One tombstone that has been purged, and one that has been hardened."""

    def collected(guid):
        client.collect_garbage()
        return [entry.stage for entry in client.morgue() if entry.id == guid]

    client.set("/Configuration", "timeUntilShred", 1)
    client.set("/Configuration", "maxTimeApart", 1)
    client.delete(purged := client.create("/", "Purged", "user"))
    eventually(lambda: not collected(purged.id))
    client.set("/Configuration", "maxTimeApart", [])
    client.delete(hardened := client.create("/", "Hardened", "user"))
    eventually(lambda: collected(hardened.id) == ["shredded"])
    client.set("/Configuration", "timeUntilShred", [])


def write_records(client):
    client.create("/", "Library", "group", {"Std-handle": "library"})
    client.create_collection("library/papers", public=True)
    scan = {"$file": f"sha256:{client.upload_file('library/papers', FILE)}"}
    for records in (
        [{"id": "open", "data": {"scan": scan}}, {"id": "draft", "data": {}, "private": True}],
        [{"id": "später", "data": {"pages": 1.5}}],
    ):
        session = client.open_push("library/papers", schemas={"Paper": {"type": "object"}})
        client.send_records(session, [json.dumps({"type": "Paper", **r}).encode() for r in records])
        client.commit(session)


def write_conflicts(fleet, first):
    """Two nodes write while apart: one name twice, one attribute twice, and an orphan."""
    second = fleet.join(first, "dc2")
    with client_of(first) as client:
        client.create("/", "Closed", "organizationalUnit")
    converged(first, second)
    for writer, absent in (first, second), (second, first):
        absent.stop()
        if writer.process.poll() is not None:
            writer.start()
        with client_of(writer) as client:
            client.create("/", "Twin", "user")
            client.set("/Library", "description", f"from {writer.data_dir.name}")
            client.set("/Library", "Std-gidNumber", 5000 + (writer is second))
            client.delete("/Closed") if writer is first else client.create(
                "/Closed", "Orphan", "user"
            )
    converged(first.start(), second)
    with client_of(first) as client:
        client.retire("/Domain Controllers/dc2")
    second.stop()


def write_unit(client, name):
    """Each class, syntax and stage. Gives an API key."""
    unit = client.create("/", name, "organizationalUnit")
    values = {
        "Std-uid": name.lower(),
        "displayName": "Zoë 李",
        "description": ["short", "long" * 200],
    }
    values |= {"Std-disabled": False, "Std-accountExpires": FAR_OFF, "Acme-badge": 7}
    user = client.create(unit, "Zoë", "user", values)
    client.set_password(user, PASSWORD)
    client.allocate_posix_ids(user)
    client.grant("writer", user, unit)
    client.create(unit, "Printer", "computer", {"networkAddress": "127.0.0.1:9"})
    batch = Batch()
    for number in range(3):
        batch.create(unit, f"Member {number}", "user")
    stays, leaves, is_deleted = client.batch(batch)
    members = [with_meta(user, expiry=FAR_OFF), stays, leaves, is_deleted]
    client.remove(client.create(unit, "Team", "group", {"member": members}), "member", leaves)
    client.move(leaves, name="Renamed")
    client.delete(stays)
    client.restore(stays)
    client.delete(is_deleted)
    key = client.create_key(user, "read", name="reports").key
    client.shred(client.create(unit, "Shredded", "user", {"email": f"erased@{name}.example"}))
    return key


def answers(client):
    """By target. Nothing in them depends on the time, or on the boot."""
    guids = [hit.id for hit in client.search(attributes=[])] + [e.id for e in client.morgue()]
    targets = ["digest", "schema", "morgue", "conflicts", "journal", "audit?limit=1000"]
    targets += [f"objects/{guid}" for guid in guids]
    papers = "collections/library/papers"
    targets += [f"{papers}/log", *(f"{papers}/versions/v1.{n}.0/records" for n in (0, 1))]
    replies = {target: client.request("GET", f"/api/{target}") for target in targets}
    assert {reply.status for reply in replies.values()} == {200}
    found = {target: json.loads(reply.body) for target, reply in replies.items()}
    for tombstone in found["morgue"]:
        tombstone.pop("restorableForS", None)
    return found


def write_folder(scratch):
    with Fleet(scratch) as fleet:
        first = fleet.found()
        with client_of(first) as client:
            write_aged(client)
            write_records(client)
            client.define_attribute("Acme-badge", ["user"], syntax="integer")
            keys = {"Snapshot": write_unit(client, "Snapshot")}
        write_conflicts(fleet, first)
        with client_of(first) as client:
            client.request("POST", "/api/storage/rotate")
            eventually(lambda: len(list(first.data_dir.glob("wal-*"))) == 1)
        first.stop()  # which folds the records database into one file
        with client_of(first.start()) as client:
            keys["Log"] = write_unit(client, "Log")
            first.kill()  # before the shred sets off a rebuild
    (log,) = first.data_dir.glob("wal-*")
    assert b"erased@Log" in log.read_bytes(), "a rebuild came first; run this again"
    kept = scratch / "kept"
    shutil.copytree(first.data_dir, kept / "data", ignore=shutil.ignore_patterns(*_NOT_KEPT))
    with serve(first.data_dir) as daemon, client_of(daemon) as client:
        (kept / "expected.json").write_text(json.dumps({"keys": keys, "answers": answers(client)}))
    return kept


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", write_folder(Path(folder)))
