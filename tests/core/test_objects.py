import pytest

from tests.core.harness import SCHEMA, Directory, refusal
from ud_proto.naming import MAX_TREE_DEPTH

NOBODY = "00000000-0000-4000-8000-000000000000"


def test_a_new_object_shows_its_derived_names(d):
    d.create("/Sales", "organizationalUnit")
    d.create("/Sales/Unit, Test", givenName="Test")
    user = d.get("/sales/UNIT, TEST")
    assert (user["dn"], user["path"]) == (r"CN=Unit\, Test,OU=Sales", "/Sales/Unit, Test")
    assert user["parent"] == d.id("/Sales")
    assert d.get("/Sales")["hasChildren"]
    root = d.get("/")
    assert (root["dn"], root["path"], root["parent"], root["name"]) == ("", "/", None, "")


def test_children_come_in_caseless_order_however_many(d):
    unit = d.create("/Big", "organizationalUnit")
    names = [f"{'aB'[n % 2]}{n:04}" for n in range(2500)]
    for start in range(0, len(names), 1000):
        creates = [
            {"op": "create", "parent": unit, "name": name, "class": "user"}
            for name in names[start : start + 1000]
        ]
        d.call("POST", "batch", {"operations": creates})
    listed = [child["name"] for child in d.call("GET", f"objects/{unit}/children")]
    assert listed == sorted(names, key=str.lower)


def test_renaming_a_container_is_one_write(d):
    d.create("/Old", "organizationalUnit")
    user = d.create("/Old/u")
    group = d.create("/g", "group", member=user)
    before = d.store.state.usn
    d.move("/Old", "New")
    assert d.store.state.usn == before + 1
    assert d.attribute(group, "member")["values"][0]["refPath"] == "/New/u"


def test_a_rename_may_change_only_case(d):
    d.create("/kit")
    assert d.move("/kit", "Kit")["placement"]["version"] == 2
    assert d.move("/kit", "Kit")["placement"]["version"] == 2


@pytest.mark.parametrize(
    ("attempt", "code"),
    [
        (lambda d: d.create("/A/STRASSE", "group"), "name-in-use"),
        (lambda d: d.create("/ padded"), "invalid-name"),
        (lambda d: d.create("/n", "nothing"), "unknown-class"),
        (lambda d: d.create("/n", "domainRoot"), "class-not-instantiable"),
        (lambda d: d.create("/n", colour="red"), "unknown-attribute"),
        (lambda d: d.create("/n", mail="a@example.org"), "unknown-attribute"),
        (lambda d: d.create("/n", "group", givenName="x"), "attribute-not-permitted"),
        (lambda d: d.create("/n", Std_password="x"), "attribute-not-permitted"),
        (lambda d: d.create("/n", surname=["a", "b"]), "single-valued"),
        (lambda d: d.create("/n", email=["a@x", "A@X"]), "duplicate-value"),
        (lambda d: d.create("/n", email="a@x", EMAIL="b@x"), "duplicate-value"),
        (lambda d: d.create("/n", "group", member=NOBODY), "syntax-violation"),
        (lambda d: d.create("/n", description="x" * (2**20 + 1)), "syntax-violation"),
        (lambda d: d.create("/n", attachedFacets=d.id("/A")), "unknown-facet"),
        (lambda d: d.create("/n", email={"value": "a", "meta": {"x": ["1"]}}), "illegal-meta-key"),
        (lambda d: d.get(NOBODY), "no-such-object"),
        (lambda d: d.get("nonsense"), "bad-object-id"),
        (lambda d: d.move("/A", parent="/A/Straße"), "would-create-cycle"),
        (lambda d: d.move("/A", parent="/A"), "would-create-cycle"),
        (lambda d: d.move("/A", parent=SCHEMA), "invalid-schema-placement"),
        (lambda d: d.move("/", "top"), "root-is-protected"),
        (lambda d: d.delete("/"), "root-is-protected"),
        (lambda d: d.shred("/LostAndFound"), "system-object-protected"),
        (lambda d: d.move("/Configuration", "C"), "system-object-protected"),
        (lambda d: d.call("GET", "nothing"), "not-found"),
        (lambda d: d.call("DELETE", "root"), "method-not-allowed"),
        (lambda d: d.call("GET", "path/%ff"), "bad-request"),
        (lambda d: d.call("POST", "batch", {}, {"content-type": "a/b"}), "unsupported-media-type"),
    ],
)
def test_a_refusal_has_its_code_and_writes_nothing(d, attempt, code):
    d.create("/A", "organizationalUnit")
    d.create("/A/Straße", "organizationalUnit")
    before = d.store.state.usn, d.node.log_position
    assert refusal(attempt, d).code == code
    assert (d.store.state.usn, d.node.log_position) == before


