import pytest

from tests.accounts.company import outcome
from tests.core.harness import refusal
from tests.ldap import wire
from tests.sign_in.people import (
    BOSS,
    KIT,
    KIT_DN,
    NEW,
    PASSWORD,
    STAFF,
    App,
    Ldap,
    bound,
    reasons,
)
from ud_proto.clock import Now
from ud_proto.steps import AWAIT_WRITABLE, run_inline


@pytest.fixture
def app(c):
    return App(c.login("kit", PASSWORD))


def sign_in(c, code, address="127.0.0.1"):
    return outcome(c.login, "kit", PASSWORD, address, code=code)


def test_enrolling_needs_the_password_and_a_code_and_ends_the_other_logins(c):
    kit, elsewhere = c.login("kit", PASSWORD), c.login("kit", PASSWORD)
    link = elsewhere.call("POST", "links")["secret"]
    assert outcome(kit.on, "POST", KIT, "totp") == "current-password-required"
    assert outcome(kit.on, "POST", KIT, "totp", current="guess") == "wrong-password"
    assert outcome(kit.on, "PUT", KIT, "totp", code="123456") == "bad-request"
    offer = kit.on("POST", KIT, "totp", current=PASSWORD)
    assert offer["uri"].startswith("otpauth://totp/") and offer["qr"][0].startswith("11111110")
    assert outcome(kit.on, "PUT", KIT, "totp", code="123456") == "wrong-code"
    assert c.login("kit", PASSWORD).works()
    app = App(kit)
    assert outcome(kit.get, BOSS) == "ok" and not elsewhere.works()
    assert outcome(c.call, "POST", "login/link", {"secret": link}) == "unauthorized"
    assert outcome(c.login, "kit", PASSWORD) == "second-factor-required"
    assert outcome(c.login, "kit", "guess", code=app.code()) == "unauthorized"
    assert sign_in(c, app.code(-30)) == "unauthorized"  # it confirmed the secret
    assert sign_in(c, f" {app.code()[:3]} {app.code()[3:]}") == "ok"


def test_a_code_works_once_in_the_fleet_and_across_a_restart(c, app):
    other, seen = c.replica(), reasons(c)
    assert [sign_in(c, app.code()) for _ in range(2)] == ["ok", "unauthorized"]
    assert seen == ["totp", "used-code"]
    c.sync(other)
    c.restart()
    assert sign_in(other, app.code()) == sign_in(c, app.code()) == "unauthorized"
    assert (sign_in(c, app.code(60)), sign_in(c, app.code(30))) == ("unauthorized", "ok")


def test_of_two_codes_used_at_once_neither_works_again_and_no_alarm_rings(c, app):
    other = c.replica()
    assert sign_in(c, app.code(30)) == "ok"
    other.wait(5)
    assert sign_in(other, app.code()) == "ok"
    c.sync(other)
    for node in (c, other):
        assert sign_in(node, app.code(30)) == sign_in(node, app.code()) == "unauthorized"
        assert not any(entry.get("alarm") for entry in node.call("GET", "journal"))


def test_a_recovery_code_works_once_in_the_fleet_and_a_new_set_ends_the_old(c, app):
    other, (first, second, *rest) = c.replica(), app.recovery_codes
    kit = c.login("kit", PASSWORD, code=first.upper().replace("-", " "))
    assert kit.on("GET", KIT, "sign-in")["recoveryCodes"] == 9
    c.sync(other)
    assert (sign_in(other, first), sign_in(other, second)) == ("unauthorized", "ok")
    assert outcome(kit.on, "POST", KIT, "recovery-codes") == "current-password-required"
    fresh = kit.on("POST", KIT, "recovery-codes", current=PASSWORD)["recoveryCodes"]
    c.sync(other)
    assert (sign_in(other, rest[0]), sign_in(other, fresh[0])) == ("unauthorized", "ok")


