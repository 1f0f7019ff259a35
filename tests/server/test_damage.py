"""A log that has lost what was durable stops the boot, and `udd salvage` is the way on."""

import errno
import re
from random import Random

import pytest

from tests.daemons import Udd, eventually, new_domain, udd
from tests.fabric.fleet import Fleet, converged, create, has
from tests.server.commands import refusal, users
from tests.server.memory_node import fresh_folder, replace_file, running, user_names
from ud_client.cli.entry import main
from ud_proto.wal import read_frames
from ud_proto.wal.spare_space import SPARE_BYTE
from ud_server.errors import StartupError
from ud_server.history.database import HISTORY_FILE
from ud_server.storage.boot import boot
from ud_server.storage.salvage import carry_out_salvage, plan_salvage

pytestmark = pytest.mark.anyio

NAMES = [f"user{n}" for n in range(12)]


def files(folder):
    return {name: folder.read(name) for name in folder.sizes()}


def alarm_kinds(booted):
    return [alarm.kind for alarm in booted.node.store.alarms]


def killed(folder):
    """What a killed process leaves, which is all that it wrote, synced or not."""
    left = fresh_folder()
    for name, data in files(folder).items():
        replace_file(left, name, data)
    return left


async def written(ending="stop", sealed_after=None):
    """With ``sealed_after``, that many of the users are in a sealed log."""
    folder = fresh_folder()
    async with running(folder) as node:
        for count, name in enumerate(NAMES, 1):
            await node.create(name)
            if count == sealed_after:
                await node.log.rotate()
        crashed = killed(folder)
    return folder.after_power_loss(Random(0)) if ending == "stop" else crashed


