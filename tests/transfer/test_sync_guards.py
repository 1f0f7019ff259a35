"""A sync is not misled by a file that is cut short, nor by what a delegate has written."""

import json

import pytest

from tests.transfer.files import contents, entry, members, reasons
from tests.transfer.test_import_sync import STAFF, feed, is_disabled, sync  # noqa: F401
from ud_client import Client
from ud_client.transfer import InvalidFile, Options, plan_import
from ud_proto.errors import Forbidden

# ruff: noqa: F811
DUMP = "".join(entry(f"uid=u{number}") for number in range(20))
LAST_ENTRY = entry("uid=kit", "title: Boss", "nsAccountLock: true")
LAST_ROW = "20,Kit,kit,Sales,Boss,Staff;Admins\n"


@pytest.mark.parametrize(
    ("format_", "start", "last"),
    [("csv", feed(STAFF), LAST_ROW), ("ldif", DUMP, LAST_ENTRY)],
    ids=["csv", "ldif"],
)
def test_no_cut_inside_the_last_entry_changes_anything_unasked(sync, client, format_, start, last):
    sync(start + last)
    options = Options(format=format_, sync=True, file_name="input")
    for size in range(1, len(last.rstrip()), 2):
        try:
            plan = plan_import(client, (start + last[:size]).encode(), options)
        except InvalidFile:
            continue
        assert plan.doubts or not plan.size(), last[:size]
    assert sync(start + last.rstrip())["changes"] == []


def test_a_whole_file_may_lack_its_last_line_break(sync, client):
    sync(feed(STAFF).rstrip())
    sync(feed([*STAFF[1:], LAST_ROW]).rstrip())
    assert members(client, "/Admins") == ["/Sales/Kit"]
    cut = feed([*STAFF[1:], LAST_ROW]).removesuffix(";Admins\n")
    assert "no line break after it" in sync(cut, status=1)["message"]
    sync(cut, "--yes")
    assert members(client, "/Admins") == []


def test_a_joiner_is_not_taken_from_a_row_that_may_be_cut(sync, load, client):
    sync(feed(STAFF))
    cut = feed([*STAFF, "20,Kit,kit,Sales,Boss,Admins"])  # of "Admins (read only)"
    assert "no line break after it" in sync(cut, status=1)["message"]
    assert members(client, "/Admins") == []
    assert "/Sales/Kit: ends the file with no line break" in reasons(load(cut)["notes"])


def test_a_first_import_refuses_a_row_that_stops_before_its_status(load):
    report = load("login,title,status\nal,Clerk,active\nkit,Bo", status=1)
    assert "line 3: : the file stops before" in reasons(report["problems"])


@pytest.mark.parametrize("kind", ["organizationalUnit", "inetOrgPerson"])
def test_a_new_sibling_with_the_same_name_does_not_take_the_old_ones_place(sync, client, kind):
    sync(entry("ou=c", kind=kind))
    old = client.resolve("/c")
    both = entry("cn=c", "title: New") + entry("ou=c", kind=kind)
    assert sync(both)["created"] == 1 and client.resolve("/c") == old
    assert client.get("/c (cn)").values("Std-title") == ["New"]
    assert sync(both)["changes"] == []


@pytest.fixture
def delegate(sync, client, server):
    """User 0 comes from a feed that an admin syncs, and is a writer of its own OU."""
    sync(feed(STAFF))
    client.grant("writer", "/Sales/User 0", "/Sales")
    with Client(server.url, client.create_key("/Sales/User 0", "write").key) as delegate:
        yield delegate


def test_a_delegate_cannot_pass_an_account_off_as_a_joiners(sync, client, delegate):
    puppet = delegate.create("/Sales", "Puppet", "user", {"Std-employeeNumber": "20"})
    with pytest.raises(Forbidden):
        delegate.set(puppet, "Std-importedFrom", "input")
    # The server keeps what it has worked out for an admin's create of the same attributes.
    client.delete(client.create("/Sales", "Marked", "user", {"Std-importedFrom": "other"}))
    with pytest.raises(Forbidden):
        delegate.create("/Sales", "Other", "user", {"Std-importedFrom": "input"})
    with pytest.raises(Forbidden):
        delegate.set("/Sales/User 1", "Std-employeeNumber", "20")
    assert "nothing else in common" in reasons(sync(feed([*STAFF, LAST_ROW]), status=1)["problems"])
    assert members(client, "/Admins") == []


