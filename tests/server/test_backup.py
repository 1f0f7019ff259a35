import io
import itertools
import json
import resource
import stat
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from zipfile import ZipFile

import pytest

import ud_server
from tests.daemons import Udd, eventually, udd
from tests.fabric.fleet import Fleet, converged, create
from tests.records.harness import ANY, Api, fetch, record, reference
from tests.server.commands import refusal, ud, users
from ud_client import Batch, Client
from ud_proto.errors import Forbidden, StorageFailed, Unauthorized
from ud_proto.wal.spare_space import SPARE_BYTE
from ud_server.backup.reading import verified_backup
from ud_server.errors import StartupError


@pytest.fixture(scope="module")
def backup_bytes():
    with ud_server.ephemeral(bare=True) as server, Client(server.url, server.token) as client:
        client.create("/", "Kit", "user")
        client.create("/", "Witness", "user")
        client.shred("/Witness")
        client.backup(file := io.BytesIO())
        with Client(server.url) as anonymous, pytest.raises(Unauthorized):
            anonymous.backup(io.BytesIO())
        return file.getvalue()


def test_a_backup_during_writes_restores_to_one_moment(data_dir, tmp_path):
    file, done, acknowledged = tmp_path / "backup.zip", Event(), []

    def write(daemon):
        with daemon.client() as client:
            for number in itertools.takewhile(lambda _: not done.wait(0.005), itertools.count()):
                pair = Batch()
                pair.create("/", f"a{number}", "user")
                pair.create("/", f"b{number}", "user")
                client.batch(pair)
                acknowledged.append(number)
                if number % 20 == 0:
                    client.request("POST", "/api/storage/rotate")

    with Udd(data_dir) as daemon, ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write, daemon)
        try:
            before = eventually(lambda: len(acknowledged) > 25 and len(acknowledged))
            taken = ud("--data-dir", data_dir, "--json", "backup", file)
        finally:
            done.set()
        writer.result()
        assert taken.returncode == 0, taken.stderr
        assert "--force" in ud("--data-dir", data_dir, "backup", file).stderr
        with daemon.client() as client:
            original = client.node()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert {path.name for path in tmp_path.iterdir()} == {"data", "backup.zip"}
    assert "is sound" in udd("verify", file).stdout
    assert "not empty" in refusal("restore", file, "--data-dir", data_dir)

    udd("restore", file, "--data-dir", tmp_path / "restored")
    with Udd(tmp_path / "restored") as restored, restored.client() as client:
        found, node = users(client), client.node()
        assert len(found) >= 2 * before
        assert found == {f"{half}{number}" for half in "ab" for number in range(len(found) // 2)}
        assert node.usn == json.loads(taken.stdout)["usn"]
        assert (node.node_id, node.machine) == (original.node_id, original.machine)
        assert node.invocation_id != original.invocation_id
        assert restored.token != daemon.token
        client.create("/", "written at once", "user")


def test_a_backup_holds_nothing_that_was_already_shredded(backup_bytes):
    with ZipFile(io.BytesIO(backup_bytes)) as archive:
        contents = b"".join(archive.read(name) for name in archive.namelist())
    assert b"Kit" in contents and b"Witness" not in contents


def test_a_backup_one_byte_short_is_refused_before_anything_is_touched(backup_bytes, tmp_path):
    (file := tmp_path / "short.zip").write_bytes(backup_bytes[:-1])
    assert "cut short" in refusal("restore", file, "--data-dir", tmp_path / "restored")
    assert "cut short" in refusal("verify", file)
    assert not (tmp_path / "restored").exists()


def test_a_changed_byte_is_refused_or_changes_nothing(backup_bytes, tmp_path):
    def contents(data):
        (file := tmp_path / "backup.zip").write_bytes(data)
        with verified_backup(file) as backup:
            return backup.manifest, set(backup.store.entries), backup.keys[0].private

    sound, size, refused = contents(backup_bytes), len(backup_bytes), 0
    for offset in [*range(300), *range(300, size, 97), *range(size - 450, size)]:
        changed = bytearray(backup_bytes)
        changed[offset] ^= 1 << offset % 8
        try:
            assert contents(changed) == sound
        except StartupError:
            refused += 1
    assert refused > 400


def test_a_node_whose_disk_failed_can_still_be_backed_up(data_dir, tmp_path):
    with Udd(data_dir) as daemon, daemon.client() as client:
        client.create("/", "Kept", "user")
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, 0))
        with pytest.raises(StorageFailed):
            client.create("/", "Refused", "user")
        with (tmp_path / "backup.zip").open("wb") as file:
            client.backup(file)
    with verified_backup(tmp_path / "backup.zip") as backup:
        assert {"Kept", "Refused"} & {e.name for e in backup.store.entries.values()} == {"Kept"}


