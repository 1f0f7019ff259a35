"""The last admin who can sign in goes only with a confirmation."""

import pytest

from tests.accounts.company import outcome
from tests.core.harness import refusal
from tests.ldap.company import ADMIN, SUFFIX, served_company
from ud_proto.ldap.oids import CONFIRM_LAST_ADMIN

BOSS, BOSSES, HANA = "/Sales/boss", "/Groups/bosses", "/HR/hana"
HASH = "{MD5}" + "A" * 22 + "=="


@pytest.fixture
def c(c):
    c.put(BOSS, "Std-password", HASH)
    return c


def confirming(caller):
    view, request = caller.holding(caller.token), caller.request
    view.request = lambda method, target, body, _: request(
        method, target, body, {"ud-confirm": "last-admin"}
    )
    return view


WAYS = {
    "disable": lambda x: x.put(BOSS, "Std-disabled", "true"),
    "expire": lambda x: x.put(BOSS, "Std-accountExpires", x.in_hours(-1)),
    "expire later": lambda x: x.put(BOSS, "Std-accountExpires", x.in_hours(1)),
    "start later": lambda x: x.put(BOSS, "Std-accountStarts", x.in_hours(1)),
    "remove the password": lambda x: x.call("DELETE", f"objects/{x.id(BOSS)}/password"),
    "remove the login": lambda x: x.put(BOSS, "Std-uid", []),
    "leave the group": lambda x: x.put(BOSSES, "member", []),
    "end the membership": lambda x: x.join(BOSSES, BOSS, hours=1),
    "remove the grant": lambda x: x.put("/", "Std-admins", []),
    "end the grant": lambda x: x.grant("admins", BOSSES, "/", hours=1),
    "delete": lambda x: x.delete(BOSS),
    "delete the container": lambda x: x.delete("/Sales"),
    "delete the group's container": lambda x: x.delete("/Groups"),
    "shred": lambda x: x.shred("/Groups"),
    "batch": lambda x: x.call("POST", "batch", {"operations": [{"op": "delete", "id": BOSS}]}),
}


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_each_way_is_refused_until_it_is_confirmed(c, way):
    boss, usn = c.signed_in(BOSS), c.store.state.usn
    needs_current = way is WAYS["remove the password"]
    for caller in (c,) if needs_current else (c, boss):
        refused = refusal(way, caller)
        assert refused.code == "last-admin" and f"can sign in, {BOSS}" in refused.message
    assert c.store.state.usn == c.replayed().state.usn == usn and boss.works()
    way(confirming(c))
    assert c.store.state.usn > usn


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_only_another_admin_who_can_sign_in_for_as_long_spares_the_question(c, way):
    deputies = c.create("/HR/deputies", "group", member=c.id(HANA))
    c.create("/HR/outer", "group", member=deputies)
    c.join(deputies, "/HR/outer")  # a loop
    if way is WAYS["remove the grant"]:
        return_to = c.id("/HR/outer")

        def way(x):
            x.put("/", "Std-admins", return_to)

    c.grant("admins", "/HR/outer", "/")
    assert outcome(way, c) == "last-admin"  # she has no password
    c.put(HANA, "Std-accountExpires", c.in_hours(2))
    c.put(HANA, "Std-password", HASH)
    assert outcome(way, c) == "last-admin"
    c.put(HANA, "Std-accountExpires", [])
    assert outcome(way, c) == "ok"


def test_a_batch_can_hand_over_and_a_domain_with_no_such_admin_asks_nothing(c):
    c.put(HANA, "Std-password", HASH)
    add = {"op": "edit", "id": BOSSES, "attribute": "member", "add": [{"value": c.id(HANA)}]}
    c.call("POST", "batch", {"operations": [{"op": "delete", "id": BOSS}, add]})
    confirming(c).put(HANA, "Std-disabled", "true")
    assert outcome(c.delete, "/Groups") == "ok"


def test_an_admin_that_arrived_by_replication_is_guarded(c):
    other = c.replica()
    c.put(HANA, "Std-password", HASH)
    c.join(BOSSES, HANA)
    assert outcome(other.delete, BOSS) == "last-admin"
    c.sync(other)
    other.delete(BOSS)
    assert outcome(other.delete, HANA) == "last-admin"


def test_ldap_takes_a_control_as_the_confirmation():
    with served_company() as company:
        refused = company.tool("ldapdelete", ADMIN)
        assert refused.returncode == 53
        assert "last admin" in refused.stderr and f"-e {CONFIRM_LAST_ADMIN}" in refused.stderr
        demote = f"dn: {SUFFIX}\nchangetype: modify\ndelete: Std-admins\n"
        assert company.tool("ldapmodify", input=demote).returncode == 53
        confirmed = "-e", f"!{CONFIRM_LAST_ADMIN}"
        assert company.tool("ldapmodify", *confirmed, input=demote).returncode == 0
        company.client.grant("admin", "/admin", "/")
        assert company.tool("ldapdelete", *confirmed, ADMIN).returncode == 0
