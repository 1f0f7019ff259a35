"""A large delete, restore or shred is made in slices, and every reader still sees it as one."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from json import dumps, loads
from threading import Event
from urllib.parse import quote

import anyio
import pytest

from tests.accounts.company import OU, Company, outcome
from tests.core.harness import as_values
from tests.ldap import wire
from ud_client import Client
from ud_proto.api.dispatch import Pending
from ud_proto.api.payloads.sign_in import PolicyRules
from ud_proto.directory import deletion, large_write
from ud_proto.errors import StorageFailed, Unauthorized
from ud_proto.gip import watchdog
from ud_proto.merge import PLACEMENT
from ud_proto.replication.digest import Digests
from ud_proto.steps import AWAIT_WRITABLE
from ud_proto.store.effects import LostWrite
from ud_proto.syntax import format_timestamp
from ud_server import ephemeral_fleet
from ud_server.history.writing import WritableArchive

SUFFIX = "dc=ud,dc=internal"
PASSWORD = "heron quilt anchor"
USERS = 12


class Site(Company):
    """The test is its driver: ``begin`` a large write, and look around between ``slices``."""

    def __init__(self):
        super().__init__()
        self.store.audit.stop()
        self.top = self.create("/Big", OU)
        self.inner = self.create("/Big/Inner", OU)
        self.users = [
            self.create(f"/Big{'/Inner' * (n % 2)}/u{n}", Std_uid=f"u{n}", surname="Marsh")
            for n in range(USERS)
        ]
        self.create("/everyone", "group", member=self.users)
        self.create("/kit", Std_uid="kit", surname="Marsh", Std_manager=self.users[0])
        self.grant("readers", self.create("/Big/team", "group", member=self.id("/kit")), "/")
        self.create("/Big/auto", "group", Std_memberURL=f"ldap:///{SUFFIX}??sub?(uid=kit)")
        self.grant("readers", self.create("/app", Std_uid="app"), "/")
        self.set_password("/app", PASSWORD)
        self.line = wire.Line(self)
        assert wire.codes(self.line.ask(wire.bind("app", PASSWORD))) == [0]
        self.readers = [self, self.signed_in("/kit"), self.signed_in(self.users[-1])]

    def begin(self, method, route, caller=None):
        self._begin((caller or self).request(method, f"objects/{self.top}{route}"))

    def begin_batch(self, operations, caller=None):
        self._begin((caller or self).request("POST", "batch", {"operations": operations}))

    def _begin(self, request):
        self.node.on_large_write = lambda: setattr(self.node, "writes_held", True)
        self.pending = self.api.handle(request, self.now)
        assert self.pending.step is AWAIT_WRITABLE

    def slices(self):
        while self.node.large_write is not None:
            yield
            self.node.large_write.advance(self.now.wall_us)

    def end(self):
        for _ in self.slices():
            pass
        self.node.writes_held, self.node.on_large_write = False, None
        reply = self.pending.resume(None, self.now)
        while isinstance(reply, Pending):
            reply = reply.resume(None, self.now)
        self.reply = reply
        return reply.status

    def seen(self):
        targets = [
            *("path/Big", "path/Big/Inner/u1", f"objects/{self.store.state.domain_id}/children"),
            *("search?text=marsh", "search?filter=(sn=mar*)&attributes=memberOf,Std-manager"),
            *("search?filter=(!(cn=x))&attributes=member&scope=children", "whoami"),
        ]
        replies = [r.send("GET", target) for r in self.readers for target in targets]
        everything = wire.search(SUFFIX, attributes=["member", "memberOf", "manager"])
        entries = sorted(map(repr, self.line.ask(everything)))
        return [(reply.status, reply.body) for reply in replies], entries

    def waits(self, method, target, body=None):
        reply = self.api.handle(self.request(method, target, body), self.now)
        return isinstance(reply, Pending) and reply.step is AWAIT_WRITABLE

    def check_log(self):
        assert Digests(self.replayed()).digest() == Digests(self.store).digest()


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(large_write, "MAX_SMALL_SUBTREE", 5)
    monkeypatch.setattr(deletion, "_WRITTEN_PER_SLICE", 3)
    monkeypatch.setattr(deletion, "_READ_PER_SLICE", 8)
    return Site()


DELETE, RESTORE, SHRED = ("DELETE", ""), ("POST", "/restore?subtree=true"), ("POST", "/shred")


@pytest.mark.parametrize("writes", [(DELETE, RESTORE, SHRED), (DELETE, SHRED)])
def test_readers_see_all_of_it_or_none(site, writes):
    for write in writes:
        before, frames = site.seen(), site.node.log_position
        site.begin(*write)
        views = [site.seen() for _ in site.slices()]
        assert site.end() in (200, 204)
        after, earlier = site.seen(), views.count(before)
        assert len(views) > 6 and views[earlier:] == [after] * (len(views) - earlier)
        assert (after == before) == (write is SHRED and writes[-2] is DELETE)
        assert site.node.log_position == frames + 1
        site.check_log()


@pytest.mark.parametrize("slices", range(3, 12, 2))
def test_what_is_first_indexed_during_a_restore_is_whole_after_it(site, slices):
    before = Site().seen()
    site.delete(site.top)
    site.begin(*RESTORE)
    for _ in zip(range(slices), site.slices(), strict=False):
        pass
    site.seen()
    assert site.end() == 200
    assert site.seen()[1] == before[1]
    for query in ("text=marsh", "filter=(sn=*)&limit=100"):
        assert len(site.call("GET", f"search?{query}")["objects"]) == USERS + 1


def test_a_restore_that_is_refused_at_its_end_shows_nothing_and_leaves_nothing(site):
    site.delete(site.top)
    site.create("/other", Std_uid=f"u{USERS - 1}")
    before, digest, usn = site.seen(), Digests(site.store).digest(), site.store.state.usn
    site.begin(*RESTORE)
    assert all(site.seen() == before for _ in site.slices())
    assert site.end() == 409
    assert (site.seen(), Digests(site.store).digest(), site.store.state.usn) == (
        before,
        digest,
        usn,
    )
    site.delete("/other")
    site.begin(*RESTORE)
    assert site.end() == 200
    site.check_log()


def deletes(*paths):
    return [{"op": "delete", "id": path} for path in paths]


def put(path, attribute, *values):
    return {"op": "put", "id": path, "attribute": attribute, "values": as_values([*values])}


RESCUE = [
    {"op": "create", "parent": "/", "name": "Kept", "class": OU},
    {"op": "move", "id": "/Big/u0", "parent": "$0"},
]


@pytest.mark.parametrize(
    "operations",
    [
        deletes("/Big"),
        deletes("/kit", "/Big/Inner", "/Big/u0"),
        deletes("/Big/u2", "/Big/Inner/u1", "/Big"),
        RESCUE + deletes("/Big", "/kit"),
        RESCUE + deletes("/Big", "$0"),
        [*deletes("/Big"), RESCUE[0], put("/kit", "surname", "Moss")],
        [*deletes("/Big"), put("/everyone", "member"), *deletes("/kit"), RESCUE[0]],
        [*deletes("/Big/Inner"), {"op": "move", "id": "/Big", "name": "Small"}],
    ],
)
def test_a_batch_with_large_deletes_is_seen_whole(site, operations):
    in_one_go = Site()
    expected = in_one_go.call("POST", "batch", {"operations": operations})["results"]
    before, frames = site.seen(), site.node.log_position
    site.begin_batch(operations)
    views = [site.seen() for _ in site.slices()]
    assert site.end() == 200 and len(loads(site.reply.body)["results"]) == len(expected)
    after, earlier = site.seen(), views.count(before)
    assert len(views) - earlier > 3 and views[earlier:] == [after] * (len(views) - earlier)
    assert after[1] == in_one_go.seen()[1] and site.node.log_position == frames + 1
    site.check_log()
    for one in site, in_one_go:  # each delete is restored by itself
        top = one.top if one.store.alive(one.top) is None else one.inner
        one.call("POST", f"objects/{top}/restore?subtree=true")
    assert site.seen()[1] == in_one_go.seen()[1] != after[1]


@pytest.mark.parametrize("last", ["/missing", "/Big", "/Big/u2", "/LostAndFound", "/", "user"])
@pytest.mark.parametrize("first", [[], RESCUE])
def test_a_batch_that_is_refused_after_a_large_delete_shows_nothing(site, first, last):
    operations = first + deletes("/Big", site.users[1] if last == "user" else last)
    before, digest = site.seen(), Digests(site.store).digest()
    in_one_go = site.send("POST", "batch", {"operations": operations})
    site.begin_batch(operations)
    assert all(site.seen() == before for _ in site.slices())
    assert site.end() == in_one_go.status >= 400 and site.reply.body == in_one_go.body
    assert (site.seen(), Digests(site.store).digest()) == (before, digest)
    site.check_log()


@pytest.mark.parametrize(
    "later",
    [
        [{"op": "create", "parent": "/Big", "name": "Inner", "class": OU}],
        [{"op": "ensure", "parent": "/Big", "name": "Inner", "class": OU}],
        [{"op": "create", "parent": "$0", "name": "late", "class": "user"}],
        [{"op": "create", "parent": "/", "name": "g", "class": "group", "texts": {"member": "U1"}}],
        [{"op": "move", "id": "/Big/Inner/u1", "parent": "/"}],
        [{"op": "move", "id": "/kit", "parent": "/Big/Inner"}],
        [{"op": "edit", "id": "/Big/team", "attribute": "member", "add": [{"value": "$0"}]}],
        [put("/kit", "Std-uid", "u1")],
        [put("/kit", "Std-manager", "U1")],
        [put("/Big/Inner/u1", "surname", "Marsh")],
        [put("/kit", "surname", "Moss"), put("/kit", "no-such", "x")],
        [RESCUE[0], {"op": "move", "id": "/Big", "parent": "$1"}, *deletes("$1")],
    ],
)
def test_what_depends_on_a_large_delete_ends_as_it_would_in_one_go(site, later):
    operations = loads(dumps(deletes("/Big/Inner") + later).replace("U1", site.users[1].upper()))
    in_one_go, before = Site(), site.seen()
    expected = in_one_go.send("POST", "batch", {"operations": operations})
    site.begin_batch(operations)
    views = [site.seen() for _ in site.slices()]
    assert site.end() == expected.status
    assert expected.status == 200 or site.reply.body == expected.body
    after, earlier = site.seen(), views.count(before)
    assert views[earlier:] == [after] * (len(views) - earlier)
    assert after[1] == in_one_go.seen()[1]
    site.check_log()
    for one in site, in_one_go:
        one.send("POST", f"objects/{one.top}/restore?subtree=true")
    assert site.seen()[1] == in_one_go.seen()[1]


def test_a_large_batch_needs_the_rights_for_each_delete(site):
    site.grant("writers", "/app", "/Big")
    app, before = site.signed_in("/app"), site.seen()
    site.begin_batch(deletes("/Big/Inner", "/kit"), app)
    assert all(site.seen() == before for _ in site.slices())
    assert site.end() == 403 and site.seen() == before
    site.begin_batch(deletes("/Big/Inner", "/Big/u2"), app)
    assert site.end() == 200 and site.store.alive(site.users[1]) is None


def test_writers_and_readers_of_tombstones_wait(site):
    kit = site.id("/kit")
    poll = quote(f"(modifyTimestamp>={format_timestamp(site.now.wall_us)})")
    site.begin(*DELETE)
    for _ in zip(range(6), site.slices(), strict=False):
        pass
    for target in (
        "morgue",
        "changes",
        "digest",
        f"objects/{site.users[0]}",
        f"search?filter={poll}",
    ):
        assert site.waits("GET", target), target
    assert site.waits("PUT", f"objects/{kit}/attributes/surname", {"values": []})
    assert site.end() == 204


def test_a_poll_finds_a_restore_that_ended_after_the_last_one(site):
    site.delete(site.top)
    site.begin(*RESTORE)
    site.wait(5)
    poll = quote(f"(modifyTimestamp>={format_timestamp(site.now.wall_us)})")
    site.end()
    found = {hit["id"] for hit in site.call("GET", f"search?filter={poll}")["objects"]}
    assert found >= {site.top, *site.users, site.id("/everyone")}


def test_a_writer_that_does_not_wait_finishes_it_first(site):
    site.begin(*DELETE)
    for _ in zip(range(6), site.slices(), strict=False):
        pass
    with site.node.bookkeeping(site.now) as tx:
        assert site.node.large_write is None
        tx.journal("test", "after the delete")
    assert site.end() == 204
    site.check_log()


def test_it_is_refused_whole_if_the_disk_fails_meanwhile(site):
    durable, before = site.replayed(), site.call("GET", "digest")
    site.begin(*DELETE)
    for _ in zip(range(6), site.slices(), strict=False):
        pass
    site.node.await_storage("the disk is full", durable, site.now)
    assert site.end() == StorageFailed.status
    assert site.call("GET", "digest") == before
    site.check_log()


def test_an_admin_who_deletes_its_own_account_hears_that_it_was_done(site):
    site.grant("admins", site.users[0], "/")
    site.set_password(site.users[0], PASSWORD)
    admin, before = site.signed_in(site.users[0]), site.seen()
    site.begin(*DELETE, admin)
    assert all(site.seen() == before for _ in site.slices())
    assert site.end() == 409  # it is the last admin
    site.grant("admins", "/app", "/")
    site.begin(*DELETE, admin)
    assert site.end() == 204
    assert outcome(admin.call, "GET", "whoami") == "unauthorized"


def test_housekeeping_leaves_a_shred_alone_until_it_is_logged(site, monkeypatch):
    advance, paused = large_write.LargeWrite.advance, Event()

    def stall_once_it_erases(write, now_us):
        if paused.is_set() and not resumed.is_set():
            return
        advance(write, now_us)
        if daemon.node.store.erasures:
            paused.set()

    async def keep_house():
        generation = daemon.log.generation
        await daemon.compactor.compact_if_due()
        node._host.member.watchdog.review()
        return daemon.log.generation - generation, daemon.node.large_write is not None

    with (
        ephemeral_fleet(2) as fleet,
        Client(fleet.urls[0], fleet.token) as client,
        ThreadPoolExecutor() as pool,
    ):
        node, resumed = fleet.nodes[0], Event()
        daemon, top = node._daemon, client.create("/", "Big", OU).id
        for number in range(USERS):
            client.create(top, f"u{number}", "user")
        fleet.sync()
        monkeypatch.setattr(large_write.LargeWrite, "advance", stall_once_it_erases)
        monkeypatch.setattr(watchdog, "_SAVE_SEEN_US", 0)
        done = pool.submit(client.shred, top)
        try:
            assert paused.wait(30)
            rotations, is_under_way = node._portal.call(keep_house)
        finally:
            resumed.set()
        done.result()
    assert (rotations, is_under_way) == (0, True)


def test_a_fleet_agrees_and_keeps_the_history(site, monkeypatch):
    finished_at_once = []
    finish = large_write.LargeWrite.finish
    monkeypatch.setattr(
        large_write.LargeWrite, "finish", lambda write: finished_at_once.append(finish(write))
    )
    with (
        ephemeral_fleet(2) as fleet,
        Client(fleet.urls[0], fleet.token) as one,
        Client(fleet.urls[1], fleet.token) as other,
        ThreadPoolExecutor() as pool,
    ):
        top = one.create("/", "Big", OU).id
        users = [one.create(top, f"u{number}", "user").id for number in range(40)]
        fleet.sync()
        for write, stage in (
            (one.delete, "deleted"),
            (partial(one.restore, subtree=True), "alive"),
            (one.shred, "shredded"),
        ):
            done = pool.submit(write, top)
            for number in range(5):  # each waits its turn, the peer's too
                for side, client in enumerate((one, other)):
                    client.create("/", f"{stage}{side}{number}", "user")
            done.result()
            fleet.sync()
            assert other.get(users[0]).stage == stage
            assert one.digest() == other.digest()
        told = [event.action for event in other.audit(object=users[0])]
    assert told == ["shred", "restore", "delete", "create"]
    assert not finished_at_once


@pytest.mark.parametrize("is_unlocked", [False, True])
def test_a_lockout_reached_meanwhile_is_written_afterwards(site, is_unlocked):
    site.policy(lockoutFailures=2)
    site.begin(*DELETE)
    for _ in range(2):
        assert outcome(site.login, "app", "guess") == "unauthorized"
    site.api.accounts.lockout.write_locks(site.now)
    assert site.node.large_write is not None
    site.end()
    if is_unlocked:
        site.on("POST", "/app", "unlock")
    site.api.accounts.lockout.write_locks(site.now)
    expected = "ok" if is_unlocked else "unauthorized"
    assert outcome(site.replica().login, "app", PASSWORD) == expected


def test_a_daemon_keeps_its_lockouts_and_reports_until_the_write_ends(site, monkeypatch):
    advance, begun, resumed = large_write.LargeWrite.advance, Event(), Event()

    def stall(write, now_us):
        begun.set()
        if resumed.is_set():
            advance(write, now_us)

    async def report():
        history, atom = daemon.history, daemon.node.store.entries[kit].atom(PLACEMENT)
        history._floods.append((None, 1 << 30))
        await history.catch_up()
        with monkeypatch.context() as patch, anyio.move_on_after(0.3):
            patch.setattr(WritableArchive, "judge_contests", lambda *_: (lost, None))
            lost = [LostWrite(kit, atom, None)]
            await history.report_lost_writes()
        return daemon.node.large_write is not None

    with (
        ephemeral_fleet(1) as fleet,
        Client(fleet.urls[0], fleet.token) as client,
        Client(fleet.urls[0]) as guesser,
        ThreadPoolExecutor() as pool,
    ):
        node = fleet.nodes[0]
        daemon, top = node._daemon, client.create("/", "Big", OU).id
        for number in range(USERS):
            client.create(top, f"u{number}", "user")
        kit = client.create("/", "kit", "user", {"Std-uid": "kit"}).id
        client.set_password(kit, PASSWORD)
        client.set_policy("/", PolicyRules(lockout_failures=1))
        monkeypatch.setattr(large_write.LargeWrite, "advance", stall)
        done = pool.submit(client.delete, top)
        try:
            assert begun.wait(30)
            with pytest.raises(Unauthorized):
                guesser.login("kit", "guess")
            is_under_way = node._portal.call(report)
        finally:
            resumed.set()
        done.result()
        assert is_under_way
        deadline = time.monotonic() + 30
        while not any(entry.action == "lock-out" for entry in client.audit(object=kit)):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        client.journal()  # which raises the alarm, for the next reader
        assert "history-flood" in [alarm.kind for alarm in client.alarms()]
