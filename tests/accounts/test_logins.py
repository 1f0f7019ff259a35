import json

import pytest
from attrs import evolve
from nacl.pwhash import argon2id

from tests.accounts.company import HOUR, Company, outcome
from tests.core.harness import refusal
from ud_proto.api.dispatch import Pending
from ud_proto.auth import throttle
from ud_proto.auth.tokens import MAX_TOKENS_PER_PRINCIPAL
from ud_proto.clock import Now
from ud_proto.steps import Offload, run_inline
from ud_proto.syntax import password_hashes

KIT = "/Sales/kit"


@pytest.fixture
def cheap(monkeypatch):
    """For tests of what surrounds the hash."""
    monkeypatch.setattr(password_hashes, "_MEMORY_KIB", 8)


def start_login(c, password):
    """Run a login as far as its hash, and give the function that finishes it."""
    request = c.holding(None).request("POST", "login", {"login": "kit", "password": password})
    pending = c.api.handle(request, c.now)
    while not isinstance(pending.step, Offload):
        pending = pending.resume(None, c.now)
    return lambda: pending.resume(run_inline(pending.step), c.now)


def test_a_login_is_caseless_and_gives_a_token_for_eight_hours(c):
    c.set_password(KIT, "correct horse")
    kit = c.login("KIT", "correct horse")
    assert kit.call("GET", "whoami")["path"] == KIT
    c.wait(8 * HOUR - 1)
    assert kit.works()
    c.wait(1)
    assert not kit.works()


def test_setting_the_clock_back_does_not_stretch_a_token(c):
    kit = c.signed_in(KIT)
    c.now = Now(c.now.wall_us - 1, c.now.monotonic_us + 8 * HOUR * 1_000_000)
    assert not kit.works()


def test_every_failure_looks_the_same_and_costs_one_hash(c, monkeypatch):
    c.set_password(KIT, "right heron quilt")
    c.put("/Sales/boss", "Std-disabled", "true")
    c.set_password("/Sales/boss", "right heron quilt")
    c.put("/HR/hana", "Std-password", "{SSHA}" + "A" * 32)
    answers, costs = set(), []
    kdf = argon2id.kdf
    monkeypatch.setattr(argon2id, "kdf", lambda *a, **k: costs.append(1) or kdf(*a, **k))
    for login in ("kit", "nobody", "reader", "boss", "hana"):
        password = "right heron quilt" if login == "boss" else "wrong"
        reply = c.holding(None).send("POST", "login", {"login": login, "password": password})
        answers.add((reply.status, tuple(reply.headers), reply.body))
    assert len(answers) == 1 and answers.pop()[0] == 401
    assert len(costs) == 5


def test_an_empty_password_is_never_set_or_accepted(c):
    assert outcome(c.set_password, KIT, "") == "syntax-violation"
    assert outcome(c.set_password, KIT, "x" * 1025) == "syntax-violation"
    assert outcome(c.login, "kit", "") == "unauthorized"
    assert outcome(c.login, "k" * 100_000, "x") == "too-large"


@pytest.mark.parametrize(
    ("end", "undo"),
    [
        (lambda c: c.put(KIT, "Std-disabled", "true"), lambda c, _: c.put(KIT, "Std-disabled", [])),
        (
            lambda c: (c.put(KIT, "Std-accountExpires", c.in_hours(1)), c.wait(HOUR)),
            lambda c, _: c.put(KIT, "Std-accountExpires", []),
        ),
        (lambda c: c.delete(KIT), lambda c, guid: c.restore(guid)),
    ],
)
@pytest.mark.parametrize("used_between", [True, False])
def test_a_lapse_ends_tokens_for_good_and_keys_while_it_lasts(c, end, undo, used_between):
    guid, token, key = c.id(KIT), c.signed_in(KIT), c.with_key(KIT)
    assert token.works() and key.works()
    end(c)
    assert not key.works()
    assert not (used_between and token.works())
    undo(c, guid)
    assert key.works() and not token.works()


def test_other_changes_leave_a_token_alone(c):
    kit = c.signed_in(KIT)
    c.put(KIT, "Std-disabled", "false")
    c.put(KIT, "Std-accountExpires", c.in_hours(2))
    c.put(KIT, "Std-uid", "kitty")
    c.move(KIT, parent="/HR")
    assert kit.works()


def test_a_user_changes_their_own_password_which_ends_their_tokens(c, cheap):
    first, second = c.signed_in(KIT), c.signed_in(KIT)
    first.set_password(KIT, "new heron quilt")
    assert not first.works() and not second.works()
    kit = c.login("kit", "new heron quilt")
    c.call("DELETE", f"objects/{c.id(KIT)}/password")
    assert not kit.works() and outcome(c.login, "kit", "new heron quilt") == "unauthorized"


def test_a_reset_during_the_hash_fails_the_login(c, cheap):
    c.set_password(KIT, "old heron quilt")
    finish = start_login(c, "old heron quilt")
    c.set_password(KIT, "new heron quilt")
    assert finish().status == 401


