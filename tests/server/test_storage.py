import json
import threading
from codecs import BOM_UTF8
from random import Random

import anyio
import pytest

from tests.server.memory_node import files_holding, fresh_folder, replace_file, running, user_names
from ud_proto.errors import ShuttingDown
from ud_proto.steps import AwaitChange, Owner
from ud_server import housekeeping
from ud_server.domain import new_domain
from ud_server.errors import StartupError
from ud_server.runtime.clock import now
from ud_server.storage import compactor
from ud_server.storage.boot import boot
from ud_server.storage.folder import DiskFolder
from ud_server.storage.memory import MemoryFolder

pytestmark = pytest.mark.anyio


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.01)


async def test_writes_wait_for_their_fsync_and_share_the_next():
    folder, syncs, release, answers = fresh_folder(), [], threading.Event(), []

    def stall(operation, name):
        if operation == "sync":
            syncs.append(name)
            release.wait(60)

    async def write(name):
        answers.append((await node.create(name))[0])

    async with running(folder) as node:
        folder._lock = threading.Semaphore(100)  # so that a stalled sync holds up nothing else
        folder.before_change = stall
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(write, "first")
            await until(lambda: syncs)
            for number in range(50):
                tasks.start_soon(write, f"user{number}")
            await anyio.wait_all_tasks_blocked()
            marks = await node.storage()
            assert not answers
            assert marks["appendedUsn"] == marks["durableUsn"] + 51
            assert marks["appendedBytes"] > marks["durableBytes"]
            release.set()
        assert answers == [200] * 51
        assert syncs == ["wal-1", "wal-1"]


async def test_a_long_log_is_replaced_by_a_snapshot_unasked(monkeypatch):
    monkeypatch.setattr(compactor, "MIN_ROTATION_BYTES", 200_000)
    monkeypatch.setattr(compactor, "_CHECK_INTERVAL_S", 0.01)
    folder = fresh_folder()
    async with running(folder) as node:
        await node.create("Kit", description="x" * 200_000)
        await until(lambda: node.compactor.last_outcome)
        storage = await node.storage()
        assert [file["name"] for file in storage["files"]] == ["snap-2", "wal-2"]
        assert storage["rebuild"]["last"]["error"] is None
    assert user_names(boot(folder).node.store) == {"Kit"}


async def test_a_clean_stop_finishes_an_erasure():
    folder = fresh_folder()
    async with running(folder) as node:
        await node.create("Witness")
        await node.shred("Witness")
    assert files_holding(folder.after_power_loss(Random(0)), "Witness") == []


async def test_a_shred_during_a_rebuild_stays_owed():
    folder = fresh_folder()
    async with running(folder) as node:
        await node.create("Early", "Later")
        await node.shred("Early")
        async with node.compactor.files_in_use:
            await node.compactor.rotate()
            await node.shred("Later")
        await until(lambda: node.compactor.last_outcome)
        assert not files_holding(folder, "Early")
        assert node.compactor.erasure_debt and files_holding(folder, "Later")
        await until(lambda: not node.compactor.erasure_debt)
        assert not files_holding(folder, "Later")


async def test_an_aged_tombstone_leaves_the_files_unasked(monkeypatch):
    monkeypatch.setattr(housekeeping, "COLLECTION_INTERVAL_S", 0.05)
    folder = fresh_folder()
    async with running(folder) as node, anyio.create_task_group() as tasks:
        tasks.start_soon(housekeeping.collect_garbage, node)
        configuration = node.node.store.ids["/Configuration"]
        knob = {"values": [{"value": "1"}]}
        await node.call("PUT", f"objects/{configuration}/attributes/timeUntilShred", knob)
        guid = (await node.create("Leaver"))[1]["results"][0]["id"]
        await node.call("DELETE", f"objects/{guid}")
        assert files_holding(folder, "Leaver")
        await until(lambda: node.compactor.last_outcome)
        assert not files_holding(folder, "Leaver")
        tasks.cancel_scope.cancel()


