"""A login that passes from one user to another."""

from itertools import count

import pytest

from tests.transfer.files import entry, reasons, signs_in, ssha
from tests.transfer.test_import_laws import shared_client  # noqa: F401
from tests.transfer.test_import_refusals import disabled, feed, row  # noqa: F401
from tests.transfer.test_import_sync import is_disabled
from tests.transfer.test_stopped_syncs import planned, start_afresh, stop_at
from ud_client.errors import ConnectionFailed
from ud_client.transfer import send_plan, sending

SYNC = ("--sync", "--yes", "--source", "old")


def logins(client):
    users = sorted(client.search("(Std-employeeNumber=*)"), key=lambda one: one.path)
    return [one.attributes.get("Std-uid", [None])[0] for one in users]


def test_a_refused_joiner_leaves_a_swap_whole(feed, client):  # noqa: F811
    report = feed(row(1, "u3"), row(2), row(3, "u1"), row(4), row(5, "boss"))
    assert logins(client) == ["u3", "u2", "u1", "u4"]
    assert not any(one.get("attribute") == "Std-uid" for one in report["notMade"])


def test_nobody_takes_the_login_of_someone_whose_new_one_is_refused(feed, client):  # noqa: F811
    feed(row(1, "boss"), row(2), row(3, "u1"), row(4), row(5, "u3"))
    assert logins(client) == ["u1", "u2", "u3", "u4"]
    feed(row(1), row(2), row(3), row(4), status=0)


@pytest.mark.parametrize("after", ["bcdefg", "badcfe", "bcaefd", "zabcde"])
def test_a_stop_leaves_nobody_without_a_login(shared_client, monkeypatch, after):  # noqa: F811
    def plan(given):
        rows = "".join(f"{number},P{number},{login}\n" for number, login in enumerate(given))
        return planned(shared_client, "Employee number,Name,Login\n" + rows, format="csv")

    monkeypatch.setattr(sending, "BATCH_WEIGHT", 4)
    for number in count():
        start_afresh(shared_client)
        send_plan(shared_client, plan("abcdef"))
        is_stopped = stop_at(shared_client, plan(after), number, ConnectionFailed("gone"))
        assert None not in logins(shared_client)
        send_plan(shared_client, plan(after))
        assert logins(shared_client) == [*after]
        if not is_stopped:
            break


def numbered(client, given, **options):
    rows = "".join(f"{number},{login}\n" for number, login in enumerate(given))
    return planned(client, "Employee number,Login\n" + rows, format="csv", **options)


def names_and_logins(client):
    users = [(one.path, one.attributes) for one in client.search("(Std-employeeNumber=*)")]
    users.sort(key=lambda one: int(one[1]["Std-employeeNumber"][0]))
    return [(path.rpartition("/")[2], *held.get("Std-uid", [None])) for path, held in users]


@pytest.mark.parametrize("after", ["bac", "bca", "zab"])
@pytest.mark.parametrize("is_apart", [False, True])
def test_a_rerun_names_users_after_their_new_logins(shared_client, monkeypatch, after, is_apart):  # noqa: F811
    client = shared_client
    monkeypatch.setattr(sending, "BATCH_WEIGHT", 1)
    for number in count():
        start_afresh(client)
        send_plan(client, numbered(client, "abc"))
        if is_apart:
            client.move("/a", parent="/Site")
        is_stopped = stop_at(client, numbered(client, after), number, ConnectionFailed("gone"))
        send_plan(client, numbered(client, after))
        assert names_and_logins(client) == [(one, one) for one in after], number
        if not is_stopped:
            break


def test_a_rerun_keeps_a_name_that_was_given_here(shared_client):  # noqa: F811
    client, headings = shared_client, "Employee number,Login,Parent\n"
    for number in count():
        start_afresh(client)
        send_plan(client, planned(client, headings + "1,a,P\n", format="csv"))
        client.move("/P/a", name="b")
        text = headings + "1,a,Q\n2,b,P\n"
        plan = planned(client, text, format="csv")
        is_stopped = stop_at(client, plan, number, ConnectionFailed("gone"))
        send_plan(client, planned(client, text, format="csv"))
        assert names_and_logins(client) == [("b", "a"), ("b", "b")], number
        if not is_stopped:
            break


