"""A node inside an application, which joins a real ``udd`` and keeps its log in SQLite."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import anyio
import pytest

import ud_proto as ud
from examples.sqlite_app import SqliteStorage
from tests.daemons import Udd, eventually, new_domain
from ud_client import Client
from ud_proto.errors import NotReady, StorageFailed
from ud_server import StartupError, embedded_node, ephemeral_fleet, rejoin_embedded_node
from ud_server.storage import log

ROOT = Path(__file__).parents[2]
PASSWORD = "plum tractor vinyl"
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"


@contextmanager
def application(database, ticket=""):
    """It ends by being killed."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--fd", str(listener.fileno()), "--log-level", "warning", "--factory"]
        with (
            subprocess.Popen(
                [sys.executable, "-m", "uvicorn", *options, "examples.sqlite_app:create_app"],
                cwd=ROOT,
                env={**os.environ, "UD_DATABASE": str(database), "UD_TICKET": ticket},
                pass_fds=[listener.fileno()],
            ) as server,
            Client(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=60) as browser,
        ):
            try:
                yield browser
            finally:
                server.kill()


def sign_in(browser, password=PASSWORD):
    reply = browser.request("POST", "/sign-in", {"login": "kit", "password": password})
    browser.token = json.loads(reply.body).get("session")
    return reply.status


def me(browser):
    return json.loads(browser.request("GET", "/me").body)


def test_the_sqlite_application_joins_survives_a_kill_and_stays_in_step(tmp_path):
    with Udd(new_domain(tmp_path / "dc1")) as daemon:
        with daemon.client() as admin:
            admin.set_password(admin.create("/", "Kit", "user", {"Std-uid": "kit"}), PASSWORD)
            with application(tmp_path / "app.db", admin.invite("app").ticket) as browser:
                assert (sign_in(browser, "wrong"), sign_in(browser)) == (401, 200)
                admin.create("/", "Staff", "group", {"member": "/Kit"})
                eventually(lambda: me(browser) == {"path": "/Kit", "groups": ["Staff"]})
                daemon.stop()
                assert browser.request("PUT", "/me/ssh-keys", {"keys": [SSH_KEY]}).status == 200
        daemon.start()
        with daemon.client() as admin, application(tmp_path / "app.db") as browser:
            eventually(lambda: admin.get("/Kit").values("sshPublicKey") == [SSH_KEY])
            assert sign_in(browser) == 200
            admin.set("/Kit", "Std-disabled", True)
            eventually(lambda: me(browser).get("error") == "unauthorized")
            assert admin.journal() == []
            eventually(lambda: SSH_KEY.encode() in admin.request("GET", "/api/audit").body)


@pytest.mark.anyio
async def test_a_refused_write_is_undone_and_a_shred_leaves_the_files(tmp_path):
    options = {"history": tmp_path / "history", "admin_token": "secret"}
    with closing(SqliteStorage(tmp_path / "app.db")) as storage:
        with pytest.raises(StartupError, match="is empty"):
            async with embedded_node(storage):
                pass
        async with embedded_node(storage, create=True, **options) as directory:

            async def create(name):
                with directory.node.transaction(directory.now()) as tx:
                    ud.create(tx, "/", name, "user")
                await directory.durable()

            await create("kept")
            await create("forget-me-quite")
            await directory.set_password("/kept", PASSWORD)
            with directory.node.transaction(directory.now()) as tx:
                ud.shred(tx, "/forget-me-quite")
            assert (await directory.answer(ud.Request("GET", "/api/root"))).status == 401
            asked = ud.Request("GET", "/api/audit", {"Authorization": "Bearer secret"})
            assert b'"action":"write"' in (await directory.answer(asked)).body
        assert not any(b"forget-me-quite" in file.read_bytes() for file in tmp_path.iterdir())
        with pytest.raises(StorageFailed):
            async with embedded_node(storage) as directory:
                storage.append = None
                await create("refused")
        del storage.append
        async with embedded_node(storage) as directory:
            found = ud.find_all(directory.node, "(objectClass=user)")
            assert [entry.name for entry in found] == ["kept"]


def write(directory, name):
    with directory.node.transaction(directory.now()) as tx:
        ud.create(tx, "/", name, "user")


@pytest.mark.anyio
async def test_a_node_refuses_another_thread_and_any_use_after_its_block(tmp_path):
    with closing(SqliteStorage(tmp_path / "app.db")) as storage:
        async with embedded_node(storage, create=True) as directory:
            for misuse in (
                lambda: write(directory, "threaded"),
                lambda: ud.children(directory.node),
                lambda: ud.authenticate(directory.node, "kit", PASSWORD, directory.now()),
            ):
                with pytest.raises(RuntimeError, match="from its event loop"):
                    await anyio.to_thread.run_sync(misuse)
        with pytest.raises(StorageFailed, match="block has been left"):
            write(directory, "late")
        with pytest.raises(StorageFailed, match="block has been left"):
            ud.groups_of(directory.node, "/", directory.now())
        with pytest.raises(StorageFailed, match="block has been left"):
            await directory.authenticate("kit", PASSWORD)
        with pytest.raises(StorageFailed, match="block has been left"):
            await directory.answer(ud.Request("GET", "/api/root"))
        with pytest.raises(TypeError, match="str lacks sizes, read"):
            async with embedded_node("app.db", create=True):
                pass
        with pytest.raises(SystemExit):  # and not a group that holds it
            async with embedded_node(storage) as directory:
                write(directory, "last")
                sys.exit()
        async with embedded_node(storage) as directory:
            found = ud.find_all(directory.node, "(objectClass=user)")
            assert [entry.name for entry in found] == ["last"]


