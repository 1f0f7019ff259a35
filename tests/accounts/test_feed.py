import json

import pytest

from tests.accounts.company import OU, outcome
from tests.core.harness import DAY
from ud_proto.access import feed_view
from ud_proto.api.dispatch import Pending
from ud_proto.api.routes import feed
from ud_proto.steps import AwaitChange
from ud_proto.wal import load_snapshot, snapshot_pieces

KIT = "/Sales/kit"


class Follower:
    def __init__(self, caller, since="now"):
        self.caller, self.cursor = caller, since
        if since == "now":
            self.read()

    def read(self, limit=1000):
        seen, more = [], True
        while more:
            page = self.caller.call("GET", f"changes?since={self.cursor}&limit={limit}")
            seen += [(change["kind"], change["path"]) for change in page["changes"]]
            self.cursor, more = page["next"], page["more"]
        return seen


def test_each_kind_of_change_shows_across_restarts(c):
    follower, guid = Follower(c), c.create("/new")
    assert follower.read() == [("created", "/new")]
    for change, expected in [
        (lambda: c.put(guid, "displayName", "New"), [("changed", "/new")]),
        (lambda: c.key(guid), []),
        (lambda: c.move(guid, "newer"), [("moved", "/newer")]),
        (lambda: c.delete(guid), [("deleted", "/newer")]),
        (lambda: c.restore(guid), [("restored", "/newer")]),
        (lambda: c.shred(guid), [("shredded", None)]),
    ]:
        change()
        c.restart()
        assert follower.read() == expected


def test_pages_of_any_size_give_the_same_changes(c, monkeypatch):
    reader = c.signed_in("/Sales/reader")
    whole = Follower(reader, "").read()
    assert {path for _, path in whole} == {
        hit["path"] for hit in reader.call("GET", "search")["objects"]
    }
    monkeypatch.setattr(feed, "MAX_CHANGES_PER_PAGE", 7)
    assert Follower(reader, "").read(limit=1) == Follower(reader, "").read() == whole
    first = reader.call("GET", "changes")["changes"][0]
    assert Follower(reader, first["cursor"]).read() == whole[1:]


def test_a_cursor_from_before_a_purge_is_refused_but_a_new_reader_is_not(c):
    stale, current = Follower(c), Follower(c)
    c.delete(KIT)
    current.read()
    c.wait(181 * DAY)
    c.call("POST", "gc")
    assert outcome(stale.read) == "cursor-expired"
    assert outcome(current.read) == "ok"
    assert ("created", "/HR/hana") in Follower(c, "").read(limit=5)
    assert outcome(Follower(c, "17").read) == "bad-request"


def test_a_cursor_ahead_of_a_reverted_disk_is_refused(c):
    copy = b"".join(snapshot_pieces(c.store, 1))
    earlier = Follower(c)
    c.create("/lost")
    ahead = Follower(c)
    c.boot(load_snapshot(copy, 1))
    for name in ("/a", "/b"):
        c.create(name, OU)
    assert outcome(ahead.read) == "cursor-expired"
    assert earlier.read() == [("created", "/a"), ("created", "/b")]


def poll(caller):
    pending = caller.api.handle(caller.request("GET", "changes?since=now&wait=30"), caller.now)
    assert pending.step == AwaitChange(caller.node.log_position, 30_000_000)
    return pending


def test_a_long_poll_sleeps_through_hidden_changes_and_answers_once_durable(c):
    pending = poll(c.signed_in("/Sales/reader"))
    c.put("/HR/hana", "displayName", "Hana")
    c.wait(10)
    pending = pending.resume(None, c.now)
    assert pending.step == AwaitChange(c.node.log_position, 20_000_000)
    c.put(KIT, "displayName", "Kit")
    pending = pending.resume(None, c.now)
    assert pending.step.after_position == c.node.log_position - 1
    changes = json.loads(pending.resume(None, c.now).body)["changes"]
    assert [change["path"] for change in changes] == [KIT]


def test_a_long_poll_follows_its_account(c):
    demoted, disabled = poll(c.signed_in("/Sales/reader")), poll(c.signed_in("/Sales/writer"))
    c.put("/Sales", "Std-readers", [])
    c.put("/Sales/writer", "Std-disabled", "true")
    assert disabled.resume(None, c.now).status == 401
    while isinstance(demoted, Pending):
        demoted = demoted.resume(None, c.now)
    assert demoted.status == 410


