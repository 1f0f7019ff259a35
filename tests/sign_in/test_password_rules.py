import pytest

from tests.accounts.company import HOUR, outcome
from tests.core.harness import refusal
from tests.ldap import wire
from tests.sign_in.people import (
    BOSS,
    DAY,
    HANA,
    KIT,
    KIT_DN,
    NEW,
    PASSWORD,
    STAFF,
    Ldap,
    bound,
    reasons,
)
from ud_proto.syntax.password_hashes import hash_password


def change(c, old, new):
    return outcome(c.login("kit", old).set_password, KIT, new, current=old)


@pytest.mark.parametrize(
    ("password", "code", "why"),
    [
        ("a", "password-too-short", "12 characters"),
        ("жёлтый слон", "password-too-short", "12 characters"),
        ("password1234", "password-guessable", "common"),
        ("abcabcabcabcabc", "password-guessable", "epeats"),
        (" " * 500, "password-guessable", "easy to guess"),
        ("Zbigniewa Quarmby 1985!", "password-guessable", "own names"),
        ("Qu4rmby-zb1gn13wa", "password-guessable", "own names"),
        ("zqx77@fenwold.example", "password-guessable", "own names"),
    ],
)
def test_a_weak_password_is_refused_with_the_reason(c, password, code, why):
    c.put(KIT, "displayName", "Zbigniewa Quarmby")
    c.put(KIT, "email", "zqx77@fenwold.example")
    refused = refusal(c.set_password, KIT, password)
    assert (refused.status, refused.code) == (422, code) and why in refused.message
    assert c.login("kit", PASSWORD).works()


@pytest.mark.parametrize("password", ["kitchen heron quilt", "жёлтый слон под мостом", NEW * 50])
def test_a_good_password_may_be_long_foreign_or_contain_a_name_by_chance(c, password):
    c.set_password(KIT, password)
    assert c.login("kit", password).works()


def test_a_refusal_gives_away_no_hidden_name(c):
    c.put(KIT, "surname", "Zbigniewaquarmby")
    resetter = c.signed_in("/Sales/resetter")
    assert outcome(resetter.set_password, KIT, "Zbigniewaquarmby!") == "password-guessable"
    c.hide("surname")
    assert outcome(resetter.set_password, KIT, "Zbigniewaquarmby!") == "ok"


def test_a_weak_password_that_exists_keeps_working(c):
    c.put(KIT, "Std-password", hash_password(b"a", bytes(16)))
    c.policy(minLength=20)
    assert outcome(c.login("kit", "a").get, BOSS) == "ok"


def test_the_domain_may_loosen_the_defaults_and_groups_only_tighten(c):
    c.policy(minLength=4, refuseGuessable=False, maxAgeSeconds=9 * DAY, lockoutFailures=3)
    c.set_password(KIT, "1234")
    outer = c.create("/Groups/outer", "group")
    c.join(outer, STAFF, hours=1)
    c.policy(STAFF, minLength=2, maxAgeSeconds=DAY, lockoutFailures=9)
    c.policy(outer, minLength=30)
    policy = c.on("GET", KIT, "sign-in")["policy"]
    assert [policy[rule] for rule in ("minLength", "maxAgeSeconds", "lockoutFailures")] == [
        30,
        DAY,
        3,
    ]
    assert outcome(c.set_password, KIT, NEW) == "password-too-short"
    assert outcome(c.set_password, BOSS, "1234") == "ok"
    assert [p["on"]["path"] for p in c.call("GET", "policies")] == ["/", "/Groups/outer", STAFF]
    c.wait(HOUR)
    assert outcome(c.set_password, KIT, "123") == "password-too-short"
    c.set_password(KIT, NEW)
    assert c.policy(unset=["minLength"])["effective"]["minLength"] == 12


def test_a_policy_is_checked_and_is_for_admins_of_the_root(c):
    assert outcome(c.policy, minLength=0) == outcome(c.policy, passwordsRemembered=25)
    assert outcome(c.policy, minLength=0) == "syntax-violation"
    assert outcome(c.policy, minLength=9, unset=["minLength"]) == "bad-request"
    assert outcome(c.policy, "/Sales", minLength=20) == "attribute-not-permitted"
    c.create("/Sales/g", "group")
    admin = c.signed_in("/Sales/admin")
    assert outcome(admin.put, "/Sales/g", "Std-lockoutFailures", "1") == "forbidden"
    assert outcome(admin.put, KIT, "Std-passwordChanged", c.in_hours(0)) == "forbidden"


