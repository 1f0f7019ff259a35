"""A log whose frames overwrite spare space, as it does on a real disk."""

from itertools import product
from random import Random

import anyio
import pytest

from tests.server.memory_node import fresh_folder, replace_file, running, user_names
from tests.server.test_crashes import lost_or_halved, power_losses
from tests.server.test_damage import alarm_kinds, check_refused_then_salvaged, killed
from ud_proto.wal.spare_space import SECTOR_BYTES, SPARE_BYTE
from ud_server.errors import StartupError
from ud_server.storage import log
from ud_server.storage.boot import boot

pytestmark = pytest.mark.anyio


def folder_with_spare_space():
    folder = fresh_folder()
    folder.spare_log_bytes = 16 * SECTOR_BYTES
    return folder


async def around_a_write():
    """What a kill leaves before the write of `user1`, and the log after it."""
    folder = folder_with_spare_space()
    async with running(folder) as node:
        await node.compactor.rotate()
        await node.compactor.compact_if_due()
        await node.create("user0")
        before = killed(folder)
        await node.create("user1", description="y" * 600)
        return before, folder.read("wal-2"), killed(folder)


async def test_a_write_leaves_the_size_alone_and_a_stop_or_a_seal_drops_the_spare_space():
    folder = folder_with_spare_space()
    async with running(folder) as node:
        size = folder.sizes()["wal-1"]
        await node.create("kit")
        assert folder.sizes()["wal-1"] == size > node.log.durable_bytes
        sealed = await node.log.rotate()
        assert len(folder.after_power_loss(Random(0)).read("wal-1")) == sealed.last_bytes
        await node.create("sam")
    assert folder.sizes()["wal-2"] == node.log.durable_bytes


async def test_spare_space_is_no_torn_write(caplog):
    _, written, folder = await around_a_write()
    booted = boot(folder)
    assert user_names(booted.node.store) == {"user0", "user1"}
    assert (booted.report.torn_bytes, alarm_kinds(booted), caplog.text) == (0, [], "")
    assert folder.read("wal-2") == written.rstrip(SPARE_BYTE) != written


async def test_a_write_that_missed_any_of_its_sectors_is_cut_off():
    folder, new, _ = await around_a_write()
    old, end = folder.read("wal-2"), len(new.rstrip(SPARE_BYTE))
    start = len(old.rstrip(SPARE_BYTE))
    sectors = range(start - start % SECTOR_BYTES, end, SECTOR_BYTES)
    assert len(sectors) >= 3
    for reached in [*product((old, new), repeat=len(sectors))][1:-1]:
        torn = bytearray(old)
        for at, source in zip(sectors, reached, strict=True):
            torn[at : at + SECTOR_BYTES] = source[at : at + SECTOR_BYTES]
        replace_file(folder, "wal-2", torn)
        booted = boot(folder)
        assert user_names(booted.node.store) == {"user0"}
        assert alarm_kinds(booted) == ["log-tail-cut"] and folder.read("wal-2") == old[:start]


async def test_so_is_one_that_lacks_only_its_last_byte():
    folder, new, _ = await around_a_write()
    replace_file(folder, "wal-2", new.rstrip(SPARE_BYTE)[:-1].ljust(len(new), SPARE_BYTE))
    assert user_names(boot(folder).node.store) == {"user0"}


@pytest.mark.parametrize("damage", [b"?", bytes(SECTOR_BYTES)], ids=["a byte", "a zeroed sector"])
async def test_damage_to_the_last_write_stops_the_boot_though_the_mark_is_behind(damage):
    folder, new, _ = await around_a_write()
    at = (len(folder.read("wal-2").rstrip(SPARE_BYTE)) // SECTOR_BYTES + 1) * SECTOR_BYTES
    replace_file(folder, "wal-2", new[:at] + damage + new[at + len(damage) :])
    with pytest.raises(StartupError, match="checksum"):
        boot(folder)


async def test_a_write_that_the_disk_confirmed_and_dropped_stops_the_boot():
    before, _, folder = await around_a_write()
    replace_file(folder, "wal-2", before.read("wal-2"))
    assert check_refused_then_salvaged(folder) == 1


async def test_power_loss_at_any_step_keeps_every_acknowledged_write():
    for operation, name, image, acknowledged in await power_losses(folder_with_spare_space()):
        assert not lost_or_halved(image, acknowledged), f"before {operation} {name}"


async def test_a_disk_with_no_room_for_spare_space_takes_what_fits(monkeypatch):
    monkeypatch.setattr(log, "RETRY_S", 0.001)
    folder, kept = folder_with_spare_space(), set()
    async with running(folder) as node:
        await node.log.rotate()
        folder.capacity = sum(folder.sizes().values()) + 4 * SECTOR_BYTES
        while (await node.create(name := f"user{len(kept)}"))[0] == 200:
            kept.add(name)
        assert len(kept) >= 2 and user_names(boot(killed(folder)).node.store) == kept
        folder.capacity = None
        with anyio.fail_after(60):
            while node.node.storage_failure:
                await anyio.sleep(0.001)
        assert (await node.create("after"))[0] == 200
        assert user_names(boot(folder.after_power_loss(Random(0))).node.store) == {*kept, "after"}
