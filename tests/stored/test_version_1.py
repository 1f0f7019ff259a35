"""Files that release 0.1.0 wrote load as it loaded them, and their migration cannot lose any."""

import errno
import json
import os
from functools import cache
from itertools import count
from pathlib import Path
from random import Random
from zipfile import ZipFile

import pytest

import ud_proto as ud
from tests.server.memory_node import files_holding, replace_file
from tests.stored.contents import contents, like
from ud_proto.replication.digest import Digests
from ud_proto.store.effects import Change
from ud_proto.wal import (
    framing,
    is_version_1,
    load_snapshot,
    read_frames,
    replay_log,
    snapshot_pieces,
)
from ud_server.errors import StartupError
from ud_server.fabric.join_note import read_join_note
from ud_server.runtime.clock import now
from ud_server.storage.boot import boot
from ud_server.storage.generations import Extent, generation_files, load, newest_extent
from ud_server.storage.memory import MemoryFolder
from ud_server.storage.unsent import erase_from_unsent


@cache
def stored():
    with ZipFile(Path(__file__).with_name("version-1-states.zip")) as archive:
        return {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}


@cache
def recorded():
    return json.loads(stored()["expected.json"])


def old_folder(name="busy"):
    folder = MemoryFolder()
    for path, data in stored().items():
        if path.startswith(f"{name}/"):
            replace_file(folder, path.partition("/")[2], data)
    folder.sync()
    return folder


def files(folder):
    return {name: folder.read(name) for name in folder.sizes()}


def versions(folder):
    return {int.from_bytes(folder.read(f.name)[8:12]) for f in generation_files(folder.sizes())}


def check_holds(store, name):
    expected = dict(recorded()[name])
    if not store.audit.is_kept:
        del expected["audit"]  # it has moved to the history, where test_stored_folders finds it
    assert like(contents(store), expected) == expected


def check_migrates(folder, name="busy"):
    booted = boot(folder)
    assert versions(folder) == {2} and len(generation_files(folder.sizes())) == 2
    assert not files_holding(folder, "erased@") and not booted.node.store.erasures
    assert not [name for name in folder.sizes() if name.endswith(".tmp")]
    check_holds(load(folder, booted.extent).store, name)
    return booted


def test_a_snapshot_loads_whole():
    check_holds(load_snapshot(stored()["busy/snap-3"], 3), "snap-3")


def test_a_folder_is_migrated_once_and_its_erasures_are_paid():
    folder = old_folder()
    assert {name[:3] for name in files_holding(folder, "erased@")} == {"wal", "uns"}
    before = files(folder)
    check_holds(load(folder, newest_extent(folder)).store, "busy")
    assert files(folder) == before
    booted = check_migrates(folder)
    assert booted.report.torn_bytes and booted.node.store.state.quarantine
    assert len(booted.keys) == 2 and folder.read("machine-key") == before["machine-key"]
    after = files(folder)
    boot(folder)
    assert files(folder) == after


def test_power_loss_at_any_step_of_the_migration_loses_nothing():
    folder, images, chance = old_folder(), {}, Random(1)

    def cut_power(*_):
        for image in (folder.after_power_loss(chance) for _ in range(12)):
            sizes = {n: s for n, s in image.sizes().items() if not n.endswith(".tmp")}
            images[tuple(sorted(sizes.items()))] = image

    folder.before_change = cut_power
    boot(folder)
    cut_power()
    assert {frozenset(versions(image)) for image in images.values()} == {
        frozenset(found) for found in ({1}, {1, 2}, {2})
    }
    for image in images.values():
        check_migrates(image)


def test_a_fault_at_any_step_of_the_migration_loses_nothing():
    for failing in count():
        folder, steps = old_folder(), count()

        def fail(*_, steps=steps, failing=failing):
            if next(steps) == failing:
                raise OSError(errno.EIO, os.strerror(errno.EIO))

        folder.before_change = fail
        try:
            boot(folder)
        except (StartupError, OSError):
            check_migrates(folder)
        else:
            if next(steps) <= failing:  # no step was left to fail
                assert failing > 20
                return
            # An unsent file holds up no upgrade. A starting node erases from it again.
            assert erase_from_unsent(folder, boot(folder).node.store.latched) == []
            check_migrates(folder)