def test_rights_lost_during_the_hash_stop_the_reset(c, cheap):
    resetter = c.signed_in("/Sales/resetter")
    request = resetter.request(
        "PUT", f"objects/{c.id(KIT)}/password", {"password": "new heron quilt"}
    )
    pending = c.api.handle(request, c.now)
    assert isinstance(pending, Pending)
    c.join("/Groups/bosses", KIT)
    assert pending.resume(run_inline(pending.step), c.now).status == 403


def test_guessing_slows_only_the_guesser(c, cheap):
    c.set_password(KIT, "right heron quilt")
    for login in ("kit", "nobody"):
        tries = [outcome(c.login, login, "guess", "127.0.0.9") for _ in range(7)]
        assert tries == ["unauthorized"] * 5 + ["rate-limited"] * 2
    reply = c.holding(None, "127.0.0.9").send(
        "POST", "login", {"login": " KIT", "password": "right heron quilt"}
    )
    assert (reply.status, dict(reply.headers)["retry-after"]) == (429, "1")
    assert c.login("kit", "right heron quilt").works()
    c.wait(1)
    assert outcome(c.login, "kit", "guess", "127.0.0.9") == "unauthorized"
    c.wait(1)
    assert outcome(c.login, "kit", "right heron quilt", "127.0.0.9") == "rate-limited"
    c.wait(1)
    assert c.login("kit", "right heron quilt", "127.0.0.9").works()


def test_guesses_sent_at_once_get_no_more_answers_but_right_ones_all_pass(c, cheap):
    c.set_password(KIT, "right heron quilt")
    assert {
        finish().status for finish in [start_login(c, "right heron quilt") for _ in range(10)]
    } == {200}
    started = [start_login(c, password) for password in ["guess"] * 9 + ["right heron quilt"]]
    assert [finish().status for finish in started] == [401] * 5 + [429] * 5


def test_spraying_is_slowed_and_shuts_nobody_else_out_of_the_application(c, cheap):
    for user in (KIT, "/HR/hana", "/Sales/boss"):
        c.set_password(user, "right heron quilt")
    c.login("kit", "right heron quilt")
    logins = [f"user{n}" for n in range(160)] + ["hana"]
    assert {outcome(c.login, login, "guess") for login in logins} == {"unauthorized"}
    for login in ("boss", "hana"):
        assert c.login(login, "right heron quilt").works()
    assert [outcome(c.login, "kit", "typo") for _ in range(4)] == ["unauthorized"] * 4
    assert c.login("kit", "right heron quilt").works()

    def answered():
        return [outcome(c.login, login, "guess") for login in logins[:160]].count("unauthorized")

    assert [answered(), answered()] == [160, 0]
    c.wait(3)
    assert answered() == 3


def test_throttling_is_reported_without_flooding_the_log_or_quoting_a_login(c, cheap):
    lines = []
    c.api.accounts.throttle.on_report = lines.append
    for _ in range(50):
        refused = refusal(c.login, "typed-secret", "guess", "127.0.0.9")
    assert "throttled" in refused.message and len(lines) == 1
    c.wait(1)
    for n in range(150):
        outcome(c.login, f"typed-secret{n}", "guess", "127.0.0.9")
    assert len(lines) == 2 and all("127.0.0.9" in x and "secret" not in x for x in lines)
    metrics = c.api.answer(evolve(c.request("GET", ""), target="/metrics"), c.now)
    assert b"\nud_throttled_logins_total 45\n" in metrics.body


def test_an_ipv6_network_counts_as_one_address():
    assert throttle.source("2001:db8::1", "a") == throttle.source("2001:db8::ffff", "A")
    assert throttle.source("::ffff:127.0.0.1", "a") == throttle.source("127.0.0.1", "a")


@pytest.mark.parametrize(
    "login",
    ["ａｄｍｉｎ", "ad\u200bmin", "аdmin", "ad\ufe0fmin", " admin", "ad\nmin", "ﬁn", "a\xa0b", ""],
)
def test_look_alike_logins_are_refused(c, login):
    assert outcome(c.put, KIT, "Std-uid", login) == "syntax-violation"
    assert outcome(c.create, "/new", Std_uid=login) == "syntax-violation"


@pytest.mark.parametrize(
    "login", ["zoë", "иван", "田中たろう", "kit@example.org", "pc01$", "Jo Ann"]
)
def test_real_logins_are_accepted(c, login):
    c.put(KIT, "Std-uid", login)
    assert c.values(KIT, "Std-uid") == [login]


def test_a_login_has_one_live_holder(c):
    refused = refusal(c.signed_in("/Sales/writer").create, "/Sales/new", Std_uid="HANA")
    assert refused.code == "duplicate-value" and "HR" not in refused.message
    assert outcome(c.edit, KIT, "Std-uid", add=["hana"], remove=["kit"]) == "duplicate-value"
    hana = c.id("/HR/hana")
    c.delete("/HR")
    c.put(KIT, "Std-uid", "hana")
    hr = c.get(hana)["parent"]
    assert outcome(c.restore, hr, subtree=True) == "duplicate-value"
    assert c.get(hr)["stage"] == "deleted"


