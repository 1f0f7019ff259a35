"""Power loss, torn writes and a failing disk, on the folder in memory."""

import errno
import itertools
import json
from contextlib import suppress
from random import Random

import anyio
import pytest

from tests.server.memory_node import files_holding, fresh_folder, replace_file, running, user_names
from ud_proto.api.http import Request
from ud_proto.errors import StorageFailed
from ud_proto.steps import PAUSE
from ud_proto.wal.spare_space import SPARE_BYTE
from ud_server.domain import new_domain
from ud_server.errors import StartupError
from ud_server.runtime.clock import now
from ud_server.storage import log
from ud_server.storage.boot import boot
from ud_server.storage.memory import MemoryFile, MemoryFolder

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def no_recovery(monkeypatch):
    """These tests look at a node while its disk is failed, however slowly they run."""
    monkeypatch.setattr(log, "RETRY_S", 3600)


async def workload(node, acknowledged, refused):
    """Concurrent writes of pairs of users, around two rotations and rebuilds."""

    async def write(name):
        status, reply = await node.create(f"{name}-a", f"{name}-b")
        assert status == 200 or reply["error"] == "storage-failed"
        (acknowledged if status == 200 else refused).update({f"{name}-a", f"{name}-b"})

    async def write_twice(name):
        await write(f"{name}1")
        await write(f"{name}2")

    for round_name in "xy":
        async with anyio.create_task_group() as tasks:
            for writer in "pq":
                tasks.start_soon(write_twice, round_name + writer)
            tasks.start_soon(node.call, "POST", "storage/rotate")
        await node.compactor.compact_if_due()
    await write("last")


def lost_or_halved(image, acknowledged):
    found = user_names(boot(image).node.store)
    whole = {name[:-1] + half for name in found for half in "ab"}
    return (acknowledged | whole) - found


async def power_losses(folder):
    """What the disk might hold at each step of a workload, and what was promised by then."""
    acknowledged, images, chance = set(), [], Random(1)

    def cut_power(operation="end", name=""):
        for _ in range(3):
            images.append((operation, name, folder.after_power_loss(chance), set(acknowledged)))

    folder.before_change = cut_power
    async with running(folder) as node:
        await workload(node, acknowledged, set())
    cut_power()
    assert len(acknowledged) == 18
    return images


async def test_power_loss_at_any_step_keeps_every_acknowledged_write():
    images = await power_losses(fresh_folder())
    assert {"append", "sync", "rename", "delete", "sync-folder"} <= {step[0] for step in images}
    for operation, name, image, acknowledged in images:
        assert not lost_or_halved(image, acknowledged), f"before {operation} {name}"
        assert not [name for name in image.sizes() if name.endswith(".tmp")]


@pytest.mark.parametrize("skipped", [MemoryFile, MemoryFolder])
async def test_the_power_loss_check_notices_a_missing_sync(monkeypatch, skipped):
    folder = fresh_folder()
    real_sync = skipped.sync

    def sync_only_elsewhere(self):
        if getattr(self, "_folder", self) is not folder:
            real_sync(self)

    monkeypatch.setattr(skipped, "sync", sync_only_elsewhere)
    with pytest.raises((AssertionError, StartupError)):
        for _, _, image, acknowledged in await power_losses(folder):
            assert not lost_or_halved(image, acknowledged)


async def test_power_loss_during_recovery_is_recovered_from():
    chance = Random(2)
    for _, _, image, acknowledged in (await power_losses(fresh_folder()))[::9]:
        again = []
        image.before_change = lambda *_, a=again, i=image: a.append(i.after_power_loss(chance))
        async with running(image) as node:
            assert (await node.create("after-a", "after-b"))[0] == 200
        for second in again[::2]:
            assert not lost_or_halved(second, acknowledged)
        assert not lost_or_halved(image.after_power_loss(chance), {*acknowledged, "after-a"})


def test_a_birth_cut_short_never_boots_as_half_a_domain():
    folder, images, chance = MemoryFolder(), [], Random(3)
    folder.before_change = lambda *_: images.extend(folder.after_power_loss(chance) for _ in "ab")
    new_domain(folder, bare=True)
    objects = boot(folder.after_power_loss(chance)).report.objects
    for image in images:
        try:
            assert boot(image).report.objects == objects
        except StartupError as error:
            assert "no snapshot" in str(error)


