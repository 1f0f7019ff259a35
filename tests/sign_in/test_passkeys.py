"""The host names here are only text in requests to a node in memory."""

import pytest

from tests.accounts.company import outcome
from tests.core.harness import refusal
from tests.sign_in.authenticator import Authenticator
from tests.sign_in.people import BOSS, KIT, KIT_DN, NEW, PASSWORD, Ldap, bound
from ud_proto.steps import run_inline

DC1, DC2 = "https://dc1.id.example.org", "https://dc2.id.example.org:5389"


def offer(caller, origin):
    path = f"objects/{caller.id(KIT)}/passkeys"
    return caller.call("POST", path, {"current": PASSWORD}, {"origin": origin})["options"]


def enrol(caller, key, origin=DC1):
    credential = key.create(offer(caller, origin), origin)
    return caller.on("PUT", KIT, "passkeys", credential=credential, name="Desk")["recoveryCodes"]


def challenge(c, origin=DC1, password=PASSWORD):
    body = {"login": "kit", "password": password}
    return c.holding(None).call("POST", "login/passkey", body, {"origin": origin})["options"]


def sign_in(c, key, origin=DC1):
    return c.login("kit", PASSWORD, passkey=key.get(challenge(c, origin), origin))


@pytest.fixture
def key(c):
    made = Authenticator()
    made.recovery_codes = enrol(c.login("kit", PASSWORD), made)
    return made


def test_a_passkey_is_a_second_factor_like_any_other(c, key):
    assert outcome(c.login, "kit", PASSWORD) == "second-factor-required"
    assert outcome(challenge, c, password="guess") == "unauthorized"
    kit = sign_in(c, key)
    assert outcome(kit.get, BOSS) == "ok"
    assert c.login("kit", PASSWORD, code=key.recovery_codes[0]).works()
    assert (bound(c).read(KIT_DN), bound(c).read()) == (0, 32)
    c.policy(requireLdapCode=True)
    assert Ldap(c).bind() == 49
    assert outcome(kit.on, "POST", KIT, "passkeys") == "current-password-required"
    assert outcome(enrol, kit, key) == "duplicate-value"
    assert enrol(kit, Authenticator(b"two")) == []


def test_a_signature_is_good_once_on_the_node_and_at_the_host_that_asked(c, key):
    other, answer = c.replica(), key.get(challenge(c), DC1)
    impostor = Authenticator(b"two")
    impostor.id = key.id
    assert outcome(other.login, "kit", PASSWORD, passkey=answer) == "unauthorized"
    assert c.login("kit", PASSWORD, passkey=answer).works()
    for wrong in (
        lambda: answer,
        lambda: impostor.get(challenge(c), DC1),
        lambda: key.get(challenge(c), "https://blog.dc1.id.example.org"),
        lambda: key.get(challenge(c), DC1.replace("https", "http")),
        lambda: (key.get(challenge(c), DC1), c.wait(901))[0],
        lambda: {},
        lambda: answer | {"response": {"clientDataJSON": 1}},
    ):
        assert outcome(c.login, "kit", PASSWORD, passkey=wrong()) == "unauthorized"


def test_a_shared_domain_makes_one_passkey_work_on_every_node(c, key):
    assert "only at dc1.id.example.org" in refusal(challenge, c, DC2).message
    c.put("/Configuration", "Std-passkeyDomain", "ID.example.org")
    kit, roaming = sign_in(c, key), Authenticator(b"two")
    assert "belong to id.example.org" in refusal(offer, kit, "https://badid.example.org").message
    enrol(kit, roaming)
    assert sign_in(c.replica(), roaming, DC2).works()
    for bad in ("https://example.org", "127.0.0.1", "a..b", ""):
        assert outcome(c.put, "/Configuration", "Std-passkeyDomain", bad) == "syntax-violation"


def test_adding_one_says_what_is_wrong(c):
    kit, key = c.login("kit", PASSWORD), Authenticator()
    for origin in ("https://127.0.0.1", "https://[::1]", "http://example.org", "null", "https://["):
        assert "host name" in refusal(offer, kit, origin).message
    assert outcome(kit.on, "PUT", KIT, "passkeys", credential={}) == "bad-request"
    stale, options = offer(kit, DC1), offer(kit, DC1)
    for credential in ({}, key.create(stale, DC1), key.create(options, DC2)):
        assert outcome(kit.on, "PUT", KIT, "passkeys", credential=credential) == "wrong-code"
    assert c.on("GET", KIT, "sign-in")["passkeys"] == []


@pytest.mark.parametrize("route", ["passkeys/{id}", "second-factors"])
def test_a_removal_ends_the_passkey_its_logins_and_binds_on_another_node(c, key, route):
    other = c.replica()
    kit, connection, (held,) = (
        sign_in(other, key),
        bound(other),
        c.on("GET", KIT, "sign-in")["passkeys"],
    )
    assert outcome(c.on, "DELETE", KIT, "passkeys/0123") == "no-such-object"
    assert outcome(kit.on, "DELETE", KIT, route.format(**held)) == "current-password-required"
    c.signed_in("/Sales/writer").on("DELETE", KIT, route.format(**held))
    c.sync(other)
    assert not kit.works() and connection.read(KIT_DN) == 49
    assert "no passkey" in refusal(challenge, other).message


def test_a_reset_while_the_signature_is_checked_fails_the_sign_in(c, key):
    body = {"login": "kit", "password": PASSWORD, "passkey": key.get(challenge(c), DC1)}
    hashing = c.api.handle(c.holding(None).request("POST", "login", body), c.now)
    checking = hashing.resume(run_inline(hashing.step), c.now)
    c.set_password(KIT, NEW)
    assert checking.resume(run_inline(checking.step), c.now).status == 401
