import pytest

from tests.accounts.company import HOUR, outcome
from ud_proto.directory.posix_ids import POSIX_IDS

KIT, BOSS = "/Sales/kit", "/Sales/boss"


@pytest.mark.parametrize(
    ("scope", "allowed"), [("read", ["read"]), ("write", ["read", "write"]), ("admin", None)]
)
def test_a_scope_caps_the_holders_rights(c, scope, allowed):
    key = c.with_key(BOSS, scope)
    attempts = {
        "read": lambda: key.get("/HR/hana"),
        "write": lambda: key.create("/HR/new"),
        "grant": lambda: key.grant("readers", KIT, "/HR"),
        "schema": lambda: key.create("/Configuration/Schema/Acme", "schemaNamespace"),
        "node": lambda: key.call("GET", "node"),
        "own key": lambda: key.key(BOSS, "read"),
        "wider key": lambda: key.key("/Sales/writer", "admin"),
        "own password": lambda: key.call("DELETE", f"objects/{c.id(BOSS)}/password"),
    }
    results = {name: outcome(attempt) for name, attempt in attempts.items()}
    assert results == {
        name: "ok" if name in (allowed or attempts) else "forbidden" for name in attempts
    }


def test_a_login_left_open_makes_no_key_of_its_own(c):
    left_open, key = c.signed_in(BOSS), c.with_key(BOSS, "admin")
    c.wait(14 * 60)
    assert outcome(lambda: left_open.key(BOSS, "read")) == "ok"
    c.wait(2 * 60)
    secret = left_open.call("POST", "links")["secret"]
    linked = c.holding(c.call("POST", "login/link", {"secret": secret})["token"])
    for stale in left_open, linked:
        assert outcome(lambda stale=stale: stale.key(BOSS, "read")) == "forbidden"
    for able in key, c.signed_in(BOSS):
        assert outcome(lambda able=able: able.key(BOSS, "read")) == "ok"


def test_nor_does_a_browser_that_a_key_signed_in(c):
    secret = c.with_key(BOSS, "admin").call("POST", "links")["secret"]
    browser = c.holding(c.call("POST", "login/link", {"secret": secret})["token"])
    assert outcome(lambda: browser.key(BOSS, "read")) == "ok"
    c.wait(16 * 60)
    assert outcome(lambda: browser.key(BOSS, "read")) == "forbidden"


def test_a_scope_adds_nothing_to_them(c):
    assert outcome(c.with_key(KIT, "admin").get, "/HR/hana") == "no-such-object"


def test_a_key_outlives_a_restart_but_not_its_expiry_or_revocation(c):
    kit = c.signed_in(KIT)
    brief, lasting = kit.key(KIT, expiry=c.in_hours(1), name="ci"), kit.key(KIT, "read")
    keys = f"objects/{c.id(KIT)}/keys"
    assert kit.call("GET", keys) == [
        {k: v for k, v in key.items() if k != "key"} for key in (brief, lasting)
    ]
    c.restart()
    assert not kit.works() and c.holding(brief["key"]).works()
    c.wait(HOUR)
    assert not c.holding(brief["key"]).works()
    key = c.holding(lasting["key"])
    assert outcome(key.call, "DELETE", f"{keys}/{brief['id']}") == "forbidden"
    key.call("DELETE", f"{keys}/{lasting['id']}")
    assert not key.works()
    assert outcome(c.call, "DELETE", f"{keys}/{lasting['id']}") == "no-such-object"
    assert outcome(c.key, KIT, expiry=c.in_hours(-1)) == "syntax-violation"


def test_only_the_whole_key_is_accepted(c):
    key = c.key(KIT)["key"]
    other_holder = "ul_" + c.id(BOSS).replace("-", "") + key[35:]
    for wrong in (key[:-1], key[:-1] + "01"[key[-1] == "0"], other_holder, "ul_", "é"):
        assert not c.holding(wrong).works()


def test_organisations_keys_and_confined_ones_are_for_records_only(c):
    assert outcome(c.key, "/Groups/bosses") == "attribute-not-permitted"
    c.put("/Groups/bosses", "Std-handle", "acme")
    held, confined = c.with_key("/Groups/bosses"), c.with_key(BOSS, collections=[])
    for key in (held, confined):
        assert key.call("GET", "whoami")["grants"] == []
        assert outcome(key.get, BOSS) == outcome(key.call, "GET", "node") == "forbidden"
    c.put("/Groups/bosses", "Std-handle", [])
    assert not held.works()


@pytest.mark.parametrize(
    "handle", ["Acme", "a", "-ab", "me", "a b", "0" * 8 + "-0000" * 3 + "-" + "0" * 12]
)
def test_a_handle_is_a_slug(c, handle):
    assert outcome(c.put, "/Groups/staff", "Std-handle", handle) == "syntax-violation"


def test_posix_ids_are_allocated_once_and_are_unique(c):
    def allocate(name):
        return c.call("POST", f"objects/{c.id(name)}/posix")

    kit, staff = allocate(KIT), allocate("/Groups/staff")
    assert kit == allocate(KIT) and kit["uidNumber"] == kit["gidNumber"] != staff["gidNumber"]
    assert kit["uidNumber"] in POSIX_IDS and staff["uidNumber"] is None
    c.put(BOSS, "Std-gidNumber", str(staff["gidNumber"]))
    assert allocate(BOSS)["gidNumber"] == staff["gidNumber"]
    assert outcome(c.put, BOSS, "Std-uidNumber", f"0{kit['uidNumber']}") == "duplicate-value"
    assert (
        outcome(c.put, "/Groups/bosses", "Std-gidNumber", str(staff["gidNumber"]))
        == "duplicate-value"
    )
    assert outcome(allocate, "/HR") == "attribute-not-permitted"


def test_a_tombstones_posix_id_is_not_drawn_again(c):
    c.put(KIT, "Std-uidNumber", str(POSIX_IDS[0]))
    c.delete(KIT)
    draws = iter([bytes(8), bytes(7) + b"\1"])
    c.node.entropy = lambda count: next(draws)
    assert c.call("POST", f"objects/{c.id(BOSS)}/posix")["uidNumber"] == POSIX_IDS[1]


def test_a_key_that_is_good_only_for_records_revokes_itself_and_no_other(c):
    c.create("/Groups/org", "group", Std_handle="org")
    for holder, terms in (("/Groups/org", {}), ("/Sales/boss", {"collections": ["one"]})):
        own, other = c.key(holder, **terms), c.key(holder)
        caller, keys = c.holding(own["key"]), f"objects/{c.id(holder)}/keys"
        assert outcome(caller.call, "DELETE", f"{keys}/{other['id']}") == "forbidden"
        caller.call("DELETE", f"{keys}/{own['id']}")
        assert not caller.works() and c.holding(other["key"]).works()


def test_a_member_cannot_sign_in_as_its_organisation_to_make_keys(c):
    members = [c.id("/Sales/writer"), c.id("/Sales/admin")]
    org = c.create("/Sales/org", "group", Std_handle="org", member=members)
    writer = c.signed_in("/Sales/writer")
    writer.put(org, "attachedFacets", c.store.ids["Std-account"])
    assert (
        outcome(writer.key, org)
        == outcome(writer.set_password, org, "secret heron quilt")
        == "forbidden"
    )
    assert outcome(c.signed_in("/Sales/admin").set_password, org, "secret heron quilt") == "ok"
