import pytest

from tests.accounts.company import HOUR, outcome
from tests.sign_in.people import DAY, HANA, KIT, NEW, PASSWORD, App
from ud_proto.steps import run_inline

RESETTER = "/Sales/resetter"


def test_a_link_works_once_on_any_node_and_signs_nobody_in(c):
    other, secret = c.replica(), c.signed_in(RESETTER).invite(KIT)
    assert c.login("kit", PASSWORD).works() and c.on("GET", KIT, "sign-in")["invitedUntil"]
    c.sync(other)
    assert (
        other.holding(None).call("POST", "login/invitation", {"secret": secret})["login"] == "kit"
    )
    assert outcome(other.accept, secret, "short") == "password-too-short"
    assert other.accept(secret, NEW) == {"login": "kit", "minLength": 12}
    c.sync(other)
    for node in (c, other):
        assert outcome(node.accept, secret, PASSWORD) == "unauthorized"
        assert node.login("kit", NEW).works() and not node.holding(secret).works()
    assert secret[-48:].encode() not in c.node.take_log()


def test_two_uses_at_once_set_one_password(c):
    secret, stranger = c.invite(KIT), c.holding(None)
    requests = (
        stranger.request("PUT", "login/invitation", {"secret": secret, "password": NEW + end})
        for end in "ab"
    )
    started = [c.api.handle(request, c.now) for request in requests]
    assert [one.resume(run_inline(one.step), c.now).status for one in started] == [200, 401]


@pytest.mark.parametrize(
    "end",
    [
        lambda c: c.on("DELETE", KIT, "invitation"),
        lambda c: c.invite(KIT),
        lambda c: c.set_password(KIT, PASSWORD + "!"),
        lambda c: c.on("DELETE", KIT, "password"),
        lambda c: c.put(KIT, "Std-disabled", "true"),
        lambda c: c.delete(KIT),
        lambda c: c.put(RESETTER, "Std-disabled", "true"),
        lambda c: c.put("/Sales", "Std-passwordResetters", []),
        lambda c: c.join("/Groups/bosses", KIT),  # or the link's maker would climb
    ],
)
@pytest.mark.parametrize("has_arrived", [True, False])
def test_what_ends_a_link_does_so_on_another_node(c, end, has_arrived):
    other = c.replica()
    secret = other.signed_in(RESETTER).invite(KIT)
    if has_arrived:
        c.sync(other)
    c.wait(1)
    end(c)
    c.sync(other)
    assert outcome(other.accept, secret, NEW) == "unauthorized"


def test_a_link_expires_and_never_outlives_the_key_that_made_it(c):
    secret = c.invite(KIT)
    c.wait(3 * DAY + 1)
    assert outcome(c.accept, secret, NEW) == "unauthorized"
    for hours in (-1, 24 * 31):
        assert outcome(c.invite, KIT, expiry=c.in_hours(hours)) == "syntax-violation"
    secret = c.with_key(RESETTER, expiry=c.in_hours(1)).invite(KIT)
    c.wait(HOUR)
    assert outcome(c.accept, secret, NEW) == "unauthorized"
    key = c.key(RESETTER)
    secret = c.holding(key["key"]).invite(KIT)
    c.on("DELETE", RESETTER, f"keys/{key['id']}")
    assert outcome(c.accept, secret, NEW) == "unauthorized"


@pytest.mark.parametrize("secret", ["", "ui_", "ui_" + "0" * 80, "ü" * 83])
def test_a_made_up_link_is_refused(c, secret):
    assert outcome(c.accept, secret, NEW) == "unauthorized"


def test_a_new_colleague_accepts_before_starting_and_a_disabled_one_is_not_invited(c):
    c.put(HANA, "Std-accountStarts", c.in_hours(1))
    c.accept(c.invite(HANA), NEW)
    assert outcome(c.login, "hana", NEW) == "unauthorized"
    c.wait(HOUR)
    assert c.login("hana", NEW).works()
    c.put(HANA, "Std-disabled", "true")
    assert outcome(c.invite, HANA) == "forbidden"
    assert outcome(c.invite, "/Sales") == "attribute-not-permitted"


def test_a_link_beats_a_thiefs_later_change_and_leaves_the_second_factor(c):
    app = App(c.login("kit", PASSWORD))
    other = c.replica()
    c.accept(c.invite(KIT), NEW)
    other.wait(60)
    other.with_key(KIT).set_password(KIT, "the thief's own choice", current=PASSWORD)
    c.sync(other)
    assert outcome(c.login, "kit", NEW) == "second-factor-required"
    assert c.login("kit", NEW, code=app.code()).works()
