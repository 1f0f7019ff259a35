"""API keys as LDAP bind passwords, and what a key can make."""

import pytest

from tests.accounts.company import HOUR, outcome
from tests.ldap import wire

KIT, BOSS, WRITER = "/Sales/kit", "/Sales/boss", "/Sales/writer"
SALES = "OU=Sales,dc=ud,dc=internal"
READ = wire.search(f"CN=kit,{SALES}")
WRITE = wire.replace(f"CN=kit,{SALES}", "displayName", "Kit")


def bound(c, name, key):
    line = wire.Line(c)
    return line, wire.codes(line.ask(wire.bind(name, key)))[0]


@pytest.mark.parametrize("name", ["boss", f"CN=boss,{SALES}"])
@pytest.mark.parametrize(
    ("scope", "codes"), [("read", [0, 50, 50]), ("write", [0, 0, 50]), ("admin", [0, 0, 0])]
)
def test_a_key_binds_within_its_scope(c, name, scope, codes):
    line, code = bound(c, name, c.key(BOSS, scope)["key"])
    grant = wire.replace(SALES, "Std-readers", f"CN=kit,{SALES}")
    assert code == 0 and wire.codes(line.ask(READ + WRITE + grant)) == codes


def test_a_key_binds_only_as_its_holder_and_only_if_it_is_good_for_the_directory(c):
    key = c.key(KIT)["key"]
    c.put("/Groups/staff", "Std-handle", "staff")
    attempts = [
        ("boss", key),
        (f"CN=nobody,{SALES}", key),
        ("kit", key[:-1] + "01"[key[-1] == "0"]),
        ("kit", c.key(KIT, collections=[])["key"]),
        ("CN=staff,OU=Groups,dc=ud,dc=internal", c.key("/Groups/staff")["key"]),
    ]
    assert [bound(c, *attempt)[1] for attempt in attempts] == [49] * len(attempts)
    assert outcome(c.login, "kit", key) == "unauthorized"


def test_guesses_at_a_service_accounts_name_do_not_shut_out_its_key(c):
    key = c.key(WRITER)["key"]
    assert {bound(c, "writer", "guess")[1] for _ in range(7)} == {49}
    assert bound(c, "writer", key)[1] == 0
    assert b"throttled" in wire.Line(c).ask(wire.bind("writer", "guess"))


@pytest.mark.parametrize(
    "take_away",
    [
        lambda c, key: c.call("DELETE", f"objects/{c.id(WRITER)}/keys/{key['id']}"),
        lambda c, key: c.put(WRITER, "Std-disabled", "true"),
        lambda c, key: c.put(WRITER, "Std-accountExpires", c.in_hours(-1)),
        lambda c, key: c.delete(WRITER),
        lambda c, key: c.wait(HOUR),
    ],
)
def test_its_end_reaches_a_second_node_and_an_open_connection(c, take_away):
    key = c.key(WRITER, expiry=c.in_hours(1))
    other = c.replica()
    line, _ = bound(other, "writer", key["key"])
    assert wire.codes(line.ask(READ + WRITE)) == [0, 0]
    take_away(c, key)
    other.now = c.now
    c.sync(other)
    assert wire.codes(line.ask(READ + WRITE)) == [49, 49]
    assert bound(other, "writer", key["key"])[1] == 49


@pytest.mark.parametrize(
    ("maker", "scope", "holder"),
    [(BOSS, "admin", BOSS), (KIT, "admin", KIT), (WRITER, "write", KIT)],
)
def test_no_key_or_link_outlives_the_key_that_made_it(c, maker, scope, holder):
    first = c.key(maker, scope, expiry=c.in_hours(0.125))
    key = c.holding(first["key"])
    link = key.call("POST", "links")
    login = c.holding(None).call("POST", "login/link", {"secret": link["secret"]})
    browser = c.holding(login["token"])
    assert link["expiresAt"] == login["expiresAt"] == first["expiry"]
    made = [browser]
    for caller in (key, browser):
        assert outcome(caller.key, holder, scope, expiry=c.in_hours(1)) == "forbidden"
        made.append(caller.with_key(holder, scope))
    assert all(caller.works() for caller in made)
    c.wait(HOUR // 8)
    assert not any(caller.works() for caller in made)
