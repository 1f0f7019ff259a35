"""No undo or restore lets an account sign in with less than it needed both before and after."""

import pytest

from tests.transfer.files import signs_in, ssha
from ud_client import Client
from ud_proto.access.sign_in_policy import policy_of
from ud_proto.directory import large_write
from ud_proto.errors import LastAdmin
from ud_proto.history import undo_slices

PASSWORD = "quite another phrase 7"
HASH = ssha(PASSWORD)


@pytest.fixture(autouse=True)
def secure(client, ud):
    """Whoever is in Ops is in Secure, which needs a second factor."""
    ud("group", "create", "/Secure")
    ud("group", "create", "/Ops")
    ud("group", "add", "Secure", "/Ops")
    ud("policy", "set", "--group", "Secure", "--second-factor")


@pytest.fixture
def kit(client, ud):
    client.create("/", "kit", "user", {"Std-uid": "kit", "Std-password": HASH})
    ud("group", "add", "Ops", "/kit")
    return client.resolve("/kit")


@pytest.fixture(params=[False, True], ids=["small", "large"])
def exposures(request, monkeypatch):
    """Whether Kit's password was enough, after each of the writes of a large undo."""
    settle, seen = undo_slices._settle, []

    def watched(tx, steps, has_begun=False):
        failures, store = settle(tx, steps, has_begun), tx.store
        if has_begun and (kit := store.tree.child(store.state.domain_id, "kit")):
            is_open = kit.value(store.ids["Std-disabled"]) != "true"
            seen.append(is_open and not policy_of(store, kit, 0).require_second_factor)
        return failures

    if request.param:
        monkeypatch.setattr(undo_slices, "EDITS_PER_TRANSACTION", 1)
        monkeypatch.setattr(undo_slices, "_settle", watched)
    return seen


def state(client):
    status = client.sign_in_status("/kit")
    if not signs_in(client, "kit", PASSWORD):
        return "closed"
    return "bound" if status.policy.require_second_factor else "exposed"


def reasons(plan):
    return [v.reason for change in plan.changes for v in change.values if v.reason]


def join(load):
    text = f"Name,Login,Groups,Password\nkit,kit,Ops,{HASH}\n"
    return load(text, "--sync", "--yes", "--source", "hr")["unit"]


@pytest.mark.parametrize("is_delegate", [False, True])
def test_a_joiner_that_an_undo_deleted_is_restored_disabled(
    load, client, server, ud, exposures, is_delegate
):
    unit = join(load)
    client.grant("writer", client.create("/", "al", "user"), "/")
    with Client(server.url, client.create_key("/al", "write").key) as delegate:
        plan = (delegate if is_delegate else client).undo(unit)
    assert plan.left == []
    said = ud("restore", "/kit")
    assert state(client) == "closed" and not any(exposures)
    assert "disabled" in said


def test_that_undo_is_undone_and_made_again(load, client, exposures):
    unit = join(load)
    assert client.undo(client.undo(unit).id).left == []
    assert state(client) == "bound"
    assert client.undo(unit).left == [] and client.find_deleted("/kit")
    assert client.undo(unit).changes == [] and not any(exposures)


def test_an_undo_that_stopped_after_the_disable_is_run_again(load, client, monkeypatch):
    unit, write = join(load), undo_slices._write_in_turn
    with monkeypatch.context() as patch:
        patch.setattr(undo_slices, "EDITS_PER_TRANSACTION", 1)
        patch.setattr(undo_slices, "_write_in_turn", lambda begin, all_: write(begin, all_[:1]))
        client.undo(unit)
    assert state(client) == "closed"
    assert client.undo(unit).left == [] and client.find_deleted("/kit")


def test_the_plan_says_why_it_disables(load, client, ud):
    unit = join(load)
    (reason,) = reasons(client.undo(unit, dry_run=True))
    assert "sign-in policy" in reason
    assert f"Std-disabled +'true': {reason}" in ud("undo", unit, "--dry-run")


def test_a_joiner_that_was_deleted_before_the_undo_is_restored_disabled(load, client):
    unit = join(load)
    client.delete("/kit")
    client.undo(unit)
    client.restore("/kit")
    assert state(client) == "closed"


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (("status",), "bound"),
        (("delete", "/Ops"), "closed"),
        (("delete", "/Secure"), "closed"),
        (("group", "remove", "Secure", "/Ops"), "closed"),
    ],
)
def test_a_restore_disables_an_account_that_has_lost_a_policy(
    kit, client, ud, monkeypatch, loss, expected, is_large
):
    if is_large:
        monkeypatch.setattr(large_write, "MAX_SMALL_SUBTREE", 0)
    client.delete(kit)
    ud(*loss)
    client.restore(kit, subtree=True)
    assert state(client) == expected


def test_a_restore_of_a_subtree_counts_its_disabled_accounts(kit, client, ud):
    client.move(kit, parent=client.create("/", "Sales", "organizationalUnit"))
    client.delete("/Sales")
    assert "disabled" not in ud("restore", "/Sales", "--subtree")
    client.delete("/Sales")
    client.delete("/Ops")
    assert "1 disabled account" in ud("restore", "/Sales", "--subtree")


