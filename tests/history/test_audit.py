import pytest

from tests.accounts.company import outcome
from tests.core.harness import DAY, SCHEMA
from tests.history.harness import historied_company
from ud_proto.history import retention
from ud_proto.history.retention import retention_us
from ud_proto.wal import load_snapshot, snapshot_pieces
from ud_server.errors import StartupError
from ud_server.history.database import verify_history

KIT, WRITER, STAFF = "/Sales/kit", "/Sales/writer", "/Groups/staff"
HASH = "{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g="


def values(entry):
    return [
        (v["attribute"], v["old"], v["new"]) for c in entry["changes"] for v in c.get("values", ())
    ]


def expire(c):
    c.history.catch_up()
    c.history.archive.expire(c.now.wall_us, c.node.running_us(c.now), retention_us(c.store))


def test_a_page_of_large_values_ends_early_and_the_next_ones_have_the_rest(c):
    for letter in "abcde":
        c.put(KIT, "description", letter * 600_000)
    first = c.call("GET", f"audit?object={c.id(KIT)}")
    rest = c.call("GET", f"audit?object={c.id(KIT)}&cursor={first['next']}")
    written = [
        [new[0] for entry in page["entries"] for _, _, new in values(entry) if new]
        for page in (first, rest)
    ]
    assert written == [["e", "d"], ["c", "b"]]


def test_every_node_tells_who_changed_what_from_what_and_where(c):
    c.put(KIT, "displayName", "Kit")
    other = c.replica()
    other.wait(5)
    key = other.key(WRITER)
    other.holding(key["key"]).put(KIT, "displayName", "Kitty")
    c.meet(other)
    assert c.audit() == other.audit()
    entry = c.audit(f"object={c.id(KIT)}")[-1]
    assert values(entry) == [("displayName", "Kit", "Kitty")]
    assert (entry["actor"]["path"], entry["node"]["id"]) == (WRITER, other.node.machine_id)
    assert (entry["interface"], entry["via"], entry["key"]) == ("http", "key", key["id"])
    assert c.audit(f"actor={c.id(WRITER)}") == c.audit(f"change={entry['id']}") == [entry]


def test_a_change_of_expiry_reads_as_one_and_a_deletion_shows_under_the_groups(c):
    c.join(STAFF, KIT, hours=8)
    kit = c.id(KIT)
    c.delete(KIT)
    *_, timed, deleted = (entry["changes"][0] for entry in c.audit(f"object={c.id(STAFF)}"))
    (value,) = timed["values"]
    assert not timed.get("links") and (value["old"], value["new"]) == (kit, kit)
    assert not value.get("oldMeta") and value["newMeta"] == {"expiry": [c.in_hours(8)]}
    assert (deleted["kind"], deleted["object"]["path"]) == ("deleted", KIT)
    assert [group["path"] for group in deleted["groups"]] == [STAFF]


def test_it_holds_no_secret(tmp_path):
    c = historied_company(path := tmp_path / "history")
    c.put(KIT, "Std-password", HASH)
    other = c.replica()
    other.put(KIT, "Std-password", HASH.replace("W6", "X7"))
    c.put(KIT, "Std-password", HASH.replace("W6", "Y8"))
    c.key(KIT)
    c.meet(other)
    (stored_key,) = c.store.entries[c.id(KIT)].values(c.store.ids["Std-apiKey"])
    written = [value for entry in c.audit(f"object={c.id(KIT)}") for value in values(entry)]
    assert written.count(("Std-password", "", "")) == 2
    assert c.call("GET", "journal")[-1]["lost"]["attribute"] == "Std-password"
    assert HASH[7:].encode() not in path.read_bytes()
    assert stored_key.encode() not in path.read_bytes()


