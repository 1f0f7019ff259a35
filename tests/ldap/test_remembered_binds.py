"""A bind that repeats a verified password costs no hash, and is trusted no further than that."""

import pytest

from tests.accounts.company import HOUR, Company
from tests.ldap import wire
from tests.ldap.company import _HASH, PASSWORD, SUFFIX
from tests.sign_in.people import App
from ud_proto.auth.remembered_passwords import RememberedPasswords
from ud_proto.auth.throttle import FREE_FAILURES
from ud_proto.steps import Offload, run_inline

APP = f"cn=app,{SUFFIX}"
OTHER_PASSWORD = "walnut ferry orbit"
DES_OF_PASSWORD = "{CRYPT}abJnggxhB/yWI"
FREE, HASHED, REFUSED = (0, 0), (0, 1), (49, 1)


@pytest.fixture
def c():
    c = Company()
    c.create("/app", Std_uid="app", Std_password=_HASH)
    assert bind(c) == HASHED and bind(c) == FREE
    return c


def begin(c, password=PASSWORD, name=APP, client="10.0.0.1"):
    connection = wire.Line(c, client=client).connection
    connection.handle_bytes(wire.bind(name, password))
    return connection, *connection.advance(c.now)


def bind(c, *arguments, **options):
    """The result code, and how many hashes it took."""
    (connection, answer, step), hashes = begin(c, *arguments, **options), 0
    while step is not None:
        hashes += isinstance(step, Offload)
        answer, step = connection.advance(c.now, run_inline(step))
    return *wire.codes(answer), hashes


def remembered(c):
    return len(c.store.derived(RememberedPasswords))


def test_it_counts_for_one_account_from_one_network(c):
    assert bind(c, name="app") == FREE
    assert bind(c, client="10.0.0.2") == HASHED
    c.create("/twin", Std_uid="twin", Std_password=_HASH)
    assert bind(c, name="twin") == HASHED
    assert PASSWORD not in repr(vars(c.store.derived(RememberedPasswords)))


def test_a_wrong_password_pays_in_full_and_costs_the_right_one_nothing(c):
    assert bind(c, PASSWORD + "x") == bind(c, PASSWORD + "x") == REFUSED
    assert bind(c) == FREE


def test_using_it_does_not_make_it_last(c):
    c.wait(59)
    assert bind(c) == FREE
    c.wait(1)
    assert bind(c) == HASHED
    c.wait(60)
    c.store.derived(RememberedPasswords).forget_old(c.now.monotonic_us)
    assert remembered(c) == 0


CHANGES = {
    "a new password": lambda c: c.set_password("/app", OTHER_PASSWORD),
    "no password": lambda c: c.on("DELETE", "/app", "password"),
    "disabled": lambda c: c.put("/app", "Std-disabled", "true"),
    "ended": lambda c: c.put("/app", "Std-accountExpires", c.in_hours(-1)),
    "locked out": lambda c: c.put("/app", "Std-lockedUntil", c.in_hours(1)),
    "deleted": lambda c: c.delete("/app"),
}


@pytest.mark.parametrize("is_replicated", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_the_account_forgets_it(c, change, is_replicated):
    writer = c.replica() if is_replicated else c
    assert bind(c) == FREE
    CHANGES[change](writer)
    if is_replicated:
        c.sync(writer)
    assert remembered(c) == 0
    assert bind(c) == REFUSED


def test_an_account_that_ends_with_no_write_is_refused_as_slowly_as_any(c):
    c.put("/app", "Std-accountExpires", c.in_hours(10 / HOUR))
    assert bind(c) == HASHED and bind(c) == FREE
    c.wait(10)
    assert bind(c) == REFUSED


def test_a_policy_applies_though_the_account_has_not_changed(c):
    c.policy(requireSecondFactor=True, requireLdapCode=True)
    assert bind(c) == REFUSED


def test_an_account_with_a_second_factor_is_never_remembered(c):
    App(c.signed_in("/app"), "/app", PASSWORD)
    assert bind(c) == bind(c) == HASHED and remembered(c) == 0


def test_failures_lock_it_out(c):
    c.policy(lockoutFailures=3)
    assert [bind(c, "wrong") for _ in range(3)] == [REFUSED] * 3
    assert bind(c) == REFUSED


def test_a_guesser_who_hangs_up_on_each_slow_answer_is_counted(c):
    attempts = []
    c.api.accounts.sign_in_observers.append(attempts.append)
    for _ in range(FREE_FAILURES - 1):
        assert bind(c, "wrong") == REFUSED
    connection, answer, step = begin(c, "wrong")
    assert not answer and isinstance(step, Offload)
    connection.close()
    assert [attempt.succeeded for attempt in attempts] == [False] * FREE_FAILURES
    assert bind(c) == (49, 0)  # throttled, and not judged


def test_hanging_up_buys_one_guess_for_each_hash_though_an_application_keeps_binding(c):
    """Each of its binds clears the count of failures, which the guesser at its address shares."""
    for _ in range(2):
        guessers = [begin(c, "wrong") for _ in range(2)]
        assert bind(c) == HASHED and bind(c) == FREE
        for connection, _, _ in guessers:
            connection.close()


def test_an_imported_hash_that_takes_several_passwords_is_not_remembered(c):
    c.put("/app", "Std-password", DES_OF_PASSWORD)
    assert bind(c, "password") == bind(c, "password and more") == HASHED
