"""Who wins when two nodes write without knowing of each other, and who is told."""

import pytest

from tests.core.harness import SCHEMA, refusal

OU = "organizationalUnit"
CHOSEN = "00000001-0000-4000-8000-000000000000"
HASHES = ["{SHA}" + letter * 26 + "A=" for letter in "BCDE"]


def test_the_later_of_two_edits_wins_and_the_journal_names_the_loser(domain):
    a, b = domain.replicas(2)
    u = a.create("/u", displayName="old")
    domain.meet()
    a.put(u, "displayName", "from A")
    b.put(u, "displayName", "from B")
    domain.converge()
    assert a.values(u, "displayName") == ["from B"]
    (entry,) = a.journal("write-discarded")
    assert entry.startswith("displayName of 'u': 'from A' (version 2, ")
    assert ") lost to 'from B' (version 2, " in entry


def test_more_edits_beat_a_later_one(domain):
    a, b = domain.replicas(2)
    u = a.create("/u")
    domain.meet()
    a.put(u, "displayName", "first")
    a.put(u, "displayName", "second")
    b.put(u, "displayName", "latest")
    domain.converge()
    assert b.values(u, "displayName") == ["second"]
    assert any("'latest'" in entry for entry in a.journal() + b.journal())


def test_edits_in_turn_and_equal_edits_are_no_conflict(domain):
    a, b, c = domain.replicas(3)
    u = a.create("/u")
    for turn, node in enumerate((a, b, c, a, c)):
        domain.meet()
        node.put(u, "displayName", f"turn {turn}")
    a.put(u, "surname", "Same")
    b.put(u, "surname", "Same")
    domain.meet()
    b.delete(u)
    b.restore(u)
    b.put(u, "displayName", "after a restore")
    domain.converge()
    assert a.journal() == b.journal() == c.journal() == []


def test_other_attributes_and_other_values_do_not_collide(domain):
    a, b = domain.replicas(2)
    u = a.create("/u", email=["keep@x", "drop@x"])
    domain.meet()
    a.edit(u, "email", add=["a@x"], remove=["drop@x"])
    b.edit(u, "email", add=["b@x"])
    b.move(u, "renamed")
    domain.converge()
    assert a.values("/renamed", "email") == ["a@x", "b@x", "keep@x"]
    assert a.journal() == b.journal() == []


def test_a_later_reset_beats_two_older_password_changes_and_no_hash_is_journalled(domain):
    a, b = domain.replicas(2)
    u = a.create("/u")
    domain.meet()
    a.put(u, "Std-password", HASHES[0])
    a.put(u, "Std-password", HASHES[1])
    domain.wait(60)
    b.put(u, "Std-password", HASHES[2])
    domain.converge()
    assert a.store.entries[u].value(a.store.ids["Std-password"]) == HASHES[2]
    (entry,) = a.journal("revocation-discarded")
    assert "a secret" in entry
    assert "SHA" not in entry


def test_a_discarded_removal_of_a_member_raises_an_alarm_until_it_is_cleared(domain):
    a, b = domain.replicas(2)
    u = a.create("/u")
    group = a.create("/admins", "group", member=u)
    domain.meet()
    a.edit(group, "member", remove=[u])
    b.edit(group, "member", remove=[u])
    b.edit(group, "member", add=[u])
    domain.converge()
    assert a.values(group, "member") == [u]
    a.machine.compact()
    a.machine.restart()
    assert a.alarms() == ["removal-discarded"]
    a.call("DELETE", "alarms")
    a.machine.restart()
    assert a.alarms() == []
    assert "the removal of '/u'" in a.journal("removal-discarded")[0]


@pytest.mark.parametrize("editor_speaks_first", [False, True])
def test_lost_delete(domain, editor_speaks_first):
    a, b = domain.replicas(2)
    u = a.create("/u")
    domain.meet()
    b.delete(u)
    a.put(u, "displayName", "edited meanwhile")
    domain.meet(*((b, a) if editor_speaks_first else (a, b)))
    domain.converge()
    assert a.get(u)["stage"] == b.get(u)["stage"] == "deleted"
    (entry,) = a.journal("edit-of-deleted") + b.journal("edit-of-deleted")
    assert "displayName 'edited meanwhile'" in entry
    b.restore(u)
    assert b.values(u, "displayName") == ["edited meanwhile"]


def test_delete_against_child(domain):
    a, b = domain.replicas(2)
    lab = a.create("/Lab", OU)
    domain.meet()
    a.delete(lab)
    u = b.create("/Lab/u")
    domain.converge()
    for node in (a, b):
        shown = node.get("/LostAndFound/u")
        assert (shown["id"], shown["orphaned"], shown["parent"]) == (u, True, lab)
        assert shown["effectiveParent"] == node.id("/LostAndFound")
        assert [c["kind"] for c in node.call("GET", "conflicts")] == ["orphaned"]
        assert len(node.journal("orphaned")) == 1
    b.restore(lab)
    domain.converge()
    assert a.id("/Lab/u") == u
    assert a.call("GET", "conflicts") == []


