from tests.core.harness import SCHEMA, refusal


def versions(d, name, attribute):
    return {v["value"]: v["stamp"]["version"] for v in d.attribute(name, attribute)["values"]}


def test_only_changed_values_are_restamped(d):
    d.create("/u", email=["b@x", "a@x", "c@x"])
    d.put("/u", "EMAIL", ["a@x", "B@x", "d@x"])
    assert list(versions(d, "/u", "email").items()) == [("a@x", 1), ("B@x", 2), ("d@x", 1)]
    (absence,) = d.attribute("/u", "email")["absent"]
    assert (absence["key"], absence["stamp"]["version"]) == ("c@x", 2)
    d.edit("/u", "email", add=["c@x"])
    assert versions(d, "/u", "email")["c@x"] == 3
    assert "absent" not in d.attribute("/u", "email")


def test_an_unchanged_put_logs_nothing(d):
    d.create("/u", surname="Same")
    frames = d.node.log_position
    d.put("/u", "surname", "Same")
    d.put("/u", "givenName", [])
    assert d.node.log_position == frames


def test_a_single_value_is_one_atom(d):
    d.create("/u", surname="One")
    assert refusal(d.edit, "/u", "surname", add=["Two"]).code == "single-valued"
    d.edit("/u", "surname", remove=["Other"])
    d.edit("/u", "surname", add=["Two"], remove=["ONE"])
    assert versions(d, "/u", "surname") == {"Two": 2}
    d.put("/u", "surname", [])
    assert [absence["key"] for absence in d.attribute("/u", "surname")["absent"]] == [None]


def test_metadata_is_checked_and_updates_its_value(d):
    user = d.create("/u")
    d.create("/g", "group", member=user)
    d.edit("/g", "member", add=[{"value": user, "meta": {"EXPIRY": ["2030-01-01T02:00:00+02:00"]}}])
    (held,) = d.attribute("/g", "member")["values"]
    assert (held["meta"], held["stamp"]["version"]) == ({"expiry": ["2030-01-01T00:00:00Z"]}, 2)
    for texts, code in (
        (["soon"], "syntax-violation"),
        (held["meta"]["expiry"] * 2, "single-valued"),
    ):
        value = {"value": user, "meta": {"expiry": texts}}
        assert refusal(d.put, "/g", "member", value).code == code


def test_a_group_with_a_deleted_member_can_be_written_back(d):
    gone, other = d.create("/gone"), d.create("/other")
    d.create("/g", "group", member=gone)
    d.delete(gone)
    d.put("/g", "member", [gone, other])
    states = {
        v["value"]: (v["refState"], v["refPath"]) for v in d.attribute("/g", "member")["values"]
    }
    assert states == {gone: ("deleted", None), other: ("alive", "/other")}
    assert refusal(d.create, "/h", "group", member=gone).code == "syntax-violation"


def test_editing_a_large_set_logs_one_value(d):
    values = [f"value {n:05}" for n in range(3000)]
    user = d.create("/u", description=values)
    d.replayed()
    d.edit(user, "description", add=["one more"], remove=[values[0]])
    assert len(d.node.take_log()) < 700  # two atoms, and the one that was replaced
    assert d.values(user, "description") == ["one more", *values[1:]]


def test_an_attached_facet_widens_one_object(d):
    person = d.id(f"{SCHEMA}/person")
    d.create("/g", "group", email="g@x", attachedFacets=person)
    assert "person" in d.get("/g")["facets"]
    assert refusal(d.put, "/g", "attachedFacets", []).code == "facet-has-values"
    assert d.values("/g", "attachedFacets") == [person]
    d.put("/g", "email", [])
    d.put("/g", "attachedFacets", [])
    assert refusal(d.put, "/g", "email", "g@x").code == "attribute-not-permitted"


def test_security_attributes_take_their_version_from_the_clock(d):
    d.create("/u")
    d.put("/u", "Std-disabled", "true")
    assert versions(d, "/u", "Std-disabled") == {"true": d.now.wall_us // 1000}


def test_the_knobs_stay_positive_and_in_order(d):
    for knob, seconds in (("timeUntilShred", "0"), ("maxTimeApart", "60")):
        assert refusal(d.put, "/Configuration", knob, seconds).code == "syntax-violation"
        assert d.values("/Configuration", knob) == []
