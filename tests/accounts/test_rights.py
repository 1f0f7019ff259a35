import pytest

from tests.accounts.company import HOUR, OU, SSH_KEY, outcome
from tests.core.harness import SCHEMA, refusal

KIT, BOSS, HANA, WRITER, ADMIN = (
    "/Sales/kit",
    "/Sales/boss",
    "/HR/hana",
    "/Sales/writer",
    "/Sales/admin",
)
MACHINE_KEY = "x25519:" + "ab" * 32
GUID = "00000000-0000-4000-8000-000000000000"


def clear_password(caller, user):
    """Authorised as setting one is, without the hash."""
    return caller.call("DELETE", f"objects/{caller.id(user)}/password")


def batch(caller, *operations):
    return caller.call("POST", "batch", {"operations": list(operations)})


@pytest.mark.parametrize("rank", range(4))
def test_each_right_includes_those_before_it(c, rank):
    caller = c.signed_in("/Sales/" + ("reader", "resetter", "writer", "admin")[rank])
    results = [
        outcome(caller.get, "/Sales/Team"),
        outcome(caller.set_password, KIT, "new heron quilt"),
        outcome(caller.create, "/Sales/Team/new"),
        outcome(caller.grant, "readers", KIT, "/Sales/Team"),
    ]
    assert results == ["ok"] * (rank + 1) + ["forbidden"] * (3 - rank)
    assert outcome(caller.put, HANA, "description", "x") == "no-such-object"


def test_with_no_grant_a_user_reads_themselves_and_their_groups_names(c):
    c.create("/Groups/all", "group", member=c.id("/Groups/staff"), description="private")
    kit = c.signed_in(KIT)
    assert [r["path"] for r in kit.get(KIT)["referencedBy"]] == ["/Groups/staff"]
    groups = kit.call("GET", f"objects/{c.id(KIT)}/groups?attributes=*,member")["objects"]
    assert {g["path"]: g["attributes"] for g in groups} == {"/Groups/staff": {}, "/Groups/all": {}}
    for hidden in ("/", "/Sales", BOSS, "/Groups/staff"):
        assert outcome(kit.get, hidden) == "no-such-object"
    assert outcome(kit.put, KIT, "email", "kit@example.org") == "forbidden"


def test_rights_come_through_nesting_and_end_with_any_link(c):
    c.create("/Groups/outer", "group")
    c.join("/Groups/outer", "/Groups/staff", hours=2)
    c.join("/Groups/staff", "/Groups/outer")
    c.grant("readers", "/Groups/outer", "/HR", hours=3)
    kit = c.signed_in(KIT)
    why = c.call("GET", f"objects/{c.id(HANA)}/rights/{c.id(KIT)}")
    (grant,) = why["grants"]
    assert (why["right"], grant["on"]["path"], grant["expiry"]) == ("reader", "/HR", c.in_hours(2))
    assert [group["path"] for group in grant["through"]] == ["/Groups/staff", "/Groups/outer"]
    outer = c.id("/Groups/outer")
    c.delete(outer)
    assert outcome(kit.get, HANA) == "no-such-object"
    c.restore(outer)
    c.wait(2 * HOUR - 1)
    assert outcome(kit.get, HANA) == "ok"
    c.wait(1)
    assert outcome(kit.get, HANA) == "no-such-object"
    c.join("/Groups/outer", KIT)
    assert outcome(kit.get, HANA) == "ok"
    c.wait(HOUR)
    assert outcome(kit.get, HANA) == "no-such-object"


def test_only_a_user_or_a_group_can_be_granted(c):
    assert outcome(c.grant, "readers", "/HR", "/Sales") == "syntax-violation"


