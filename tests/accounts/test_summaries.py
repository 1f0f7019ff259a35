from ud_proto.schema.policies import POLICIES

KIT, READER, WRITER = "/Sales/kit", "/Sales/reader", "/Sales/writer"
NEVER_USED = "00000000-0000-4000-8000-000000000001"
PAST, FUTURE = "2001-01-01T00:00:00Z", "2200-01-01T00:00:00Z"


def summaries(caller, *guids):
    return caller.call("GET", f"summaries?ids={','.join(guids)}")


def test_each_state_comes_and_goes(c):
    new = c.create("/Sales/new")

    def status():
        return summaries(c, new)[0]["status"]

    assert status() == ["no-login", "no-password"]
    c.put("/Sales/new", "Std-uid", "new")
    c.call("POST", f"objects/{new}/invitation", {})
    assert status() == ["invited"]
    c.call("PUT", f"objects/{new}/password", {"password": "secret heron quilt"})
    for name, value, state in [
        ("Std-disabled", "true", "disabled"),
        ("Std-accountExpires", PAST, "expired"),
        ("Std-accountStarts", FUTURE, "not-started"),
        ("Std-lockedUntil", FUTURE, "locked"),
        ("Std-mustChangePassword", "true", "must-change"),
    ]:
        assert not POLICIES[name].may_be_hidden  # or the status would give it away
        c.put("/Sales/new", name, value)
        assert status() == [state]
        c.put("/Sales/new", name, [])
        assert status() == []
    c.call("PATCH", f"objects/{c.id('/')}/policy", {"maxAgeSeconds": 60})
    c.put("/Sales/new", "Std-passwordChanged", PAST)
    assert status() == ["password-expired"]


def test_a_reader_learns_nothing_of_passwords(c):
    new = c.create("/Sales/new", Std_uid="new")
    (seen,) = summaries(c.signed_in(READER), new)
    assert (seen["status"], "passwordKnown" in seen) == ([], False)
    assert summaries(c.signed_in(WRITER), new)[0]["status"] == ["no-password"]


def test_the_hidden_are_left_out_and_the_deleted_are_named(c):
    own = c.create("/HR/own", "group", member=[c.id(KIT)])
    hidden, gone = c.create("/HR/other"), c.create("/Sales/gone")
    c.delete(gone)
    asked = (own, hidden, gone, NEVER_USED)
    seen = summaries(c.signed_in(KIT), *asked)
    assert [(each["name"], each["readable"]) for each in seen] == [("own", False)]
    (seen,) = summaries(c.signed_in(WRITER), *asked)
    assert (seen["path"], seen["stage"], "status" in seen) == ("/Sales/gone", "deleted", False)
    assert c.send("GET", "summaries?ids=kit").status == 400
    assert c.send("GET", f"summaries?ids={','.join([own] * 101)}").status == 413
