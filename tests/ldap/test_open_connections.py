"""An application that stays bound keeps its account from looking inactive."""

import pytest

from benchmarks.ldap_wire import present
from tests.accounts.company import Company
from tests.core.harness import DAY
from tests.ldap import wire
from tests.ldap.company import _HASH, PASSWORD, SUFFIX

APP = f"cn=app,{SUFFIX}"
OWN_ENTRY = wire.search(APP, present("objectClass"), ["cn"], scope=0)


@pytest.mark.parametrize("earlier_searches", [0, 2], ids=["general", "prepared"])
def test_a_connection_counts_on_each_day_that_it_is_used_in_good_standing(earlier_searches):
    c = Company()
    c.create("/app", Std_uid="app", Std_password=_HASH)
    line = wire.Line(c)
    assert set(wire.codes(line.ask(wire.bind(APP, PASSWORD) + OWN_ENTRY * earlier_searches))) == {0}
    days = [c.values("/app", "Std-lastSignIn")]
    for is_disabled in False, False, True:
        c.wait(DAY)
        if is_disabled:
            c.put("/app", "Std-disabled", "true")
        line.ask(OWN_ENTRY)
        days.append(c.values("/app", "Std-lastSignIn"))
    assert days[0] < days[1] < days[2] == days[3]
