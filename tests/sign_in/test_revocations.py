"""Whatever takes access away reaches a token and an open LDAP connection on another node."""

import pytest

from tests.accounts.company import outcome
from tests.sign_in.people import BOSS, KIT, NEW, PASSWORD, STAFF, App, bound

ENDED, MUST_CHANGE = ("unauthorized", 49), ("password-change-required", 50)


def check_it_arrives(c, other, token, connection, change, expected):
    change(c)
    assert (outcome(token.get, BOSS), connection.read()) == ("ok", 0)
    c.sync(other)
    assert (outcome(token.get, BOSS), connection.read()) == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda c: c.put(KIT, "Std-accountStarts", c.in_hours(1)), ENDED),
        (lambda c: c.accept(c.invite(KIT), NEW), ENDED),
        (lambda c: c.put(KIT, "Std-mustChangePassword", "true"), MUST_CHANGE),
        (lambda c: c.policy(maxAgeSeconds=60), MUST_CHANGE),
        (lambda c: c.policy(STAFF, requireSecondFactor=True), ("enrolment-required", 32)),
        (lambda c: App(c.login("kit", PASSWORD)), ("unauthorized", 32)),
    ],
)
def test_for_a_sign_in_by_password(c, change, expected):
    c.wait(100)
    other = c.replica()
    check_it_arrives(c, other, other.login("kit", PASSWORD), bound(other), change, expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c.on("DELETE", KIT, "totp"),
        lambda c: c.on("DELETE", KIT, "second-factors"),
        lambda c: c.put(KIT, "Std-totp", "JBSWY3DPEHPK3PXP" * 2),
        lambda c: App(c.with_key(KIT)),
    ],
)
def test_for_a_sign_in_with_a_code(c, change):
    app = App(c.login("kit", PASSWORD))
    c.policy(requireLdapCode=True)
    other = c.replica()
    token = other.login("kit", PASSWORD, code=app.code())
    check_it_arrives(c, other, token, bound(other, PASSWORD + app.code(30)), change, ENDED)