def test_damage_is_named_by_backup_and_by_verify(data_dir, tmp_path):
    log = data_dir / "wal-1"
    with Udd(data_dir) as daemon:
        assert "in use" in refusal("verify", "--data-dir", data_dir)
        sound = log.read_bytes().rstrip(SPARE_BYTE)
        with log.open("r+b") as file:
            file.seek(1000)
            file.write(b"rot")
        assert "wal-1" in ud("--data-dir", data_dir, "backup", tmp_path / "backup.zip").stderr
        assert [path.name for path in tmp_path.iterdir()] == ["data"]
        daemon.stop()
    assert "at offset" in refusal("verify", "--data-dir", data_dir)
    sound += log.read_bytes()[len(sound) :]  # what the stop logged
    log.write_bytes(sound + b"torn")
    assert "4 bytes of an unfinished write" in udd("verify", data_dir).stdout
    assert log.read_bytes() == sound + b"torn"


def test_a_backup_needs_an_admin_of_the_root():
    with ud_server.ephemeral() as server, Client(server.url, server.token) as admin:
        reader = admin.create("/", "Reader", "user")
        admin.add("/", "Std-writers", reader.id)
        key = admin.request("POST", f"/api/objects/{reader.id}/keys", {"scope": "admin"})
        with Client(server.url, json.loads(key.body)["key"]) as client, pytest.raises(Forbidden):
            client.backup(io.BytesIO())


def test_the_embedded_records_store_is_restored_and_verified(data_dir, tmp_path):
    file, restored = tmp_path / "backup.zip", tmp_path / "restored"
    with Udd(data_dir) as daemon, daemon.client() as client:
        client.create("/", "Acme", "group", {"Std-handle": "acme"})
        api = Api(daemon.url, daemon.token)
        notes = api.create()
        hash_ = api.upload(notes, b"contents")
        api.push(notes, [record("a", reference(b"contents"))], schemas={"Note": ANY})
        latest = api.read(f"{notes}/versions/latest")
        assert "with the embedded records" in ud("--data-dir", data_dir, "backup", file).stdout
        assert not list(data_dir.glob("backup-*"))
    udd("restore", file, "--data-dir", restored)
    assert not [path for path in restored.rglob("*") if path.stat().st_mode & 0o077]
    with Udd(restored) as daemon:
        api = Api(daemon.url, daemon.token)
        assert api.read(f"{notes}/versions/latest") == latest
        assert fetch(api.get(f"{notes}/files/{hash_}").headers["location"]).body == b"contents"
        api.push(notes, [record("b")])
        daemon.stop()
    assert "2 record files" in udd("verify", restored).stdout
    next(restored.rglob(hash_)).write_bytes(b"Contents")
    assert "does not match its hash" in refusal("verify", restored)


@pytest.mark.parametrize("peer_is_up", [True, False])
def test_a_restored_node_writes_at_once_and_converges_with_its_peer(tmp_path, peer_is_up):
    with Fleet(tmp_path) as fleet:
        lost = fleet.found("dc1")
        peer = fleet.join(lost, "dc2")
        create(lost, "Before"), create(lost, "Shredded")
        assert ud("--data-dir", lost.data_dir, "backup", tmp_path / "backup.zip").returncode == 0
        create(lost, "After")
        with lost.client() as client:
            client.shred("/Shredded")
        converged(lost, peer)
        lost.kill()
        if not peer_is_up:
            peer.kill()
        udd("restore", tmp_path / "backup.zip", "--data-dir", tmp_path / "restored")
        restored = fleet.serve("restored")
        create(restored, "At once")
        if not peer_is_up:
            peer.start()
        converged(restored, peer)
        create(restored, "Later")
        converged(restored, peer)
        for daemon in (restored, peer):
            with daemon.client() as client:
                assert users(client) == {"Before", "After", "At once", "Later"}