async def test_the_journal_survives_restarts_and_rebuilds(tmp_path):
    new_domain(folder := DiskFolder(tmp_path), bare=True)
    for step in ("note", "rotate", "read"):
        async with running(folder) as node:
            if step == "note":
                with node.node.bookkeeping(now()) as tx:
                    tx.journal("refused", "a pull")
            if step == "rotate":
                await node.call("POST", "storage/rotate")
            assert [entry["detail"] for entry in (await node.call("GET", "journal"))[1]] == [
                "a pull"
            ]
    assert "wal-1" not in folder.sizes()


async def test_waiting_for_a_change_ends_with_a_write_a_timeout_or_a_stop():
    async with running(fresh_folder()) as node:

        async def wait(timeout_us):
            step = AwaitChange(node.log.durable_position, timeout_us)
            return await node.runner.await_change(step, Owner("kit", ""))

        assert await wait(1000)
        with anyio.fail_after(60):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(wait, 10**9)
                await anyio.wait_all_tasks_blocked()
                await node.create("Kit")
        node.stop()
        with pytest.raises(ShuttingDown):
            await wait(10**9)


def test_a_machine_key_must_be_this_nodes():
    folder, other = fresh_folder(), MemoryFolder()
    new_domain(other, bare=True)
    for contents, complaint in [
        (other.read("machine-key"), "belongs to node"),
        (folder.read("machine-key")[:-9], "is damaged"),
        (b"\xff", "is damaged"),
    ]:
        replace_file(folder, "machine-key", contents)
        with pytest.raises(StartupError, match=f"machine-key .* {complaint}"):
            boot(folder)
    folder.delete("machine-key")
    with pytest.raises(StartupError, match=r"machine-key .* is missing"):
        boot(folder)


async def test_the_feed_tells_of_no_write_while_a_slow_disk_has_yet_to_take_it():
    folder, released, told = fresh_folder(), threading.Event(), []
    async with running(folder) as node, anyio.create_task_group() as tasks:
        cursor = (await node.call("GET", "changes?since=now"))[1]["next"]

        async def follow():
            told.extend((await node.call("GET", f"changes?since={cursor}"))[1]["changes"])

        folder.before_change = lambda operation, name: released.wait(60)
        tasks.start_soon(node.create, "kit")
        tasks.start_soon(follow)
        await anyio.sleep(0.1)
        early = list(told)
        released.set()
    assert early == [] and [change["path"] for change in told] == ["/kit"]


async def test_an_unsent_file_that_cannot_be_erased_keeps_the_debt_standing(caplog):
    folder, name = fresh_folder(), "unsent-1.json"
    async with running(folder) as node:
        guid = (await node.create("Witness"))[1]["results"][0]["id"]
        write = {"object": guid, "attributeId": "p", "value": "Witness"}
        contents = json.dumps({"writes": [write]}).encode()
        replace_file(folder, name, contents[:-1])
        await node.compactor.rotate()
        await node.compactor.compact_if_due()
        assert not (await node.storage())["erasureDebt"], "nothing has been shredded"
        await node.shred("Witness")
        for _ in range(3):
            await node.compactor.compact_if_due()
        storage = await node.storage()
        assert storage["erasureDebt"] and storage["unerasedFiles"] == [name]
        [alarm] = (await node.call("GET", "alarms"))[1]
        assert alarm["kind"] == "unerased-file" and name in alarm["detail"]
        assert files_holding(folder, "Witness") == [name]
        assert storage["generation"] == 3 and caplog.text.count(name) == 1
    async with running(folder) as node:
        await node.compactor.compact_if_due()
        assert (await node.storage())["erasureDebt"]
        replace_file(folder, name, BOM_UTF8 + contents)  # mended, in Notepad

        def refuse(operation, changed):
            if name in changed:
                raise PermissionError

        allow, folder.before_change = folder.before_change, refuse
        await node.compactor.compact_if_due()
        assert len((await node.call("GET", "alarms"))[1]) == 1
        folder.before_change = allow
        await node.compactor.compact_if_due()
        assert (await node.call("GET", "alarms"))[1] == []
        assert not (await node.storage())["erasureDebt"] and not files_holding(folder, "Witness")
