"""Those with some rights, or with part of the proof, get no further than that."""

import pytest

from tests.accounts.company import outcome
from tests.ldap import wire
from tests.sign_in.people import BOSS, HANA, KIT, KIT_DN, NEW, PASSWORD, App, Ldap, bound, reasons
from ud_proto.mapping.values import TO_LDAP

RESETTER, WRITER = "/Sales/resetter", "/Sales/writer"


def wrong_code(c, n):
    return outcome(c.login, "kit", PASSWORD, f"127.0.1.{n}", code="000000")


@pytest.mark.parametrize(
    "start_afresh",
    [
        lambda c: c.on("POST", KIT, "unlock"),
        lambda c: c.set_password(KIT, PASSWORD),
        lambda c: c.accept(c.invite(KIT), PASSWORD),
    ],
)
def test_the_reset_right_buys_no_guesses_at_a_code(c, start_afresh):
    App(c.login("kit", PASSWORD))
    assert [wrong_code(c, n) for n in range(5)] == ["unauthorized"] * 5
    start_afresh(c.signed_in(RESETTER))
    assert wrong_code(c, 5) == "rate-limited"


def test_a_new_secret_starts_without_the_old_ones_wrong_codes(c):
    App(c.login("kit", PASSWORD))
    for n in range(12):
        wrong_code(c, n)
        c.wait(900)
    wrong_code(c, 12)
    c.signed_in(WRITER).on("DELETE", KIT, "second-factors")
    app = App(c.login("kit", PASSWORD))
    assert c.login("kit", PASSWORD, code=app.code()).works()


def test_the_password_alone_keeps_wrong_codes_counted_towards_a_lockout(c):
    App(c.login("kit", PASSWORD))
    c.policy(lockoutFailures=3)
    assert [Ldap(c).bind("a typing mistake") for _ in range(2)] == [49, 49]
    for n in range(3):
        bound(c)
        wrong_code(c, n)
    assert c.on("GET", KIT, "sign-in")["lockedUntil"]


def test_an_open_session_cannot_unlock_itself_to_go_on_guessing_the_password(c):
    c.policy(lockoutFailures=1)
    kit = c.login("kit", PASSWORD)
    assert outcome(kit.set_password, KIT, NEW, current="guess") == "wrong-password"
    assert outcome(kit.on, "POST", KIT, "unlock") == "forbidden"
    assert c.on("GET", KIT, "sign-in")["lockedUntil"]


def test_trying_a_password_for_a_passkeys_challenge_leaves_a_trace(c):
    seen, body = reasons(c), {"login": "kit", "password": PASSWORD}
    assert outcome(c.holding(None).call, "POST", "login/passkey", body) == "bad-request"
    assert seen == ["second-factor-missing"]


def test_a_keys_link_does_not_come_to_outrank_the_key(c):
    secret = c.with_key(BOSS, "write").invite(KIT)
    assert outcome(c.holding(None).call, "POST", "login/invitation", {"secret": secret}) == "ok"
    c.join("/Groups/bosses", KIT)
    assert outcome(c.accept, secret, NEW) == "unauthorized"


@pytest.mark.parametrize("who", [WRITER, BOSS])
@pytest.mark.parametrize(
    "free",
    [
        lambda c, who: c.edit("/Sales/inner", "member", remove=[c.id(who)]),
        lambda c, who: c.put("/Sales/inner", "member", []),
        lambda c, who: c.put("/Sales/strict", "member", []),
        lambda c, who: c.join("/Sales/inner", who, hours=1),
        lambda c, who: c.delete("/Sales/inner"),
        lambda c, who: c.delete("/Sales/strict"),
    ],
)
def test_a_delegate_frees_neither_itself_nor_an_admin_from_a_groups_rules(c, who, free):
    inner = c.create("/Sales/inner", "group", member=[c.id(who), c.id(HANA)])
    c.policy(c.create("/Sales/strict", "group", member=inner), lockoutFailures=3)
    writer = c.signed_in(WRITER)
    assert outcome(free, writer, who) == "forbidden"
    writer.edit(inner, "member", remove=[c.id(HANA)])
    writer.join(inner, KIT, hours=1)
    c.policy("/Sales/strict", unset=["lockoutFailures"])
    assert outcome(free, writer, who) == "ok"


def locked_out(c):
    """The resetter's connection, once Kit is locked out."""
    c.set_password(RESETTER, NEW)
    c.policy(lockoutFailures=1, lockoutSeconds=600)
    assert Ldap(c).bind("guess") == 49
    connection = Ldap(c)
    assert connection.bind(NEW, "resetter") == 0
    return connection


def locked_time(c, name="pwdAccountLockedTime"):
    [kit] = c.call("GET", f"search?filter=(uid=kit)&attributes={name}")["objects"]
    return kit["attributes"].get(name, [])


def test_ldap_shows_a_lockout_until_it_ends(c):
    locked_out(c)
    c.wait(60)
    assert [time[:16] for time in locked_time(c)] == [c.in_hours(-1 / 60)[:16]]
    c.wait(600)
    assert locked_time(c) == []
    assert locked_time(c, "modifyTimestamp")[0][:16] == c.in_hours(-1 / 60)[:16]


def test_a_resetter_unlocks_over_ldap_and_enables_nothing(c):
    resetter, clear = locked_out(c), wire.replace(KIT_DN, "pwdAccountLockedTime")
    assert resetter.ask(clear) == 0
    bound(c)
    assert Ldap(c).bind("guess") == 49
    c.put(KIT, "Std-disabled", "true")
    assert resetter.ask(clear) == 50


def test_writing_back_a_lockouts_time_does_not_disable_the_account(c):
    c.grant("writers", RESETTER, "/Sales")
    writer = locked_out(c)
    shown = TO_LDAP["timestamp"](locked_time(c)[0])
    assert writer.ask(wire.replace(KIT_DN, "pwdAccountLockedTime", shown)) == 0
    assert Ldap(c).bind() == 49
    c.wait(601)
    bound(c)


def test_a_refusal_of_a_password_tells_nothing_of_a_hidden_name(c):
    c.put(KIT, "email", "zanzibarquokka@example.org")
    resetter, guess = c.signed_in(RESETTER), "zanzibarquokka1"
    assert outcome(resetter.set_password, KIT, guess) == "password-guessable"
    c.hide("email")
    assert outcome(resetter.set_password, KIT, guess) == "ok"