def test_an_orphan_can_be_renamed_where_it_shows_or_deleted_and_restored(domain):
    a, b = domain.replicas(2)
    lab = a.create("/Lab", OU)
    domain.meet()
    a.delete(lab)
    u, v = b.create("/Lab/u"), b.create("/Lab/v")
    domain.meet()
    assert "orphaned" not in a.move(u, "w")
    a.delete(v)
    a.restore(v)
    a.restore(lab)
    domain.converge()
    assert b.children("/LostAndFound") == ["v", "w"]


def test_same_name(domain):
    a, b = domain.replicas(2)
    a.create("/Staff", OU)
    domain.meet()
    first, second = a.create("/Staff/Kit"), b.create("/Staff/KIT")
    domain.converge()
    for node in (a, b):
        assert node.id("/Staff/kit") == first
        shown = node.get(f"/Staff/KIT CNF:{second}")
        assert (shown["name"], shown["conflicted"]) == ("KIT", True)
        assert shown["dn"] == f"CN=KIT CNF:{second},OU=Staff"
        (conflict,) = node.call("GET", "conflicts")
        assert (conflict["id"], conflict["winner"]) == (second, first)
    a.delete(first)
    domain.converge()
    assert b.children("/Staff") == ["KIT"]


def test_the_conflict_name_climbs_past_a_sibling_that_has_it_and_a_rename_ends_it(domain):
    a, b = domain.replicas(2)
    a.create("/Kit")
    second = b.create("/Kit")
    b.create(f"/Kit CNF:{second}")
    domain.converge()
    assert a.id(f"/Kit CNF:{second} (2)") == second
    a.move(second, "Kit2")
    domain.converge()
    assert b.call("GET", "conflicts") == []


def test_same_name_of_two_namespaces_and_two_definitions(domain):
    a, b = domain.replicas(2)
    for node in (a, b):
        node.create(f"{SCHEMA}/Acme", "schemaNamespace")
    winner, loser = a.define("Acme/tint"), b.define("Acme/tint")
    domain.converge()
    for node in (a, b):
        schema = node.call("GET", "schema")
        assert [d["id"] for d in schema["attributes"] if d["name"] == "Acme-tint"] == [winner]
        assert [d["id"] for d in schema["quarantined"]] == [loser]
    b.move(b.get(loser)["parent"], "Other")
    domain.converge()
    assert a.store.schema.attribute_named("Other-tint").id == loser


def crossed_moves(domain):
    a, b = domain.replicas(2)
    x, y = a.create("/X", OU), a.create("/Y", OU)
    domain.meet()
    a.move(x, parent=y)
    b.move(y, parent=x)
    domain.converge()
    return a, b, x, y


def test_crossed_moves_put_the_later_one_in_lost_and_found(domain):
    a, b, x, y = crossed_moves(domain)
    assert a.get("/LostAndFound/Y")["cycleBroken"]
    assert b.id("/LostAndFound/Y/X") == x
    a.move(x, parent="/")
    domain.converge()
    assert b.id("/X/Y") == y


def test_a_rename_inside_a_broken_loop_leaves_it_the_way_up_that_it_shows(domain):
    a, b, x, _ = crossed_moves(domain)
    assert a.move(x, "Z")["path"] == "/LostAndFound/Y/Z"
    domain.converge()
    assert b.call("GET", "conflicts") == []


def test_one_login_twice_is_listed(domain):
    a, b = domain.replicas(2)
    first, second = a.create("/u", Std_uid="kit"), b.create("/v", Std_uid="KIT")
    domain.converge()
    (conflict,) = a.call("GET", "conflicts")
    assert (conflict["kind"], conflict["id"]) == ("duplicate-value", second)
    assert conflict["winner"] == first


def test_one_guid_created_twice_is_one_object(domain):
    a, b = domain.replicas(2)
    a.create_with_guid(CHOSEN, "from A")
    b.create_with_guid(CHOSEN, "from B")
    domain.converge()
    assert a.get(CHOSEN)["name"] == "from B"


def test_one_guid_with_two_classes_is_set_aside_until_it_is_shredded(domain):
    a, b = domain.replicas(2)
    a.create_with_guid(CHOSEN, "x", "user")
    b.create_with_guid(CHOSEN, "x", "group")
    later = b.create("/later")
    domain.meet()
    assert (a.get(CHOSEN)["class"], b.get(CHOSEN)["class"]) == ("user", "group")
    assert a.id("/later") == later
    assert a.alarms() == b.alarms() == ["set-aside"]
    assert a.journal("record-refused")
    a.shred(CHOSEN)
    domain.converge()
    assert a.alarms() == b.alarms() == []
    assert refusal(b.get, "/x").code == "no-such-object"


def test_the_journal_shows_names_for_guids_but_leaves_text_alone(domain):
    a, b = domain.replicas(2)
    u, kit, ola, lab = *(a.create(f"/{name}") for name in ("u", "kit", "ola")), a.create("/Lab", OU)
    domain.meet()
    a.put(u, "Std-manager", kit), b.put(u, "Std-manager", ola)
    a.put(u, "displayName", lab), b.put(u, "displayName", "text")
    a.set_clock(3600)
    domain.converge()
    shown = " ".join(a.journal() + b.journal())
    assert "Std-manager of 'u': '/kit' (version" in shown and "lost to '/ola'" in shown
    assert f"displayName of 'u': '{lab}'" in shown
    assert "the clock of machine first is" in shown