def test_a_delegate_cannot_leave_the_feed_or_have_it_undo_a_disable(sync, client, delegate):
    own_mark = f"team.csv in {client.resolve('/Sales')}"
    for name, value in [
        ("Std-importedFrom", []),
        ("Std-importedFrom", own_mark),
        ("Std-disabledByImport", "input"),
    ]:
        with pytest.raises(Forbidden):
            delegate.set("/Sales/User 0", name, value)
    delegate.set("/Sales/User 1", "Std-title", "Boss")
    sync(feed(STAFF[1:]))
    assert is_disabled(client, "/Sales/User 0")


def test_a_new_group_of_the_same_name_changes_nothing(sync, client, delegate):
    delegate.create("/Sales", "Staff", "group")
    before = contents(client)
    assert sync(feed(STAFF))["leftOut"] == [] and contents(client) == before


@pytest.fixture(params=["Login", "Email", "Badge"])
def keyed(request, load, client, server):
    """A feed with no employee numbers, and a delegate who is its user ``al``."""
    heading = request.param
    name = {"Login": "Std-uid", "Email": "email", "Badge": "Imported-Badge"}[heading]
    chosen = ("--key", heading) if heading == "Badge" else ()

    def run(*options, joiner="", status=0):
        rows = f"Name,{heading},Parent,Groups\nal,al@x,Sales,\nbo,bo@x,Sales,\n{joiner}"
        return load(rows, *chosen, *options, status=status)

    client.create("/", "Admins", "group")
    run()
    if chosen:
        client.unhide_attribute(name)
    client.grant("writer", "/Sales/al", "/Sales")
    with Client(server.url, client.create_key("/Sales/al", "write").key) as delegate:
        yield run, name, delegate


def test_a_delegate_cannot_change_what_a_sync_goes_by(keyed, client):
    run, name, delegate = keyed
    run("--sync")
    for values in ("kit@x", []):
        with pytest.raises(Forbidden, match="decides what a sync does"):
            delegate.set("/Sales/bo", name, values)
    delegate.set("/Sales/bo", "description", "Still the delegate's to edit")
    assert "unit" not in run("--sync")
    client.set("/Sales/bo", name, "robert@x")


def test_the_first_sync_names_a_key_that_was_changed_before_it(keyed, client):
    run, name, delegate = keyed
    delegate.set("/Sales/bo", name, "kit@x")
    refusal = run("--sync", joiner="kit,kit@x,Sales,Admins\n", status=1)["message"]
    assert f"changed here after the import: /Sales/bo ({name})" in refusal
    assert members(client, "/Admins") == []


def test_a_delegate_cannot_rename_a_user_whom_a_sync_finds_by_name(load, client, server):
    staff, joiner = "Name,Parent,Title\nal,Sales,\nbo,Sales,\n", "kit,Sales,Boss\n"
    load(staff)
    client.grant("writer", "/Sales/al", "/Sales")
    with Client(server.url, client.create_key("/Sales/al", "write").key) as delegate:
        delegate.move("/Sales/bo", name="kit")
        assert "/Sales/kit (its path)" in load(staff + joiner, "--sync", status=1)["message"]
        load(staff + joiner, "--sync", "--yes")
        with pytest.raises(Forbidden, match="decides what a sync does"):
            delegate.move("/Sales/bo", name="ann")
        delegate.delete("/Sales/bo")
        with pytest.raises(Forbidden, match="decides what a sync does"):
            delegate.restore("/Sales/bo", name="ann")
        delegate.restore("/Sales/bo")


def test_nor_an_ou_above_one_that_was_made_by_hand(load, client, server):
    client.create("/", "Sales", "organizationalUnit")
    for name in ("Interns", "Spare"):
        client.create("/Sales", name, "organizationalUnit")
    client.create("/Sales/Spare", "by hand", "user")
    load("Name,Parent\nal,Sales\nbo,Sales/Interns\n", "--sync")
    client.grant("writer", "/Sales/al", "/Sales")
    with Client(server.url, client.create_key("/Sales/al", "write").key) as delegate:
        with pytest.raises(Forbidden, match="decides what a sync does"):
            delegate.move("/Sales/Interns", name="Board")
        delegate.move("/Sales/Spare", name="Other")
        delegate.delete("/Sales/Interns")
        with pytest.raises(Forbidden, match="decides what a sync does"):
            delegate.restore("/Sales/Interns", name="Board")