def test_a_delegate_sees_only_what_it_may_read_today(c):
    c.put("/HR/hana", "displayName", "Hana's own")
    c.put(KIT, "Std-title", "a hidden title")
    c.put(KIT, "displayName", "a plain name")
    c.delete(c.id(KIT))
    reader = c.signed_in("/Sales/reader")
    assert "a hidden title" in str(reader.audit())
    c.call("PATCH", "schema/attributes/Std-title", {"hidden": True})
    seen = str(reader.audit())
    assert "a plain name" in seen
    assert not any(text in seen for text in ("hana", "Hana", "title", "staff", c.id(STAFF)))
    assert reader.audit(f"object={c.id(STAFF)}") == reader.audit(f"object={c.id('/HR')}") == []
    c.put("/Sales", "Std-readers", [])
    assert {x["object"]["path"] for e in reader.audit() for x in e["changes"]} == {"/Sales/reader"}
    assert outcome(reader.call, "GET", "journal") == "forbidden"


def test_a_lost_write_is_listed_once_on_every_node_with_both_sides(c):
    other = c.replica()
    c.signed_in(WRITER).put(KIT, "displayName", "lost")
    other.wait(5)
    other.signed_in("/Sales/admin").put(KIT, "displayName", "won")
    c.meet(other)
    journal = c.call("GET", "journal")
    assert journal == other.call("GET", "journal") == c.replica().call("GET", "journal")
    (lost,) = (entry["lost"] for entry in journal)
    assert [
        (s["value"], s["actor"]["path"], s["node"]["id"]) for s in (lost["loser"], lost["winner"])
    ] == [
        ("lost", WRITER, c.node.machine_id),
        ("won", "/Sales/admin", other.node.machine_id),
    ]


def test_an_alarm_shows_everywhere_outlasts_a_flood_and_is_acknowledged_once(c):
    other, third = c.replica(), c.replica()
    with c.node.bookkeeping(c.now) as tx:
        tx.alarm("example", "look at this")
        for number in range(10_500):
            tx.journal("write-discarded", f"conflict {number}")
    other.history.copy_from(c.history)
    (alarm,) = other.call("GET", "alarms")
    assert (alarm["detail"], alarm["node"]["id"]) == ("look at this", c.node.machine_id)
    assert [e["id"] for e in other.call("GET", "journal?kind=example")] == [alarm["id"]]
    other.call("DELETE", "alarms")
    with c.node.bookkeeping(c.now) as tx:
        tx.alarm("example", "a later one")
    c.history.copy_from(other.history)
    third.history.copy_from(c.history)
    for node in c, third:
        assert [alarm["detail"] for alarm in node.call("GET", "alarms")] == ["a later one"]


@pytest.mark.parametrize("how", ["shred", "harden"])
def test_an_erasure_reaches_every_byte_and_whatever_arrives_later(tmp_path, how):
    c = historied_company(path := tmp_path / "history")
    guid = c.create("/Sales/Zanzibar", email="zanzibar@example.org")
    c.join(STAFF, guid)
    stale = c.replica()
    stale.put(guid, "displayName", "Zanzibar, while cut off")
    for number in range(150):
        c.put(guid, "description", f"zanzibar {number}" + "." * (number * 61 % 5000))
        c.put(KIT, "description", f"kept {number}")
    c.move(guid, "Zanzibar II")
    c.history.catch_up()
    assert b"anzibar" in path.read_bytes()
    if how == "shred":
        c.shred(guid)
    else:
        c.delete(guid)
        c.wait(31 * DAY)
        c.call("POST", "gc")
    c.history.copy_from(stale.history)
    stale.history.copy_from(c.history)
    assert [file.name for file in tmp_path.iterdir()] == ["history"]
    assert b"anzibar" not in path.read_bytes() and b"kept 7" in path.read_bytes()
    assert b"anzibar" not in stale.history.archive.db.serialize()
    assert len(c.audit(f"object={guid}")) > 150
    assert (guid in str(c.audit(f"object={c.id(STAFF)}"))) == (how == "harden")
    assert verify_history(path) > 300


