"""What the console asks to find a member or a tombstone, and to bring one back."""

import pytest

from tests.accounts.company import OU, outcome
from tests.core.harness import Refused

KIT, WRITER = "/Sales/kit", "/Sales/writer"


def test_members_are_found_by_name_whatever_their_state(c):
    gone, hidden = c.create("/Sales/Müller"), c.create("/HR/Muller")
    by_login = c.create("/Sales/Ann", Std_uid="amuller")
    group = c.create("/Sales/g", "group", member=[gone, hidden, c.id(KIT)])
    c.join(group, by_login, hours=-1)
    c.delete(gone)

    def found(caller):
        reply = caller.call("GET", f"objects/{group}/attributes/member?text=muller")
        return {held["value"] for held in reply["values"]}

    assert found(c) == {gone, hidden, by_login}
    assert found(c.signed_in(WRITER)) == {gone, by_login}
    c.hide("displayName")
    c.put(KIT, "displayName", "Muller")
    assert c.id(KIT) in found(c) - found(c.signed_in(WRITER))
    c.edit(group, "member", remove=[by_login])
    assert by_login not in found(c)
    assert c.send("GET", f"objects/{group}/attributes/description?text=x").status == 400


def test_memberships_show_their_end_to_those_who_may_know(c):
    c.create("/Sales/g", "group")
    c.join("/Sales/g", KIT, hours=-1)
    c.grant("readers", KIT, "/Sales/Team")

    def listed(caller):
        return {each["path"]: each.get("expiry") for each in caller.on("GET", KIT, "memberships")}

    assert listed(c) == {"/Groups/staff": None, "/Sales/g": c.in_hours(-1)}
    assert listed(c.signed_in(WRITER)) == {"/Sales/g": c.in_hours(-1)}
    assert listed(c.signed_in(KIT)) == {"/Groups/staff": None}


def test_the_morgue_is_narrowed(c):
    unit = c.create("/Sales/Closed", OU)
    c.delete(c.create("/Sales/Closed/early"))
    c.create("/Sales/Closed/Zoë", Std_uid="zz")
    c.wait(1)
    c.delete(unit)
    c.delete(c.create("/HR/Zoe"))
    c.shred(c.create("/Sales/erased"))

    def names(query, caller=c):
        return sorted(entry["name"] for entry in caller.call("GET", f"morgue?{query}"))

    assert names("") == ["", "Closed", "Zoe", "Zoë", "early"]
    assert names("restorable=true&topmost=true") == ["Closed", "Zoe", "early"]
    assert names(f"parent={unit}") == ["Zoë", "early"]
    assert names("text=zoe") == ["Zoe", "Zoë"]
    assert names("text=zoe", c.signed_in(WRITER)) == names("text=zz") == ["Zoë"]
    assert [e["name"] for e in c.call("GET", "morgue") if e.get("hasChildren")] == ["Closed"]


def refusal(caller, guid, query=""):
    with pytest.raises(Refused):
        caller.call("POST", f"objects/{guid}/restore{query}")
    return caller.send("POST", f"objects/{guid}/restore{query}").body.decode()


def test_a_refused_restore_names_both_and_another_name_gets_past(c):
    old = c.create("/Sales/Team/Ash", Std_uid="ash")
    c.delete(old)
    c.create("/Sales/Team/ash")
    c.create("/HR/Rival", Std_uid="ash")
    writer = c.signed_in(WRITER)
    assert "'Ash' cannot be restored, since /Sales/Team/ash has" in refusal(writer, old)
    assert "/HR/Rival has its Std-uid" in refusal(c, old, "?name=Ash2")
    assert "another object has its Std-uid" in refusal(writer, old, "?name=Ash2")
    assert "invalid-name" in refusal(c, old, "?name=a/b")
    assert c.call("GET", f"objects/{old}")["name"] == "Ash"  # a refusal renames nothing
    c.delete("/HR/Rival")
    restore = ("POST", f"objects/{old}/restore?name=Ash2")
    assert outcome(c.signed_in("/Sales/reader").call, *restore) == "forbidden"
    assert writer.call(*restore)["path"] == "/Sales/Team/Ash2"
    assert c.replica().id("/Sales/Team/Ash2") == old
    c.delete("/Sales/Team")
    assert "'Ash2', /Sales/Team, is not alive" in refusal(writer, old)