def test_guessing_codes_is_slow_from_every_address_whatever_binds_succeed_between(c, app):
    tries = []
    for n in range(7):
        tries.append(sign_in(c, "000000", f"127.0.1.{n}"))
        bound(c)
    assert tries == ["unauthorized"] * 5 + ["rate-limited"] * 2
    assert sign_in(c, app.code()) == "rate-limited"
    c.wait(1)
    assert sign_in(c, app.code()) == "ok"


def test_a_short_lockout_buys_no_more_guesses(c, app):
    c.policy(lockoutFailures=1, lockoutSeconds=1)
    for n in range(12):
        result = sign_in(c, "000000", f"127.0.1.{n}")
        c.wait(2)
    assert result == "rate-limited"
    c.wait(15 * 60)
    assert sign_in(c, app.code()) == "ok"


def test_nothing_shows_a_secret(c, app):
    secret = app.uri.partition("secret=")[2].partition("&")[0]
    c.invite(KIT)
    pages = ("path" + KIT, "search?attributes=*", "changes", "audit", "journal")
    assert not any(secret.encode() in c.send("GET", page).body for page in pages)
    for name in ("totp", "totpUsed", "recoveryCode", "passkey", "invitation", "oldPasswords"):
        assert outcome(c.on, "GET", KIT, f"attributes/Std-{name}") == "attribute-not-permitted"
        assert c.call("GET", f"search?filter=(Std-{name}=*)")["objects"] == []
        assert outcome(c.signed_in("/Sales/admin").put, KIT, f"Std-{name}", secret) != "ok"
    assert (
        secret not in refusal(c.put, KIT, "Std-totp", f"otpauth://hotp/x?secret={secret}").message
    )


def test_an_admin_of_the_root_imports_a_secret(c):
    """RFC 6238 appendix B: at 1111111109 s, SHA-1 gives 07081804."""
    secret = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ"
    for bad in (
        "",
        "short",
        "1" * 32,
        "otpauth://totp/x",
        f"otpauth://totp/x?secret={secret}&digits=x",
    ):
        assert outcome(c.put, KIT, "Std-totp", bad) == "syntax-violation", bad
    c.edit(KIT, "Std-totp", add=[f"otpauth://totp/kit?secret={secret}&digits=8"])
    assert outcome(c.signed_in(BOSS).put, BOSS, "Std-totp", secret) == "current-password-required"
    c.put(BOSS, "Std-totp", secret.lower())
    c.now = Now(1_111_111_109_000_000, c.now.monotonic_us)
    assert sign_in(c, "07081804") == "ok"


def test_a_writer_clears_a_lost_factor_and_a_resetter_cannot(c, app):
    assert outcome(c.signed_in("/Sales/resetter").on, "DELETE", KIT, "totp") == "forbidden"
    writer = c.signed_in("/Sales/writer")
    assert outcome(writer.on, "DELETE", BOSS, "second-factors") == "forbidden"
    writer.on("DELETE", KIT, "second-factors")
    assert c.login("kit", PASSWORD).on("GET", KIT, "sign-in")["recoveryCodes"] == 0
    App(c.login("kit", PASSWORD))
    assert sign_in(c, app.code()) == sign_in(c, app.recovery_codes[0]) == "unauthorized"


def test_removing_your_own_needs_the_password_and_is_no_proof_of_a_later_factor(c, app):
    kit = c.login("kit", PASSWORD, code=app.code())
    assert outcome(kit.on, "DELETE", KIT, "totp") == "current-password-required"
    kit.on("DELETE", KIT, "totp", current=PASSWORD)
    assert kit.works()
    App(c.login("kit", PASSWORD))
    assert not kit.works()


def test_clearing_beats_an_enrolment_that_had_not_arrived(c):
    other = c.replica()
    other.wait(600)
    stolen = App(other.login("kit", PASSWORD))
    c.on("DELETE", KIT, "second-factors")
    c.sync(other)
    assert not stolen.c.works() and not other.on("GET", KIT, "sign-in")["totp"]
    App(other.login("kit", PASSWORD))
    assert sign_in(other, stolen.recovery_codes[0]) == "unauthorized"