def test_shredding_a_definition_erases_its_values(c):
    c.create(f"{SCHEMA}/Acme", "schemaNamespace")
    definition = c.define("Acme/badge")
    facet = c.create(f"{SCHEMA}/Acme/badged", "facetDefinition", attributes=definition)
    c.put(KIT, "attachedFacets", facet)
    c.put(KIT, "Acme-badge", "zanzibar")
    c.put(KIT, "Acme-badge", [])
    c.put(KIT, "attachedFacets", [])
    assert "zanzibar" in str(c.audit())
    c.shred(f"{SCHEMA}/Acme")
    c.history.catch_up()
    assert b"zanzibar" not in c.history.archive.db.serialize()


def test_only_age_removes_an_event_and_a_clock_that_jumps_ages_nothing(c):
    with c.node.bookkeeping(c.now) as tx:
        tx.alarm("example", "nobody has seen this")
    expire(c)
    everything = c.audit()
    c.now = c.now._replace(wall_us=c.now.wall_us + 900 * DAY * 10**6)
    expire(c)
    assert c.audit() == everything
    c.now = c.now._replace(wall_us=c.now.wall_us - 900 * DAY * 10**6)
    c.wait(399 * DAY)
    c.put(KIT, "displayName", "recent")
    expire(c)
    assert c.audit()[:-1] == everything
    c.wait(2 * DAY)
    expire(c)
    assert [values(entry) for entry in c.audit()] == [[("displayName", None, "recent")]]
    assert c.call("GET", "audit")["dropped"] >= len(everything) and c.call("GET", "alarms")
    assert outcome(c.put, "/Configuration", "Std-historyRetention", "0") == "syntax-violation"
    c.put("/Configuration", "Std-historyRetention", str(DAY))
    expire(c)
    assert len(c.audit()) == 1
    before = c.history.summary.bytes
    c.history.archive.shrink()
    assert c.history.summary.bytes < before and len(c.audit()) == 1


def test_a_flood_is_reported_at_each_doubling_and_pushes_nothing_out(c, monkeypatch):
    before, writer, floods = c.audit(), c.signed_in(WRITER), []
    monkeypatch.setattr(retention, "FLOOD_BYTES_PER_DAY", 100_000)
    for number in range(15):
        writer.put(KIT, "description", f"{number:5000}")
        floods += c.history.feed(c.store, c.node.take_log())
    assert [(actor, size // 100_000) for actor, size in floods] == [
        (c.id(WRITER), 1),
        (c.id(WRITER), 2),
    ]
    assert c.audit()[: len(before)] == before


def test_verify_finds_a_changed_value(tmp_path):
    c = historied_company(path := tmp_path / "history")
    c.put(KIT, "displayName", "genuine")
    c.history.catch_up()
    path.write_bytes(path.read_bytes().replace(b"genuine", b"altered"))
    with pytest.raises(StartupError, match="checksum"):
        verify_history(path)


def test_a_node_whose_memory_was_put_back_loses_neither_branch(c):
    peer, third = c.replica(), c.replica()
    image = (
        b"".join(snapshot_pieces(c.store, 1)),
        c.node.log_position,
        c.history.archive.db.serialize(),
    )
    told = dict(c.node.heads_told)
    c.put(KIT, "displayName", "before the revert")
    c.meet(peer)
    c.node.store, c.node.log_position = load_snapshot(image[0], 1), image[1]
    c.history.archive.db.deserialize(image[2])
    c.shared["replicator"], c.node.heads_told = None, told
    c.wait(5)
    c.put(KIT, "surname", "after the revert")
    c.put(KIT, "givenName", "and more")
    third.history.copy_from(c.history)
    for one, other in (c, peer), (peer, third), (c, peer):
        one.meet(other)
    assert c.store.state.forked and c.audit() == peer.audit() == third.audit()
    written = [new for entry in c.audit()[-3:] for _, _, new in values(entry)]
    assert written == ["before the revert", "after the revert", "and more"]