@pytest.mark.parametrize(
    "attempt",
    [
        lambda x: x.create(f"{SCHEMA}/Acme", "schemaNamespace"),
        lambda x: x.put("/Configuration", "timeUntilShred", "5"),
        lambda x: x.move("/HR/hana", parent="/Configuration"),
        lambda x: x.create("/HR/pc2", "computer"),
        lambda x: x.put("/HR/Machines/pc", "machineKey", MACHINE_KEY),
        lambda x: x.put("/HR/Machines/pc", "description", "x"),
        lambda x: x.delete("/HR/Machines"),
        lambda x: x.move("/HR/Machines", parent="/Sales"),
        lambda x: x.create("/HR/u", attachedFacets=x.store.ids["machine"], machineKey=MACHINE_KEY),
        lambda x: x.shred(HANA),
        lambda x: x.put(HANA, "Std-uidNumber", "0"),
        lambda x: x.create("/HR/g", "group", Std_gidNumber="0"),
        lambda x: x.put("/Groups/staff", "Std-handle", "staff"),
        lambda x: x.put(HANA, "Std-password", "{SHA}" + "A" * 27 + "="),
        lambda x: batch(
            x, {"op": "create", "parent": "/", "name": "u", "class": "user", "id": GUID}
        ),
    ],
)
def test_some_things_need_an_admin_of_the_root(c, attempt):
    c.create("/HR/Machines", OU)
    c.create("/HR/Machines/pc", "computer")
    c.grant("writers", KIT, "/")
    for container in ("/HR", "/Sales", "/Groups", SCHEMA):
        c.grant("admins", KIT, container)
    position = c.node.log_position
    assert outcome(attempt, c.signed_in(KIT)) == "forbidden"
    assert c.node.log_position == position
    assert outcome(attempt, c.signed_in(BOSS)) == "ok"


TAKEOVERS = [
    lambda x, user: x.set_password(user, "mine heron quilt"),
    clear_password,
    lambda x, user: x.key(user),
    lambda x, user: x.put(user, "Std-uid", user[7:] + "2"),
    lambda x, user: x.edit(user, "email", add=["writer@example.org"]),
    lambda x, user: x.put(user, "Std-sshPublicKey", SSH_KEY),
    lambda x, user: x.put(user, "Std-homeDirectory", "/home/writer"),
    lambda x, user: x.put(user, "Std-disabled", "false"),
    lambda x, user: batch(x, {"op": "put", "id": user, "attribute": "EMAIL", "values": []}),
    lambda x, user: x.move(user, user[7:] + "2"),
    lambda x, user: x.delete(user),
]


@pytest.mark.parametrize("attempt", TAKEOVERS)
def test_a_writer_cannot_take_over_an_account_that_holds_more(c, attempt):
    c.create("/Sales/colleague")
    c.create("/Groups/org", "group", Std_handle="org", member=c.id("/Groups/staff"))
    writer = c.signed_in(WRITER)
    for user in (BOSS, ADMIN, KIT):
        refused = refusal(attempt, writer, user)
        assert refused.code == "forbidden" and "Groups" not in refused.message
    assert outcome(attempt, writer, "/Sales/colleague") == "ok"
    assert outcome(writer.put, BOSS, "description", "harmless") == "ok"
    c.join("/Groups/org", WRITER)
    assert outcome(attempt, writer, KIT) == "ok"


def test_a_writer_cannot_join_a_group_that_holds_more(c):
    for name in ("plain", "nested", "wide", "org"):
        c.create(f"/Sales/{name}", "group")
    c.join("/Groups/bosses", "/Sales/nested")
    c.grant("readers", "/Sales/wide", "/HR")
    c.put("/Sales/org", "Std-handle", "org")
    writer = c.signed_in(WRITER)
    for name in ("nested", "wide", "org"):
        assert outcome(writer.join, f"/Sales/{name}", WRITER) == "forbidden"
    assert outcome(writer.join, "/Sales/plain", WRITER) == "ok"
    assert outcome(c.signed_in(ADMIN).join, "/Sales/org", KIT) == "ok"
    assert outcome(writer.create, "/Sales/mine", OU, Std_admins=c.id(WRITER)) == "forbidden"