def test_a_required_factor_leaves_a_login_good_only_for_enrolling(c):
    c.policy(STAFF, requireSecondFactor=True)
    kit = c.login("kit", PASSWORD)
    assert kit.call("GET", "whoami")["mustFirst"] == "enrolment"
    assert outcome(kit.get, BOSS) == outcome(kit.key, KIT) == "enrolment-required"
    assert bound(c).read() == 32
    App(kit)
    assert outcome(kit.get, BOSS) == "ok"
    kit.on("DELETE", KIT, "totp", current=PASSWORD)
    assert outcome(kit.get, BOSS) == "enrolment-required"


def test_a_forced_change_comes_after_the_code(c, app):
    c.set_password(KIT, PASSWORD, mustChange=True)
    assert bound(c).change_password(NEW, PASSWORD) == 50
    c.login("kit", PASSWORD, code=app.code()).set_password(KIT, NEW, current=PASSWORD)


def test_a_bind_with_the_password_alone_proves_it_and_carries_no_grant(c, app):
    c.join("/Groups/bosses", KIT)
    seen, kit = reasons(c), bound(c)
    assert (kit.read(KIT_DN), kit.read(), seen) == (0, 32, ["password-only"])
    assert kit.change_password(NEW, PASSWORD) == 50
    for attribute, value in (("userPassword", NEW), ("sshPublicKey", "x"), ("sn", "x")):
        assert kit.ask(wire.replace(KIT_DN, attribute, value)) == 50
    assert Ldap(c).bind(PASSWORD + app.code()) == 49


def test_a_policy_makes_the_code_follow_the_password(c, app):
    c.set_password(BOSS, NEW)
    c.policy(requireLdapCode=True)
    kit = Ldap(c)
    assert [kit.bind(typed) for typed in (PASSWORD, PASSWORD + "000000", app.code())] == [49] * 3
    assert (kit.bind(PASSWORD + app.code()), kit.read()) == (0, 0)
    assert Ldap(c).bind(PASSWORD + app.code()) == 49 and sign_in(c, app.code()) == "unauthorized"
    assert kit.change_password(NEW, PASSWORD) == 0
    for wrong in PASSWORD + app.code(), NEW + "abcdef", app.code():
        assert kit.change_password(PASSWORD, wrong) != 0
    assert kit.change_password(PASSWORD, NEW + app.code()) == 0
    assert Ldap(c).bind(NEW, "boss") == 0
    c.policy(requireSecondFactor=True)
    assert Ldap(c).bind(NEW, "boss") == 49


def test_a_starting_node_holds_the_sign_in_and_does_not_use_up_the_code(c, app):
    c.node.writes_held = True
    body = {"login": "kit", "password": PASSWORD, "code": app.code()}
    pending = c.api.handle(c.holding(None).request("POST", "login", body), c.now)
    while pending.step is not AWAIT_WRITABLE:
        pending = pending.resume(run_inline(pending.step), c.now)
    c.node.writes_held = False
    assert sign_in(c, app.code()) == "ok"


def test_a_node_that_cannot_write_takes_a_code_once_and_no_recovery_code(c, app):
    c.node.fail_storage("the disk is full")
    assert [sign_in(c, app.code()) for _ in range(2)] == ["ok", "unauthorized"]
    assert sign_in(c, app.recovery_codes[0]) == "storage-failed"


def test_an_app_can_tell_one_directorys_entry_from_anothers(c):
    c.put("/Configuration", "Std-ldapSuffix", "dc=staging,dc=example")
    offer = c.login("kit", PASSWORD).on("POST", KIT, "totp", current=PASSWORD)
    assert ":kit%40staging.example?" in offer["uri"]