def test_no_reuse_holds_across_nodes_and_forgets_what_it_need_not_keep(c):
    c.policy(passwordsRemembered=3)
    other, words = c.replica(), [PASSWORD, *(f"{NEW} {n}" for n in range(3))]
    assert change(c, words[0], words[1]) == change(c, words[1], words[2]) == "ok"
    c.sync(other)
    assert {change(other, words[2], word) for word in words[:3]} == {"password-reused"}
    assert change(other, words[2], words[3]) == change(other, words[3], words[0]) == "ok"
    assert outcome(other.accept, other.invite(KIT), words[3]) == "password-reused"
    # A refusal would tell a delegate what the passwords were.
    assert outcome(other.signed_in("/Sales/resetter").set_password, KIT, words[3]) == "ok"
    other.policy(unset=["passwordsRemembered"])
    other.set_password(KIT, NEW)
    assert other.store.entries[c.id(KIT)].values(c.store.ids["Std-oldPasswords"]) == []


@pytest.mark.parametrize("user", [KIT, BOSS])
def test_your_own_password_needs_the_current_one_by_every_road(c, user):
    c.set_password(user, PASSWORD)
    for me in (c.signed_in(user), c.with_key(user)):
        assert outcome(me.set_password, user, NEW) == "current-password-required"
        assert outcome(me.on, "DELETE", user, "password") == "current-password-required"
        assert outcome(me.set_password, user, NEW, current="guess") == "wrong-password"
        assert outcome(me.invite, user) == "forbidden"
        assert me.works()
    ready_made = outcome(
        c.signed_in(user).put, user, "Std-password", hash_password(b"a", bytes(16))
    )
    assert ready_made == ("forbidden" if user == KIT else "current-password-required")
    me.set_password(user, NEW, current=PASSWORD)
    assert c.login(user.rpartition("/")[2], NEW).works()


def test_guessing_the_current_password_is_throttled(c):
    kit = c.signed_in(KIT)
    tries = [outcome(kit.set_password, KIT, NEW, current="guess") for _ in range(6)]
    assert tries[-2:] == ["wrong-password", "rate-limited"]


def test_a_key_that_expires_cannot_give_its_holder_a_first_password(c):
    assert outcome(c.with_key(HANA, expiry=c.in_hours(1)).set_password, HANA, NEW) == "forbidden"
    c.with_key(HANA).set_password(HANA, NEW)


def test_a_password_that_must_be_changed_is_good_for_nothing_else(c):
    key = c.with_key(KIT)
    c.signed_in("/Sales/resetter").set_password(KIT, PASSWORD, mustChange=True)
    kit = c.login("kit", PASSWORD)
    me = kit.call("GET", "whoami")
    assert (me["mustFirst"], me["grants"]) == ("password-change", [])
    for attempt in (
        lambda: kit.get(KIT),
        lambda: kit.key(KIT),
        lambda: kit.call("POST", "links"),
        lambda: kit.on("POST", KIT, "totp", current=PASSWORD),
        lambda: kit.on("DELETE", KIT, "keys/" + c.on("GET", KIT, "keys")[0]["id"]),
    ):
        assert outcome(attempt) == "password-change-required"
    assert outcome(key.get, BOSS) == "ok"
    assert change(c, PASSWORD, PASSWORD) == "password-reused"
    assert change(c, PASSWORD, NEW) == "ok"
    assert outcome(c.login("kit", NEW).get, BOSS) == "ok"


def test_a_reset_with_must_change_beats_a_change_made_meanwhile(c):
    c.set_password(KIT, PASSWORD, mustChange=True)
    other = c.replica()
    c.set_password(KIT, NEW + " reset", mustChange=True)
    other.wait(60)
    assert change(other, PASSWORD, NEW) == "ok"
    c.sync(other)
    assert outcome(other.login("kit", NEW + " reset").get, BOSS) == "password-change-required"


def test_a_password_ages_out_even_in_mid_session_and_an_import_can_date_it(c):
    c.policy(maxAgeSeconds=HOUR)
    kit = c.login("kit", PASSWORD)
    c.wait(HOUR + 1)
    assert outcome(kit.get, BOSS) == "password-change-required"
    assert change(c, PASSWORD, NEW) == "ok"
    c.put(KIT, "Std-passwordChanged", c.in_hours(-2))
    assert outcome(c.login("kit", NEW).get, BOSS) == "password-change-required"
    assert change(c, NEW, PASSWORD) == "ok"
    assert outcome(c.login("kit", PASSWORD).get, BOSS) == "ok"


def test_an_account_does_nothing_before_its_start(c):
    key, seen = c.with_key(KIT), reasons(c)
    c.put(KIT, "Std-accountStarts", c.in_hours(1))
    assert outcome(c.login, "kit", PASSWORD) == "unauthorized" and Ldap(c).bind() == 49
    assert not key.works() and seen == ["not-started"] * 2
    assert c.call("GET", "search?filter=(nsAccountLock=TRUE)")["objects"][0]["path"] == KIT
    c.wait(HOUR)
    assert key.works() and c.login("kit", PASSWORD).works()


