"""Undoing an import that gave an account its first password."""

import pytest

from tests.transfer.files import entry, signs_in, ssha
from ud_client import Client
from ud_proto.access.sign_in_policy import policy_of
from ud_proto.history import undo_slices

PASSWORD = "old secret"
WITH_PASSWORD = entry("uid=kit", f"userPassword: {ssha(PASSWORD)}", "title: Boss")


def sync(load, text):
    return load(text, "--sync", "--yes", "--source", "old", "--into", "/")


@pytest.mark.parametrize("has_signed_in", [False, True])  # which replaces the hash
@pytest.mark.parametrize("before", [(), (f"userPassword: !{ssha(PASSWORD)}",)])
def test_it_is_removed_and_the_file_gives_it_again(load, client, ud, before, has_signed_in):
    sync(load, entry("uid=kit", *before))
    unit = sync(load, WITH_PASSWORD)["unit"]
    assert not has_signed_in or signs_in(client, "kit", PASSWORD)
    plan = ud.json("undo", unit, "--yes")
    assert not signs_in(client, "kit", PASSWORD)
    assert plan["left"] == []
    assert "SSHA" not in str(plan) and "argon2" not in str(plan)
    sync(load, WITH_PASSWORD)
    assert signs_in(client, "kit", PASSWORD)


def test_one_that_was_set_here_since_stays(load, client, ud):
    sync(load, entry("uid=kit"))
    unit = sync(load, WITH_PASSWORD)["unit"]
    client.set_password("/kit", own := "quite another phrase 7")
    assert ud.json("undo", unit, "--yes")["left"]
    assert signs_in(client, "kit", own)


def test_a_delegate_undoes_the_rest(load, client, server):
    sync(load, entry("uid=kit"))
    unit = sync(load, WITH_PASSWORD)["unit"]
    client.grant("writer", client.create("/", "al", "user"), "/")
    with Client(server.url, client.create_key("/al", "write").key) as delegate:
        assert "Std-password" in [one.attribute for one in delegate.undo(unit).left]
    assert signs_in(client, "kit", PASSWORD)
    assert "Boss" not in str(client.get("/kit"))


def test_a_removal_by_hand_holds_again_once_an_update_is_undone(load, client, ud):
    sync(load, WITH_PASSWORD)
    client.remove_password("/kit")
    ud("undo", load(WITH_PASSWORD, "--update")["unit"], "--yes")
    sync(load, WITH_PASSWORD)
    assert not signs_in(client, "kit", PASSWORD)


def test_a_second_undo_leaves_it_to_the_file_too(load, client, ud):
    sync(load, entry("uid=kit"))
    for _ in range(2):
        ud("undo", sync(load, WITH_PASSWORD)["unit"], "--yes")
    sync(load, WITH_PASSWORD)
    assert signs_in(client, "kit", PASSWORD)


def test_one_that_was_set_here_stays_though_that_is_undone_too(load, client, ud):
    sync(load, entry("uid=kit"))
    unit = sync(load, WITH_PASSWORD)["unit"]
    client.set_password("/kit", own := "quite another phrase 7")
    by_hand = next(iter(client.audit())).id
    assert ud.json("undo", unit, by_hand, "--yes")["left"]
    assert signs_in(client, "kit", own)


def test_a_joiner_who_has_only_signed_in_is_deleted(load, client, ud):
    unit = sync(load, WITH_PASSWORD)["unit"]
    assert signs_in(client, "kit", PASSWORD)  # which replaces the hash
    assert ud.json("undo", unit, "--yes")["left"] == []
    assert not signs_in(client, "kit", PASSWORD)


@pytest.mark.parametrize("is_named", [False, True])
def test_a_joiner_who_stays_loses_it(load, client, ud, is_named):
    """Or they would keep it without the second factor that a group of theirs required."""
    unit = sync(load, WITH_PASSWORD)["unit"]
    assert signs_in(client, "kit", PASSWORD)
    if is_named:
        client.grant("reader", "/kit", "/")
    else:
        client.set("/kit", "Std-title", "Chief")
    assert len(ud.json("undo", unit, "--yes")["left"]) == 1
    assert client.get("/kit") and not signs_in(client, "kit", PASSWORD)
    sync(load, WITH_PASSWORD)
    assert signs_in(client, "kit", PASSWORD)


def test_a_joiners_own_password_stays_and_is_listed(load, client):
    unit = sync(load, WITH_PASSWORD)["unit"]
    client.set_password("/kit", own := "quite another phrase 7")
    assert "Std-password" in [one.attribute for one in client.undo(unit).left]
    assert signs_in(client, "kit", own)