def test_a_full_disk_leaves_the_folder_to_the_earlier_release():
    folder = old_folder()
    folder.capacity = sum(folder.sizes().values()) + 20_000
    with pytest.raises(StartupError, match=r"cannot upgrade .* version 2: No space left"):
        boot(folder)
    assert versions(folder) == {1} and "snap-6.tmp" not in folder.sizes()
    folder.capacity = None
    check_migrates(folder)


def test_an_old_log_may_follow_a_new_snapshot():
    """An old daemon starts its rebuilds from the installed code, which may be newer."""
    folder = old_folder()
    replace_file(folder, "snap-5", b"".join(snapshot_pieces(load(folder, Extent(3, 4)).store, 5)))
    check_migrates(folder)


def test_a_damaged_old_file_stops_the_boot_and_is_left_alone():
    for name in "snap-3", "wal-3", "wal-4", "wal-5":
        for offset in 2, 11, 21, 26, 50:
            folder = old_folder()
            data = bytearray(folder.read(name))
            data[offset] ^= 4
            replace_file(folder, name, bytes(data))
            before = files(folder)
            with pytest.raises(StartupError, match=f"{name} in memory is damaged"):
                boot(folder)
            assert files(folder) == before


def test_an_old_log_torn_at_any_byte_keeps_its_whole_frames():
    log, usn = stored()["busy/wal-4"], load(old_folder(), Extent(3, 3)).store.state.usn
    for cut in (*range(60), *range(len(log) - 30, len(log) - 4)):
        for padding in b"", bytes(len(log)):
            store = load_snapshot(stored()["joining/snap-1"], 1)
            store.state.usn = usn
            replayed = replay_log(store, log[:cut] + padding, 4, newest=True)
            # Zeros complete a frame whose last fields are zeros.
            assert replayed.frames == 0 or (padding and cut > len(log) - 8)
            assert replayed.frames or replayed.sound_bytes == (24 if cut >= 24 else 0)


def test_an_old_log_with_a_change_missing_repeated_or_swapped_is_damaged():
    log = stored()["busy/wal-3"]
    frames = list(read_frames(log, 3))
    a, b, c, *_ = (at for at, frame in frames if Change in map(type, frame.effects))
    for changed in log[:a] + log[b:], log[:b] + log[a:], log[:a] + log[b:c] + log[a:b] + log[c:]:
        with pytest.raises(ud.Damaged, match="missing, repeated or out of order"):
            ud.boot(ud.Checkpoint(3, stored()["busy/snap-3"], changed), now(), os.urandom)


def test_a_half_finished_join_goes_on():
    folder = old_folder("joining")
    joiner = check_migrates(folder, "joining").node
    assert read_join_note(folder).addresses == ["127.0.0.1:9"]
    source = ud.boot(ud.Checkpoint(1, stored()["source-snap-1"], b""), now(), os.urandom)
    assert 0 < len(joiner.store.entries) < len(source.store.entries)
    pairs = (joiner, source), (source, joiner)
    ends = [ud.Replicator(a, now()).open(b.machine_id, now()) for a, b in pairs]
    for sender, receiver in [ends, ends[::-1]] * 20:
        if message := sender.poll_message(now()):
            receiver.handle_message(message, now())
    assert joiner.store.state.joined
    assert Digests(joiner.store).digest() == Digests(source.store).digest()


def test_an_embedded_checkpoint_boots_and_the_next_is_new():
    old = ud.Checkpoint(3, stored()["busy/snap-3"], stored()["busy/wal-3"])
    new = ud.checkpoint(ud.boot(old, now(), os.urandom), 4)
    assert is_version_1(old.snapshot) and not is_version_1(new.snapshot)
    node = ud.boot(new, now(), os.urandom)
    assert len(ud.values_of(node, "/Log/Kit", "description")) == 59
    assert [alarm.detail for alarm in node.store.alarms] == ["raised in the log"]


def test_a_later_format_is_refused_by_name(monkeypatch):
    folder = old_folder()
    with monkeypatch.context() as later:
        later.setattr(framing, "FORMAT_VERSION", 7)
        boot(folder)
    before = files(folder)
    with pytest.raises(StartupError, match=r"snap-6 in memory: it has format version 7.*upgrade"):
        boot(folder)
    assert files(folder) == before
