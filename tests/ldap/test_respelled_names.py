"""Every spelling that finds an account counts against one allowance of failed sign-ins."""

import pytest

from tests.accounts.company import Company
from tests.ldap import wire
from tests.ldap.company import _HASH, PASSWORD, SUFFIX
from ud_proto.auth.throttle import FREE_FAILURES
from ud_proto.syntax import password_hashes

LOGINS = ("APP", "a\N{SOFT HYPHEN}pp", "\uff41pp", "\N{ZERO WIDTH SPACE}" * 1100 + "app")
DNS = (f"cn=a\N{SOFT HYPHEN}pp,{SUFFIX}", f"cn=app\\20,{SUFFIX}")


@pytest.mark.parametrize(
    ("name", "spellings"), [("app", LOGINS), (f"cn=app,{SUFFIX}", DNS)], ids=["login", "dn"]
)
def test_no_other_spelling_escapes_the_throttle(name, spellings, monkeypatch):
    monkeypatch.setattr(password_hashes, "_MEMORY_KIB", 8)
    c = Company()
    c.create("/app", Std_uid="app", Std_password=_HASH)

    def outcomes(names, password):
        return [wire.codes(wire.Line(c).ask(wire.bind(one, password)))[0] for one in names]

    assert outcomes(spellings, PASSWORD) == [0] * len(spellings)
    outcomes([name] * FREE_FAILURES, "wrong")
    assert outcomes(spellings, PASSWORD) == [49] * len(spellings)