def test_a_later_start_beats_an_earlier_one_set_meanwhile(c):
    c.put(KIT, "Std-accountStarts", c.in_hours(5))
    other = c.replica()
    c.put(KIT, "Std-accountStarts", later := c.in_hours(9))
    other.wait(60)
    other.put(KIT, "Std-accountStarts", [])
    c.sync(other)
    assert other.values(KIT, "Std-accountStarts") == [later]


def guess(c, count):
    for n in range(count):
        assert outcome(c.login, "kit", "guess", f"127.0.1.{n}") == "unauthorized"


def test_nobody_is_locked_out_by_default(c):
    guess(c, 30)
    assert c.login("kit", PASSWORD).works()


def test_a_lockout_reaches_every_node_tells_the_guesser_nothing_and_ends(c):
    c.policy(lockoutFailures=3, lockoutSeconds=600)
    other, kit, seen = c.replica(), c.signed_in(KIT), reasons(c)
    guess(c, 2)
    c.login("kit", PASSWORD)
    guess(c, 2)
    assert Ldap(c).bind("guess") == 49
    locked, wrong = refusal(c.login, "kit", PASSWORD), refusal(c.login, "nobody", PASSWORD)
    assert str(locked) == str(wrong) and seen[-2:] == ["locked-out", "unknown-login"]
    assert kit.works() and c.on("GET", KIT, "sign-in")["lockedUntil"]
    c.sync(other)
    connection = Ldap(other)
    assert connection.bind() == 49 and connection.error is None
    c.wait(601)
    guess(c, 2)
    assert c.login("kit", PASSWORD).works()


@pytest.mark.parametrize(
    "free",
    [
        lambda c: c.signed_in("/Sales/resetter").on("POST", KIT, "unlock"),
        lambda c: c.set_password(KIT, PASSWORD),
        lambda c: c.accept(c.invite(KIT), PASSWORD),
    ],
)
def test_an_unlock_or_a_new_password_frees_the_account_on_another_node(c, free):
    c.policy(lockoutFailures=2)
    other = c.replica()
    guess(other, 2)
    c.sync(other)
    free(c)
    c.sync(other)
    guess(other, 1)
    assert other.login("kit", PASSWORD).works()


def test_a_node_that_cannot_write_still_locks_out(c):
    c.policy(lockoutFailures=2)
    c.node.fail_storage("the disk is full")
    guess(c, 2)
    assert outcome(c.login, "kit", PASSWORD) == "unauthorized"


def test_ldap_asks_for_the_change_and_says_why_one_is_refused(c):
    c.set_password(KIT, PASSWORD, mustChange=True)
    kit = bound(c)
    assert kit.error == 2
    assert (kit.read(KIT_DN), kit.error) == (50, 2)
    assert kit.ask(wire.replace(KIT_DN, "sshPublicKey", "x")) == 50
    for new, error in (("short", 6), ("password1234", 5), (PASSWORD, 8)):
        assert (kit.change_password(new, PASSWORD), kit.error) == (19, error)
    assert kit.ask(wire.replace(KIT_DN, "userPassword", NEW)) == 0
    assert (kit.read(), kit.told) == (0, None)
    assert bound(c, NEW).told == {}


def test_ldap_warns_of_expiry_then_fails_the_bind_and_still_takes_a_change(c):
    c.policy(maxAgeSeconds=30 * DAY)
    assert bound(c).told == {}
    c.wait(29 * DAY)
    assert int.from_bytes(bound(c).told[0xA0][2:]) == DAY
    c.wait(DAY + 1)
    kit = Ldap(c)
    assert (kit.bind("guess"), kit.error) == (49, None)
    assert kit.change_password(NEW, PASSWORD) == 50
    assert (kit.bind(), kit.error) == (49, 0)
    assert (kit.read(), kit.change_password(NEW)) == (32, 50)
    assert kit.change_password(NEW, "guess") == 49
    assert kit.change_password(NEW, PASSWORD) == 0 and kit.read() == 32
    assert bound(c, NEW).read() == 0


def test_only_a_recent_bind_stands_for_the_current_password(c):
    kit = bound(c)
    c.wait(301)
    assert (kit.change_password(NEW), kit.error) == (50, 4)
    assert kit.ask(wire.replace(KIT_DN, "userPassword", NEW)) == 50
    assert kit.change_password(NEW, PASSWORD) == 0


def test_each_attempt_is_reported_once_with_its_account_address_and_interface(c):
    results = []
    c.api.accounts.sign_in_observers.append(results.append)
    c.login("kit", PASSWORD, "127.0.0.7")
    c.put(KIT, "Std-disabled", "true")
    for login in ("kit", "hana", PASSWORD):
        Ldap(c).bind(PASSWORD, login)
    assert [result[1:6] for result in results] == [
        (c.id(KIT), "127.0.0.7", "http", True, "password"),
        (c.id(KIT), "client", "ldap", False, "disabled"),
        (c.id(HANA), "client", "ldap", False, "no-password"),
        (None, "client", "ldap", False, "unknown-login"),
    ]