def test_a_chosen_guid_is_a_creation_in_feed_and_audit_after_a_purge(c):
    c.delete("/HR/hana")
    c.wait(200 * 86_400)
    c.call("POST", "gc")
    cursor, guid = c.call("GET", "changes?since=now")["next"], "1" * 8 + c.id(KIT)[8:]
    create = {"op": "create", "parent": "/", "name": "g", "class": "group", "id": guid}
    members = {"attributes": {"member": [{"value": c.id(KIT)}]}}
    c.call("POST", "batch", {"operations": [create | members]})
    assert [e["kind"] for e in c.call("GET", f"changes?since={cursor}")["changes"]] == ["created"]
    (audited,) = c.call("GET", "audit?limit=1")["entries"][0]["changes"]
    assert audited["kind"] == "created" and len(audited["links"]) == 1
    c.delete(guid)
    c.restore(guid)
    assert c.call("GET", f"changes?since={cursor}")["changes"][-1]["kind"] == "restored"


def following(c):
    c.create("/Sales/Desk", OU), c.create("/Sales/Desk/tom")
    return Follower(c.signed_in("/Sales/reader"))


def check_starts_again(follower):
    assert outcome(follower.read) == outcome(follower.read) == "cursor-expired"
    paths = {path for kind, path in Follower(follower.caller, "").read(2) if kind != "deleted"}
    assert paths == {hit["path"] for hit in follower.caller.call("GET", "search")["objects"]}


@pytest.mark.parametrize("memory", ["kept", "restarted", "overrun"])
@pytest.mark.parametrize("moved", [KIT, "/Sales/Desk"])
def test_a_reader_starts_again_once_something_is_moved_out_of_its_view(
    c, monkeypatch, moved, memory
):
    follower, admin, guid = following(c), Follower(c), c.id(moved)
    if memory == "overrun":
        monkeypatch.setattr(feed_view, "MAX_MOVES_KEPT", 1)
    c.move(guid, parent="/HR"), c.move(guid, parent="/Groups"), c.delete(guid)
    if memory == "restarted":
        c.restart()
        follower.caller = c.signed_in("/Sales/reader")
    check_starts_again(follower)
    assert admin.read()


def test_a_move_out_is_not_missed_between_pages(c):
    reader = following(c).caller
    cursor = reader.call("GET", "changes?limit=1000")["changes"][-2]["cursor"]
    c.move(KIT, parent="/HR")
    check_starts_again(Follower(reader, cursor))


def test_moves_that_take_nothing_from_a_reader_leave_its_cursor_good(c):
    c.grant("readers", "/Sales/reader", "/Groups")
    follower = following(c)
    c.move("/HR/hana", parent="/"), c.move("/hana", "hannah")
    steps = [{"op": "move", "id": c.id(KIT), "parent": "/HR"}, {"op": "delete", "id": "/nobody"}]
    assert outcome(c.call, "POST", "batch", {"operations": steps}) == "no-such-object"
    assert follower.read() == []
    c.move(KIT, parent="/Groups"), c.move("/hannah", parent="/Sales")
    assert follower.read() == [("moved", "/Groups/kit"), ("moved", "/Sales/hannah")]
    c.create("/HR/new"), c.restart()
    follower.caller = c.signed_in("/Sales/reader")
    assert follower.read() == []


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c.put("/Sales", "Std-readers", []),
        lambda c: c.grant("readers", "/Sales/reader", "/"),
        lambda c: c.wait(2 * 3600),
        lambda c: c.hide("displayName"),
    ],
)
def test_a_reader_starts_again_once_its_rights_differ(c, change):
    c.grant("readers", "/Sales/reader", "/HR", hours=1)
    follower = following(c)
    change(c)
    check_starts_again(follower)


def test_a_reader_starts_again_once_a_merge_orphans_what_it_saw(c):
    follower, other = following(c), c.replica()
    c.create("/Sales/Desk/late")
    follower.read(), other.delete("/Sales/Desk"), c.sync(other)
    check_starts_again(follower)
