import pytest

from tests.accounts.company import outcome
from ud_proto.access.uniqueness import is_withheld

KIT, HANA = "/Sales/kit", "/HR/hana"


def test_passwords_and_keys_work_on_every_node_and_tokens_on_one(c):
    c.set_password(KIT, "secret heron quilt")
    key, kit = c.key(KIT), c.login("kit", "secret heron quilt")
    other = c.replica()
    assert other.login("kit", "secret heron quilt").works() and other.holding(key["key"]).works()
    assert not other.holding(kit.token).works()
    c.call("DELETE", f"objects/{c.id(KIT)}/keys/{key['id']}")
    c.sync(other)
    assert not other.holding(key["key"]).works()


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c.put(KIT, "Std-disabled", "true"),
        lambda c: c.put(KIT, "Std-accountExpires", c.in_hours(-1)),
        lambda c: c.set_password(KIT, "new heron quilt"),
        lambda c: c.delete("/Sales"),
        lambda c: c.shred(KIT),
    ],
)
def test_a_token_ends_as_the_change_arrives(c, change):
    other = c.replica()
    kit = other.signed_in(KIT)
    change(c)
    assert kit.works()
    c.sync(other)
    assert not kit.works()


def test_a_grant_ends_as_its_removal_arrives(c):
    other = c.replica()
    reader = other.signed_in("/Sales/reader")
    assert outcome(reader.get, KIT) == "ok"
    c.put("/Sales", "Std-readers", [])
    c.sync(other)
    assert outcome(reader.get, KIT) == "no-such-object"


def test_the_later_security_change_beats_several_earlier_ones(c):
    other = c.replica()
    for password, disabled in (("one heron quilt", "true"), ("two heron quilt", "false")):
        other.set_password(KIT, password)
        other.put(HANA, "Std-disabled", disabled)
    c.wait(5)
    c.set_password(KIT, "reset heron quilt")
    c.put(HANA, "Std-disabled", "true")
    c.sync(other)
    assert other.login("kit", "reset heron quilt").works()
    assert other.values(HANA, "Std-disabled") == ["true"]
    assert (
        "ARGON2" not in (c.send("GET", "journal").body + other.send("GET", "journal").body).decode()
    )


def test_one_login_given_twice_signs_nobody_in_until_it_is_settled(c):
    other = c.replica()
    for node, path in ((c, "/Sales/sam"), (other, "/HR/sam")):
        node.set_password(node.create(path, Std_uid="sam"), "welcome heron quilt")
    c.sync(other)
    for node in (c, other):
        assert outcome(node.login, "sam", "welcome heron quilt") == "unauthorized"
        flagged = node.send("GET", "conflicts").body.decode()
        assert node.id("/Sales/sam") in flagged and node.id("/HR/sam") in flagged
    c.put("/HR/sam", "Std-uid", "sam2")
    assert c.login("sam", "welcome heron quilt").call("GET", "whoami")["path"] == "/Sales/sam"


def test_cut_off_nodes_allocate_different_ids_and_a_collision_withholds_the_later(c):
    other, numbers = c.replica(), set()
    for node, unit in ((c, "/Sales"), (other, "/HR")):
        for n in range(100):
            numbers.add(
                node.call("POST", f"objects/{node.create(f'{unit}/u{n}')}/posix")["uidNumber"]
            )
    assert len(numbers) == 200
    other.put(HANA, "Std-uidNumber", "5000")
    c.wait(1)
    c.put(KIT, "Std-uidNumber", "5000")
    c.sync(other)
    for node in (c, other):
        entries = [node.store.entries[node.id(path)] for path in (HANA, KIT)]
        assert [is_withheld(node.store, e, "Std-uidNumber", "5000") for e in entries] == [
            False,
            True,
        ]
        assert c.id(KIT) in node.send("GET", "conflicts").body.decode()


def test_an_orphan_inherits_only_the_roots_grants(c):
    c.grant("readers", HANA, "/LostAndFound")
    other = c.replica()
    orphan = other.create("/Sales/Team/new")
    c.delete("/Sales/Team")
    c.sync(other)
    assert c.get(orphan)["orphaned"]
    hana = c.signed_in(HANA)
    assert outcome(c.signed_in("/Sales/admin").get, orphan) == "no-such-object"
    assert outcome(hana.get, orphan) == "no-such-object"
    assert hana.call("GET", f"objects/{c.id('/LostAndFound')}/children") == []
    assert hana.call("GET", f"objects/{c.id('/LostAndFound')}/subtree")["alive"] == 1
    assert not hana.get("/LostAndFound")["hasChildren"]
    c.grant("writers", KIT, "/")
    c.signed_in(KIT).move(orphan, parent="/HR")


def test_the_feed_has_replicated_changes_and_the_audit_only_local_ones(c):
    other = c.replica()
    cursor = other.call("GET", "changes?since=now")["next"]
    c.put(KIT, "displayName", "Kit")
    c.sync(other)
    (change,) = other.call("GET", f"changes?since={cursor}")["changes"]
    assert (change["path"], change["attributes"]) == (KIT, ["displayName"])
    assert outcome(c.call, "GET", f"changes?since={cursor}") == "cursor-expired"
    assert other.call("GET", "audit")["entries"] == []