def test_subtrees_are_judged_by_all_that_they_hold(c):
    writer, team = c.signed_in(WRITER), c.id("/Sales/Team")
    c.create("/Sales/Other", OU)
    c.move(BOSS, parent=team)
    assert outcome(writer.delete, team) == "forbidden"
    assert outcome(writer.move, team, parent="/Sales/Other") == "forbidden"
    c.delete(team)
    assert outcome(writer.restore, team, subtree=True) == "forbidden"
    assert c.get(team)["stage"] == "deleted"
    assert outcome(writer.restore, team) == "ok"
    c.grant("admins", WRITER, team)
    c.delete(team)
    assert outcome(writer.restore, team) == "forbidden"


def test_a_grant_covers_its_container_but_not_the_containers_name(c):
    c.grant("writers", HANA, "/Sales/Team")
    hana = c.signed_in(HANA)
    assert outcome(hana.put, "/Sales/Team", "description", "ours") == "ok"
    assert (
        outcome(hana.move, "/Sales/Team", "kit")
        == outcome(hana.delete, "/Sales/Team")
        == "forbidden"
    )


def test_a_move_cannot_bring_an_object_under_a_higher_right(c):
    c.grant("admins", WRITER, "/HR")
    writer = c.signed_in(WRITER)
    assert outcome(writer.move, KIT, parent="/HR") == "forbidden"
    assert outcome(writer.move, HANA, parent="/Sales") == "ok"


def test_a_move_cannot_hand_others_a_right_that_the_mover_lacks(c):
    c.create("/HR/Payroll", OU)
    c.grant("writers", WRITER, "/HR")
    writer = c.signed_in(WRITER)
    assert outcome(writer.move, "/HR/Payroll", parent="/Sales") == "forbidden"
    assert outcome(writer.move, "/Sales/Team", parent="/HR") == "ok"
    writer.move(HANA, parent="/Sales")
    writer.put("/Sales/hana", "attachedFacets", c.store.ids["Std-grants"])
    assert outcome(c.signed_in(ADMIN).grant, "admins", WRITER, "/Sales/hana") == "forbidden"


def test_a_right_for_some_hours_cannot_be_made_to_last(c):
    c.create("/HR/oncall", "group")
    c.grant("admins", "/HR/oncall", "/HR")
    c.join("/HR/oncall", HANA, hours=8)
    hana = c.signed_in(HANA)
    assert outcome(hana.join, "/HR/oncall", HANA) == "forbidden"
    assert outcome(hana.grant, "admins", HANA, "/HR") == "forbidden"
    assert outcome(hana.grant, "readers", hana.create("/HR/new"), "/HR", hours=9) == "forbidden"
    assert outcome(hana.grant, "readers", "/HR/new", "/HR", hours=8) == "ok"


def test_a_refused_step_undoes_its_batch(c):
    new = {"op": "create", "parent": "/Sales", "name": "new", "class": "user"}
    refused = refusal(batch, c.signed_in(WRITER), new, {"op": "delete", "id": BOSS})
    assert refused.code == "forbidden" and refused.message.startswith("operations[1]")
    assert outcome(c.get, "/Sales/new") == "no-such-object"


def test_a_writer_keeps_members_that_it_cannot_see_and_can_attach_facets(c):
    c.create("/Sales/g", "group", member=c.id(HANA))
    writer = c.signed_in(WRITER)
    writer.put("/Sales/g", "member", [*writer.values("/Sales/g", "member"), c.id(KIT)])
    assert set(c.values("/Sales/g", "member")) == {c.id(HANA), c.id(KIT)}
    assert outcome(writer.put, "/Sales/g", "attachedFacets", c.store.ids["person"]) == "ok"


def test_an_rdn_type_is_guarded_as_a_rename_is(c):
    writer = c.signed_in("/Sales/writer")
    for path, expected in (
        ("/Sales/kit", "ok"),
        ("/Sales/boss", "forbidden"),
        ("/Sales", "forbidden"),
    ):
        assert outcome(writer.put, path, "Std-rdnType", "l") == expected