async def two_writes():
    """A folder as of `first`, its log as of `second`, and where in that their frames start."""
    folder = fresh_folder()
    async with running(folder) as node:
        await node.compactor.rotate()
        await node.compactor.compact_if_due()
        starts, image = [], None
        for name in ("first", "second"):
            starts.append(node.log.durable_bytes)
            image = {file: folder.read(file) for file in folder.sizes()}
            await node.create(name)
        crashed = MemoryFolder()
        for file, data in image.items():
            replace_file(crashed, file, data)
        return crashed, folder.read("wal-2"), starts


async def test_a_write_torn_at_any_byte_is_cut_off():
    folder, log, (_, second) = await two_writes()
    for size in range(second, len(log)):
        replace_file(folder, "wal-2", log[:size])
        booted = boot(folder)
        assert user_names(booted.node.store) == {"first"}
        assert booted.report.torn_bytes == len(log[second:size].rstrip(SPARE_BYTE))
        assert folder.read("wal-2") == log[:second]


async def test_a_tail_of_zeros_is_a_torn_write():
    folder, log, _ = await two_writes()
    replace_file(folder, "wal-2", log + bytes(4096))
    assert user_names(boot(folder).node.store) == {"first", "second"}


async def test_other_damage_stops_the_boot_and_names_file_and_offset():
    folder, log, starts = await two_writes()
    for start in starts:
        flipped = bytearray(log)
        flipped[start + 30] ^= 1
        replace_file(folder, "wal-2", flipped)
        with pytest.raises(StartupError, match=f"wal-2 .* at offset {start}:"):
            boot(folder)
        assert folder.read("wal-2") == flipped
    replace_file(folder, "wal-2", b"")
    with pytest.raises(StartupError, match=r"wal-2 .* at offset 0:"):
        boot(folder)
    folder.delete("wal-2")
    with pytest.raises(StartupError, match="cannot read wal-2"):
        boot(folder)
    replace_file(folder, "snap-2", folder.read("snap-2")[:-1])
    with pytest.raises(StartupError, match=r"snap-2 .* at offset"):
        boot(folder)


async def survives_faults(folder, arm, disarm):
    """Run the workload on a failing disk. Returns whether any write was refused."""
    acknowledged, refused = set(), set()
    async with running(folder) as node:
        arm()
        await workload(node, acknowledged, refused)
        children = (await node.call("GET", f"objects/{node.node.store.state.domain_id}/children"))[
            1
        ]
        assert {child["name"] for child in children if child["class"] == "user"} == acknowledged
        assert (await node.storage())["dead"] == bool(refused)
    disarm()
    assert not lost_or_halved(folder.after_power_loss(Random(0)), acknowledged)
    async with running(folder) as node:
        assert user_names(node.node.store) == acknowledged
        assert (await node.create("after"))[0] == 200
    return bool(refused)


async def test_an_error_at_any_step_is_never_acknowledged():
    outcomes = set()
    for failing_step in range(50):
        folder, steps, calls = fresh_folder(), itertools.count(), []

        def fail_once(*call, steps=steps, failing_step=failing_step, calls=calls):
            calls.append(call)
            if next(steps) == failing_step:
                calls.append("failed")
                raise OSError(errno.EIO, "Input/output error")

        refused = await survives_faults(
            folder,
            lambda f=folder, hook=fail_once: setattr(f, "before_change", hook),
            lambda f=folder: setattr(f, "before_change", lambda *_: None),
        )
        outcomes.add(refused)
        if "failed" in calls:
            failed = calls[(at := calls.index("failed")) - 1]
            if failed[0] == "sync" and not failed[1].endswith(".tmp"):
                assert failed not in calls[at:], "a failed fsync was tried again"
    assert outcomes == {True, False}