@pytest.mark.parametrize(("size", "most_without"), [(999, 0), (1000, 1)])
def test_a_ring_is_whole_if_the_server_takes_it_in_one_batch(load, client, size, most_without):
    def plan(given):
        rows = "".join(f"{number},P{number:04},{login}\n" for number, login in enumerate(given))
        return planned(client, "Employee number,Name,Login\n" + rows, format="csv")

    before = [f"u{number}" for number in range(size)]
    after = [*before[1:], before[0]]
    send_plan(client, plan(before))
    stop_at(client, plan(after), 1, ConnectionFailed("gone"))
    assert logins(client).count(None) == most_without
    send_plan(client, plan(after))
    assert logins(client) == after


def account(login, number, password="the first password"):
    guid = f"entryUUID: 00000000-0000-4000-8000-{number:012}"
    lines = f"uid: {login}", f"uidNumber: {1000 + ord(login[0])}", f"userPassword: {ssha(password)}"
    return entry(f"uid={login}", guid, *lines)


def test_someone_who_was_added_again_takes_over_the_login_and_id(load, client):
    load(account("kit", 1) + account("al", 2), *SYNC)
    old, text = client.get("/kit").id, account("kit", 3, "the second password")
    report = load(text, *SYNC)
    assert "gives up its uid 'kit' to this entry, with any files" in reasons(report["notes"])
    assert is_disabled(client, "/al") and is_disabled(client, old)
    assert client.attributes(old).keys().isdisjoint(["Std-uid", "Std-uidNumber"])
    assert signs_in(client, "kit", "the second password")
    assert load(text, *SYNC).get("unit") is None
    load(account("kit", 1), *SYNC)
    assert client.get("/kit").id == old and signs_in(client, "kit", "the first password")


def test_a_row_with_a_leavers_login_holds_up_no_leaver(feed, client):  # noqa: F811
    rows = row(2), row(3), row(5, "u4")
    report = feed(*rows)
    assert "--absent delete would delete everyone" in reasons(report["refused"])
    assert "the other holder gives the value up" in report["message"]
    assert disabled(client) == [1, 4] and logins(client) == ["u1", "u2", "u3", "u4"]
    feed(*rows, options=["--absent=delete"], status=0)


@pytest.mark.parametrize("number", [1, 3], ids=["deleted", "added-again"])
def test_a_sync_remembers_whom_new_ids_made_of_a_uuid(load, client, number):
    load(account("kit", 1) + account("al", 2), *SYNC)
    if number == 1:
        load(account("al", 2), *SYNC, "--absent=delete")
    text = account("kit", number) + account("al", 2)
    load(text, *SYNC, "--new-ids")
    kit = client.get("/kit").id
    assert load(text, *SYNC).get("unit") is None
    assert load(text, *SYNC, "--new-ids").get("unit") is None
    assert client.get("/kit").id == kit


@pytest.mark.parametrize("is_edited", [False, True])
def test_an_undo_gives_the_login_back_or_says_that_it_has_not(load, client, is_edited):
    load(account("kit", 1), *SYNC)
    unit = load(account("kit", 3, "the second password"), *SYNC)["unit"]
    if is_edited:
        client.set("/kit", "Std-title", "Chief")
    left = [one.attribute for one in client.undo(unit).left]
    assert not signs_in(client, "kit", "the second password")
    assert signs_in(client, "kit", "the first password") != is_edited
    assert ("Std-uid" in left) == is_edited


def test_new_ids_leaves_an_account_to_the_entry_that_has_its_uuid(load, client):
    load(account("al", 1) + account("bo", 2, "the second password") + account("kit", 3), *SYNC)
    first, second = client.get("/al").id, client.get("/bo").id
    text = account("cy", 1) + account("al", 2, "the second password") + account("kit", 4)
    notes = load(text, *SYNC, "--new-ids")["notes"]
    assert (client.get("/cy").id, client.get("/al").id) == (first, second)
    assert [one["entry"] for one in notes if "another UUID" in one["reason"]] == ["/kit"]


def test_a_copy_elsewhere_cannot_swap_two_accounts(load, client):
    load(account("al", 1) + account("bo", 2))
    client.create("/", "Copy", "organizationalUnit")
    options = "--update", "--new-ids", "--into", "/Copy"
    report = load(account("cy", 1) + account("al", 2), *options, status=1)
    assert "/al, which has the UUID of line" in reasons(report["problems"])