def test_the_tree_has_a_depth_limit():
    d = Directory(bare=True)
    parent, body = d.id("/"), {"name": "n", "class": "organizationalUnit"}
    for _ in range(MAX_TREE_DEPTH):
        parent = d.call("POST", f"objects/{parent}/children", body)["id"]
    assert refusal(d.call, "POST", f"objects/{parent}/children", body).code == "too-large"


def chain(d, name, levels):
    guids, body = [d.id("/")], {"name": name, "class": "organizationalUnit"}
    for _ in range(levels):
        guids.append(d.call("POST", f"objects/{guids[-1]}/children", body)["id"])
    return guids[1:]


def test_a_move_counts_the_levels_that_it_brings():
    d = Directory(bare=True)
    deep, branch = chain(d, "deep", MAX_TREE_DEPTH - 2), chain(d, "branch", 3)
    move = ("PATCH", f"objects/{branch[0]}")
    assert refusal(d.call, *move, {"parent": deep[-1]}).code == "too-large"
    d.call(*move, {"parent": deep[-2]})
    assert d.call("GET", f"objects/{branch[-1]}")["path"].count("/") == MAX_TREE_DEPTH


def test_a_restore_counts_the_levels_that_it_brings():
    d = Directory(bare=True)
    deep, branch = chain(d, "deep", MAX_TREE_DEPTH - 2), chain(d, "branch", 3)
    d.call("DELETE", f"objects/{branch[1]}")
    d.call("PATCH", f"objects/{branch[0]}", {"parent": deep[-1]})
    restore = f"objects/{branch[1]}/restore"
    assert refusal(d.call, "POST", f"{restore}?subtree=true").code == "too-large"
    assert d.call("POST", restore)["path"].count("/") == MAX_TREE_DEPTH


def test_if_match_refuses_a_stale_write(d):
    user = d.create("/u")
    etag = dict(d.send("GET", f"objects/{user}").headers)["etag"]
    request = ("PUT", f"objects/{user}/attributes/surname", {"values": [{"value": "One"}]})
    reply = d.call(*request, {"if-match": etag, "prefer": "return=minimal"})
    assert reply == {"id": user, "usnChanged": d.store.state.usn}
    assert refusal(d.call, *request, {"if-match": etag}).code == "precondition-failed"


def test_a_batch_sees_its_own_writes_and_fails_as_one(d):
    kept = d.create("/kept", surname="Before")
    operations = [
        {"op": "create", "parent": "/", "name": "Lab", "class": "organizationalUnit"},
        {"op": "put", "id": kept, "attribute": "surname", "values": [{"value": "After"}]},
        {"op": "move", "id": kept, "parent": "/Lab"},
        {"op": "delete", "id": "/Lab"},
    ]
    before = d.get(kept)
    refused = refusal(d.call, "POST", "batch", {"operations": [*operations, operations[1]]})
    assert (refused.code, refused.message[:13]) == ("already-deleted", "operations[4]")
    assert d.get(kept) == before
    assert d.call("GET", "morgue") == []
    frames = d.node.log_position
    d.call("POST", "batch", {"operations": operations})
    assert d.node.log_position == frames + 1
    assert [t["lastPath"] for t in d.call("GET", "morgue")] == ["/Lab/kept", "/Lab"]