@pytest.mark.parametrize("free_bytes", [0, 10, 700, 2000, 3000, 5000, 30_000, 45_000])
async def test_a_full_disk_refuses_writes_and_needs_no_repair(free_bytes):
    folder = fresh_folder()
    refused = await survives_faults(
        folder,
        lambda: setattr(folder, "capacity", sum(folder.sizes().values()) + free_bytes),
        lambda: setattr(folder, "capacity", None),
    )
    assert refused or free_bytes > 5000


async def test_a_shred_on_a_full_disk_stays_owed_until_there_is_room():
    folder = fresh_folder()
    async with running(folder) as node:
        await node.create("Witness", description="Hideout")
        folder.capacity = sum(folder.sizes().values()) + 2000
        assert (await node.shred("Witness"))[0] == 200
        await node.compactor.compact_if_due()
        storage = await node.storage()
        assert storage["erasureDebt"] and "No space" in storage["rebuild"]["last"]["error"]
    folder.capacity = None
    async with running(folder) as node:
        assert (await node.call("GET", "node"))[1]["erasureDebt"]
        assert files_holding(folder, "Hideout")
        await node.compactor.compact_if_due()
        assert not (await node.storage())["erasureDebt"]
        assert files_holding(folder, "Witness") == files_holding(folder, "Hideout") == []


async def test_a_node_recovers_by_itself_from_errors_at_any_step(monkeypatch):
    monkeypatch.setattr(log, "RETRY_S", 0.001)
    for first, second in itertools.product(range(0, 50, 3), (1, 4, 9)):
        folder, steps, acknowledged, refused = fresh_folder(), itertools.count(), set(), set()

        def fail_twice(*call, steps=steps, failing=(first, first + second)):
            if next(steps) in failing:
                raise OSError(errno.EIO, "Input/output error")

        async with running(folder) as node:
            folder.before_change = fail_twice
            with suppress(StorageFailed):
                await workload(node, acknowledged, refused)
            folder.before_change = lambda *call: None
            with anyio.fail_after(60):
                while node.node.storage_failure:
                    await anyio.sleep(0.001)
            assert (await node.create("after"))[0] == 200
            image = folder.after_power_loss(Random(first))
            assert user_names(boot(image).node.store) == {*acknowledged, "after"}


async def test_erasures_are_paid_before_and_after_a_recovery(monkeypatch):
    monkeypatch.setattr(log, "RETRY_S", 0.001)
    folder = fresh_folder()
    async with running(folder) as node:
        await node.create("Paid", "Owed", "Later")
        await node.shred("Paid")
        await node.compactor.compact_if_due()
        await node.shred("Owed")
        folder.capacity = 0
        assert (await node.create("refused"))[0] == 503
        await anyio.sleep(0.05)
        assert node.node.storage_failure and node.compactor.erasure_debt
        folder.capacity = None
        with anyio.fail_after(60):
            while files_holding(folder, "Owed") or node.compactor.erasure_debt:
                await anyio.sleep(0.01)
        await node.shred("Later")
        assert node.compactor.erasure_debt


async def test_a_shred_that_cannot_be_logged_is_refused_and_undone():
    folder = fresh_folder()
    async with running(folder) as node:
        await node.create("Kit")
        folder.capacity = 0
        assert (await node.shred("Kit"))[1]["error"] == "storage-failed"
        assert (await node.call("GET", "path/Kit"))[0] == 200
        assert not (await node.storage())["erasureDebt"]


async def test_a_refused_write_is_not_acknowledged_by_a_reply_that_outlasts_the_recovery(
    monkeypatch,
):
    monkeypatch.setattr(log, "RETRY_S", 0.001)
    folder = fresh_folder()
    async with running(folder) as node:
        await node.create("kit")
        kit = (await node.call("GET", "path/kit"))[1]["id"]
        body = json.dumps({"values": [{"value": str(n)} for n in range(5000)]}).encode()
        target = f"/api/objects/{kit}/attributes/description"
        request = Request("PUT", target, {"content-type": "application/json"}, body)
        folder.capacity = 0
        rendering = node.api.handle(request, now())
        assert rendering.step is PAUSE and not await node.log.synced()
        folder.capacity = None
        with anyio.fail_after(60):
            while node.node.storage_failure:
                await anyio.sleep(0.001)
        assert (await node.runner.answer(rendering)).status == 503