@pytest.mark.anyio
async def test_a_write_that_was_undone_is_told_of_after_the_disk_is_back(tmp_path, monkeypatch):
    async def recovery():
        del storage.append
        await anyio.to_thread.run_sync(eventually, lambda: not directory.node.storage_failure)

    monkeypatch.setattr(log, "RETRY_S", 0.01)
    with closing(SqliteStorage(tmp_path / "app.db")) as storage:
        async with embedded_node(storage, create=True, admin_token="secret") as directory:
            storage.append = None
            write(directory, "undone")
            await anyio.to_thread.run_sync(eventually, lambda: directory.node.storage_failure)
            await recovery()
            write(directory, "kept")
            with pytest.raises(StorageFailed, match="undone"):
                await directory.durable()

            # A refusal that has been answered is not told again.
            storage.append = None
            kept = f"/api/objects/{ud.find(directory.node, '/kept').id}"
            request = ud.Request("DELETE", kept, {"authorization": "Bearer secret"})
            assert (await directory.answer(request)).status == StorageFailed.status
            await recovery()
            write(directory, "later")
            await directory.durable()
            found = ud.find_all(directory.node, "(objectClass=user)")
            assert [entry.name for entry in found] == ["kept", "later"]


@pytest.mark.anyio
async def test_a_used_ticket_leaves_the_storage_empty_and_a_join_resumes(tmp_path):
    with (
        ephemeral_fleet(1) as fleet,
        Client(fleet.urls, fleet.token) as admin,
        closing(SqliteStorage(tmp_path / "one.db")) as one,
        closing(SqliteStorage(tmp_path / "two.db")) as two,
    ):
        ticket, rename = admin.invite("app").ticket, one.rename

        def fail_at_the_end(old, new):
            if new == "snap-2":
                raise OSError("no room")
            rename(old, new)

        one.rename = fail_at_the_end
        with pytest.raises(OSError, match="no room"):
            async with embedded_node(one, ticket=ticket):
                pass
        del one.rename
        for given in (None, ticket):
            async with embedded_node(one, ticket=given) as directory:
                assert directory.node.domain_id == admin.resolve("/")
        with pytest.raises(StartupError, match="refused"):
            async with embedded_node(two, ticket=ticket):
                pass
        assert two.sizes() == {}


@pytest.mark.anyio
@pytest.mark.parametrize("cause", ["retired", "must-rejoin"])
async def test_a_node_that_is_cut_off_rejoins_and_its_unsent_writes_are_saved(cause, tmp_path):
    async def create(directory, name):
        write(directory, name)
        await directory.durable()

    async def until(condition):
        await anyio.to_thread.run_sync(eventually, condition)

    def names():
        return {hit.path for hit in admin.search("(objectClass=user)")}

    history = {"history": tmp_path / "history"}
    with (
        ephemeral_fleet(1) as fleet,
        Client(fleet.urls, fleet.token) as admin,
        closing(SqliteStorage(tmp_path / "app.db")) as storage,
    ):
        with pytest.raises(StartupError, match="never finished joining"):
            await rejoin_embedded_node(storage)
        doomed = admin.create("/", "doomed", "user")
        async with embedded_node(
            storage, ticket=admin.invite("app").ticket, **history
        ) as directory:
            with pytest.raises(StartupError, match="already running"):
                await rejoin_embedded_node(storage, **history)
            fleet.nodes[0].stop()
            await create(directory, "unsent")
        fleet.nodes[0].start()
        admin.delete(doomed)
        if cause == "retired":
            admin.retire("/Domain Controllers/app")
        else:
            admin.set("/Configuration", "timeUntilShred", "1")
            admin.set("/Configuration", "maxTimeApart", "1")
            await until(lambda: admin.request("POST", "/api/gc") and not admin.morgue())
        async with embedded_node(storage, **history) as directory:
            await until(lambda: directory.node.store.state.cut_off)
            with pytest.raises(NotReady, match=cause):
                await create(directory, "refused")
            told = [entry.detail for entry in directory.node.store.journal]
            assert any("`rejoin_embedded_node`" in detail for detail in told)

        way = {"ticket": admin.invite("app").ticket} if cause == "retired" else {"source": "node1"}
        with pytest.raises(ValueError, match="with a ticket"):
            await rejoin_embedded_node(storage, **way | {"source": "node1", "address": "127.0.0.1"})
        done = await rejoin_embedded_node(storage, **way, **history)
        saved = json.loads(storage.read(done.unsent_file))["writes"]
        assert len(saved) == done.unsent and "/unsent" in {write["path"] for write in saved}
        async with embedded_node(storage, **history) as directory:
            assert ud.find_all(directory.node, "(objectClass=user)") == []
            await create(directory, "back")
            await until(lambda: names() == {"/back"})
            await until(lambda: "write-unsent" in {entry.kind for entry in admin.journal()})


def test_a_loop_that_anyio_did_not_start_sends_each_commit_to_the_peers(tmp_path, caplog):
    async def application(admin, storage):
        async with embedded_node(storage, ticket=admin.invite("app").ticket) as directory:
            for name in ("kit", "sam"):
                write(directory, name)
                await directory.durable()
                await asyncio.to_thread(eventually, partial(is_known, admin, name))

    def is_known(admin, name):
        return [*admin.search(f"(cn={name})")]

    with (
        ephemeral_fleet(1) as fleet,
        Client(fleet.urls, fleet.token) as admin,
        closing(SqliteStorage(tmp_path / "app.db")) as storage,
    ):
        asyncio.run(application(admin, storage))
    assert [record for record in caplog.records if record.levelname == "ERROR"] == []
