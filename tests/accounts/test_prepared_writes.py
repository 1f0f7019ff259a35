"""What one write has worked out for the next must not outlast the rights, schema or tree."""

from tests.accounts.company import OU, outcome
from tests.core.harness import SCHEMA
from ud_proto.directory.creation import create
from ud_proto.naming import MAX_TREE_DEPTH

WRITER, PHONE = "/Sales/writer", "Std-telephoneNumber"


def test_a_repeated_create_is_judged_by_the_rights_of_its_moment(c):
    writer = c.signed_in(WRITER)

    def made(name, **more):
        return outcome(writer.create, f"/Sales/{name}", Std_telephoneNumber="1", **more)

    assert made("a") == made("b") == "ok"
    c.hide(PHONE)
    assert made("c") == "forbidden"
    c.hide(PHONE, WRITER)
    assert made("c") == "ok"
    c.create("/Sales/d", Std_telephoneNumber="1", Std_uidNumber="7")
    assert made("e", Std_uidNumber="8") == "forbidden"
    c.edit("/Sales", "Std-writers", remove=[c.id(WRITER)])
    assert made("f") == "no-such-object"


def test_a_repeated_create_is_judged_by_the_schema_of_its_moment(c):
    facet = c.add_attribute("badge")
    c.put(c.create("/a", Acme_badge="1"), "Acme-badge", [])
    c.delete(f"{SCHEMA}/Acme/badgeOn")
    assert outcome(c.create, "/b", Acme_badge="1") == "attribute-not-permitted"
    c.delete(facet)
    c.delete(f"{SCHEMA}/Acme/badge")
    assert outcome(c.create, "/b", Acme_badge="1") == "unknown-attribute"


def test_a_bare_text_is_checked_as_a_list_of_one_is(c):
    with c.node.transaction(c.now) as tx:
        root = c.store.entries[c.id("/")]
        create(tx, root, "a", "user", {"surname": "Ünal", "Std-uidNumber": "007", "email": "A@b"})
    assert [c.values("/a", name) for name in ("surname", "Std-uidNumber")] == [["Ünal"], ["7"]]
    c.edit("/a", "email", remove=["a@B"])
    assert c.values("/a", "email") == []


def test_a_move_changes_what_its_subtree_is_within(c):
    writer = c.signed_in(WRITER)
    c.grant("writers", WRITER, "/")
    deep = c.create("/Sales/Team/deep")
    writer.put(deep, "surname", "a")
    c.move("/Sales/Team", parent="/Configuration")
    assert outcome(writer.put, deep, "surname", "b") == "forbidden"
    c.move("/Configuration/Team", parent="/HR")
    assert outcome(writer.put, deep, "surname", "b") == "ok"


def test_a_move_changes_how_deep_its_subtree_is(c):
    path = "/HR"
    for _ in range(MAX_TREE_DEPTH - 3):
        c.create(path := f"{path}/a", OU)
    c.create(f"{path}/a", OU)
    leaf = c.id(f"{path}/a")
    child = {"name": "x", "class": "user"}
    c.delete(c.call("POST", f"objects/{leaf}/children", child)["id"])
    c.move("/HR", parent="/Sales")
    assert outcome(c.call, "POST", f"objects/{leaf}/children", child) == "too-large"