def test_a_link_signs_in_once_and_gives_no_more_than_its_maker_has(c):
    def follow(link):
        assert link["path"] == "/#link=" + link["secret"]
        return c.holding(
            c.holding(None).call("POST", "login/link", {"secret": link["secret"]})["token"]
        )

    link = c.call("POST", "links")
    assert not c.holding(link["secret"]).works()
    assert follow(link).call("GET", "whoami")["rootAdmin"]
    assert outcome(follow, link) == "unauthorized"
    late, kit = c.call("POST", "links"), c.signed_in(KIT)
    c.wait(7 * HOUR)
    assert outcome(follow, late) == "unauthorized"
    browser = follow(kit.call("POST", "links"))
    assert browser.call("GET", "whoami")["login"] == "kit"
    c.wait(HOUR)
    assert not browser.works()
    key = c.key("/Sales/boss", "read")
    browser = follow(c.holding(key["key"]).call("POST", "links"))
    assert outcome(browser.create, "/x") == "forbidden"
    c.call("DELETE", f"objects/{c.id('/Sales/boss')}/keys/{key['id']}")
    assert not browser.works()


def test_logout_ends_one_token(c):
    first, second = c.signed_in(KIT), c.signed_in(KIT)
    first.call("POST", "logout")
    assert not first.works() and second.works()
    assert outcome(c.with_key(KIT).call, "POST", "logout") == "bad-request"


def test_one_users_tokens_are_bounded_and_crowd_out_nobody_elses(c):
    hana, first = c.signed_in("/HR/hana"), c.signed_in(KIT)
    later = [c.signed_in(KIT) for _ in range(MAX_TOKENS_PER_PRINCIPAL)]
    assert (hana.works(), first.works(), later[0].works()) == (True, False, True)


def test_a_bare_domain_has_no_accounts(cheap):
    bare = Company(bare=True)
    bare.create("/kit")
    assert outcome(bare.login, "kit", "x") == "unauthorized"
    assert outcome(bare.set_password, "/kit", "x") == "unknown-attribute"
    assert outcome(bare.key, "/kit") == "unknown-attribute"


def test_no_secret_is_in_any_answer_or_in_clear_on_disk(c, cheap):
    c.set_password(KIT, "first-password")
    c.set_password(KIT, "second-password")
    revoked, kept = c.key(KIT), c.key(KIT)
    guid, ids = c.id(KIT), c.store.ids
    c.call("DELETE", f"objects/{guid}/keys/{revoked['id']}")
    entry = c.store.entries[guid]
    stored = [entry.value(ids["Std-password"]), json.loads(entry.value(ids["Std-apiKey"]))["hash"]]
    clear = ["first-password", "second-password", revoked["key"][-48:], kept["key"][-48:]]
    names = "*,userPassword,Std-password,Std-apiKey"
    targets = [
        *(f"objects/{guid}{more}" for more in ("", "/keys", "/attributes/Std-password")),
        *("changes", "audit", "journal", f"search?attributes={names}"),
    ]
    answers = "".join(c.send("GET", target).body.decode() for target in targets)
    assert guid in answers and not any(secret[-20:] in answers for secret in stored + clear)
    assert not {"Std-password", "Std-apiKey"} & {a["name"] for a in c.get(KIT)["attributes"]}
    for filter_ in ("(userPassword=*)", "(Std-password={*)", "(!(Std-apiKey=x))"):
        assert c.call("GET", f"search?filter={filter_}")["objects"] == []
    assert outcome(c.edit, KIT, "Std-password", remove=[stored[0]]) == "attribute-not-permitted"
    assert outcome(c.put, KIT, "Std-apiKey", "x") == "attribute-not-permitted"
    c.replayed()
    assert stored[1].encode() in c.log and not any(secret.encode() in c.log for secret in clear)


@pytest.mark.parametrize(
    "ending",
    [
        {"op": "delete"},
        {"op": "put", "attribute": "Std-disabled", "values": [{"value": "true"}]},
        {
            "op": "put",
            "attribute": "Std-password",
            "values": [{"value": "{MD5}" + "A" * 22 + "=="}],
        },
    ],
)
def test_only_a_batch_that_is_accepted_ends_a_login(c, ending):
    kit, ending = c.signed_in("/Sales/kit"), ending | {"id": "/Sales/kit"}
    failing = {"operations": [ending, {"op": "delete", "id": "/nobody"}]}
    assert outcome(c.call, "POST", "batch", failing) == "no-such-object"
    assert kit.works()
    c.call("POST", "batch", {"operations": [ending]})
    assert not kit.works()


def test_a_node_that_holds_part_of_the_directory_admits_no_account(c):
    """A user's password and keys may have arrived, and its ``Std-disabled`` not yet."""
    c.set_password(KIT, "secret heron quilt")
    key = c.with_key(KIT)
    c.store.state.joined = False
    assert (
        outcome(c.login, "kit", "secret heron quilt")
        == outcome(key.call, "GET", "search")
        == "not-ready"
    )
    assert c.works()