@pytest.mark.parametrize("is_joiner", [False, True])
@pytest.mark.parametrize("is_under_policy", [False, True])
def test_a_password_that_stays_does_not_outlive_a_policy(
    load, client, ud, is_joiner, is_under_policy
):
    client.create("/", "Secure", "group")
    if is_under_policy:
        ud("policy", "set", "--group", "Secure", "--min-length", "15")
    ud("group", "add", "Secure", client.create("/", "Ops", "group").id)
    options = "--sync", "--yes", "--source", "hr"
    if not is_joiner:
        load("Login,Groups\nkit,\n", *options)
    unit = load(f"Login,Groups,Password\nkit,Ops,{ssha(PASSWORD)}\n", *options)["unit"]
    client.set_password("/kit", own := "quite another phrase 7")
    assert ("Std-disabled" in ud("undo", unit, "--yes")) == is_under_policy
    assert signs_in(client, "kit", own) != is_under_policy


@pytest.fixture
def join(load, client, ud):
    """Imports Kit again, with a first password and into a group that has a policy."""
    client.create("/", "Secure", "group")
    ud("policy", "set", "--group", "Secure", "--min-length", "15")
    options = "--sync", "--yes", "--source", "hr"
    load("Login,Groups,Enabled\nkit,,true\n", *options)

    def join(enabled="true"):
        text = f"Login,Title,Groups,Enabled,Password\nkit,Boss,Secure,{enabled},{ssha(PASSWORD)}\n"
        return load(text, *options)["unit"]

    return join


@pytest.fixture
def delegate(client, server):
    client.grant("writer", client.create("/", "al", "user"), "/")
    with Client(server.url, client.create_key("/al", "write").key) as delegate:
        yield delegate


def test_an_account_is_not_enabled_as_it_loses_a_policy(join, client, delegate):
    left = delegate.undo(join(enabled="false")).left
    assert not signs_in(client, "kit", PASSWORD)
    assert "Std-disabled" in [one.attribute for one in left]


def test_an_account_that_is_left_disabled_is_not_enabled_by_the_next_sync(
    join, load, client, delegate
):
    delegate.undo(join(enabled="false"))
    load("Login,Groups,Enabled\nkit,,true\n", "--sync", "--yes", "--source", "hr")
    assert not signs_in(client, "kit", PASSWORD)


def test_an_account_that_was_enabled_by_hand_is_disabled(join, client, delegate):
    unit = join(enabled="false")
    client.set("/kit", "Std-disabled", False)
    delegate.undo(unit, next(iter(client.audit())).id)
    assert not signs_in(client, "kit", PASSWORD)


def test_the_disable_is_foreseen_and_can_be_undone(join, client, delegate):
    unit = join()
    foreseen, done = delegate.undo(unit, dry_run=True), delegate.undo(unit)
    assert (foreseen.changes, foreseen.left) == (done.changes, done.left)
    assert not signs_in(client, "kit", PASSWORD)
    assert delegate.undo(done.id).left == []
    assert signs_in(client, "kit", PASSWORD)
    assert client.sign_in_status("/kit").policy.min_length == 15


@pytest.mark.parametrize("is_admin", [False, True])  # who removes the password instead
def test_a_large_undo_closes_the_account_first_and_opens_it_last(
    join, client, delegate, monkeypatch, is_admin
):
    unit, settle, is_exposed = join(), undo_slices._settle, []
    guid, caller = client.get("/kit").id, client if is_admin else delegate

    def watched(tx, steps, has_begun=False):
        failures = settle(tx, steps, has_begun)
        if has_begun:
            kit, ids = tx.store.alive(guid), tx.store.ids
            is_open = kit.value(ids["Std-password"]) and kit.value(ids["Std-disabled"]) != "true"
            is_exposed.append(is_open and policy_of(tx.store, kit, 0).min_length != 15)
        return failures

    monkeypatch.setattr(undo_slices, "EDITS_PER_TRANSACTION", 1)
    monkeypatch.setattr(undo_slices, "_settle", watched)
    caller.undo(caller.undo(unit).id)
    assert is_exposed and not any(is_exposed)


def test_nor_does_it_outlive_a_rule_of_the_domain(load, client, ud):
    ud("policy", "set", "--min-length", "15")
    rule = next(iter(client.audit())).id
    unit = sync(load, WITH_PASSWORD)["unit"]
    client.set_password("/kit", own := "quite another phrase 7")
    ud("undo", rule, unit, "--yes")
    assert not signs_in(client, "kit", own)