def test_an_undo_of_a_restore_does_not_let_the_next_one_open_the_account(kit, client, exposures):
    client.delete(kit)
    client.delete("/Ops")
    client.unit("mistake").restore(kit)
    client.undo("mistake")
    client.restore(kit)
    assert state(client) == "closed" and not any(exposures)


def test_a_restore_opens_one_that_lost_nothing_while_it_was_deleted(kit, client, ud):
    client.delete(kit)
    client.delete("/Secure")
    ud("policy", "set", "--group", "Ops", "--second-factor")
    client.restore(kit)
    assert state(client) == "bound"
    ud("group", "remove", "Ops", kit)
    client.delete(kit)
    client.restore(kit)
    assert state(client) == "exposed"


def test_a_restored_account_does_not_keep_a_new_password_and_lose_a_policy(client, ud, exposures):
    client.create("/", "kit", "user", {"Std-uid": "kit"})
    mistake = client.unit("mistake")
    mistake.add("/Ops", "member", client.resolve("/kit"))
    mistake.set_password("/kit", PASSWORD)
    mistake.delete("/kit")
    plan = client.undo("mistake")
    assert state(client) == "closed" and not any(exposures)
    assert reasons(plan)


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("obstacle", [None, "group deleted", "name taken"])
def test_a_leaver_is_opened_only_once_it_is_under_its_policy_again(
    kit, client, exposures, is_deleted, obstacle
):
    mistake = client.unit("mistake")
    mistake.remove("/Ops", "member", kit)
    mistake.delete("/Secure")
    mistake.delete(kit) if is_deleted else mistake.set(kit, "Std-disabled", True)
    if obstacle == "group deleted":
        client.delete("/Ops")
    elif obstacle:
        client.create("/", "Secure", "group")
    foreseen, plan = client.undo("mistake", dry_run=True), client.undo("mistake")
    assert state(client) == ("closed" if obstacle else "bound") and not any(exposures)
    said = reasons(plan) + [left.reason for left in plan.left]
    assert any("sign-in policy" in reason for reason in said) == bool(obstacle)
    assert exposures or (foreseen.changes, foreseen.left) == (plan.changes, plan.left)


@pytest.mark.usefixtures("exposures")
@pytest.mark.parametrize("are_two", [False, True])  # whom a large undo takes in different writes
def test_a_dry_run_foresees_the_loss_of_the_last_admin(kit, client, are_two):
    mistake = client.unit("mistake")
    mistake.set(kit, "Std-title", "Boss")
    mistake.grant("admin", kit, "/")
    if are_two:
        ann = client.create("/", "ann", "user", {"Std-uid": "ann", "Std-password": HASH})
        mistake.grant("admin", ann, "/")
    for dry_run in True, False:
        with pytest.raises(LastAdmin):
            client.undo("mistake", dry_run=dry_run)
    assert client.get(kit).values("Std-title") == ["Boss"]
    assert client.confirming_last_admin().undo("mistake", dry_run=True).changes


def new_admin(client, login, parent="/"):
    admin = client.create(parent, login, "user", {"Std-uid": login, "Std-password": HASH})
    client.grant("admin", admin, "/")
    return admin


@pytest.mark.usefixtures("exposures")
def test_an_undo_that_brings_back_one_admin_may_delete_the_other(client):
    new_admin(client, "ann", client.create("/", "IT", "organizationalUnit"))
    mistake = client.unit("mistake")
    new_admin(mistake, "bob")
    mistake.delete("/IT")
    assert client.undo("mistake").left == []
    assert signs_in(client, "ann", PASSWORD) and client.find_deleted("/bob")


def test_a_large_undo_with_no_admin_between_its_writes_is_refused_whole(client, monkeypatch):
    monkeypatch.setattr(undo_slices, "EDITS_PER_TRANSACTION", 1)
    ann, *deputies = (new_admin(client, login) for login in ("ann", "bob", "cy"))
    mistake = client.unit("mistake")
    for deputy in deputies:
        client.set(deputy, "Std-disabled", True)
        mistake.set(deputy, "Std-disabled", False)
    mistake.set(ann, "Std-disabled", True)
    with pytest.raises(LastAdmin):
        client.undo("mistake")
    assert signs_in(client, "bob", PASSWORD) and signs_in(client, "cy", PASSWORD)


def test_an_undo_with_many_edits_on_admins_is_refused_whole(client):
    ann, bob = (new_admin(client, login) for login in ("ann", "bob"))
    mistake = client.unit("mistake")
    client.revoke("admin", ann, "/")
    mistake.grant("admin", ann, "/")
    mistake.set(ann, "Std-mobile", [*map(str, range(undo_slices.EDITS_PER_TRANSACTION + 1))])
    client.set(bob, "Std-disabled", True)
    mistake.set(bob, "Std-disabled", False)
    for dry_run in (True, False):
        with pytest.raises(LastAdmin):
            client.undo("mistake", dry_run=dry_run)
    assert signs_in(client, "bob", PASSWORD)
