"""What a caller cannot read does not exist for it."""

import pytest

from tests.accounts.company import OU, outcome

KIT, HANA, WRITER = "/Sales/kit", "/HR/hana", "/Sales/writer"
NOBODY = "00000000-0000-4000-8000-000000000000"


@pytest.fixture
def hidden(c):
    """Objects in /HR, tied to /Sales in every way, whose names all hold "secret"."""
    user = c.create("/HR/secret-user", Std_uid="secret-login", Std_manager=c.id(KIT))
    group = c.create("/HR/secret-group", "group", member=[c.id(KIT), user])
    c.create("/Sales/g", "group", member=[user, group])
    c.put(KIT, "Std-manager", user)
    c.grant("writers", group, "/Sales/Team")
    dead = c.create("/HR/secret-dead", OU)
    c.delete(dead)
    c.delete(c.create("/Sales/gone"))
    return user, group, dead


def test_no_read_shows_a_hidden_name(c, hidden):
    targets = ["morgue", "changes", "whoami", "search?attributes=*,memberOf,entryDN,memberUid"]
    for guid in map(c.id, ("/Sales", "/Sales/Team", "/Sales/g", KIT)):
        ends = ["", "/children", "/referencedBy", "/groups", "/members", f"/rights/{c.id(KIT)}"]
        ends += ["/attributes/member", "/attributes/Std-manager", "/attributes/Std-writers"]
        targets += [f"objects/{guid}{end}" for end in ends]
    targets.append(f"summaries?ids={','.join(hidden)}")
    writer = c.signed_in(WRITER)
    telling = [t for t in targets if b"secret" in c.send("GET", t).body]
    assert len(telling) > 10
    for target in targets:
        reply = writer.send("GET", target)
        assert reply.status == 200 and b"secret" not in reply.body, target
    assert [entry["name"] for entry in writer.call("GET", "morgue")] == ["gone"]
    (manager,) = writer.attribute(KIT, "Std-manager")["values"]
    assert (manager["refPath"], manager["refState"]) == (None, "hidden")


def aimed_at(caller, guid, path):
    here, value = f"objects/{guid}", [{"value": guid}]
    own = f"objects/{caller.id(KIT)}"
    operations = [
        {"op": "create", "parent": path, "name": "x", "class": "nonsense"},
        {"op": "move", "id": KIT, "parent": guid},
        {"op": "edit", "id": "/Sales/g", "attribute": "member", "remove": [NOBODY[:-1] + "1"]},
    ]
    requests = [
        *(("GET", here + end) for end in ("", "/children", "/keys", "/groups", "/subtree")),
        ("GET", f"path{path}"),
        ("GET", f"{own}/rights/{guid}"),
        *(("GET", f"search?base={base}") for base in (guid, path)),
        ("GET", f"search?filter=(manager={guid})"),
        ("PUT", f"{here}/attributes/nonsense", {"values": []}, {"if-match": '"stale"'}),
        ("PUT", f"{here}/password", {"password": ""}),
        ("GET", f"{here}/sign-in"),
        *(("POST", f"{here}/{end}") for end in ("unlock", "invitation", "totp", "recovery-codes")),
        *(("DELETE", f"{here}/{end}") for end in ("invitation", "totp", "second-factors")),
        ("POST", f"{here}/restore"),
        ("POST", f"{here}/shred"),
        ("DELETE", here),
        ("PATCH", own, {"parent": guid}),
        ("PUT", f"objects/{caller.id(WRITER)}/attributes/Std-manager", {"values": value}),
        *(("POST", "batch", {"operations": [operation]}) for operation in operations),
    ]
    replies = (caller.send(*request) for request in requests)
    return [
        (r.status, r.body.decode().replace(guid, "GUID").replace(path, "PATH")) for r in replies
    ]


def test_a_hidden_object_answers_as_one_that_never_was(c, hidden):
    writer = c.signed_in(WRITER)
    expected = aimed_at(writer, NOBODY, "/HR/nobody")
    for guid in (*hidden, c.id("/HR")):
        assert aimed_at(writer, guid, c.get(guid)["path"]) == expected


def test_hidden_values_match_no_filter(c, hidden):
    writer = c.signed_in(WRITER)
    for filter_ in ("(uid=secret*)", "(memberOf=/HR/secret-group)", "(member=/HR/secret-user)"):
        assert c.call("GET", f"search?filter={filter_}")["objects"]
        assert not writer.call("GET", f"search?filter={filter_}")["objects"]


def test_a_reader_of_a_deleted_container_sees_it_go_and_can_do_no_more(c):
    c.grant("admins", KIT, "/HR")
    kit, hr = c.signed_in(KIT), c.id("/HR")
    cursor = kit.call("GET", "changes?since=now")["next"]
    c.delete("/HR")
    changes = kit.call("GET", f"changes?since={cursor}")["changes"]
    assert [(x["kind"], x["path"]) for x in changes] == [("deleted", HANA), ("deleted", "/HR")]
    assert outcome(kit.restore, hr) == "forbidden"
