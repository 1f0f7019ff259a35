"""What Kit does: over LDAP, and with an authenticator app."""

import pyotp

from tests.ldap import wire
from tests.ldap.company import SUFFIX
from ud_proto.ldap import ber
from ud_proto.ldap.oids import PASSWORD_MODIFY, PASSWORD_POLICY

KIT, HANA, BOSS, STAFF = "/Sales/kit", "/HR/hana", "/Sales/boss", "/Groups/staff"
PASSWORD, NEW = "plum tractor vinyl", "heron quilt basalt"
KIT_DN, BOSS_DN = (f"cn={name},ou=Sales,{SUFFIX}" for name in ("kit", "boss"))
DAY = 86_400


class Ldap:
    """A connection whose every request carries the password-policy control, as critical."""

    def __init__(self, c):
        self.line = wire.Line(c)

    def ask(self, request):
        """The result code. ``told`` is then the control's fields, or None without a control."""
        control = ber.element(0xA0, ber.sequence(ber.text(PASSWORD_POLICY), b"\1\1\xff"))
        answer = self.line.ask(ber.sequence(ber.split(request)[0][1], control))
        parts, self.told = ber.split(ber.split(answer)[-1][1]), None
        if len(parts) > 2:
            value = ber.split(ber.split(parts[2][1])[0][1])[1][1]
            self.told = dict(ber.split(ber.split(value)[0][1]))
        return wire.codes(answer)[-1]

    @property
    def error(self):
        return self.told[0x81][0] if self.told and 0x81 in self.told else None

    def bind(self, password=PASSWORD, name="kit"):
        return self.ask(wire.bind(name, password))

    def read(self, dn=BOSS_DN):
        return self.ask(wire.search(dn, scope=0))

    def change_password(self, new, old=None):
        fields = ber.sequence(ber.text(old, 0x81) if old else b"", ber.text(new, 0x82))
        request = ber.text(PASSWORD_MODIFY, 0x80), ber.element(0x81, fields)
        return self.ask(wire.message(5, 0x77, *request))


def bound(c, password=PASSWORD):
    connection = Ldap(c)
    assert connection.bind(password) == 0
    return connection


class App:
    """An authenticator app. Given a caller, it enrols, and waits until a new code is due."""

    def __init__(self, caller, user=KIT, current=PASSWORD):
        self.c = caller
        self.uri = caller.on("POST", user, "totp", current=current)["uri"]
        self.recovery_codes = caller.on("PUT", user, "totp", code=self.code())["recoveryCodes"]
        caller.wait(30)

    def code(self, ahead_s=0):
        seconds = self.c.now.wall_us // 1_000_000 + ahead_s
        return pyotp.parse_uri(self.uri).generate_otp(seconds // 30)


def reasons(c):
    """A list that gains the true reason of each attempt."""
    seen = []
    c.api.accounts.sign_in_observers.append(lambda result: seen.append(result.reason))
    return seen
