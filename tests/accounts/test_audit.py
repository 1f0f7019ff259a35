from msgspec import msgpack

from tests.accounts.company import outcome
from ud_proto.store import audit
from ud_proto.wal import load_snapshot, snapshot_pieces

KIT, WRITER = "/Sales/kit", "/Sales/writer"


def entries(c, query=""):
    found, cursor = [], ""
    while cursor is not None:
        page = c.call("GET", f"audit?limit=2&cursor={cursor}&{query}")
        found, cursor = found + page["entries"], page["next"]
    return found


def test_it_says_who_changed_what_and_when(c):
    c.wait(60)
    writer, since = c.signed_in(WRITER), c.in_hours(0)
    group = writer.create("/Sales/g", "group", member=c.id(KIT))
    writer.put(group, "description", ["one", "two"])
    writer.put(group, "member", [])
    writer.move(group, parent="/Sales/Team")
    assert outcome(writer.delete, "/Sales/boss") == "forbidden"
    writer.delete(group)
    writer.restore(group)
    mine = entries(c, f"actor={c.id(WRITER)}")[::-1]
    assert mine == entries(c, f"since={since}")[::-1] == entries(c, f"object={group}")[::-1]
    assert {entry["actor"]["path"] for entry in mine} == {WRITER} and mine[0]["at"] == since
    assert [entry["action"] for entry in mine] == [
        "create",
        "put",
        "put",
        "move",
        "delete",
        "restore",
    ]
    created, described, emptied, moved, deleted, restored = (e["changes"][0] for e in mine)
    link = {"attribute": "member", "target": {"id": c.id(KIT), "path": KIT}}
    assert (created["kind"], created["links"]) == ("created", [{**link, "added": True}])
    assert described["attributes"] == ["description"]
    assert emptied["links"] == [{**link, "added": False}]
    assert moved["parent"]["path"] == "/Sales/Team"
    assert (deleted["kind"], restored["kind"]) == ("deleted", "restored")
    assert mine[2] in entries(c, f"object={c.id(KIT)}")


def test_it_survives_replay_and_snapshots(c):
    c.signed_in(WRITER).put(KIT, "displayName", "Kit")
    before = entries(c)
    assert [entry["number"] for entry in before] == list(range(len(before), 0, -1))
    c.restart()
    assert entries(c) == before
    c.boot(load_snapshot(b"".join(snapshot_pieces(c.store, 2)), 2))
    assert entries(c) == before


def test_a_shred_leaves_nothing_in_it_to_erase(c):
    guid = c.create("/Sales/Zanzibar", Std_uid="zanzibar", email="zanzibar@example.org")
    c.signed_in(guid).key(guid, name="zanzibar")
    c.put(guid, "email", [])
    c.move(guid, "Zanzibar II")
    assert b"anzibar" not in msgpack.encode(list(c.store.audit.records))
    c.shred(guid)
    history = entries(c, f"object={guid}")
    assert len(history) == 5 and "anzibar" not in str(history)


def test_it_is_bounded_and_says_how_much_it_dropped(c, monkeypatch):
    monkeypatch.setattr(audit, "MAX_AUDIT_BYTES", 1000)
    for n in range(30):
        c.put(KIT, "displayName", str(n))
    kept = entries(c)
    assert 5 < len(kept) < 30
    assert c.call("GET", "audit")["dropped"] == kept[0]["number"] - len(kept)
    c.restart()
    assert entries(c) == kept


def test_a_flood_pushes_out_only_its_author_and_what_is_old(c, monkeypatch):
    def flood():
        writer = c.signed_in(WRITER)
        for n in range(audit.MAX_AUDIT_BYTES // 80):  # a record is larger than that
            writer.put(KIT, "displayName", str(n))

    before = entries(c)
    monkeypatch.setattr(audit, "MAX_AUDIT_BYTES", 3 * sum(map(len, c.store.audit.records)))
    flood()
    kept = entries(c)
    assert kept[-len(before) :] == before and c.call("GET", "audit")["dropped"] > 0
    c.restart()
    c.boot(load_snapshot(b"".join(snapshot_pieces(c.store, 2)), 2))
    assert entries(c) == kept
    c.wait(31 * 86_400)
    flood()
    assert {entry["actor"]["path"] for entry in entries(c)} == {WRITER}