def blocks(log):
    """The header, then each frame."""
    starts = [0, *(offset for offset, _ in read_frames(log, 1))]
    return [log[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def rearranged(change):
    return lambda log: b"".join(change(blocks(log)))


DAMAGE = {
    "zeroed end": lambda log: log[:-4096] + bytes(4096),
    "half": lambda log: log[: len(log) // 2],
    "one byte": lambda log: log[:-1],
    "emptied": lambda log: b"",
    "last frame": rearranged(lambda b: b[:-1]),
    "only the header": rearranged(lambda b: b[:1]),
    "missing": rearranged(lambda b: b[:-3] + b[-2:]),
    "repeated": rearranged(lambda b: [*b, b[-2]]),
    "swapped": rearranged(lambda b: [*b[:-3], b[-2], b[-3], b[-1]]),
}


def check_refused_then_salvaged(folder):
    before = files(folder)
    with pytest.raises(StartupError, match=r"wal-\d .*`udd salvage"):
        boot(folder)
    salvage = plan_salvage(folder)
    assert files(folder) == before
    carry_out_salvage(folder, salvage)
    booted = boot(folder.after_power_loss(Random(0)))
    kept = user_names(booted.node.store)
    assert kept == set(NAMES[: len(kept)]) and alarm_kinds(booted) == ["log-salvaged"]
    assert plan_salvage(folder) is None
    return len(kept)


@pytest.mark.parametrize("ending", ["stop", "kill"])
@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_log_with_less_than_was_durable_is_refused(damage, ending):
    folder = await written(ending)
    replace_file(folder, "wal-1", DAMAGE[damage](folder.read("wal-1")))
    check_refused_then_salvaged(folder)


@pytest.mark.parametrize("sealed_after", [6, 12], ids=["more follows", "nothing follows"])
@pytest.mark.parametrize("damage", DAMAGE)
async def test_so_is_a_sealed_log(damage, sealed_after):
    folder = await written("kill", sealed_after)
    replace_file(folder, "wal-1", DAMAGE[damage](folder.read("wal-1")))
    assert check_refused_then_salvaged(folder) <= sealed_after


@pytest.mark.parametrize(("missing", "kept"), [("wal-1", 0), ("wal-2", 6)])
async def test_so_is_a_missing_log(missing, kept):
    folder = await written("kill", sealed_after=6)
    folder.delete(missing)
    assert check_refused_then_salvaged(folder) == kept


async def test_power_loss_during_a_salvage_leaves_it_to_be_done_or_done():
    folder, images, chance = await written(), [], Random(1)
    replace_file(folder, "wal-1", DAMAGE["missing"](folder.read("wal-1")))
    folder.before_change = lambda *_: images.append(folder.after_power_loss(chance))
    carry_out_salvage(folder, plan_salvage(folder))
    for image in images:
        if salvage := plan_salvage(image):
            carry_out_salvage(image, salvage)
        assert user_names(boot(image).node.store) == set(NAMES[:10])


async def test_a_log_that_cannot_be_read_just_now_is_not_given_up(monkeypatch):
    folder = await written()
    read = folder.read

    def forbidden(name):
        if name == "wal-1":
            raise OSError(errno.EACCES, "Permission denied")
        return read(name)

    monkeypatch.setattr(folder, "read", forbidden)
    with pytest.raises(StartupError, match=r"Permission denied$"):
        plan_salvage(folder)


async def test_a_cut_tail_is_said_in_the_log_and_by_an_alarm(caplog):
    folder = await written("kill")
    assert alarm_kinds(boot(folder)) == [] and not caplog.text
    log = folder.read("wal-1")
    replace_file(folder, "wal-1", log + blocks(log)[-1][:40])
    assert alarm_kinds(boot(folder)) == ["log-tail-cut"]
    assert "wal-1 ended in 40 bytes" in caplog.text


@pytest.mark.parametrize("contents", [None, b"", bytes(200)])
async def test_a_lost_mark_is_said_and_made_again(contents, caplog):
    folder = await written()
    folder.delete("durable") if contents is None else replace_file(folder, "durable", contents)
    assert user_names(boot(folder).node.store) == set(NAMES)
    assert "cannot tell whether the log has lost its end" in caplog.text
    replace_file(folder, "wal-1", DAMAGE["last frame"](folder.read("wal-1")))
    check_refused_then_salvaged(folder)


async def test_a_write_takes_one_fsync_and_outlives_a_mark_that_cannot_be_written():
    folder, calls = fresh_folder(), []

    def refuse_the_mark(operation, name):
        calls.append((operation, name))
        if name == "durable":
            raise OSError(errno.EIO, "Input/output error")

    async with running(folder) as node:
        folder.before_change = refuse_the_mark
        assert (await node.create("kit"))[0] == 200
        assert calls == [("append", "wal-1"), ("sync", "wal-1"), ("overwrite", "durable")]
    assert user_names(boot(folder).node.store) == {"kit"}


def without_spare_space(path):
    return path.read_bytes().rstrip(SPARE_BYTE)


def halve(path):
    path.write_bytes(DAMAGE["half"](without_spare_space(path)))


def test_a_killed_node_with_half_its_log_gets_the_rest_back_from_a_peer(tmp_path, capsys):
    with Fleet(tmp_path) as fleet:
        a = fleet.found()
        b = fleet.join(a, "dc2")
        for name in NAMES:
            create(b, name)
        eventually(lambda: has(a, f"/{NAMES[-1]}"))
        b.kill()
        halve(max(b.data_dir.glob("wal-*")))
        for command in (["verify"], ["--listen", "127.0.0.1:0"]):
            assert "udd salvage" in refusal(*command, "--data-dir", b.data_dir)
        assert "--yes" in refusal("salvage", "--data-dir", b.data_dir)
        assert "at least" in udd("salvage", "--data-dir", b.data_dir, "--yes").stdout
        converged(a, b.start())
        with b.client() as client:
            assert users(client) == set(NAMES)
        create(b, "afterwards")
        assert main(["--data-dir", str(a.data_dir), "alarms"]) == 0
        assert re.search("dc2 +log-salvaged", capsys.readouterr().out)


def test_a_salvage_after_a_clean_stop_can_name_the_very_last_write(tmp_path, capsys):
    with Udd(new_domain(tmp_path / "data")) as daemon:
        folder = str(daemon.data_dir)
        with daemon.client() as client:
            kit = client.create("/", "kit", "user")
            log = daemon.data_dir / "wal-1"
            sound = log.read_bytes()
            client.set(kit, "Std-disabled", "true")
        daemon.stop()
        log.write_bytes(sound)
        udd("salvage", "--data-dir", folder, "--yes")
        with daemon.start().client() as client:
            assert "Std-disabled" not in client.attributes(kit)
            [alarm] = (one for one in client.alarms() if one.kind == "log-salvaged")
            eventually(lambda: client.journal(kind="salvage-settled"))
            [lost] = (one for one in client.alarms() if one.kind == "write-unsent")
            assert "Std-disabled of 'kit'" in lost.detail
            assert len(client.journal(kind="write-unsent")) == 1
            assert main(["--data-dir", folder, "alarms"]) == 0
            assert lost.id in capsys.readouterr().out
            client.reinstate(lost.id)
            assert "Std-disabled" in client.attributes(kit)
        assert main(["--data-dir", folder, *re.search("`ud (.*)`", alarm.detail)[1].split()]) == 0
        assert "Std-disabled" in capsys.readouterr().out


def test_a_running_node_makes_no_backup_of_a_damaged_log(tmp_path):
    with Udd(new_domain(tmp_path / "data")) as daemon, daemon.client() as client:
        client.create("/", "kit", "user")
        log = daemon.data_dir / "wal-1"
        log.write_bytes(without_spare_space(log)[:-100] + bytes(100))
        response = client.request("GET", "/api/backup")
        assert response.status == 503 and b"wal-1" in response.body


def test_a_salvage_keeps_the_history_and_says_what_to_do_if_that_is_damaged_too(tmp_path):
    with Udd(new_domain(tmp_path / "data")) as daemon:
        folder = daemon.data_dir
        with daemon.client() as client:
            made = [client.create("/", name, "user").id for name in NAMES]
            assert list(client.audit(object=made[-1]))
        daemon.kill()
        log, history = folder / "wal-1", folder / HISTORY_FILE
        log.write_bytes(without_spare_space(log)[:-100])
        sound = history.read_bytes()
        history.write_bytes(bytes(100) + sound[100:])
        assert "Move it away" in refusal("salvage", "--data-dir", folder, "--yes")
        history.write_bytes(sound)
        udd("salvage", "--data-dir", folder, "--yes")
        with daemon.start().client() as client:
            assert users(client) == set(NAMES[:-1])
            assert [len(list(client.audit(object=guid))) for guid in made[:-1]] == [1] * 11
            assert any(made[-1] in repr(entry) for entry in client.audit())
            assert [alarm.kind for alarm in client.alarms()] == ["log-salvaged"]