def test_the_first_sync_names_a_changed_key_of_someone_whom_it_leaves_alone(keyed):
    run, name, delegate = keyed
    delegate.set("/Sales/bo", name, "kit@x")  # who joins on some later day
    assert f"/Sales/bo ({name})" in run("--sync", "--absent", "keep", status=1)["message"]
    run("--sync", "--absent", "keep", "--yes")
    assert "unit" not in run("--sync", "--absent", "keep")


def test_a_number_that_users_share_leaves_their_logins_to_decide(sync, client, delegate):
    rows = [*STAFF, "n/a,Temp 1,t1,Sales,Clerk,\n", "n/a,Temp 2,t2,Sales,Clerk,\n"]
    sync(feed(rows))
    with pytest.raises(Forbidden, match="decides what a sync does"):
        delegate.set("/Sales/Temp 1", "Std-uid", "kit")
    assert "unit" not in sync(feed(rows))


def test_a_closing_quote_is_no_habit_of_ending_with_a_line_break(sync, client):
    rows = [*STAFF, '20,Kit,kit,Sales,Boss,"Staff;Admins"\n']
    sync(feed(rows).rstrip())
    sync(feed([*rows, "21,Ann,ann,Sales,Clerk,Staff"]))
    assert "/Sales/Ann" in members(client, "/Staff")


def test_a_writer_of_the_place_cannot_have_a_sync_take_back_a_rule(load, client, server):
    client.create("/", "Old", "organizationalUnit")
    load("login,TOTP secret\nkit,ABCDEFGHABCDEFGHABCDEFGHABCDEFGH\n", "--sync", "--into", "/Old")
    client.grant("writer", client.create("/", "al", "user"), "/Old")
    stored = json.loads(client.get("/Old").values("Std-importSource")[0])
    rules = {name: rule | {"before": ["false"]} for name, rule in stored["rules"].items()}
    with Client(server.url, client.create_key("/al", "write").key) as delegate:
        for change in ({"rules": rules}, {"name": "another"}, {"keys": None}):
            forged = json.dumps(stored | change)
            with pytest.raises(Forbidden, match="sign-in rule"):
                delegate.set("/Old", "Std-importSource", forged)
            with pytest.raises(Forbidden, match="sign-in rule"):
                delegate.create("/Old", "New", "organizationalUnit", {"Std-importSource": forged})
        delegate.set("/Old", "Std-importSource", json.dumps(stored | {"endsWhole": False}))


def test_a_mistyped_source_stops_the_sync(sync, client):
    sync(feed(STAFF), "--source", "hr")
    before, text = contents(client), feed([*STAFF, LAST_ROW])
    assert "from the source hr" in sync(text, "--source", "HR", status=1)["message"]
    assert contents(client) == before
    assert sync(text, "--source", "temps", "--yes")["created"] == 1
    assert "unit" not in sync(text, "--source", "temps")


def test_commas_part_the_groups_of_a_cell_that_names_no_group(sync, client):
    def kit_in(cell):
        report = sync(feed([f'20,Kit,kit,Sales,Boss,"{cell}"\n']), "--yes")
        groups = [one for one in ("/Staff", "/Admins") if members(client, one)]
        return groups, reasons(report["notes"] + report["leftOut"])

    kit_in("Admins")
    kit_in("Staff")
    groups, said = kit_in("Staff, Admins, read only")
    assert groups == ["/Staff"] and "stays in /Staff" in said
    groups, said = kit_in("Staff, Admins")
    assert groups == ["/Staff", "/Admins"] and "/Sales/Kit: joins /Admins" in said
    assert kit_in("Staff, Admins") == (groups, "")
    client.create("/", "Staff, Admins", "group")
    assert kit_in("Staff, Admins") == ([], "")


def test_a_delegate_cannot_hide_a_changed_key_from_the_first_sync(keyed, client):
    run, name, delegate = keyed
    delegate.set("/Sales/bo", name, "kit@x")
    hidden = client.resolve("/Sales/bo")
    delegate.delete("/Sales/bo")
    run("--sync")
    with pytest.raises(Forbidden, match="decides what a sync does"):
        delegate.restore(hidden, name="robert")
    delegate.delete(again := client.resolve("/Sales/bo"))
    delegate.restore(again)
